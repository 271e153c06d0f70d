package group

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"milepost/topology/kafka"
)

// transaction takes writes from many goroutines, and opens with its first write. It keeps its first error, and then does nothing.
type transaction struct {
	producer *producer
	s        *session
	opening  sync.Once
	ctx      context.Context
	release  func()
	now      time.Time
	acked    func(*kgo.Record, error)
	failure  atomic.Pointer[error]
}

func (tx *transaction) open() {
	ctx, cancel := context.WithTimeout(context.Background(), transactionTimeout)
	keep := context.AfterFunc(ctx, tx.producer.client.Close) // records in flight cannot be cancelled, only abandoned
	tx.ctx, tx.now = ctx, time.Now()
	tx.release = func() {
		keep()
		cancel()
	}
	tx.acked = func(r *kgo.Record, err error) {
		if err != nil {
			tx.fail(fmt.Errorf("writing to %s/%d: %w", r.Topic, r.Partition, err))
		}
	}
	if !tx.s.NoTransactions {
		tx.fail(tx.producer.client.BeginTransaction())
	}
}

func (tx *transaction) end() {
	if tx.release != nil {
		tx.release()
	}
}

func (tx *transaction) fail(err error) {
	if err != nil {
		tx.failure.CompareAndSwap(nil, new(err))
	}
}

func (tx *transaction) err() error {
	if err := tx.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// write keeps r and its bytes until the next flush.
func (tx *transaction) write(r *kgo.Record) {
	if tx.opening.Do(tx.open); tx.err() == nil {
		r.Timestamp = tx.now
		tx.producer.client.Produce(context.Background(), r, tx.acked)
	}
}

// flush returns nil once Kafka has all that was written.
func (tx *transaction) flush() error {
	if tx.ctx != nil && tx.err() == nil {
		tx.fail(tx.producer.client.Flush(tx.ctx))
	}
	return tx.err()
}

// commit returns nil only if the epochs stand. Otherwise they may or may not.
//
// The offsets go after the records. The other way round, a stale owner could
// pass the generation check, stall, and write after its successor had recovered.
// This way its transaction is open before the successor's barrier, which waits.
func (tx *transaction) commit(epochs []*epoch) error {
	if err := tx.flush(); err != nil || len(epochs) == 0 || tx.s.NoTransactions {
		return err
	}
	if err := tx.commitOffsets(epochs); err != nil {
		return err
	}
	return tx.producer.client.EndTransaction(tx.ctx, kgo.TryCommit)
}

func (tx *transaction) commitOffsets(epochs []*epoch) error {
	ctx, p, s := tx.ctx, tx.producer, tx.s
	id, producerEpoch, err := p.client.ProducerID(ctx)
	if err != nil {
		return err
	}
	if p.addsOffsets {
		add := kmsg.AddOffsetsToTxnRequest{TransactionalID: p.id, ProducerID: id, ProducerEpoch: producerEpoch, Group: s.ID}
		err := retry(ctx, func() error {
			response, err := add.RequestWith(ctx, p.client)
			if err != nil {
				return err
			}
			return kerr.ErrorForCode(response.ErrorCode)
		})
		if err != nil {
			return err
		}
	}
	topic := kmsg.TxnOffsetCommitRequestTopic{Topic: s.Input.Name}
	for _, e := range epochs {
		topic.Partitions = append(topic.Partitions,
			kmsg.TxnOffsetCommitRequestTopicPartition{Partition: e.task.partition, Offset: e.position.Next, LeaderEpoch: -1})
	}
	commit := kmsg.TxnOffsetCommitRequest{
		TransactionalID: p.id, ProducerID: id, ProducerEpoch: producerEpoch,
		Group: s.ID, Generation: s.generation, MemberID: s.memberID, InstanceID: &s.Cluster.Instance,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{topic},
	}
	return retry(ctx, func() error {
		response, err := commit.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		accepted := 0
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
					return err
				}
				accepted++
			}
		}
		if accepted != len(epochs) {
			return errors.New("the broker did not answer for every partition")
		}
		return nil
	})
}

func retry(ctx context.Context, request func() error) error {
	for wait := time.Millisecond; ; wait = min(2*wait, 200*time.Millisecond) {
		if err := request(); !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) || !kafka.Sleep(ctx, wait) {
			return err
		}
	}
}
