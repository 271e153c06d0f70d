// Command goka is the fleet job on stock Goka: Sarama, LevelDB and goavro, around
// Milepost's own rules. It publishes events and its table, and stores no rows.
//
// It is at-least-once, so it promises less than the others do. A crash can
// repeat an event, or keep a state whose event was never acknowledged.
package main

import (
	"context"
	"hash"
	"log"
	"os/signal"
	"syscall"
	"time"

	"github.com/IBM/sarama"
	"github.com/alecthomas/kong"
	"github.com/lovoo/goka"
	"github.com/lovoo/goka/codec"
	"github.com/lovoo/goka/storage"

	"milepost/processors/fleet"
	"milepost/topology/kafka"
)

type flags struct {
	Kafka, Group, Input, Events, Data string
	Partitions                        int32
	Compression                       sarama.CompressionCodec
	Fleet                             fleet.Settings `embed:""`
}

// sweepEvery is how often the table is scanned for silent vehicles, since Goka has no timers.
const sweepEvery = time.Minute

func main() {
	var f flags
	kong.Parse(&f).FatalIfErrorf(f.run())
}

func (f *flags) run() error {
	config := goka.DefaultConfig()
	config.Version = sarama.V4_0_0_0
	config.Producer.RequiredAcks, config.Producer.Compression = sarama.WaitForAll, f.Compression
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = 200 * time.Millisecond // the harness reads progress from it
	config.Consumer.Group.InstanceId = "peer"
	goka.ReplaceGlobalConfig(config)
	topics := goka.NewTopicManagerConfig()
	topics.Table.Replication = 1

	j := newJob(f.Fleet, goka.Stream(f.Events), f.Partitions)
	graph := goka.DefineGroup(goka.Group(f.Group),
		goka.Input(goka.Stream(f.Input), new(codec.Bytes), j.record),
		goka.Visitor("wake", j.wake),
		goka.Output(j.events, new(codec.Bytes)),
		goka.Persist(new(codec.Bytes)),
	)
	processor, err := goka.NewProcessor([]string{f.Kafka}, graph,
		goka.WithStorageBuilder(storage.DefaultBuilder(f.Data)),
		goka.WithTopicManagerBuilder(goka.TopicManagerBuilderWithConfig(config, topics)),
		goka.WithHasher(func() hash.Hash32 { return &murmur2{topic: kafka.Topic{Partitions: f.Partitions}} }),
	)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	go func() {
		for kafka.Sleep(ctx, sweepEvery) {
			if err := processor.VisitAll(ctx, "wake", nil); err != nil {
				log.Print(err)
			}
		}
	}()
	return processor.Run(ctx)
}

// murmur2 places keys as Kafka's Java client does. Its sum is the partition itself.
type murmur2 struct {
	hash.Hash32 // the methods that are never called
	topic       kafka.Topic
	key         []byte
}

func (m *murmur2) Reset()        { m.key = m.key[:0] }
func (m *murmur2) Sum32() uint32 { return uint32(m.topic.Record(m.key, nil).Partition) }
func (m *murmur2) Write(b []byte) (int, error) {
	m.key = append(m.key, b...)
	return len(b), nil
}
