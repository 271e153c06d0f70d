//go:build cluster

package main

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/internal/servers"
	"milepost/loadtest/sim"
	"milepost/processors/fleet"
	"milepost/processors/step"
	"milepost/schemas"
	"milepost/topology/kafka"
)

// The workloads are too tidy to reach expiry, silence, screening or travel
// without speeds, so this holds Kafka Streams to Milepost's rules on input that does.
func TestKafkaStreamsKeepsTheRules(t *testing.T) {
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	b := &bench{dir: t.TempDir(), options: options{Contestants: []string{kafkaStreams}, Compression: "snappy"}}
	check(b.build(ctx))
	cluster, err := servers.StartKafka(ctx, b.dir, servers.KafkaOptions{})
	check(err)
	defer cluster.Close()
	check(b.connect(cluster.Addrs[0]))
	defer b.client.Close()

	in := &input{prefix: "ragged."}
	records := ragged(in.topic())
	want, err := eventsOf(records)
	check(err)
	check(b.createTopic(ctx, in.topic(), nil))
	check(b.client.ProduceSync(ctx, records...).FirstErr())
	check(b.enter(ctx, &entrant{name: kafkaStreams, tuning: b.tuning("recovery")}, in, func(ctx context.Context, _ *run) error {
		// The last events come from timers, once the input has been idle for a while.
		for deadline := time.Now().Add(time.Minute); kafka.Sleep(ctx, time.Second); {
			got, err := b.published(ctx, in.events())
			if err == nil {
				err = got.match(want, true)
			}
			if err == nil || time.Now().After(deadline) {
				return err
			}
		}
		return ctx.Err()
	}))
}

// ragged is a fleet with chunks lost, hints and speeds missing, and nonsense
// among its points. It arrived yesterday, with outages.
func ragged(topic string) (records []*kgo.Record) {
	random, now := rand.New(rand.NewPCG(1, 1)), time.Now().Add(-24*time.Hour)
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	for key, value := range chunks(onBadNetwork(sim.Fleet{Vehicles: 200, ChunkPoints: 20, Duration: time.Hour})) {
		if now = now.Add(50 * time.Millisecond); oneIn(5000) {
			now = now.Add(time.Duration(random.IntN(15)) * time.Minute)
		}
		var c schemas.Chunk
		if c.Decode(value) != nil || oneIn(50) {
			continue
		}
		c.Linked, c.Complete, c.Final = !oneIn(50), oneIn(100), oneIn(300)
		for i := range c.Movement {
			switch f := &c.Movement[i]; {
			case oneIn(200):
				f.Lat, f.Lon = 0, 0
			case oneIn(250):
				f.Time = 0
			case oneIn(100):
				f.AccuracyM = random.Float64() * 400
			case key[len(key)-1]%3 == 0:
				f.SpeedKPH = -1
			}
		}
		for i := range c.Status { // the peer has no fallback on the odometer, which the workloads never need
			c.Status[i].OdometerM = schemas.Absent
		}
		if len(c.Status) > 0 && oneIn(20) {
			c.Status[0].Driver = []string{"Ada", "Žofia"}[random.IntN(2)]
		}
		records = append(records, &kgo.Record{Topic: topic, Key: key, Value: c.Append(nil), Timestamp: now})
	}
	return records
}

// eventsOf runs Milepost's rules over the records, and on until now.
func eventsOf(records []*kgo.Record) (events, error) {
	var settings fleet.Settings
	err := kong.ApplyDefaults(&settings)
	m := step.NewMachine(fleet.New(settings), nil, 0)
	passTo := func(t time.Time) {
		for key := "any"; key != "" && err == nil; {
			key, err = m.FireNext(schemas.At(t))
		}
	}
	for _, r := range records {
		if passTo(r.Timestamp); err == nil {
			err = m.Record(r.Key, r.Value)
		}
	}
	passTo(time.Now())
	all := events{}
	for _, message := range m.Out.Messages {
		if err == nil {
			err = all.add(message.Value)
		}
	}
	return all, err
}
