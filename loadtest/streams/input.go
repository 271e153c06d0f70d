package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/loadtest/sim"
)

// workload returns the fleet of that name, at the chosen scale.
func (b *bench) workload(name string) sim.Fleet {
	f := map[string]sim.Fleet{
		"large":        {Vehicles: 10_000, ChunkPoints: 120, Duration: time.Hour},
		"small":        {Vehicles: 100_000, ChunkPoints: 1, Duration: 30 * time.Second},
		"million-keys": {Vehicles: 1_000_000, ChunkPoints: 1, Duration: time.Second},
		"hot-key":      {Vehicles: 1, ChunkPoints: 1, Duration: 25 * 24 * time.Hour},
	}[name]
	if f.Vehicles > 1 {
		f.Vehicles = max(int(float64(f.Vehicles)*b.Scale), 1)
	} else {
		f.Duration = time.Duration(float64(f.Duration) * b.Scale)
	}
	return onBadNetwork(f)
}

func onBadNetwork(f sim.Fleet) sim.Fleet {
	f.Seed, f.Start, f.Disorder, f.Duplicates = 1, time.Date(2025, 1, 6, 6, 0, 0, 0, time.UTC), 0.1, 0.05
	return f
}

// chunks yields each chunk's key and value, the vehicles taking turns.
func chunks(fleet sim.Fleet) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		trackers := make([]*sim.Tracker, fleet.Vehicles)
		for i := range trackers {
			trackers[i] = fleet.Tracker(i)
		}
		var scratch []byte
		for wanted := true; wanted && len(trackers) > 0; {
			trackers = slices.DeleteFunc(trackers, func(t *sim.Tracker) bool {
				chunk := t.Next()
				if chunk != nil && wanted {
					scratch = chunk.Append(scratch[:0])
					wanted = yield([]byte(t.ID), slices.Clone(scratch))
				}
				return chunk == nil
			})
		}
	}
}

// input is a topic of chunks, named as Milepost would name it.
type input struct {
	prefix  string
	created time.Time
	// ends and records describe what was loaded.
	ends    offsets
	records int64
}

func (in *input) topic() string  { return in.prefix + "fleet.in" }
func (in *input) events() string { return in.prefix + "fleet.events" }

// freshFor keeps an input well inside the check-in expiry of 150 s. A longer
// load would let chunks expire, and an older input would have timers due that
// earlier runs did not have.
const freshFor = 100 * time.Second

// load replaces every topic with a new input that holds a fleet's chunks.
func (b *bench) load(ctx context.Context, fleet sim.Fleet) (*input, error) {
	in := &input{prefix: b.newName("input") + ".", created: time.Now()}
	appendTime := map[string]*string{"message.timestamp.type": kadm.StringPtr("LogAppendTime")}
	if err := errors.Join(b.deleteTopicsBut(ctx, ""), b.createTopic(ctx, in.topic(), appendTime)); err != nil {
		return nil, err
	}
	producer, err := b.newClient(kgo.DefaultProduceTopic(in.topic()), kgo.ProducerLinger(50*time.Millisecond))
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	acks := kgo.AbortingFirstErrPromise(producer)
	for key, value := range chunks(fleet) {
		producer.Produce(ctx, kgo.KeySliceRecord(key, value), acks.Promise())
		in.records++
	}
	if err := acks.Err(); err != nil {
		return nil, fmt.Errorf("loading the input: %w", err)
	}
	if took := time.Since(in.created); took > freshFor {
		return nil, fmt.Errorf("loading took %s, so check-ins might expire: lower --scale", took.Round(time.Second))
	}
	in.ends, err = b.endOffsets(ctx, in.topic())
	return in, err
}
