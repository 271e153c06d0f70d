package fleet

import (
	"encoding/binary"
	"fmt"

	"milepost/processors/fleet/fence"
	"milepost/processors/step"
	"milepost/schemas"
)

// Every change of a geofence goes to one key, which numbers it and broadcasts it.

// FencesKey is the key that a geofence must be sent to.
const FencesKey = step.Internal + "geofences"

// maxFenceBytes bounds all geofences together, since each partition holds them.
const maxFenceBytes = 64 << 20

// At both keys, a fence's sub-key is its id, which cannot be one of these.
var generationKey, totalKey = []byte("\x01generation"), []byte("\x01total")

func (p *processor) number(key []byte) int64 {
	n, _ := binary.Varint(p.c.Get(key))
	return n
}

func (p *processor) putNumber(key []byte, n int64) { p.c.Put(key, binary.AppendVarint(nil, n)) }

// changeFence keeps only each fence's size.
func (p *processor) changeFence(record []byte) error {
	c := p.c
	var g schemas.Geofence
	if err := schemas.Geofences.Decode(record, &g); err != nil {
		return err
	} else if err := schemas.CheckKey([]byte(g.ID)); err != nil {
		return err
	}
	id, size := []byte(g.ID), int64(len(record))
	oldSize := p.number(id)
	if g.Geometry == "" {
		if size = 0; oldSize == 0 {
			return &step.Refusal{Status: statusNotFound, Reason: "there is no such geofence"}
		}
		c.Delete(id)
	} else if _, err := fence.New(&g, 0); err != nil {
		return fmt.Errorf("the geometry: %w", err)
	} else {
		p.putNumber(id, size)
	}
	total := p.number(totalKey) + size - oldSize
	if total > maxFenceBytes {
		return &step.Refusal{Status: statusConflict, Reason: fmt.Sprintf("all geofences together may take %d MiB", maxFenceBytes>>20)}
	}
	generation := max(p.number(generationKey)+1, int64(c.Now))
	p.putNumber(totalKey, total)
	p.putNumber(generationKey, generation)
	g.Shard = 0
	c.WriteRow(schemas.Geofences.Append(nil, &g), size == 0)
	c.Broadcast(Group, schemas.GeofenceChanges.Append(nil, &schemas.GeofenceChange{Generation: generation, Fence: record}))
	return nil
}

// ReadFenceChange returns the id of a change's fence, and the fence unless it was removed.
func ReadFenceChange(change *schemas.GeofenceChange) (id string, f *fence.Fence, err error) {
	var g schemas.Geofence
	if err = schemas.Geofences.Decode(change.Fence, &g); err == nil && g.Geometry != "" {
		f, err = fence.New(&g, change.Generation)
	}
	return g.ID, f, err
}

// shareFence keeps a change for the partition. Every partition stores it too,
// so that it is there before any repair of the partition's needs it.
func (p *processor) shareFence(record []byte) error {
	var change schemas.GeofenceChange
	if err := schemas.GeofenceChanges.Decode(record, &change); err != nil {
		return err
	}
	id, f, err := ReadFenceChange(&change)
	if err != nil {
		return err
	}
	if p.c.Delete([]byte(id)); f != nil {
		p.c.Put([]byte(id), append(binary.AppendVarint(nil, change.Generation), change.Fence...))
	}
	p.putNumber(generationKey, change.Generation)
	p.c.WriteRow(record, false)
	return nil
}

// readFences brings the index up to date with what is shared.
func (p *processor) readFences() error {
	version := p.c.SharedVersion()
	if version == p.sharedVersion {
		return nil
	}
	indexed, count := p.generation, 0
	for id, value := range p.c.Shared() {
		generation, n := binary.Varint(value)
		if id[0] == generationKey[0] {
			p.generation = generation
			continue
		}
		if count++; generation <= indexed {
			continue
		}
		_, f, err := ReadFenceChange(&schemas.GeofenceChange{Generation: generation, Fence: value[n:]})
		if err != nil {
			p.generation = indexed
			return err
		}
		p.fences.Put(f)
	}
	if p.sharedVersion = version; p.fences.Len() > count {
		live := make(map[string]bool, count)
		for id := range p.c.Shared() {
			live[string(id)] = true
		}
		for id := range p.fences.IDs() {
			if !live[id] {
				p.fences.Remove(id)
			}
		}
	}
	return nil
}
