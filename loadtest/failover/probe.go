package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"milepost/internal/client"
	"milepost/schemas"
	"milepost/topology/kafka"
)

// prober keeps one chunk in flight on every partition. Each switches an engine,
// and so gives one event.
type prober struct {
	api   *client.Client
	input *kafka.Topic
	used  int // vehicles
}

const (
	probeEvery = 20 * time.Millisecond
	// settleFor outlasts a rebalance that a change sets off after it has returned.
	settleFor = 2 * time.Second
)

// longestPause returns the longest that any probe waited for its event, from
// just before a change until every partition has been answering for a while.
func (p *prober) longestPause(ctx context.Context, change func() error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var vehicles [partitions]string
	answers := map[string]chan struct{}{}
	for len(answers) < partitions {
		p.used++
		if name := fmt.Sprint("probe-", p.used); vehicles[p.input.Record([]byte(name), nil).Partition] == "" {
			vehicles[p.input.Record([]byte(name), nil).Partition], answers[name] = name, make(chan struct{}, 1)
		}
	}
	since := url.Values{"follow": {"true"}, "from": {time.Now().Format(time.RFC3339Nano)}}
	go func() {
		for r := range p.api.Records(ctx, "fleet.events", since) {
			if answered := answers[r.Key]; answered != nil {
				answered <- struct{}{}
			}
		}
	}()

	var sent [partitions]int
	// probe keeps every partition busy until done has said so for settleFor.
	probe := func(done <-chan struct{}) (time.Duration, error) {
		var longest [partitions]time.Duration
		var probes errgroup.Group
		for i, vehicle := range vehicles {
			probes.Go(func() error {
				for quiet := time.Duration(0); quiet < settleFor && kafka.Sleep(ctx, probeEvery); {
					sent[i]++
					started := time.Now()
					err := p.api.SendChunk(ctx, vehicle, &schemas.Chunk{Complete: true, Status: []schemas.Reading{{
						Time: schemas.At(started), Engine: schemas.EngineOf(new(sent[i]%2 == 1)),
					}}}, client.Delivery{})
					select {
					case <-answers[vehicle]:
					case <-ctx.Done():
						return errors.Join(err, ctx.Err())
					}
					longest[i] = max(longest[i], time.Since(started))
					select {
					case <-done:
						quiet += probeEvery + min(time.Since(started), probeEvery)
					default:
					}
				}
				return ctx.Err()
			})
		}
		err := probes.Wait()
		return slices.Max(longest[:]), err
	}

	changed := make(chan struct{})
	close(changed)
	if _, err := probe(changed); err != nil { // until whatever came before has settled
		return 0, err
	}
	changed = make(chan struct{})
	var failed error
	go func() {
		defer close(changed)
		kafka.Sleep(ctx, 200*time.Millisecond)
		failed = change()
	}()
	longest, err := probe(changed)
	<-changed
	return longest, errors.Join(err, failed)
}
