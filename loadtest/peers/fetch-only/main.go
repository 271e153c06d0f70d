// Command fetch-only is the benchmark's ceiling: it fetches and decompresses a
// topic, commits how far it has got, and does nothing else.
package main

import (
	"context"
	"flag"
	"log"
	"os/signal"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	broker, group, input := flag.String("kafka", "", "a broker"), flag.String("group", "", "its group"), flag.String("input", "", "the topic")
	flag.Parse()
	client, err := kgo.NewClient(
		kgo.SeedBrokers(*broker), kgo.ConsumerGroup(*group), kgo.ConsumeTopics(*input),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.GreedyAutoCommit(), kgo.AutoCommitInterval(100*time.Millisecond),
	)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	for ctx.Err() == nil {
		if err := client.PollFetches(ctx).Err(); err != nil && ctx.Err() == nil {
			log.Fatal(err)
		}
	}
	stop()
	client.Close()
}
