package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"milepost/internal/client"
	"milepost/loadtest/audit"
	"milepost/loadtest/measure"
	"milepost/loadtest/sim"
	"milepost/schemas"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func (b *bench) fleet(vehicles, chunkPoints int, duration time.Duration) sim.Fleet {
	b.seed++
	return sim.Fleet{Seed: b.seed, Vehicles: vehicles, Start: start, Duration: duration, ChunkPoints: chunkPoints, Disorder: 0.1, Duplicates: 0.05}
}

type message struct {
	vehicle string
	body    []byte
}

func avro(c *schemas.Chunk) ([]byte, error)   { return slices.Clone(c.Append(nil)), nil }
func asJSON(c *schemas.Chunk) ([]byte, error) { return json.Marshal(c.JSON()) }

// pointsPerSecond times a fleet from the first send until the named groups have
// no lag, and audits its events. Bodies are made beforehand, to leave the cores to Milepost.
func (b *bench) pointsPerSecond(ctx context.Context, fleet sim.Fleet, encode func(*schemas.Chunk) ([]byte, error), send func([]message) error, groups ...string) (float64, error) {
	var messages []message
	err := fleet.Run(ctx, sim.Pace{Workers: 1}, new(sim.Sent), func(_ context.Context, vehicle string, chunk *schemas.Chunk) error {
		body, err := encode(chunk)
		messages = append(messages, message{vehicle, body})
		return err
	})
	if err != nil {
		return 0, err
	}
	started := time.Now()
	if err := send(messages); err != nil {
		return 0, err
	}
	for _, name := range groups {
		if err := measure.CatchUp(ctx, b.api, name); err != nil {
			return 0, err
		}
	}
	took := time.Since(started)
	published, err := audit.Published(ctx, b.api)
	for vehicle, events := range published { // the fleet does not know of the benchmark's geofences
		published[vehicle] = slices.DeleteFunc(events, func(e schemas.FleetEvent) bool { return e.GeofenceID != nil })
	}
	if report := audit.Topic(fleet, published); err == nil && !report.Clean() {
		err = fmt.Errorf("the audit failed: %s", report)
	}
	return float64(2*fleet.Vehicles*fleet.Seconds()) / took.Seconds(), err
}

const topicOnlyPrefix = "runtime."

func (b *bench) topicToTopic(ctx context.Context) error {
	producer, err := kgo.NewClient(append(b.broker.Opts(), kgo.DefaultProduceTopic(topicOnlyPrefix+"fleet.in"), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
	if err != nil {
		return err
	}
	defer producer.Close()
	return measure.Rounds(b.Rounds, "input topic to events topic, 120-point chunks", "points/s", func() (float64, error) {
		return b.pointsPerSecond(ctx, b.fleet(b.Vehicles, 120, 16*time.Minute), avro, func(messages []message) error {
			acks := kgo.AbortingFirstErrPromise(producer)
			for _, m := range messages {
				producer.Produce(ctx, kgo.KeySliceRecord([]byte(m.vehicle), m.body), acks.Promise())
			}
			return acks.Err()
		}, "fleet")
	})
}

const connections = 256

// overHTTP times chunks from the first request until their rows are stored.
func (b *bench) overHTTP(ctx context.Context, fleet sim.Fleet, contentType string, encode func(*schemas.Chunk) ([]byte, error)) (float64, error) {
	return b.pointsPerSecond(ctx, fleet, encode, func(messages []message) error {
		senders, ctx := errgroup.WithContext(ctx)
		for first := range connections {
			senders.Go(func() (err error) {
				for i := first; i < len(messages) && err == nil; i += connections {
					path := client.VehiclePath(messages[i].vehicle, "/chunks")
					_, err = b.api.Do(ctx, client.Request{Method: http.MethodPost, Path: path, ContentType: contentType, Body: messages[i].body}, nil)
				}
				return err
			})
		}
		return senders.Wait()
	}, "fleet", "store")
}
