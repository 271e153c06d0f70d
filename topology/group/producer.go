package group

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lovoo/goka"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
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
