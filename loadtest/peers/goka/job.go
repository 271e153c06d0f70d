package main

import (
	"log"

	"github.com/lovoo/goka"

	"milepost/processors/fleet"
	"milepost/processors/step"
	"milepost/schemas"
)

// job holds Goka's callbacks.
type job struct {
	events     goka.Stream
	partitions []partition
}

// partition is scratch space for one of Goka's goroutines.
type partition struct {
	rules  step.Processor
	clock  schemas.Time
	chunk  schemas.Chunk
	record []byte
}

func newJob(settings fleet.Settings, events goka.Stream, partitions int32) *job {
	j := &job{events, make([]partition, partitions)}
	for i := range j.partitions {
		j.partitions[i].rules = fleet.New(settings)
	}
	return j
}

func (j *job) record(c goka.Context, value any) {
	p := &j.partitions[c.Partition()]
	if err := decode(value.([]byte), &p.chunk); err != nil {
		log.Printf("skipping offset %d of partition %d: %v", c.Offset(), c.Partition(), err)
		return
	}
	// The rules take only bytes. Writing them again costs little beside goavro's reading.
	p.record, p.clock = p.chunk.Append(p.record[:0]), max(p.clock, schemas.At(c.Timestamp()))
	j.step(c, load(c), p.record)
}

// wake goes by the log's time, so a partition with no input at all wakes nobody.
func (j *job) wake(c goka.Context, _ any) {
	v := load(c)
	if at := step.WakeOf(v.entries[""]); at != 0 && at <= j.partitions[c.Partition()].clock {
		j.step(c, v, nil)
	}
}

// step lends one vehicle to a machine of its own, so that Goka keeps all of the state.
func (j *job) step(c goka.Context, v *vehicle, record []byte) {
	p := &j.partitions[c.Partition()]
	m := step.NewMachine(p.rules, v, 1)
	var err error
	for key := v.key; key != "" && err == nil; {
		key, err = m.FireNext(p.clock)
	}
	if err == nil && record != nil {
		err = m.Record([]byte(v.key), record)
	}
	if err != nil {
		log.Printf("skipping a step of partition %d: %v", c.Partition(), err)
		return
	}
	for _, event := range m.Out.Messages {
		c.Emit(j.events, event.Key, event.Value)
	}
	for change := range m.Drain(step.Log) {
		v.apply(change)
	}
	c.SetValue(v.encode())
}
