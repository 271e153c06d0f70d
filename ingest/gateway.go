// Package ingest holds the gateways, which check input and publish it.
//
// A gateway answers 2xx only once Kafka has the record durably. After any other
// answer the record may or may not have been written, and is safe to send again.
package ingest

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/internal/api"
	"milepost/schemas"
	"milepost/store"
	"milepost/topology"
	"milepost/topology/kafka"
)

// Gateway takes commands over HTTP.
type Gateway struct {
	*topology.Instance
	// Admit returns an error while nothing more can be taken in.
	Admit func() error

	bodies budget
}

// Register adds the gateway's routes.
func (g *Gateway) Register(a *api.API) {
	g.registerChunks(a)
	g.registerLetters(a)
}

// outcomeTimeout is how long a caller who asked to wait is kept waiting.
const outcomeTimeout = 10 * time.Second

// publish sends a command to its key. If awaited, it returns the id under
// which the command's outcome will be stored.
func (g *Gateway) publish(ctx context.Context, to *kafka.Topic, key string, value []byte, awaited bool) (id string, err error) {
	if err := g.Admit(); err != nil {
		return "", api.Unavailable(ctx, "the server's disk is nearly full", err)
	}
	r := to.Record([]byte(key), value, kgo.RecordHeader{Key: kafka.RequestHeader, Value: []byte(api.RequestID(ctx))})
	if awaited {
		id = rand.Text()
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: kafka.CommandHeader, Value: []byte(id)})
	}
	if err := g.Cluster.Publish(ctx, r); err != nil {
		return "", api.KafkaFailed(ctx, err)
	}
	return id, nil
}

// await returns a command's outcome, or nil if it is not known in time. The
// outcome is stored after the command's rows, so those can then be read too.
func (g *Gateway) await(ctx context.Context, id string) *schemas.Outcome {
	ctx, cancel := context.WithTimeout(ctx, outcomeTimeout)
	defer cancel()
	for wait := 2 * time.Millisecond; kafka.Sleep(ctx, wait); wait = min(wait+wait/4, 200*time.Millisecond) {
		if outcome, _ := store.Outcomes.Get(ctx, g.Store, id); outcome != nil {
			return outcome
		}
	}
	return nil
}
