// Package watch turns one vehicle's points into all of its events. It wraps the
// trip detector, and adds geofences, driving, fuel, towing, alarms and silence.
//
// The events are a function of the points alone. A timer only says early, by
// Expire, what the next point would, so a rerun of stored points gives the
// events that live ones did. State holds no running total, so two runs that
// differ in a few points come to the same State soon after them.
//
// The package does no I/O and reads no clock.
package watch

import (
	"milepost/processors/fleet/fence"
	"milepost/processors/fleet/trip"
	"milepost/schemas"
)

// Rules are the thresholds.
type Rules struct {
	trip.Rules
	SpeedLimitKPH                           float64
	HarshAccelerationMPS2, HarshBrakingMPS2 float64
	// Idle is the shortest standstill with the engine on that is an event.
	Idle schemas.Time
	// Offline is the shortest gap in the data that is an event. It is at least Silence.
	Offline schemas.Time
	// FuelJump is the least refuel or drop. TankL is 0 if it is not known.
	FuelJump, LowFuelPct, TankL float64
}

// State is what a Detector carries from one point to the next.
type State struct {
	Trip   trip.State         `avro:"trip"`
	Order  order              `avro:"order"`
	Speed  speed              `avro:"speed"`
	Idle   idle               `avro:"idle"`
	Fuel   fuel               `avro:"fuel"`
	Tow    *tow               `avro:"tow"`
	Fences *fence.Whereabouts `avro:"fences"`
	Link   link               `avro:"link"`
}

// Detector applies Rules to a State. Points must come once each and in time
// order, fixes before readings of the same instant.
type Detector struct {
	*State
	// Events gathers what happens, until the caller takes it.
	Events []Event

	rules   *Rules
	trips   trip.Detector
	tracker fence.Tracker
}

// NewDetector returns a detector that works on whatever state holds when it is called.
func NewDetector(state *State) *Detector {
	return &Detector{State: state, trips: trip.Detector{State: &state.Trip}}
}

// Use says what applies from here on. It must follow any change of the State
// from outside, and Refit must follow it if the fences or groups are new.
func (d *Detector) Use(rules *Rules, fences *fence.Index, vehicle string, groups []string) {
	d.rules, d.trips.Rules = rules, &rules.Rules
	d.trips.Events, d.trips.Moves = d.trips.Events[:0], d.trips.Moves[:0]
	d.tracker.Follow(fences, vehicle, groups)
}

// Points takes both streams' next points, and merges them.
func (d *Detector) Points(fixes []schemas.Fix, readings []schemas.Reading) {
	next := 0
	for i := range readings {
		for ; next < len(fixes) && fixes[next].Time <= readings[i].Time; next++ {
			d.Fix(&fixes[next])
		}
		d.Reading(&readings[i])
	}
	for ; next < len(fixes); next++ {
		d.Fix(&fixes[next])
	}
}

// Fix takes a point of the movement stream.
func (d *Detector) Fix(f *schemas.Fix) {
	before := d.Trip.Motion.FixAt
	if d.arrive(f.Time); !d.trips.Usable(f) {
		d.trips.Fix(f)
		d.release(f.Time)
		return
	}
	here := trip.Place{Time: f.Time, Lat: f.Lat, Lon: f.Lon}
	kph := d.checkSpeed(here, f.SpeedKPH, before)
	if d.Speed.Stuck {
		doubted := *f
		doubted.SpeedKPH = schemas.Absent
		f = &doubted
	}
	d.trips.Fix(f)
	d.watchIdle(f.Time, before, len(d.trips.Moves) > 0 || kph >= d.rules.MovingKPH)
	if n := len(d.trips.Moves); n > 0 && !schemas.Present(kph) && d.trips.Moves[n-1].KPH > 0 {
		kph = d.trips.Moves[n-1].KPH
	}
	if d.absorb(); d.tracker.Any() {
		d.watchStrays(here)
	}
	d.watchSpeeding(here, kph)
	d.release(f.Time)
}

// Reading takes a point of the status stream.
func (d *Detector) Reading(r *schemas.Reading) {
	d.arrive(r.Time)
	if r.Driver != "" && d.Trip.Driver != "" && r.Driver != d.Trip.Driver {
		d.hold(notice{Type: schemas.EventDriverChanged, Subject: r.Driver, Place: d.placeAt(r.Time)})
	}
	if r.Engine == schemas.EngineOff {
		d.endStandstill(r.Time)
	}
	if d.trips.Reading(r); len(d.trips.Moves) > 0 { // by the odometer
		d.endStandstill(d.Idle.Since)
	}
	d.absorb()
	if d.watchFuel(r); r.Alarm != "" {
		d.raise(r.Alarm, r.Time)
	}
	d.release(r.Time)
}

// End says that the recording ends here, so nothing carries over to the next.
func (d *Detector) End() {
	d.trips.Quiet()
	d.absorb()
	d.hush()
	d.trips.End()
	*d.State = State{Trip: d.Trip, Order: d.Order, Link: link{Offline: d.Link.Offline, Ended: true}}
}

// absorb takes up what the trip detector has found.
func (d *Detector) absorb() {
	if len(d.trips.Moves) > 0 {
		if d.Fences != nil || d.Trip.Engine.Known && !d.Trip.Engine.On {
			for i := range d.trips.Moves {
				d.watchTow(&d.trips.Moves[i])
				d.watchFences(&d.trips.Moves[i])
			}
		}
		d.trips.Moves = d.trips.Moves[:0]
	}
	if len(d.trips.Events) > 0 {
		d.announceTrips()
	}
}

// placeAt is where the vehicle was last known to be, with another time.
func (d *Detector) placeAt(t schemas.Time) trip.Place {
	return trip.Place{Time: t, Lat: d.Trip.Motion.Anchor.Lat, Lon: d.Trip.Motion.Anchor.Lon}
}
