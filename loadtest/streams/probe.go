package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/schemas"
)

const (
	probePrefix   = "probe-"
	probeVehicles = 32 // enough to reach every partition
	// probeEpoch is the time of probe 0. Probe n is n milliseconds later, so an event names its probe.
	probeEpoch schemas.Time = 1_700_000_000_000
)

// prober sends chunks that each switch an engine, and so give one event at once.
type prober struct {
	*kgo.Client
	run      *run
	answered [probeVehicles]int64
}

func (b *bench) newProber(r *run) (*prober, error) {
	client, err := b.newClient(kgo.DefaultProduceTopic(r.input.topic()), kgo.ConsumeTopics(r.input.events()),
		kgo.ProducerLinger(time.Millisecond)) // so that a burst goes as one request
	return &prober{Client: client, run: r}, err
}

// send adds any record to the input, and fails the run if it is refused.
func (p *prober) send(ctx context.Context, key, value []byte) {
	p.Produce(ctx, kgo.KeySliceRecord(key, value), func(_ *kgo.Record, err error) {
		if err != nil {
			p.run.fail(fmt.Errorf("sending input: %w", err))
		}
	})
}

// probe sends probe n. They must be sent in order from 0.
func (p *prober) probe(ctx context.Context, n int) {
	chunk := schemas.Chunk{Complete: true, Status: []schemas.Reading{{
		Time: probeEpoch + schemas.Time(n), Engine: schemas.EngineOf(new(n/probeVehicles%2 == 0)),
		FuelL: schemas.Absent, FuelPct: schemas.Absent, OdometerM: schemas.Absent,
	}}}
	p.send(ctx, []byte(probePrefix+strconv.Itoa(n%probeVehicles)), chunk.Append(nil))
}

// await reports when each of the next count probes' events could be read as
// committed. An event out of sequence means that state was lost.
func (p *prober) await(ctx context.Context, count int, seen func(n int, at time.Time)) error {
	for count > 0 {
		fetches := p.PollFetches(ctx)
		now := time.Now()
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if !strings.HasPrefix(string(record.Key), probePrefix) {
				continue
			}
			var e schemas.FleetEvent
			if err := schemas.FleetEvents.Decode(record.Value, &e); err != nil {
				return err
			}
			n := int(e.Time - probeEpoch)
			answered := &p.answered[n%probeVehicles]
			if *answered++; e.Sequence != *answered || int(e.Sequence) != n/probeVehicles+1 {
				return fmt.Errorf("probe %d gave event %d of %s, when %d was next", n, e.Sequence, e.Vehicle, *answered)
			}
			seen(n, now)
			count--
		}
	}
	return nil
}

// roundTrip sends a probe for each vehicle, and returns when the first was answered.
func (p *prober) roundTrip(ctx context.Context, round int) (first time.Time, err error) {
	for i := range probeVehicles {
		p.probe(ctx, round*probeVehicles+i)
	}
	err = p.await(ctx, probeVehicles, func(_ int, at time.Time) {
		if first.IsZero() {
			first = at
		}
	})
	return first, err
}
