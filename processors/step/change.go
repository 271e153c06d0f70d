package step

import (
	"encoding/binary"
	"errors"

	"milepost/schemas"
)

// Change is one entry of a table. The entry with no Sub is the entity's head:
// as Avro longs its wake time, row version and count of separate sub-keys; then
// the count of sub-keys within it, and each one's key and value as Avro bytes;
// then its state.
type Change struct {
	Entity, Sub string
	// Value is nil for a deletion, and valid only during the call.
	Value []byte
	// Wake, if not 0, is new to Disk, which must list it for Source.Wakes.
	Wake schemas.Time
}

// maxInlineBytes is how much of sub-keys the head carries. Most entities have
// a few short-lived ones, and an entry of its own would cost each a write, a
// deletion and, after an eviction, a scan.
const maxInlineBytes = 4 << 10

// drain reports what a copy lacks, deletions first, and takes it as written.
func (e *entity) drain(c Copy, head []byte, emit func(Change)) []byte {
	if e.gone != nil {
		for _, key := range e.gone[c] {
			emit(Change{Entity: e.key, Sub: key})
		}
		e.gone[c] = nil
	}
	separate, inline := len(e.subs), 0
	if e.subBytes <= maxInlineBytes {
		separate, inline = 0, len(e.subs)
	}
	head = head[:0]
	for _, v := range [...]int64{int64(e.wake), e.version, int64(separate), int64(inline)} {
		head = binary.AppendVarint(head, v)
	}
	bit := copySet(1) << c
	for i := range e.subs {
		s := &e.subs[i]
		if inline > 0 {
			head = append(binary.AppendVarint(head, int64(len(s.key))), s.key...)
			head = append(binary.AppendVarint(head, int64(len(s.value))), s.value...)
			if s.held&bit != 0 {
				emit(Change{Entity: e.key, Sub: s.key})
			}
			s.stale, s.held = s.stale|bit, s.held&^bit
		} else if s.stale&bit != 0 {
			emit(Change{Entity: e.key, Sub: s.key, Value: s.value})
			s.stale, s.held = s.stale&^bit, s.held|bit
		}
	}
	head = append(head, e.state...)
	e.stale &^= bit

	change := Change{Entity: e.key}
	if !e.empty() {
		change.Value = head
	}
	if c == Disk && e.wake != e.diskWake {
		change.Wake, e.diskWake = e.wake, e.wake
	}
	emit(change)
	return head
}

var errHead = errors.New("an entity's head is damaged")

// load fills a new entity from the source, if that has it.
func (e *entity) load(source Source) error {
	head, err := source.Head(e.key)
	if head == nil {
		return err
	}
	number := func() int64 {
		v, n := binary.Varint(head)
		if n <= 0 || v < 0 {
			err = errHead
			return 0
		}
		head = head[n:]
		return v
	}
	field := func() []byte {
		n := min(number(), int64(len(head)))
		defer func() { head = head[n:] }()
		return head[:n:n]
	}
	add := func(s sub) {
		e.subs, e.subBytes = append(e.subs, s), e.subBytes+s.bytes()
	}
	e.wake, e.version = schemas.Time(number()), number()
	e.diskWake = e.wake
	separate := number()
	for inline := number(); inline > 0 && err == nil; inline-- {
		add(sub{key: string(field()), value: field(), stale: allCopies})
	}
	if e.state = head; err != nil || separate == 0 {
		return err
	}
	return source.Subs(e.key, func(key string, value []byte) { add(sub{key: key, value: value, held: allCopies}) })
}

// WakeOf returns the wake time in an entity's head, 0 for none.
func WakeOf(head []byte) schemas.Time {
	wake, _ := binary.Varint(head)
	return schemas.Time(wake)
}
