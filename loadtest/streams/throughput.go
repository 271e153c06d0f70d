package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"milepost/loadtest/sim"
	"milepost/topology/kafka"

	"milepost/loadtest/measure"
)

// The steady part of a backlog, as shares of it. Before it caches and heaps are
// filling; after it partitions run dry, and the last commit waits for its interval.
const steadyFrom, steadyTo = 0.25, 0.95

// backlog is a workload that waits in a topic before the contestant starts.
type backlog struct {
	*bench
	name  string
	fleet sim.Fleet
	input *input
	// reference is Milepost's output, which the others must match.
	reference events
}

// drain measures rate, CPU and memory.
func (l *backlog) drain(ctx context.Context, e *entrant) (got figures, err error) {
	err = l.work(ctx, e, func(_ context.Context, r *run, progress []sample) error {
		steady := steadyPart(progress)
		if len(steady) < 2 {
			return errors.New("it took the backlog in too few commits to show a rate: raise --scale")
		}
		// Duplicates count as work done, but not as points.
		pointsPerRecord := float64(2*l.fleet.Vehicles*l.fleet.Seconds()) / float64(l.input.records)
		peak, err := measure.PeakMiB(r.pid())
		got = figures{
			points(l.name): pointsPerRecord / perRecord(steady, func(s sample) time.Duration { return s.elapsed }),
			cpu(l.name):    perRecord(steady, func(s sample) time.Duration { return s.cpu }) / pointsPerRecord * 1e9,
			memory(l.name): peak,
		}
		return err
	})
	return got, err
}

// work has a contestant take the backlog, calls done while it is still
// running, and then stops and audits it.
func (l *backlog) work(ctx context.Context, e *entrant, done func(context.Context, *run, []sample) error) (err error) {
	if l.input == nil || time.Since(l.input.created) > freshFor {
		if l.input, err = l.load(ctx, l.fleet); err != nil {
			return err
		}
	}
	return l.enter(ctx, e, l.input, func(ctx context.Context, r *run) error {
		progress, err := l.follow(ctx, r)
		if err == nil {
			err = done(ctx, r, progress)
		}
		if err != nil {
			return err
		}
		if err := r.stop(); err != nil || e.name == fetchOnly {
			return err
		}
		whole := progress[len(progress)-1].records == l.input.records
		published, err := l.audit(ctx, r, l.fleet, whole)
		if err != nil {
			return err
		}
		if e.name == milepost {
			l.reference = published
		}
		return published.match(l.reference, whole)
	})
}

// rehearse gives each contestant a small backlog, unmeasured. It warms the
// broker, and shows a broken contestant before any time is spent.
func (b *bench) rehearse(ctx context.Context) error {
	l := &backlog{bench: b, fleet: onBadNetwork(sim.Fleet{Vehicles: 100, ChunkPoints: 10, Duration: time.Hour})}
	for _, name := range b.Contestants {
		if err := l.work(ctx, &entrant{name: name, tuning: b.tuning("recovery")}, func(context.Context, *run, []sample) error { return nil }); err != nil {
			return fmt.Errorf("rehearsing %s: %w", name, err)
		}
	}
	return nil
}

// sample is a moment at which a commit showed.
type sample struct {
	records      int64
	elapsed, cpu time.Duration
}

// follow watches a run's committed offsets until it has taken all of its input.
func (b *bench) follow(ctx context.Context, r *run) (progress []sample, err error) {
	var last sample
	for started := time.Now(); last.records < r.input.records; {
		if !kafka.Sleep(ctx, 25*time.Millisecond) {
			return nil, ctx.Err()
		}
		records, err := b.committed(ctx, r)
		if err != nil {
			return nil, err
		}
		if records <= last.records {
			continue
		}
		last = sample{records: records, elapsed: time.Since(started)}
		if last.cpu, err = measure.CPU(r.pid()); err != nil {
			return nil, err
		}
		progress = append(progress, last)
		if r.name == goka && b.GokaLimit > 0 && last.elapsed-progress[0].elapsed > b.GokaLimit {
			break
		}
	}
	return progress, nil
}

// steadyPart reaches further back if it must, to hold two samples.
func steadyPart(progress []sample) []sample {
	past := func(share float64) int {
		mark := share * float64(progress[len(progress)-1].records)
		return slices.IndexFunc(progress, func(s sample) bool { return float64(s.records) >= mark })
	}
	to := max(past(steadyTo), min(2, len(progress)))
	return progress[max(min(past(steadyFrom), to-2), 0):to]
}

// perRecord returns the seconds that each record adds. It is a least-squares
// slope, because threads commit out of step, and two samples alone would catch
// different amounts of uncommitted work.
func perRecord(samples []sample, spent func(sample) time.Duration) float64 {
	var meanRecords, covariance, variance float64
	for _, s := range samples {
		meanRecords += float64(s.records) / float64(len(samples))
	}
	for _, s := range samples {
		x := float64(s.records) - meanRecords
		covariance += x * spent(s).Seconds()
		variance += x * x
	}
	return covariance / variance
}
