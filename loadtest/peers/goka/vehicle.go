package main

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/lovoo/goka"

	"milepost/processors/step"
	"milepost/schemas"
)

// vehicle is one value of Goka's table, seen as a step.Source.
type vehicle struct {
	key     string
	entries map[string][]byte // by sub-key, with the head under ""
}

func load(c goka.Context) *vehicle {
	v := &vehicle{c.Key(), map[string][]byte{}}
	value, _ := c.Value().([]byte)
	next := func() (field []byte) {
		size, n := binary.Uvarint(value)
		end := n + int(size)
		field, value = value[n:end:end], value[end:]
		return field
	}
	for len(value) > 0 {
		sub := string(next())
		v.entries[sub] = next()
	}
	return v
}

func (v *vehicle) encode() (value []byte) {
	for sub, entry := range v.entries {
		value = append(binary.AppendUvarint(value, uint64(len(sub))), sub...)
		value = append(binary.AppendUvarint(value, uint64(len(entry))), entry...)
	}
	return value
}

func (v *vehicle) apply(c step.Change) {
	if v.entries[c.Sub] = slices.Clone(c.Value); c.Value == nil {
		delete(v.entries, c.Sub)
	}
}

func (v *vehicle) Head(key string) ([]byte, error) {
	if key != v.key {
		return nil, nil
	}
	return v.entries[""], nil
}

func (v *vehicle) Subs(_ string, yield func(key, value []byte)) error {
	for _, sub := range slices.Sorted(maps.Keys(v.entries))[1:] {
		yield([]byte(sub), v.entries[sub])
	}
	return nil
}

func (v *vehicle) Wakes(from, to schemas.Time, yield func(schemas.Time, string)) error {
	if at := step.WakeOf(v.entries[""]); at != 0 && from <= at && at < to {
		yield(at, v.key)
	}
	return nil
}
