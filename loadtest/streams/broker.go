package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/topology/kafka"
)

const partitions = 4

func (b *bench) connect(broker string) (err error) {
	b.broker = broker
	b.client, err = b.newClient()
	b.admin = kadm.NewClient(b.client)
	return err
}

// newClient is for anything that names a topic, since topics are deleted and
// made again, and a client remembers their ids.
func (b *bench) newClient(extra ...kgo.Opt) (*kgo.Client, error) {
	codecs := map[string]kgo.CompressionCodec{"snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression()}
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(b.broker), kgo.MetadataMinAge(10 * time.Millisecond), kgo.DisableClientMetrics(),
		kgo.ProducerBatchCompression(codecs[b.Compression]), kgo.ProducerBatchMaxBytes(256 << 10),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
	}, extra...)...)
}

func (b *bench) newName(kind string) string {
	b.names++
	return fmt.Sprintf("%s-%d", kind, b.names)
}

// createTopic returns once every partition has its leader.
func (b *bench) createTopic(ctx context.Context, name string, configs map[string]*string) error {
	if _, err := b.admin.CreateTopic(ctx, partitions, 1, configs, name); err != nil {
		return fmt.Errorf("creating %s: %w", name, err)
	}
	for {
		_, err := b.endOffsets(ctx, name)
		if err == nil || !kerr.IsRetriable(err) || !kafka.Sleep(ctx, 20*time.Millisecond) {
			return err
		}
	}
}

func (b *bench) deleteTopicsBut(ctx context.Context, keep string) error {
	topics, err := b.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	deleted, err := b.admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(name string) bool { return name == keep })...)
	for _, topic := range deleted {
		if !errors.Is(topic.Err, kerr.UnknownTopicOrPartition) { // the list trails a deletion
			err = errors.Join(err, topic.Err)
		}
	}
	return err
}

// offsets has one for each partition.
type offsets [partitions]int64

func (b *bench) endOffsets(ctx context.Context, topic string) (ends offsets, err error) {
	listed, err := b.admin.ListEndOffsets(ctx, topic)
	for p, end := range listed[topic] {
		if end.Err == nil {
			ends[p] = end.Offset
		}
	}
	return ends, errors.Join(err, listed.Error())
}

// committed returns how many of its input's records a run has committed.
func (b *bench) committed(ctx context.Context, r *run) (records int64, err error) {
	fetched, err := b.admin.FetchOffsets(ctx, r.group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return 0, nil
	}
	for p, offset := range fetched[r.input.topic()] {
		records += min(max(offset.At, 0), r.input.ends[p]) // Milepost may have added ticks
	}
	return records, err
}
