package group

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/processors/step"
	"milepost/schemas"
	"milepost/topology/kafka"
	"milepost/topology/local"
)

// position is the table's record of which input it reflects. The group's own
// offsets would not do: on the embedded broker they can lag a commit.
type position struct {
	Next    int64
	Clock   schemas.Time
	InputID [16]byte
}

// epoch is what one partition puts in one transaction.
type epoch struct {
	tally
	task     *task
	position position
	counts   []int64
	out      []*kgo.Record // the position record last
	// checkpoint, if set, brings the local table to the end of this epoch.
	checkpoint *local.Batch
}

// betweenCommits lets the broker finish a transaction, which it does after
// answering. It makes one that begins too soon wait 20 ms.
const betweenCommits = 4 * time.Millisecond

// commitEpochs commits as soon as there is something to, until the session
// ends. Under load the commits' own duration sets the epochs' size.
func (s *session) commitEpochs() error {
	idle := time.NewTicker(checkpointEvery / 4)
	defer idle.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return nil
		case <-s.work:
		case <-idle.C:
		}
		if err := s.commit(false); err != nil {
			return err
		}
		kafka.Sleep(s.ctx, betweenCommits)
	}
}

// commit seals and commits every partition's epoch. last forces a checkpoint.
func (s *session) commit(last bool) error {
	var epochs, changed []*epoch
	routine := true // gathering a checkpoint holds the commit up, so partitions take turns
	for _, t := range s.tasks {
		checkpoint := t.wantsCheckpoint(last, routine)
		routine = routine && !checkpoint
		e, err := t.seal(checkpoint)
		if err != nil {
			return err
		}
		if epochs = append(epochs, e); e.changed {
			changed = append(changed, e)
		}
	}
	if len(changed) > 0 {
		if err := s.producer.commit(s, changed); err != nil {
			return fmt.Errorf("committing: %w", err)
		}
	}
	for _, e := range epochs {
		e.committed()
	}
	return nil
}

// seal closes the open epoch.
func (t *task) seal(checkpoint bool) (*epoch, error) {
	t.mu.Lock()
	defer signal(t.sealed)
	defer t.mu.Unlock()
	s, m := t.s, t.machine
	e := &epoch{tally: t.open, task: t, position: position{t.next, m.Clock(), s.Input.ID}}
	out := m.Out
	t.open, m.Out = tally{}, step.Output{}
	t.unsaved = t.unsaved || e.changed
	at, err := binary.Append(nil, binary.BigEndian, e.position)
	if err != nil {
		return nil, err
	}
	if e.changed {
		e.counts, e.out = out.Counts[:], e.routed
		if err := e.addOutput(&out); err != nil {
			return nil, err
		}
		e.addTable(m, at)
	}
	if checkpoint && t.unsaved {
		e.checkpoint = t.table.NewBatch()
		m.Drain(step.Disk, e.checkpoint.Put)
		e.checkpoint.PutRecord(string(local.PositionKey), at)
		t.checkpointed, t.unsaved = time.Now(), false
	}
	return e, nil
}

func (e *epoch) addOutput(out *step.Output) error {
	s := e.task.s
	for _, m := range out.Messages {
		topic := s.Events
		if m.Group != "" {
			if topic = s.Inputs[m.Group]; topic == nil {
				return fmt.Errorf("%w: %s sent a command to %q, which is not a group", errUnrecoverable, s.Name, m.Group)
			}
		}
		r := topic.Record([]byte(m.Key), m.Value)
		if m.Cause != nil {
			r.Headers = []kgo.RecordHeader{{Key: kafka.RequestHeader, Value: m.Cause}}
		}
		e.out = append(e.out, r)
	}
	for _, writes := range out.Writes {
		e.out = append(e.out, &kgo.Record{Topic: s.Writes.Name, Partition: e.task.partition % s.Writes.Partitions, Value: writes})
	}
	return nil
}

// addTable adds the table's changes. There may be one for every input record,
// so they are carved out of shared blocks.
func (e *epoch) addTable(m *step.Machine, position []byte) {
	const blockBytes, blockRecords = 32 << 10, 64
	var bytes []byte
	var records []kgo.Record
	add := func(key, value []byte) {
		if len(records) == cap(records) {
			records = make([]kgo.Record, 0, blockRecords)
		}
		records = append(records, kgo.Record{Topic: e.task.s.Table.Name, Partition: e.task.partition, Key: key, Value: value})
		e.out = append(e.out, &records[len(records)-1])
	}
	m.Drain(step.Log, func(c step.Change) {
		if size := len(c.Entity) + len(c.Sub) + 2 + len(c.Value); size > cap(bytes) {
			bytes = make([]byte, 0, max(size, min(blockBytes, size*len(e.out))))
		}
		key := local.AppendKey(bytes, c.Entity, c.Sub)
		value := key[len(key):]
		value = append(value, c.Value...)
		if bytes = value[len(value):]; c.Value == nil {
			value = nil
		}
		add(key, value)
	})
	add(local.PositionKey, position)
}

// committed does what must not be done before the epoch is known to stand.
func (e *epoch) committed() {
	t := e.task
	if e.changed {
		// A retried write may be acknowledged without its offset. An earlier
		// one only makes the next recovery read again what it already has.
		t.recovery.at.Offset = max(t.recovery.at.Offset, e.out[len(e.out)-1].Offset)
		e.count()
	}
	if e.checkpoint != nil {
		t.save(e.checkpoint, e.position.Clock)
	}
}

func (e *epoch) count() {
	m, group := e.task.s.Metrics, e.task.s.Name
	m.Records.WithLabelValues(group).Add(float64(e.records))
	m.DeadLetters.WithLabelValues(group).Add(float64(e.letters))
	m.Replays.WithLabelValues(group, "succeeded").Add(float64(e.replaysApplied))
	m.Replays.WithLabelValues(group, "failed").Add(float64(e.replaysFailed))
	for i, name := range e.task.s.Counters {
		m.Counted.WithLabelValues(group, name).Add(float64(e.counts[i]))
	}
	if e.records > 0 {
		m.Latency.WithLabelValues(group).Observe(time.Since(e.oldest).Seconds())
	}
}
