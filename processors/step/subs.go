package step

import (
	"bytes"
	"slices"
)

// subs are an entity's sub-keys.
type subs struct {
	list  []sub // in key order
	bytes int
	// gone lists, for each copy, the entries that it holds and should not.
	gone [copies][][]byte
}

type sub struct {
	key, value []byte
	stale      copySet // copies that lack this value
	held       copySet // copies that have an entry for the key
}

// subOverheadBytes is what a sub costs beyond its contents.
const subOverheadBytes = 64

func (s *sub) bytes() int {
	if s.value == nil {
		return 0
	}
	return subOverheadBytes + len(s.key) + len(s.value)
}

// find returns where a key is, or would go.
func (ss *subs) find(key []byte) (int, bool) {
	low, high := 0, len(ss.list)
	for low < high { // slices.BinarySearchFunc would copy a sub for each comparison
		middle := (low + high) / 2
		if bytes.Compare(ss.list[middle].key, key) < 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(ss.list) && bytes.Equal(ss.list[low].key, key)
}

// add takes a key that is after all others.
func (ss *subs) add(s sub) {
	ss.list, ss.bytes = append(ss.list, s), ss.bytes+s.bytes()
}

// replace puts s, or deletes its key if it has no value. It returns what undoes that.
func (ss *subs) replace(s sub) sub {
	old := sub{key: s.key}
	i, found := ss.find(s.key)
	if found {
		old = ss.list[i]
		s.held |= old.held
	}
	switch {
	case s.value == nil && found && i == 0 && len(ss.list) > 16: // a long queue, taken from the front
		ss.list[0] = sub{}
		ss.list = ss.list[1:]
	case s.value == nil && found:
		ss.list = slices.Delete(ss.list, i, i+1)
	case found:
		ss.list[i] = s
	case s.value != nil:
		ss.list = slices.Insert(ss.list, i, s)
	}
	ss.bytes += s.bytes() - old.bytes()
	return old
}

// retire notes that the copies must drop these subs' entries, unless the keys are back.
func (ss *subs) retire(replaced []sub) {
	for _, old := range replaced {
		if old.held == 0 {
			continue
		}
		if i, found := ss.find(old.key); found {
			ss.list[i].held |= old.held
			continue
		}
		for c := range copies {
			if old.held&c.bit() != 0 {
				ss.gone[c] = append(ss.gone[c], old.key)
			}
		}
	}
}

// drain yields the entries that a copy lacks, and takes them as written.
func (ss *subs) drain(c Copy, entity string, yield func(Change) bool) bool {
	for _, key := range ss.gone[c] {
		if _, back := ss.find(key); !back && !yield(Change{Entity: entity, Sub: string(key)}) {
			return false
		}
	}
	ss.gone[c] = nil
	for i := range ss.list {
		if s := &ss.list[i]; s.stale&c.bit() != 0 {
			s.stale, s.held = s.stale&^c.bit(), s.held|c.bit()
			if !yield(Change{Entity: entity, Sub: string(s.key), Value: s.value}) {
				return false
			}
		}
	}
	return true
}
