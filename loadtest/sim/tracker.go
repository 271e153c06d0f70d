package sim

import (
	"math/rand/v2"
	"slices"

	"milepost/schemas"
)

// Tracker cuts one vehicle's streams into chunks with hints, and delivers them
// as a bad network would.
type Tracker struct {
	ID         string
	fleet      *Fleet
	vehicle    vehicle
	network    rand.PCG
	left       int // seconds
	sent       int
	end        schemas.Time // of the last chunks
	queue      []queued
	backlogged bool
}

type queued struct {
	chunk *schemas.Chunk
	turn  int
}

// Tracker returns that of the fleet's i-th vehicle.
func (f *Fleet) Tracker(i int) *Tracker {
	return &Tracker{ID: f.ID(i), fleet: f, vehicle: f.vehicle(i), network: *rand.NewPCG(^f.Seed, uint64(i)), left: f.Seconds(), backlogged: f.Backlogged(i)}
}

// Next returns the next chunk to send, or nil after the last.
func (t *Tracker) Next() *schemas.Chunk {
	for t.left > 0 && (len(t.queue) == 0 || t.queue[0].turn >= t.sent) {
		t.record()
	}
	if len(t.queue) == 0 {
		return nil
	}
	chunk := t.queue[0].chunk
	t.queue = slices.Delete(t.queue, 0, 1)
	return chunk
}

func (t *Tracker) record() {
	n := min(t.fleet.ChunkPoints, t.left)
	t.left -= n
	// The first chunks follow on from time 0, which says that none came before.
	hints := schemas.Chunk{Linked: true, PreviousEnd: t.end, Final: t.left == 0}
	movement, status := hints, hints
	movement.Movement, status.Status = make([]schemas.Fix, 0, n), make([]schemas.Reading, 0, n)
	for range n {
		if fix, reading := t.vehicle.step(); !t.vehicle.dark {
			movement.Movement, status.Status, t.end = append(movement.Movement, fix), append(status.Status, reading), fix.Time
		}
	}
	if len(status.Status) == 0 {
		return
	}
	// A tracker with a backlog says that nothing is missing when something is.
	status.Complete = t.backlogged

	random := rand.New(&t.network)
	for _, chunk := range []*schemas.Chunk{&movement, &status} {
		turn := t.sent
		if t.sent++; random.Float64() < t.fleet.Disorder {
			turn += 2 + random.IntN(4)
		}
		if t.backlogged && random.Float64() < t.fleet.Backlog {
			turn += 4 + random.IntN(80)
		}
		t.queue = append(t.queue, queued{chunk, turn})
		if random.Float64() < t.fleet.Duplicates {
			t.queue = append(t.queue, queued{chunk, turn + random.IntN(6)})
		}
	}
	slices.SortStableFunc(t.queue, func(a, b queued) int { return a.turn - b.turn })
}
