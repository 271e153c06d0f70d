package checkin

import (
	"encoding/binary"
	"iter"

	"milepost/schemas"
)

// kind is the first byte of a waiting entry's sub-key. The caller's own sub-keys must sort before these.
type kind byte

const (
	finalMark    kind = 'e'
	movementLink kind = 'f'
	statusLink   kind = 'g'
	movementRun  kind = 'm'
	statusRun    kind = 's'
)

type kindSet uint16

func (k kind) bit() kindSet { return 1 << (k - finalMark) }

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

func (e *entry) key() (key [keyBytes]byte) {
	key[0] = byte(e.kind)
	binary.BigEndian.PutUint64(key[1:], uint64(e.from))
	binary.BigEndian.PutUint64(key[9:], uint64(e.last))
	return key
}

func timeAt(b []byte) schemas.Time { return schemas.Time(binary.BigEndian.Uint64(b)) }

// survey notes which kinds are waiting. Past a few entries, any may be.
func (d *Desk) survey() {
	const few = 8
	seen := 0
	d.waiting = 0
	for key := range d.c.Range([]byte{byte(finalMark)}) {
		if d.waiting |= kind(key[0]).bit(); seen == few {
			d.waiting = ^kindSet(0)
			return
		}
		seen++
	}
}

// queue yields the entries of one kind, from a time on.
func (d *Desk) queue(k kind, from schemas.Time) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if d.waiting&k.bit() != 0 {
			d.scan(k, from, yield)
		}
	}
}

func (d *Desk) scan(k kind, from schemas.Time, yield func(entry) bool) {
	start := (&entry{kind: k, from: max(from, 0)}).key()
	for key, value := range d.c.Range(start[:]) {
		if kind(key[0]) != k || !yield(entry{k, timeAt(key[1:]), timeAt(key[9:]), timeAt(value), value[8:]}) {
			return
		}
	}
}

// wait adds an entry, unless it is already waiting.
func (d *Desk) wait(e entry) {
	key := e.key()
	if d.waiting&e.kind.bit() != 0 && d.c.Get(key[:]) != nil {
		return
	}
	d.value = append(binary.BigEndian.AppendUint64(d.value[:0], uint64(d.deadline())), e.body...)
	d.c.Put(key[:], d.value)
	d.waiting |= e.kind.bit()
	d.WaitingBytes += int64(entryOverheadBytes + len(e.body))
}

func (d *Desk) remove(e entry) {
	key := e.key()
	d.c.Delete(key[:])
	if d.WaitingBytes -= int64(entryOverheadBytes + len(e.body)); d.WaitingBytes == 0 {
		d.waiting = 0
	}
}

// deadline is when something that checks in now expires. It is rounded up so
// that a flood of chunks expires in a few sweeps of the desk, not one each.
func (d *Desk) deadline() schemas.Time {
	grain := max(d.expiry/64, 1)
	return (d.c.Now + d.expiry + grain - 1) / grain * grain
}
