package step

import (
	"slices"
	"strings"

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

// entity is all that is kept for a key. It is in memory whole while it is
// used, so that a step never waits for a disk and cannot fail on one.
type entity struct {
	key string
	head
	state []byte
	subs  []sub // in key order
	// gone lists, for each copy, the sub-keys that it holds and should not.
	gone     *[copies][]string
	subBytes int
	stale    copySet      // copies that lack a change
	diskWake schemas.Time // the wake that Disk has indexed
}

type head struct {
	wake    schemas.Time // 0 for none
	version int64        // of its last row write
}

type sub struct {
	key   string
	value []byte
	stale copySet // copies that lack this value
	held  copySet // copies that hold the key
}

// What a struct, its slices and its map slot cost beyond their contents.
const (
	entityOverheadBytes = 170
	subOverheadBytes    = 64
)

func (e *entity) bytes() int { return entityOverheadBytes + len(e.key) + cap(e.state) + e.subBytes }

func (s sub) bytes() int {
	if s.value == nil {
		return 0
	}
	return subOverheadBytes + len(s.key) + len(s.value)
}

func (e *entity) empty() bool { return len(e.state) == 0 && len(e.subs) == 0 && e.wake == 0 }

func (e *entity) find(key string) (int, bool) {
	return slices.BinarySearchFunc(e.subs, key, func(s sub, key string) int { return strings.Compare(s.key, key) })
}

// undo is a sub-key as it was before a change, with a nil value if absent.
type undo sub

// set puts a sub-key, or deletes it if value is nil.
func (e *entity) set(key string, value []byte) undo {
	return undo(e.replace(sub{key: key, value: value, stale: allCopies}))
}

func (e *entity) replace(s sub) sub {
	old := sub{key: s.key}
	i, found := e.find(s.key)
	if found {
		old = e.subs[i]
		s.held |= old.held
	}
	switch {
	case s.value == nil && found && i == 0 && len(e.subs) > 16: // a long queue, taken from the front
		e.subs[0] = sub{}
		e.subs = e.subs[1:]
	case s.value == nil && found:
		e.subs = slices.Delete(e.subs, i, i+1)
	case found:
		e.subs[i] = s
	case s.value != nil:
		e.subs = slices.Insert(e.subs, i, s)
	}
	e.subBytes += s.bytes() - old.bytes()
	return old
}

// keep notes what the copies must drop after a step that succeeded.
func (e *entity) keep(changes []undo) {
	for _, old := range changes {
		if old.held == 0 {
			continue
		}
		if i, found := e.find(old.key); found {
			e.subs[i].held |= old.held
			continue
		}
		if e.gone == nil {
			e.gone = new([copies][]string)
		}
		for c := range copies {
			if old.held&(1<<c) != 0 {
				e.gone[c] = append(e.gone[c], old.key)
			}
		}
	}
}

// revert takes back the changes of a step that failed.
func (e *entity) revert(changes []undo) {
	for _, old := range slices.Backward(changes) {
		e.replace(sub(old))
	}
}
