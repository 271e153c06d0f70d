package servers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// probeBroker succeeds once both coordinators answer and the broker has caught
// up. Kafka creates the coordinators' topics on first use, so the probe also
// spares the first real client that wait.
func probeBroker(ctx context.Context, id int32, addr string) error {
	name := fmt.Sprintf("servers-probe-%d", id)
	client, err := kgo.NewClient(kgo.WithContext(ctx), kgo.SeedBrokers(addr), kgo.TransactionalID(name),
		kgo.RetryBackoffFn(func(int) time.Duration { return probeEvery }))
	if err != nil {
		return err
	}
	defer client.Close()

	if _, err := kadm.NewClient(client).FetchOffsets(ctx, name); err != nil {
		return fmt.Errorf("group coordinator: %w", err)
	}
	if _, _, err := client.ProducerID(ctx); err != nil {
		return fmt.Errorf("transaction coordinator: %w", err)
	}

	// Until this broker is back in sync, killing another would stop writes.
	// Leaderless partitions wait for some other broker, so they do not count.
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil {
		return err
	}
	for _, topic := range metadata.Topics {
		for _, p := range topic.Partitions {
			if p.Leader >= 0 && slices.Contains(p.Replicas, id) && !slices.Contains(p.ISR, id) {
				return fmt.Errorf("partition %d of %s is not in sync", p.Partition, *topic.Topic)
			}
		}
	}
	return nil
}
