package checkin

import (
	"encoding/binary"
	"iter"

	"milepost/processors/step"
	"milepost/schemas"
)

// kind is the first byte of a waiting entry's sub-key.
type kind byte

const (
	finalMark    kind = 'e'
	movementLink kind = 'f'
	statusLink   kind = 'g'
	movementRun  kind = 'm'
	statusRun    kind = 's'
)

var kinds = []kind{finalMark, movementLink, statusLink, movementRun, statusRun}

// entry is something that waits at the desk: packed points, a previous_end
// that has not been reached, or a final mark. Its sub-key is its kind, from and
// last, so each kind is a queue in event time.
type entry struct {
	kind       kind
	from, last schemas.Time
	expires    schemas.Time
	body       []byte
}

const (
	keyBytes = 17
	// entryOverheadBytes makes many small entries count against MaxWaitingBytes.
	entryOverheadBytes = 64
)

func (e entry) key() string {
	key := [keyBytes]byte{byte(e.kind)}
	binary.BigEndian.PutUint64(key[1:], uint64(e.from))
	binary.BigEndian.PutUint64(key[9:], uint64(e.last))
	return string(key[:])
}

func timeAt[T string | []byte](b T) schemas.Time {
	return schemas.Time(binary.BigEndian.Uint64([]byte(b[:8])))
}

func appendTime(b []byte, t schemas.Time) []byte { return binary.BigEndian.AppendUint64(b, uint64(t)) }

// queue yields the entries of one kind, from a time on.
func queue(c *step.Context, k kind, from schemas.Time) iter.Seq2[string, entry] {
	return func(yield func(string, entry) bool) {
		start := string([]byte{byte(k)}) // which, at one byte, allocates nothing
		if from > 0 {
			start = entry{kind: k, from: from}.key()
		}
		for key, value := range c.Range(start) {
			if kind(key[0]) != k || !yield(key, entry{k, timeAt(key[1:]), timeAt(key[9:]), timeAt(value), value[8:]}) {
				return
			}
		}
	}
}

// wait adds an entry, unless it is already waiting.
func (d *Desk) wait(e entry) {
	key := e.key()
	if d.c.Get(key) != nil {
		return
	}
	d.c.Put(key, append(appendTime(make([]byte, 0, 8+len(e.body)), d.deadline()), e.body...))
	d.WaitingBytes += int64(entryOverheadBytes + len(e.body))
}

func (d *Desk) remove(key string, e entry) {
	d.c.Delete(key)
	d.WaitingBytes -= int64(entryOverheadBytes + len(e.body))
}

// deadline is when something that checks in now expires. It is rounded up so
// that a flood of chunks expires in a few sweeps of the desk, not one each.
func (d *Desk) deadline() schemas.Time {
	grain := max(d.Expiry/64, 1)
	return (d.c.Now + d.Expiry + grain - 1) / grain * grain
}
