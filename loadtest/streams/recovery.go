package main

import (
	"context"
	"time"
)

// recovery kills a contestant the moment that it has committed a million keys,
// starts it again on the same disk, and measures from the kill to the first
// event of a probe sent after it.
func (b *bench) recovery(ctx context.Context, e *entrant) (got figures, err error) {
	// The input is its own, since probes are added to it.
	fill := &backlog{bench: b, fleet: b.workload("million-keys")}
	err = fill.work(ctx, e, func(ctx context.Context, r *run, _ []sample) error {
		p, err := b.newProber(r)
		if err != nil {
			return err
		}
		defer p.Close()
		// The second round's events follow on from these only if state survives.
		if _, err := p.roundTrip(ctx, 0); err != nil {
			return err
		}
		killed := time.Now()
		r.close()
		if err := r.start(ctx); err != nil {
			return err
		}
		first, err := p.roundTrip(ctx, 1)
		got = figures{recoveryTime: first.Sub(killed).Seconds(), recoveryOfAll: time.Since(killed).Seconds()}
		return err
	})
	return got, err
}
