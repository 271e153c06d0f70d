package sim

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"milepost/schemas"
	"milepost/topology/kafka"
)

// Pace says how hard a fleet is driven.
type Pace struct {
	Workers int     `default:"32" help:"Requests in flight."`
	Rate    float64 `help:"Chunks a second. 0 is as fast as they are taken."`
	Live    bool    `help:"Send no chunk before its points' time has come."`
}

// Sent counts what has been acknowledged.
type Sent struct{ Chunks, Points atomic.Int64 }

// Send delivers one chunk, and returns once it is acknowledged.
type Send func(ctx context.Context, vehicle string, chunk *schemas.Chunk) error

// Run sends all of the fleet's chunks, its vehicles taking turns.
func (f *Fleet) Run(ctx context.Context, pace Pace, sent *Sent, send Send) error {
	workers, ctx := errgroup.WithContext(ctx)
	started := time.Now()
	var turns atomic.Int64
	wait := func(chunk *schemas.Chunk) time.Duration {
		var due time.Time
		if pace.Rate > 0 {
			due = started.Add(time.Duration(float64(turns.Add(1)) / pace.Rate * float64(time.Second)))
		}
		if last := chunk.PreviousEnd.Go().Add(time.Duration(f.ChunkPoints) * time.Second); pace.Live && last.After(due) {
			due = last
		}
		return time.Until(due)
	}
	for w := range min(pace.Workers, f.Vehicles) {
		workers.Go(func() (err error) {
			var trackers []*Tracker
			for i := w; i < f.Vehicles; i += pace.Workers {
				trackers = append(trackers, f.Tracker(i))
			}
			for len(trackers) > 0 && err == nil {
				trackers = slices.DeleteFunc(trackers, func(t *Tracker) bool {
					chunk := t.Next()
					if chunk == nil || err != nil {
						return true
					}
					if !kafka.Sleep(ctx, wait(chunk)) {
						err = ctx.Err()
					} else if err = send(ctx, t.ID, chunk); err == nil {
						sent.Chunks.Add(1)
						sent.Points.Add(int64(len(chunk.Movement) + len(chunk.Status)))
					}
					return false
				})
			}
			return err
		})
	}
	return workers.Wait()
}
