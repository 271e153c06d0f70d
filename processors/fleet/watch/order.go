package watch

import (
	"slices"
	"sort"

	"milepost/processors/fleet/trip"
	"milepost/schemas"
)

// A trip's start and end are found well after they happen. So other events are
// held until it is known which trip they fall in, and all come out in time order.

// maxHeld bounds what may be held. Past it the earliest is released.
const maxHeld = 256

type order struct {
	// At and Rank place the last event. Every later one is after it.
	At        schemas.Time `avro:"at"`
	Rank      int64        `avro:"rank"`
	TripStart schemas.Time `avro:"trip_start"` // of the trip that has been announced, or 0
	Held      []notice     `avro:"held"`       // in time order
}

// notice is what happened. Which figures it has depends on its Type.
type notice struct {
	Type string `avro:"type"`
	// Subject is a fence, an alarm or a driver.
	Subject string `avro:"subject"`
	// Place is at 0,0 if it is not known.
	Place  trip.Place   `avro:"place"`
	Span   schemas.Time `avro:"span"`
	Amount float64      `avro:"amount"`
	Limit  float64      `avro:"limit"`
	// Percent says that fuel is not in litres.
	Percent bool `avro:"percent"`
	// Doubtful marks a crossing by travel that may yet prove to be a bad fix.
	Doubtful bool `avro:"doubtful"`
}

// Event is a notice in its place among the vehicle's events.
type Event struct {
	notice
	// Time is the notice's, unless a later event was out before it was known.
	Time schemas.Time
	Rank int64
	// TripStart is that of the trip that is open, or 0.
	TripStart schemas.Time
	Driver    string
	// Trip is set on trip_ended.
	Trip *Trip
}

// Trip is a trip so far.
type Trip struct {
	trip.Run
	Idle schemas.Time
	// FuelUsed is Absent if there was no reading.
	FuelUsed float64
	Percent  bool
}

// OpenTrip describes the trip that is under way.
func (d *Detector) OpenTrip() *Trip { return d.tally(&d.Trip.Run) }

func (d *Detector) tally(run *trip.Run) *Trip {
	return &Trip{Run: *run, Idle: d.Idle.Total, FuelUsed: d.Fuel.used(), Percent: d.Fuel.Percent}
}

// announceTrips publishes the trip detector's events, each after what is held from before it.
func (d *Detector) announceTrips() {
	for i := range d.trips.Events {
		e := &d.trips.Events[i]
		through := e.Time - 1
		switch e.Type {
		case schemas.EventEngineOn:
			d.endTow()
			d.Idle.Since, d.Idle.Fuel = e.Time, d.Fuel.Last
		case schemas.EventTripStarted:
			d.trust(e.Time)
		case schemas.EventTripEnded:
			d.trust(e.Trip.Start.Time)
			d.endSpeeding()
			through = e.Time
			for _, n := range d.Order.Held { // speeding lies within its trip
				if n.Type == schemas.EventSpeedingEnded {
					through = max(through, n.Place.Time)
				}
			}
		default:
			through = e.Time
		}
		if d.releaseThrough(through); e.Type == schemas.EventTripStarted {
			d.Order.TripStart = e.Time
		}
		e.Place.Time = e.Time
		event := d.publish(notice{Type: e.Type, Place: e.Place})
		if event.Driver = e.Driver; e.Type == schemas.EventTripEnded {
			event.Trip, d.Order.TripStart = d.tally(&e.Trip), 0
			d.restartTally()
		}
	}
	d.trips.Events = d.trips.Events[:0]
}

func (d *Detector) restartTally() {
	d.Idle.Total = 0
	d.Fuel.restart()
}

func (d *Detector) hold(n notice) {
	held := d.Order.Held
	d.Order.Held = slices.Insert(held, sort.Search(len(held), func(i int) bool { return held[i].Place.Time > n.Place.Time }), n)
	if len(held) >= maxHeld {
		d.releaseThrough(d.Order.Held[0].Place.Time)
	}
}

// urge publishes what somebody may be waiting to hear, whichever trip it proves to be in.
func (d *Detector) urge(n notice) {
	d.hold(n)
	d.releaseThrough(n.Place.Time)
}

// trust says that the travel since t was real.
func (d *Detector) trust(t schemas.Time) {
	for i := range d.Order.Held {
		n := &d.Order.Held[i]
		n.Doubtful = n.Doubtful && n.Place.Time < t
	}
}

// release ends the work on a point at t.
func (d *Detector) release(t schemas.Time) {
	if len(d.Order.Held) > 0 {
		d.releaseThrough(d.decided(t))
	}
	if !d.Trip.Run.Open() {
		d.restartTally()
	}
}

// decided returns the time through which no trip can still start or end.
func (d *Detector) decided(now schemas.Time) schemas.Time {
	run, motion, through := &d.Trip.Run, &d.Trip.Motion, now
	switch {
	case run.IsTrip && run.OffAt != 0:
		through = run.OffAt
	case run.IsTrip && !d.Trip.Engine.Known:
		through = run.End.Time
	case run.IsTrip:
	case run.Open():
		through = run.Start.Time - 1
	case motion.Anchor.Time < motion.FixAt:
		through = motion.Anchor.Time - 1
	}
	if i := slices.IndexFunc(d.Order.Held, func(n notice) bool { return n.Doubtful }); i >= 0 && now-d.Order.Held[i].Place.Time < d.rules.Rest {
		through = min(through, d.Order.Held[i].Place.Time-1)
	}
	return max(through, now-d.rules.Silence)
}

func (d *Detector) releaseThrough(t schemas.Time) {
	for o := &d.Order; len(o.Held) > 0 && o.Held[0].Place.Time <= t; {
		n := o.Held[0]
		o.Held = slices.Delete(o.Held, 0, 1)
		// Out and back again, by travel that came to nothing, is a spike.
		if back := slices.IndexFunc(o.Held, func(m notice) bool { return m.Doubtful && m.Subject == n.Subject }); n.Doubtful && back >= 0 {
			o.Held = slices.Delete(o.Held, back, back+1)
			d.undoVisit(&n)
			continue
		}
		d.publish(n)
	}
}

func (d *Detector) publish(n notice) *Event {
	o := &d.Order
	if o.Rank++; n.Place.Time > o.At {
		o.At, o.Rank = n.Place.Time, 0
	}
	d.Events = append(d.Events, Event{notice: n, Time: o.At, Rank: o.Rank, TripStart: o.TripStart, Driver: d.Trip.Driver})
	return &d.Events[len(d.Events)-1]
}
