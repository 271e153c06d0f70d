package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"milepost/loadtest/sim"
	"milepost/topology/kafka"

	"milepost/loadtest/measure"
)

const (
	// Traffic ramps up to its rate, so that a cold start leaves no backlog.
	rampFor, settleFor, measureFor = 3 * time.Second, 3 * time.Second, 8 * time.Second
	// sendEvery is how often a batch of traffic goes out, with one probe behind it.
	sendEvery = 5 * time.Millisecond

	rampSends = int(rampFor / sendEvery)
	warmSends = int((rampFor + settleFor) / sendEvery)
	allSends  = warmSends + int(measureFor/sendEvery)
)

// latency measures from when a probe was due to be sent until its event could
// be read, while the small workload arrives at a steady rate.
func (b *bench) latency(ctx context.Context, e *entrant) (got figures, err error) {
	if err := b.chooseRate(); err != nil {
		return nil, err
	}
	fleet := b.workload("small")
	seconds := b.Rate * (rampFor/2 + settleFor + measureFor).Seconds() / float64(2*fleet.Vehicles)
	fleet.Duration = time.Duration(seconds+1) * time.Second
	var traffic [][2][]byte // made beforehand, to leave the cores to the contestant
	for key, value := range chunks(fleet) {
		traffic = append(traffic, [2][]byte{key, value})
	}
	recordsPerSend := b.Rate * sendEvery.Seconds() * float64(len(traffic)) / float64(2*fleet.Vehicles*fleet.Seconds())

	in, err := b.load(ctx, sim.Fleet{})
	if err != nil {
		return nil, err
	}
	err = b.enter(ctx, e, in, func(ctx context.Context, r *run) error {
		p, err := b.newProber(r)
		if err != nil {
			return err
		}
		defer p.Close()
		waits, err := p.underTraffic(ctx, traffic, recordsPerSend)
		if err != nil {
			return err
		}
		got = figures{latencyP50: measure.Quantile(waits, 0.5), latencyP99: measure.Quantile(waits, 0.99)}
		if half := len(waits) / 2; measure.Quantile(waits[half:], 0.5) > 100+1.25*measure.Quantile(waits[:half], 0.5) {
			log.Printf("WARNING: %s is falling behind at this rate, so its latency is only the length of a queue", e.name)
		}
		if in.ends, err = b.endOffsets(ctx, in.topic()); err != nil {
			return err
		}
		for _, end := range in.ends {
			in.records += end
		}
		if _, err := b.follow(ctx, r); err != nil {
			return err
		}
		if err := r.stop(); err != nil {
			return err
		}
		_, err = b.audit(ctx, r, fleet, true)
		return err
	})
	return got, err
}

func (b *bench) chooseRate() error {
	if b.Rate > 0 {
		return nil
	}
	top := b.results.of(kafkaStreams, points("small"))
	if len(top) == 0 {
		return errors.New("give --rate, or measure the throughput of kafka-streams on small too")
	}
	b.Rate = measure.Quantile(top, 0.5) / 2
	fmt.Printf("latency is at %.0f points a second\n", b.Rate)
	return nil
}

// underTraffic sends all of the traffic, and returns how many milliseconds each
// probe took after the warm-up.
func (p *prober) underTraffic(ctx context.Context, traffic [][2][]byte, recordsPerSend float64) (waits []float64, err error) {
	if _, err := p.roundTrip(ctx, 0); err != nil { // until it is up
		return nil, err
	}
	started, sent := time.Now(), make(chan error, 1)
	due := func(send int) time.Time { return started.Add(time.Duration(send) * sendEvery) }
	go func() {
		next, owed, lateness := 0, 0.0, time.Duration(0)
		for send := 0; next < len(traffic) || send < allSends; send++ {
			if !kafka.Sleep(ctx, time.Until(due(send))) {
				break
			}
			owed += recordsPerSend * min(float64(send)/float64(rampSends), 1)
			for ; next < min(int(owed), len(traffic)); next++ {
				p.send(ctx, traffic[next][0], traffic[next][1])
			}
			if send < allSends {
				p.probe(ctx, probeVehicles+send)
			}
			if send >= warmSends {
				lateness = max(lateness, time.Since(due(send)))
			}
		}
		log.Printf("the sender was at most %s late", lateness.Round(time.Millisecond))
		sent <- p.Flush(ctx)
	}()
	err = p.await(ctx, allSends, func(n int, at time.Time) {
		if send := n - probeVehicles; send >= warmSends {
			waits = append(waits, at.Sub(due(send)).Seconds()*1000)
		}
	})
	return waits, errors.Join(err, <-sent)
}
