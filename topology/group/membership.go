package group

import (
	"context"
	"errors"
	"sync"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"
)

// membership is the consumer group as Goka sees it. It is franz-go behind
// Sarama's interface, so that the process has one Kafka client to configure, and
// it rejoins by itself, since Goka sleeps 5 s whenever Consume returns.
type membership struct {
	sarama.ConsumerGroup // the methods that Goka never calls
	*Runner
	producer *producer

	mu      sync.Mutex
	session *session // replaced only while none is running
	failure error
}

var (
	errRevoked = errors.New("the partitions were revoked")
	errLost    = errors.New("the partitions have a new owner")
)

// Consume runs a session for each generation, until ctx ends or one fails.
func (m *membership) Consume(ctx context.Context, _ []string, handler sarama.ConsumerGroupHandler) error {
	alive, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	member, err := m.Cluster.Join(m.ID, m.Input.Name, kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(func(_ context.Context, client *kgo.Client, assigned map[string][]int32) {
			client.PauseFetchTopics(m.Input.Name) // a session fetches for itself, from the table's position
			m.mu.Lock()
			defer m.mu.Unlock()
			if alive.Err() == nil {
				m.session = newSession(m, client, assigned)
				m.session.start(handler, fail)
			}
		}),
		kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) { m.endSession(errRevoked) }),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { m.endSession(errLost) }),
	)
	if err != nil {
		return err
	}
	<-alive.Done()
	m.endSession(errRevoked)
	if ctx.Err() != nil {
		member.Leave()
		return nil
	}
	member.Close() // without leaving, so that the same partitions come back
	m.failure = context.Cause(alive)
	return m.failure
}

func (m *membership) endSession(cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.session; s != nil {
		s.end(cause)
		<-s.done
	}
}

func (m *membership) Errors() <-chan error { return nil }
func (m *membership) Close() error         { return nil }
