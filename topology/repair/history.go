package repair

import (
	"context"
	"iter"
	"slices"
	"sync"

	"milepost/processors/fleet"
	"milepost/processors/fleet/fence"
	"milepost/schemas"
	"milepost/store"
)

// history is a fleet.History on the store.
type history struct {
	ctx context.Context
	*Worker
	vehicle string
}

// History returns what is stored of a vehicle.
func (w *Worker) History(ctx context.Context, vehicle string) fleet.History {
	return &history{ctx, w, vehicle}
}

func (h *history) span(from, to schemas.Time) store.Range {
	return store.Range{Partition: []any{h.vehicle}, From: []any{from}, To: []any{to}}
}

func (h *history) Fixes(from, to schemas.Time) iter.Seq2[schemas.Fix, error] {
	return store.Points(h.ctx, h.Store, schemas.Movement, h.vehicle, from, to)
}

func (h *history) Readings(from, to schemas.Time) iter.Seq2[schemas.Reading, error] {
	return store.Points(h.ctx, h.Store, schemas.Status, h.vehicle, from, to)
}

func (h *history) Ends(from, to schemas.Time) iter.Seq2[*schemas.RecordingEnd, error] {
	return store.RecordingEnds.Scan(h.ctx, h.Store, h.span(from, to))
}

func (h *history) Checkpoints(from, to schemas.Time) iter.Seq2[*schemas.Checkpoint, error] {
	return store.Checkpoints.Scan(h.ctx, h.Store, h.span(from, to))
}

func (h *history) CheckpointBefore(t schemas.Time) (*schemas.Checkpoint, error) {
	return store.Checkpoints.Last(h.ctx, h.Store, h.span(0, t))
}

func (h *history) Events(from, to schemas.Time) iter.Seq2[*schemas.FleetEvent, error] {
	return store.Events.Scan(h.ctx, h.Store, h.span(from, to))
}

func (h *history) Trips(from, to schemas.Time) iter.Seq2[*schemas.Trip, error] {
	return store.Trips.Scan(h.ctx, h.Store, h.span(from, to))
}

// fenceLog is the geofences' changes, as far as they have been needed.
type fenceLog struct {
	mu      sync.Mutex
	changes []fenceChange
	through int64
	indexes map[int64]*fence.Index // of a few generations
}

type fenceChange struct {
	generation int64
	id         string
	fence      *fence.Fence // nil for a removal
}

const cachedGenerations = 4

func (h *history) Fences(generation int64) (*fence.Index, error) {
	log := &h.fences
	log.mu.Lock()
	defer log.mu.Unlock()
	if index := log.indexes[generation]; index != nil {
		return index, nil
	}
	if generation > log.through {
		for c, err := range store.GeofenceChanges.Scan(h.ctx, h.Store, store.Range{Partition: store.Whole, From: []any{log.through + 1}, To: []any{generation + 1}}) {
			if err != nil {
				return nil, err
			}
			id, f, err := fleet.ReadFenceChange(c)
			if err != nil {
				return nil, err
			}
			log.changes, log.through = append(log.changes, fenceChange{c.Generation, id, f}), c.Generation
		}
	}
	index, decided := new(fence.Index), map[string]bool{}
	for _, c := range slices.Backward(log.changes) {
		if c.generation <= generation && !decided[c.id] {
			if decided[c.id] = true; c.fence != nil {
				index.Put(c.fence)
			}
		}
	}
	if log.indexes == nil || len(log.indexes) == cachedGenerations {
		log.indexes = map[int64]*fence.Index{}
	}
	log.indexes[generation] = index
	return index, nil
}
