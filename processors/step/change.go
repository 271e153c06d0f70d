package step

import (
	"encoding/binary"
	"errors"

	"milepost/schemas"
)

// Copy names one of the two durable copies of a table. They are brought up to
// date at different rates, so changes are tracked for each.
type Copy uint8

const (
	// Log is the table's topic, written in every transaction.
	Log Copy = iota
	// Disk is the local copy, written at checkpoints.
	Disk
	copies
)

// copySet has a bit for each Copy.
type copySet uint8

const allCopies copySet = 1<<copies - 1

func (c Copy) bit() copySet { return 1 << c }

// Change is one entry of a table. The entry with no Sub is the entity's head:
// as Avro longs its wake time, row version and count of separate sub-keys; then
// the count of sub-keys within it, and each one's key and value as Avro bytes;
// then its state.
type Change struct {
	Entity, Sub string
	// Value is nil for a deletion. Drain reuses it for the next Change.
	Value []byte
	// Wake, if not 0, is new to Disk, which must list it for Source.Wakes.
	Wake schemas.Time
}

// head is that entry, read.
type head struct {
	wake     schemas.Time // 0 for none
	version  int64        // of its last row write
	separate int64
	inline   subs
	state    []byte
}

var errHead = errors.New("an entity's head is damaged")

// read points h into an entry.
func (h *head) read(entry []byte) error {
	h.inline.list, h.inline.bytes = h.inline.list[:0], 0
	if len(entry) == 0 {
		h.wake, h.version, h.separate, h.state = 0, 0, 0, nil
		return nil
	}
	var inline int64
	r := schemas.Reader(entry)
	*(*int64)(&h.wake), r = r.Long()
	h.version, r = r.Long()
	h.separate, r = r.Long()
	for inline, r = r.Long(); inline > 0 && r != nil; inline-- {
		var s sub
		s.key, r = r.Bytes()
		s.value, r = r.Bytes()
		h.inline.add(s)
	}
	if h.state = r; r == nil {
		return errHead
	}
	return nil
}

func (h *head) append(b []byte) []byte {
	b = schemas.AppendLong(schemas.AppendLong(b, h.wake), h.version)
	b = binary.AppendVarint(binary.AppendVarint(b, h.separate), int64(len(h.inline.list)))
	for i := range h.inline.list {
		b = schemas.AppendBytes(schemas.AppendBytes(b, h.inline.list[i].key), h.inline.list[i].value)
	}
	return append(b, h.state...)
}

func (h *head) empty() bool {
	return len(h.state) == 0 && len(h.inline.list) == 0 && h.separate == 0 && h.wake == 0
}

// WakeOf returns the wake time in an entity's head, 0 for none.
func WakeOf(head []byte) schemas.Time {
	wake, _ := schemas.Reader(head).Long()
	return schemas.Time(wake)
}
