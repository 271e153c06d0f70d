package watch

import (
	"milepost/processors/fleet/trip"
	"milepost/schemas"
)

const (
	// countedIdle is the shortest standstill that adds to a trip's idle time,
	// which leaves traffic lights out.
	countedIdle = schemas.Minute
	// engineStuckAfter is the standstill after which an engine that is said to
	// be on no longer keeps the trip open. Movement decides until it is off.
	engineStuckAfter = schemas.Hour
)

// idle is about standing with the engine on.
type idle struct {
	Since     schemas.Time `avro:"since"` // 0 if it is not
	Total     schemas.Time `avro:"total"` // in this run
	Fuel      float64      `avro:"fuel"`  // the level at Since
	Announced bool         `avro:"announced"`
}

// watchIdle takes a fix at t, when the one before was at before.
func (d *Detector) watchIdle(t, before schemas.Time, moving bool) {
	i, engine := &d.Idle, &d.Trip.Engine
	switch {
	case moving || !engine.On || !engine.Known && !engine.Doubted:
		if i.Since != 0 {
			d.endStandstill(max(before, i.Since))
		}
	case i.Since == 0:
		i.Since, i.Fuel = t, d.Fuel.Last
	case d.Trip.Motion.Held.Time != 0: // it may have left
	default:
		if !i.Announced && t-i.Since >= d.rules.Idle {
			d.urge(notice{Type: schemas.EventIdlingStarted, Place: d.placeAt(i.Since)})
			i.Announced = true
		}
		if !engine.Doubted && t-i.Since >= engineStuckAfter {
			d.trips.Quiet()
			d.trips.DoubtEngine()
		}
	}
}

func (d *Detector) endStandstill(t schemas.Time) {
	i := &d.Idle
	if i.Since == 0 {
		return
	}
	// Without fixes, nothing says that the vehicle stood.
	if run := &d.Trip.Run; run.Open() && run.Start.Time <= i.Since && d.Trip.Motion.FixAt-i.Since >= countedIdle && t-i.Since >= countedIdle {
		i.Total += t - i.Since
	}
	if i.Announced {
		d.hold(notice{Type: schemas.EventIdlingEnded, Place: d.placeAt(t), Span: t - i.Since, Amount: max(i.Fuel-d.Fuel.Last, 0), Percent: d.Fuel.Percent})
	}
	*i = idle{Total: i.Total}
}

// tow is travel with the engine off.
type tow struct {
	Start     trip.Place `avro:"start"`
	Last      trip.Place `avro:"last"`
	DistanceM float64    `avro:"distance_m"`
	Moves     int64      `avro:"moves"`
	Announced bool       `avro:"announced"`
}

func (d *Detector) watchTow(m *trip.Move) {
	if engine := &d.Trip.Engine; !engine.Known || engine.On || d.Trip.Run.Open() || len(d.trips.Events) > 0 {
		return
	}
	if d.Tow == nil {
		d.Tow = &tow{Start: m.From}
	}
	t := d.Tow
	t.Last, t.DistanceM, t.Moves = m.To, t.DistanceM+m.Meters, t.Moves+1
	// A spike of several fixes is one move out, some wander, and one back.
	if !t.Announced && t.Moves > 2 && trip.Meters(t.Start, t.Last) >= 3*d.rules.DriftM {
		t.Announced = true
		d.trust(t.Start.Time)
		d.urge(notice{Type: schemas.EventTowingStarted, Place: t.Start})
	}
}

func (d *Detector) endTow() {
	if t := d.Tow; t != nil && t.Announced {
		d.hold(notice{Type: schemas.EventTowingEnded, Place: t.Last, Span: t.Last.Time - t.Start.Time, Amount: t.DistanceM})
	}
	d.Tow = nil
}
