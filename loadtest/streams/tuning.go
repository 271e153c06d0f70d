package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"milepost/loadtest/measure"
)

// tuning is a value for each tunable of Kafka Streams.
type tuning map[string]string

// tunables are what a sweep tries, in order. The heap comes last, once it is
// known what it must hold.
var tunables = []struct{ name, choices string }{
	{"store", "hash tree rocksdb"},
	{"cache-mb", "0 8 64"},
	{"threads", "1 2 4"},
	{"commit-ms", "10 50 100 500 2000"},
	{"linger-ms", "0 5 100"},
	{"poll-records", "500 2000 10000"},
	{"memtable-mb", "2 16 64"},
	{"decoder", "direct generated"},
	{"gc", "Parallel Serial G1"},
	{"old-to-young", "1 3"},
	{"heap-mb", "2048 1024 768 512 384 256 192 128 96 64"},
}

// best is the best known for each trial, in the order of tunables. --sweep searches on from here.
var best = map[string]string{
	"large":        "rocksdb 64 2 2000 100 2000 64 direct Parallel 1 384",
	"small":        "hash    0  2 2000 100 500  16 direct Parallel 1 512",
	"million-keys": "hash    0  2 500  100 500  16 direct Parallel 1 1536",
	"hot-key":      "hash    8  1 500  100 2000 16 direct Parallel 1 96",
	"latency":      "hash    0  2 50   5   2000 16 direct Parallel 1 512",
	"recovery":     "rocksdb 0  2 100  5   2000 2  direct Parallel 1 256",
}

func (b *bench) tuning(trial string) tuning {
	t := tuning{}
	for i, value := range strings.Fields(best[trial]) {
		t[tunables[i].name] = value
	}
	maps.Copy(t, b.Tune)
	return t
}

func (t tuning) flags() (flags []string) {
	for _, tunable := range tunables {
		flags = append(flags, "--"+tunable.name+"="+t[tunable.name])
	}
	return flags
}

func (t tuning) String() string { return strings.ReplaceAll(strings.Join(t.flags(), " "), "--", "") }

// noise is the share by which a change must win to be kept, and by which a smaller heap may lose.
const noise = 0.04

// sweep changes one tunable at a time, and keeps what helps. It leaves alone
// those that --tune sets, and takes the median of --rounds runs of each choice.
func (b *bench) sweep(ctx context.Context, t trial) error {
	kept, e := b.tuning(t.name), new(entrant)
	defer e.close()
	lowest, err := b.cost(ctx, t, e, kept)
	if err != nil {
		return err
	}
	for _, tunable := range tunables {
		name, from := tunable.name, kept[tunable.name]
		if b.Tune[name] != "" || name == "memtable-mb" && kept["store"] != "rocksdb" {
			continue
		}
		choices := strings.Fields(tunable.choices)
		for i, choice := range choices {
			// Heaps are tried only next to the one kept, since each needs warming.
			if at := slices.Index(choices, kept[name]); choice == from || name == "heap-mb" && (i < at-1 || i > at+1) {
				continue
			}
			tried := maps.Clone(kept)
			tried[name] = choice
			cost, err := b.cost(ctx, t, e, tried)
			smallerHeap := name == "heap-mb" && i > slices.Index(choices, kept[name])
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case err != nil: // such as too small a heap
				log.Printf("%s=%s failed: %.200s", name, choice, err)
			case cost < lowest*(1-noise), smallerHeap && cost < lowest*(1+noise):
				kept, lowest = tried, min(lowest, cost)
			}
		}
	}
	fmt.Printf("best for %s: %s\n", t.name, kept)
	return nil
}

// cost is lower for a better tuning. It keeps e's warm JVM unless that has other options.
func (b *bench) cost(ctx context.Context, t trial, e *entrant, tried tuning) (float64, error) {
	if e.process == nil || !slices.Equal(b.java(e.tuning), b.java(tried)) {
		e.close()
		fresh, err := b.newEntrant(ctx, t, kafkaStreams, tried)
		if err != nil {
			return 0, err
		}
		*e = *fresh
	}
	e.tuning = tried
	var values []float64
	for range b.Rounds {
		got, err := t.run(ctx, e)
		if err != nil {
			return 0, err
		}
		log.Printf("%s: %s", tried, got)
		values = append(values, got[t.goal])
	}
	if t.goal.unit == pointsPerSecond {
		return 1 / measure.Quantile(values, 0.5), nil
	}
	return measure.Quantile(values, 0.5), nil
}
