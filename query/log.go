package query

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"milepost/schemas"
	"milepost/store"
)

// Figures are what a trip, a stop or a day adds up to.
type Figures struct {
	DistanceM   float64  `json:"distance_m"`
	IdleS       float64  `json:"idle_s" doc:"Standing with the engine on."`
	FuelUsedL   *float64 `json:"fuel_used_l"`
	FuelUsedPct *float64 `json:"fuel_used_pct,omitempty" doc:"For a vehicle whose litres are not known."`
}

// Entry is a trip, or the stop that follows one.
type Entry struct {
	Kind      string     `json:"kind" enum:"trip,stop"`
	Vehicle   string     `json:"vehicle"`
	Driver    *string    `json:"driver" doc:"Of the trip."`
	Day       string     `json:"day" format:"date" doc:"On which it starts, in the time zone asked for."`
	TripID    string     `json:"trip_id"`
	StartTime time.Time  `json:"start_time"`
	EndTime   *time.Time `json:"end_time" doc:"Null while it goes on."`
	DurationS *float64   `json:"duration_s"`
	StartLat  *float64   `json:"start_lat"`
	StartLon  *float64   `json:"start_lon"`
	EndLat    *float64   `json:"end_lat"`
	EndLon    *float64   `json:"end_lon"`
	Figures
}

// logbook reads one vehicle's entries.
type logbook struct {
	ctx     context.Context
	store   *store.Store
	vehicle string
	zone    *time.Location
}

func (l *logbook) span(from, to schemas.Time) store.Range {
	return store.Range{Partition: []any{l.vehicle}, From: []any{from}, To: []any{to}}
}

// entries yields those that start in [from, to).
func (l *logbook) entries(from, to schemas.Time) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		last, err := store.Trips.Last(l.ctx, l.store, l.span(0, from))
		if err != nil {
			yield(nil, err)
			return
		}
		idling := &idling{}
		idling.next, idling.stop = iter.Pull2(store.Events.Scan(l.ctx, l.store, l.span(from, schemas.EndOfTime)))
		defer idling.stop()
		stop := func(next *schemas.Trip) bool {
			if last == nil || last.EndTime == nil || *last.EndTime < from || *last.EndTime >= to {
				return true
			}
			e, err := l.stop(last, next, idling)
			return yield(e, err) && err == nil
		}
		for trip, err := range store.Trips.Scan(l.ctx, l.store, l.span(from, schemas.EndOfTime)) {
			if err != nil {
				yield(nil, err)
				return
			} else if !stop(trip) || trip.StartTime >= to || !yield(l.trip(trip), nil) {
				return
			}
			last = trip
		}
		stop(nil)
	}
}

func (l *logbook) entry(kind string, t *schemas.Trip, start schemas.Time, end *schemas.Time) *Entry {
	e := &Entry{Kind: kind, Vehicle: l.vehicle, Driver: t.Driver, TripID: t.ID, StartTime: start.Go().In(l.zone)}
	if e.Day = e.StartTime.Format(time.DateOnly); end != nil {
		e.EndTime, e.DurationS = new(end.Go().In(l.zone)), new((*end - start).Seconds())
	}
	return e
}

func (l *logbook) trip(t *schemas.Trip) *Entry {
	e := l.entry("trip", t, t.StartTime, t.EndTime)
	e.StartLat, e.StartLon, e.EndLat, e.EndLon, e.DurationS = &t.StartLat, &t.StartLon, t.EndLat, t.EndLon, &t.DurationS
	e.Figures = Figures{t.DistanceM, t.IdleS, t.FuelUsedL, t.FuelUsedPct}
	return e
}

func (l *logbook) stop(after, before *schemas.Trip, idling *idling) (e *Entry, err error) {
	until := schemas.EndOfTime
	if before == nil {
		e = l.entry("stop", after, *after.EndTime, nil)
	} else {
		e, until = l.entry("stop", after, *after.EndTime, &before.StartTime), before.StartTime
	}
	e.StartLat, e.StartLon, e.EndLat, e.EndLon = after.EndLat, after.EndLon, after.EndLat, after.EndLon
	e.IdleS, err = idling.within(*after.EndTime, until)
	return e, err
}

// idling walks a vehicle's events for the idling that was not in a trip.
type idling struct {
	next  func() (*schemas.FleetEvent, error, bool)
	stop  func()
	event *schemas.FleetEvent
}

// within must be asked of spans in order.
func (i *idling) within(from, to schemas.Time) (seconds float64, err error) {
	for more := true; ; i.event = nil {
		if i.event == nil {
			if i.event, err, more = i.next(); err != nil || !more {
				return seconds, err
			}
		}
		e := i.event
		if e.Type == schemas.EventIdlingEnded && e.DurationS != nil {
			began := e.Time - schemas.Time(*e.DurationS*float64(schemas.Second))
			seconds += max(min(e.Time, to)-max(began, from), 0).Seconds()
		}
		if e.Time > to {
			return seconds, nil
		}
	}
}

// Day is one driver's use of one vehicle on one day.
type Day struct {
	Day      string  `json:"day" format:"date"`
	Vehicle  string  `json:"vehicle"`
	Driver   *string `json:"driver"`
	Trips    int     `json:"trips"`
	Stops    int     `json:"stops"`
	DrivingS float64 `json:"driving_s"`
	Figures
	first *Entry
}

func (d *Day) add(e *Entry) {
	if e.Kind == "stop" {
		d.Stops++
	} else {
		d.Trips, d.DrivingS = d.Trips+1, plus(d.DrivingS, *e.DurationS)
	}
	d.DistanceM, d.IdleS = plus(d.DistanceM, e.DistanceM), plus(d.IdleS, e.IdleS)
	for total, part := range map[**float64]*float64{&d.FuelUsedL: e.FuelUsedL, &d.FuelUsedPct: e.FuelUsedPct} {
		if part != nil {
			*total = new(plus(*cmp.Or(*total, new(0.0)), *part))
		}
	}
}

// plus keeps sums of thousandths free of binary noise.
func plus(a, b float64) float64 { return math.Round((a+b)*1000) / 1000 }

// days sums entries, which must be in order of vehicle and time.
func days(entries iter.Seq2[*Entry, error]) iter.Seq2[*Day, error] {
	return func(yield func(*Day, error) bool) {
		var drivers []*Day // of one vehicle and day
		flush := func() bool {
			defer func() { drivers = nil }()
			return !slices.ContainsFunc(drivers, func(d *Day) bool { return !yield(d, nil) })
		}
		for e, err := range entries {
			if err != nil {
				yield(nil, err)
				return
			}
			if len(drivers) > 0 && (drivers[0].Day != e.Day || drivers[0].Vehicle != e.Vehicle) && !flush() {
				return
			}
			i := slices.IndexFunc(drivers, func(d *Day) bool { return driverOf(d.first) == driverOf(e) })
			if i < 0 {
				i, drivers = len(drivers), append(drivers, &Day{Day: e.Day, Vehicle: e.Vehicle, Driver: e.Driver, first: e})
			}
			drivers[i].add(e)
		}
		flush()
	}
}

func driverOf(e *Entry) string { return *cmp.Or(e.Driver, new("")) }
