package topology

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"milepost/schemas"
	"milepost/store"
	"milepost/topology/embedded"
	"milepost/topology/kafka"
)

func TestCommandsTimersAndStrayRecords(t *testing.T) {
	for name, opts := range map[string][]kfake.Opt{"Kafka 4": nil, "Kafka 3": {kfake.MaxVersions(kversion.V3_7_0())}} {
		t.Run(name, func(t *testing.T) {
			n := newWorld(t, opts...).start("a", t.TempDir())
			n.send("a", "send b", "send a")
			n.send("sleeper", "wake")
			stray := n.counting.Input.Record([]byte("stray"), []byte("add"))
			stray.Partition = (stray.Partition + 1) % 3
			n.must(n.Cluster.Publish(n.ctx, stray))
			n.send("stray", "add")
			n.counted(map[string]int{"a": 3, "b": 1, "sleeper": 2, "stray": 2})
			n.drained()
		})
	}
}

func TestStateAndTimersOutliveTheInstanceAndItsDisk(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	want := map[string]int{}
	for _, dir := range []string{dir, dir, t.TempDir(), dir} { // warm, from nothing, and behind
		n := w.start("a", dir)
		n.send("key", "add")
		want["key"]++
		n.counted(want)
		n.send("key", "wake")
		want["key"] += 2
		w.must(n.stop())
	}
	w.start("a", dir).counted(want)
}

func TestAFailedCommitLosesAndRepeatsNothing(t *testing.T) {
	for name, fault := range map[string]kfake.Fault{
		"a write is refused":    {Keys: []kmsg.Key{kmsg.Produce}, Topic: "t.count.table", Err: kerr.InvalidRecord, When: transactional},
		"the member is fenced":  {Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.IllegalGeneration},
		"the commit is refused": {Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.InvalidTxnState},
		"the commit times out":  {Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.RequestTimedOut},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			n, want := w.start("a", t.TempDir()), map[string]int{}
			for round := range 3 {
				fired := w.kafka.Fault(fault)
				for i := range 30 {
					n.send(fmt.Sprint("k", i%5), "add")
					want[fmt.Sprint("k", i%5)]++
				}
				if n.counted(want); fired.Hits() == 0 {
					t.Fatalf("round %d: the fault never fired", round)
				}
			}
		})
	}
}

func transactional(r kmsg.Request) bool { return r.(*kmsg.ProduceRequest).TransactionID != nil }

func TestInstancesComeAndGo(t *testing.T) {
	w := newWorld(t)
	first, want := w.start("a", t.TempDir()), map[string]int{}
	load := func(members int) {
		w.eventually(func() error {
			for i := range 9 {
				first.send(fmt.Sprint("k", i), "add")
				want[fmt.Sprint("k", i)]++
			}
			status, err := first.Status(w.ctx)
			w.must(err)
			return expect(fmt.Sprint(status.Groups[0].State, status.Groups[0].Members), fmt.Sprint("Stable", members))
		})
	}
	load(1)
	second := w.start("b", t.TempDir())
	load(2)
	w.must(first.stop())
	load(1)
	second.counted(want)
}

func TestStoppingInABacklogSkipsNothing(t *testing.T) {
	const records = 1500
	w, dir := newWorld(t), t.TempDir()
	start := func() *node {
		n := w.declare("a", dir, Settings{Partitions: 1})
		n.processing.NoEffects = true
		w.must(n.Prepare(w.ctx))
		return n
	}
	n := start()
	padding := make([]byte, 20<<10) // so that the backlog takes many fetches
	for range records {
		_, _ = rand.Read(padding)
		w.must(n.Cluster.Publish(w.ctx, n.counting.Input.Record([]byte("key"), []byte("heavy"), kgo.RecordHeader{Key: "padding", Value: padding})))
	}
	for range 10 {
		writes := w.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, When: transactional, Observe: true, Count: -1})
		n = start().run()
		w.must(errors.Join(writes.Wait(w.ctx, 2), n.stop()))
	}
	start().run().counted(map[string]int{"key": records})
}

func TestBadRecordsAreDeadLetteredWhole(t *testing.T) {
	w := newWorld(t)
	w.broken.Store(true)
	n := w.start("a", t.TempDir())
	headers := []kgo.RecordHeader{{Key: "own", Value: []byte{0xff}}, {Key: "null"}, {Key: kafka.CommandHeader, Value: []byte("c1")}}
	bad := []*kgo.Record{
		n.counting.Input.Record([]byte("key"), []byte("panic"), headers...),
		n.counting.Input.Record([]byte("key"), []byte("\x00\xffjunk")),
		n.counting.Input.Record([]byte("key"), nil),
		n.counting.Input.Record(nil, []byte("add")),
		n.counting.Input.Record([]byte("\xff\x00"), []byte("add")),
		n.counting.Input.Record([]byte("key"), make([]byte, kafka.MaxRecordBytes-200)),
	}
	n.send("key", "add")
	for _, r := range bad {
		w.must(n.Cluster.Publish(w.ctx, r))
	}
	n.send("key", "add")
	n.counted(map[string]int{"key": 2})

	for _, letter := range n.letters(len(bad), len(bad)) {
		kept, err := n.Letters().Record(w.ctx, letter.ID)
		w.must(err)
		for _, r := range bad {
			if int64(r.Partition) == letter.Partition && r.Offset == letter.Offset &&
				!reflect.DeepEqual(kept, &kgo.Record{Key: r.Key, Value: r.Value, Headers: r.Headers}) {
				t.Errorf("the record at %d/%d became %.100v", r.Partition, r.Offset, kept)
			}
		}
	}
	w.eventually(func() error {
		outcome, err := store.Outcomes.Get(w.ctx, w.store, "c1")
		if outcome == nil {
			return fmt.Errorf("no outcome: %w", err)
		}
		return expect(*outcome.Error, "panic: a bug")
	})
}

func TestReplayingTwiceHasOneEffect(t *testing.T) {
	w := newWorld(t)
	w.broken.Store(true)
	n := w.start("a", t.TempDir())
	n.send("key", "panic", "wake") // the wake panics too
	replay := func(letters []*schemas.DeadLetter) {
		for _, l := range letters {
			w.must(n.Letters().Replay(w.ctx, l))
		}
	}
	replay(n.letters(2, 2))
	letters := n.letters(2, 4)

	w.must(n.stop()) // so that both replays are sent before either succeeds
	replay(letters)
	replay(letters)
	w.broken.Store(false)
	n = w.start("a", t.TempDir())
	n.letters(0, 0)
	n.drained()
	n.counted(map[string]int{"key": 3})
}

func TestTopicsThatDoNotMatchAreRefused(t *testing.T) {
	for want, c := range map[string]struct {
		topic      string
		partitions int32
		configs    map[string]string
	}{
		"t.count.in: it has 5 partitions, not 3":                                {"t.count.in", 5, nil},
		`t.count.table: its cleanup.policy is "delete" and must be "compact"`:   {"t.count.table", 3, nil},
		`t.count.events: its cleanup.policy is "compact" and must be "delete"`:  {"t.count.events", 3, map[string]string{"cleanup.policy": "compact"}},
		`its message.timestamp.type is "CreateTime" and must be "LogAppendTime`: {"t.count.in", 3, nil},
	} {
		t.Run(c.topic, func(t *testing.T) {
			w := newWorld(t)
			w.must(w.kafka.CreateTopic(c.topic, c.partitions, c.configs))
			if err := w.declare("a", "", Settings{}).Prepare(w.ctx); err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("got %v, want %s", err, want)
			}
		})
	}
}

func TestRetentionIsShortenedOnlyOnRequest(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct{ asked, want time.Duration }{{0, DefaultRetention}, {1000 * time.Hour, 1000 * time.Hour}, {0, 1000 * time.Hour}, {time.Hour, time.Hour}} {
		n := w.declare("a", "", Settings{Retention: c.asked})
		w.must(n.Prepare(w.ctx))
		w.must(expect(*w.kafka.TopicInfo("t.count.in").Configs["retention.ms"], c.want.Milliseconds()))
	}
}

func (n *node) failsWith(want string) {
	n.Helper()
	if err := n.workers.Wait(); err == nil || !strings.Contains(err.Error(), want) {
		n.Fatalf("got %v, want %q", err, want)
	}
}

func TestARecreatedInputIsRefused(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	n := w.start("a", dir)
	n.send("key", "add")
	n.counted(map[string]int{"key": 1})
	w.must(w.kafka.DeleteTopic("t.count.in"))
	w.must(w.kafka.CreateTopic("t.count.in", 3, map[string]string{"message.timestamp.type": "LogAppendTime"}))
	n.failsWith("deleted and made again")
	w.start("a", dir).failsWith("deleted and made again")

	// As the error says: without its table, the group starts afresh.
	w.must(errors.Join(w.kafka.DeleteTopic("t.count.table"), w.kafka.DeleteTopic("t.count.events")))
	n = w.start("a", dir)
	n.send("key", "add")
	n.counted(map[string]int{"key": 1})
}

// embed puts the world on the embedded broker, and returns what starts an instance on it.
func (w *world) embed(brokerDir string) (broker *embedded.Broker, start func(dir string) *node) {
	broker, err := embedded.Start(w.ctx, embedded.Config{
		Dir: brokerDir, Listen: "127.0.0.1:0", AdminPassword: "a", ConsumerPassword: "c", SegmentBytes: 1 << 10, Public: []string{"x"}, OwnGroups: "t.",
	})
	w.must(err)
	w.Cleanup(func() { broker.Close() })
	w.reach = broker.ClientOpts()
	return broker, func(dir string) *node {
		n := w.declare("a", dir, Settings{Partitions: 1})
		n.processing.Broker, n.processing.TrimEvery = broker, 50*time.Millisecond
		w.must(n.Prepare(w.ctx))
		return n
	}
}

func TestATrimmedTableNeedsItsLocalCopy(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	_, prepare := w.embed(t.TempDir())
	n := prepare(dir).run()
	n.send("key", "add", "add")
	n.counted(map[string]int{"key": 2})
	w.eventually(func() error {
		table, err := n.read(n.counting.Table)
		return cmp.Or(err, expect(len(table), 0))
	})
	w.must(n.stop())
	prepare(t.TempDir()).run().failsWith("missing or older than its log")

	n = prepare(dir).run()
	n.send("key", "add")
	n.counted(map[string]int{"key": 3})
}

func TestNewRecordsAtOldOffsetsAreNotSkipped(t *testing.T) {
	w, dir, brokerDir := newWorld(t), t.TempDir(), t.TempDir()
	broker, prepare := w.embed(brokerDir)
	n := prepare(dir).run()
	n.send("key", "add", "add")
	n.counted(map[string]int{"key": 2})
	w.must(errors.Join(n.stop(), broker.Close()))

	segment := filepath.Join(brokerDir, "partitions", "t.count.in-0", "0.dat")
	info, err := os.Stat(segment)
	w.must(cmp.Or(err, os.Truncate(segment, info.Size()-1))) // which costs the last record
	_, prepare = w.embed(brokerDir)
	n = prepare(dir)
	n.send("key", "add", "add")
	n.run().counted(map[string]int{"key": 4})
}
