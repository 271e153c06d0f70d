package group

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lovoo/goka"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"milepost/topology/kafka"
)

// transactionTimeout bounds a commit, and how long a dead instance's open
// transaction holds readers up if no other instance is there to abort it.
const transactionTimeout = 10 * time.Second

// producer commits epochs. Its id is the same across an instance's restarts,
// so starting one aborts whatever the last one left open.
type producer struct {
	goka.Producer // steps emit through their context, never through Goka's
	runner        *Runner
	client        *kgo.Client
	id            string
	// addsOffsets is set for brokers before Kafka 4, which must be told that a
	// transaction will commit offsets.
	addsOffsets bool
}

func newProducer(ctx context.Context, r *Runner) (*producer, error) {
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	p := &producer{runner: r, id: r.ID + "/" + r.Cluster.Instance, addsOffsets: true}
	features, err := r.Cluster.Request(ctx, new(kmsg.ApiVersionsRequest{ClientSoftwareName: "milepost", ClientSoftwareVersion: "1"}))
	if err != nil {
		return nil, err
	}
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 4)
	for _, f := range features.(*kmsg.ApiVersionsResponse).FinalizedFeatures {
		if f.Name == "transaction.version" && f.MaxVersionLevel >= 2 {
			p.addsOffsets = false
			versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 5)
		}
	}
	opts := []kgo.Opt{
		kgo.MaxVersions(versions), kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32), // epochs are bounded
		kgo.ConcurrentTransactionsBackoff(time.Millisecond),
	}
	if !r.NoTransactions {
		opts = append(opts, kgo.TransactionalID(p.id), kgo.TransactionTimeout(transactionTimeout))
	}
	if p.client, err = r.Cluster.NewClient(opts...); err != nil {
		return nil, err
	}
	if _, _, err := p.client.ProducerID(ctx); err != nil {
		p.client.Close()
		return nil, err
	}
	return p, nil
}

func (p *producer) Close() error {
	p.client.Close()
	return nil
}

// commit returns nil only if the epochs stand. Otherwise they may or may not.
//
// The offsets go after the records. The other way round, a stale owner could
// pass the generation check, stall, and write after its successor had recovered.
// This way its transaction is open before the successor's barrier, which waits.
func (p *producer) commit(s *session, epochs []*epoch) error {
	ctx, cancel := context.WithTimeout(context.Background(), transactionTimeout)
	defer cancel()
	// Records in flight cannot be cancelled, only abandoned.
	defer context.AfterFunc(ctx, p.client.Close)()

	if s.NoTransactions {
		return p.write(ctx, epochs)
	}
	if err := p.client.BeginTransaction(); err != nil {
		return err
	}
	if err := p.write(ctx, epochs); err != nil {
		return err
	}
	if err := p.commitOffsets(ctx, s, epochs); err != nil {
		return err
	}
	return p.client.EndTransaction(ctx, kgo.TryCommit)
}

func (p *producer) write(ctx context.Context, epochs []*epoch) error {
	var failure atomic.Pointer[error]
	acked := func(r *kgo.Record, err error) {
		if err != nil {
			failure.CompareAndSwap(nil, new(fmt.Errorf("writing to %s/%d: %w", r.Topic, r.Partition, err)))
		}
	}
	now := time.Now()
	for _, e := range epochs {
		for _, r := range e.out {
			r.Timestamp = now
			p.client.Produce(context.Background(), r, acked)
		}
	}
	if err := p.client.Flush(ctx); err != nil {
		return err
	}
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (p *producer) commitOffsets(ctx context.Context, s *session, epochs []*epoch) error {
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

// fenceDeparted aborts the open transactions of instances that are no longer
// in the group. Recovery would otherwise wait for the broker to time them out.
func (p *producer) fenceDeparted(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	r := p.runner
	open, _ := r.Cluster.Admin.ListTransactions(ctx, nil, []string{"Ongoing"}) // any that it misses time out
	for id := range open {
		instance, ours := strings.CutPrefix(id, r.ID+"/")
		if !ours {
			continue
		}
		groups, err := r.Cluster.Admin.DescribeGroups(ctx, r.ID)
		if err != nil || slices.ContainsFunc(groups[r.ID].Members, func(m kadm.DescribedGroupMember) bool {
			return m.InstanceID != nil && *m.InstanceID == instance
		}) {
			continue
		}
		slog.Info("aborting the transaction of an instance that has gone", "group", r.Name, "instance", instance)
		_, _ = r.Cluster.Request(ctx, &kmsg.InitProducerIDRequest{
			TransactionalID: &id, TransactionTimeoutMillis: int32(transactionTimeout.Milliseconds()), ProducerID: -1, ProducerEpoch: -1,
		})
	}
}
