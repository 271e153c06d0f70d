// Package checkin puts one vehicle's two streams in order.
//
// A chunk checks in and waits. Its points check out, once each and in time
// order across both streams, as soon as hints show that nothing earlier is
// missing, or when their wait expires. So any shuffle or repetition of chunks
// within the expiry gives the points that sorted delivery would.
//
// Points are merged one by one rather than chunk by chunk, because the two
// streams' chunks overlap, and the result must not depend on where they were cut.
package checkin

import (
	"math"

	"milepost/processors/step"
	"milepost/schemas"
)

// MaxWaitingBytes bounds what one vehicle may have waiting: about a day of both
// streams at 1 Hz. Past it, the earliest points check out before they expire.
const MaxWaitingBytes = 2 << 20

// State is what a Desk carries from one step to the next.
type State struct {
	// Released is the time through which points have checked out. One stream
	// may still add a point at that instant, since it is not earlier.
	Released     schemas.Time `avro:"released"`
	WaitingBytes int64        `avro:"waiting_bytes"`
	Movement     stream       `avro:"movement"`
	Status       stream       `avro:"status"`
}

type stream struct {
	// Through is the time up to which nothing is missing.
	Through schemas.Time `avro:"through"`
	// Newest is the latest time that has checked in.
	Newest schemas.Time `avro:"newest"`
	Seen   seen         `avro:"seen"`
}

// Receiver is told what becomes of points.
type Receiver interface {
	// Keep gets new points as they check in, to be stored. The slice is reused.
	Keep(Batch)
	// Points gets what checks out.
	Points([]schemas.Fix, []schemas.Reading)
	// End gets the last time of a final chunk, in its turn unless it is late.
	End(at schemas.Time, late bool)
}

// Batch is new points of one stream, spanning at most schemas.MaxStoredSpan.
type Batch struct {
	Stream      string
	First, Last schemas.Time
	Count       int
	Packed      []byte
	// Late points are from before what has checked out, and never check out.
	Late bool
}

// Desk applies the rules to a State.
type Desk struct {
	*State
	// Expiry is how long a chunk waits for what may be missing, or Brief if it says so.
	Expiry, Brief schemas.Time
	// Paused keeps points from checking out, unless too many wait. Call Expire after it.
	Paused bool
	To     Receiver

	c        *step.Context
	movement lane[schemas.Fix]
	status   lane[schemas.Reading]
	value    []byte       // scratch
	waiting  kindSet      // the kinds that may have entries, to spare looking for the others
	expiry   schemas.Time // of the chunk that is checking in
	tied     bool         // a point may have checked in at the very time that is Released
}

// NewDesk returns a desk that works on whatever state holds when it is called.
func NewDesk(state *State, expiry, brief schemas.Time, to Receiver) *Desk {
	d := &Desk{State: state, Expiry: expiry, Brief: brief, To: to}
	d.movement = lane[schemas.Fix]{Stream: schemas.Movement, stream: &state.Movement, desk: d, runs: movementRun, links: movementLink}
	d.status = lane[schemas.Reading]{Stream: schemas.Status, stream: &state.Status, desk: d, runs: statusRun, links: statusLink}
	return d
}

// Ends are the last times of a chunk's streams, 0 for one that it lacks. They
// include points that were set aside, since the next chunk's hint will.
type Ends struct{ Movement, Status schemas.Time }

// CheckIn takes a chunk, whose slices it may reorder, and checks out all that
// it can. It returns how many points were duplicates.
func (d *Desk) CheckIn(c *step.Context, chunk *schemas.Chunk, ends Ends) (duplicates int) {
	d.begin(c)
	if d.expiry = d.Expiry; chunk.Brief {
		d.expiry = d.Brief
	}
	duplicates = d.movement.checkIn(chunk.Movement) + d.status.checkIn(chunk.Status)
	end := max(ends.Movement, ends.Status)
	if chunk.Linked {
		d.movement.link(chunk.PreviousEnd, ends.Movement)
		d.status.link(chunk.PreviousEnd, ends.Status)
	}
	if chunk.Final && (end > d.Released || end == d.Released && !d.Paused) {
		d.wait(entry{kind: finalMark, from: end, last: end})
	} else if chunk.Final && end > 0 {
		d.To.End(end, true)
	}
	if chunk.Complete {
		d.giveUpTo(end)
	}
	if !d.Paused {
		d.checkOut()
	}
	d.movement.seat()
	d.status.seat()
	for d.WaitingBytes > MaxWaitingBytes {
		d.giveUpTo(d.earliest())
		d.checkOut()
	}
	if d.WaitingBytes > 0 {
		c.WakeBy(d.deadline())
	}
	return duplicates
}

// Expire checks out the chunks whose wait is over, and everything before them.
// It returns how many had points left.
func (d *Desk) Expire(c *step.Context) (expired int) {
	if d.begin(c); d.Paused {
		return 0
	}
	next := schemas.Time(math.MaxInt64)
	for _, k := range kinds {
		for e := range d.queue(k, 0) {
			if e.expires > c.Now {
				next = min(next, e.expires)
				continue
			}
			if d.giveUpTo(e.last); k == movementRun || k == statusRun {
				expired++
			}
		}
	}
	if d.checkOut(); d.WaitingBytes > 0 {
		c.WakeBy(next)
	}
	return expired
}

// begin also forgets whatever a step that failed has left.
func (d *Desk) begin(c *step.Context) {
	d.c, d.tied, d.movement.arrived, d.status.arrived = c, false, nil, nil
	d.survey()
}

// giveUpTo stops waiting for anything up to t.
func (d *Desk) giveUpTo(t schemas.Time) {
	d.Movement.Through, d.Status.Through = max(d.Movement.Through, t), max(d.Status.Through, t)
}

// earliest returns the time through which checking out frees an entry.
func (d *Desk) earliest() schemas.Time {
	t := schemas.Time(math.MaxInt64)
	for _, k := range kinds {
		for e := range d.queue(k, 0) {
			t = min(t, e.last)
			break
		}
	}
	return t
}

func (d *Desk) checkOut() {
	d.movement.followLinks()
	d.status.followLinks()
	through := min(d.Movement.Through, d.Status.Through)
	for mark := range d.queue(finalMark, 0) {
		if mark.last > through {
			break
		}
		d.release(mark.last)
		d.To.End(mark.last, false)
		d.remove(mark)
	}
	d.release(through)
}

func (d *Desk) release(through schemas.Time) {
	if through <= d.Released && !d.tied {
		return
	}
	d.tied = false
	fixes, readings := d.movement.take(through), d.status.take(through)
	d.Released = through
	d.To.Points(fixes, readings)
}
