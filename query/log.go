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

// Entry is a trip, the stop that follows one, or idling between trips.
type Entry struct {
	Kind      string     `json:"kind" enum:"trip,stop,idling"`
	Vehicle   string     `json:"vehicle"`
	Driver    *string    `json:"driver"`
	Day       string     `json:"day" format:"date" doc:"On which it starts, in the time zone asked for."`
	TripID    string     `json:"trip_id,omitempty" doc:"For a stop, that of the trip before."`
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
		events := &eventCursor{}
		events.next, events.stop = iter.Pull2(store.Events.Scan(l.ctx, l.store, l.span(from, schemas.EndOfTime)))
		defer events.stop()
		stop := func(next *schemas.Trip) bool {
			entries, err := l.between(last, next, events, to)
			for _, e := range entries {
				if start := schemas.At(e.StartTime); start >= from && start < to && !yield(e, nil) {
					return false
				}
			}
			if err != nil {
				yield(nil, err)
			}
			return err == nil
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

// between returns the stop between two trips, of which either may be nil, and
// the idling in it that starts before a time.
func (l *logbook) between(after, before *schemas.Trip, events *eventCursor, limit schemas.Time) (entries []*Entry, err error) {
	var from schemas.Time
	var end *schemas.Time
	to := schemas.EndOfTime
	if before != nil {
		to, end = before.StartTime, &before.StartTime
	}
	if after != nil {
		if after.EndTime == nil {
			return nil, nil
		}
		from = *after.EndTime
		entries = append(entries, l.entry("stop", after, from, end).at(after.EndLat, after.EndLon))
	}
	for ; ; events.event = nil {
		if events.event == nil {
			if events.event, err, _ = events.next(); events.event == nil {
				return entries, err
			}
		}
		e := events.event
		if e.Type == schemas.EventIdlingEnded && e.DurationS != nil {
			began := max(e.Time-schemas.Time(*e.DurationS*float64(schemas.Second)), from)
			if ended := min(e.Time, to); ended > began {
				idling := l.entry("idling", &schemas.Trip{Driver: e.Driver}, began, &ended).at(e.Lat, e.Lon)
				idling.Figures = Figures{IdleS: *idling.DurationS, FuelUsedL: e.FuelL, FuelUsedPct: e.FuelPct}
				entries = append(entries, idling)
			}
		}
		if e.Time > to || e.Time >= limit && e.Type == schemas.EventIdlingStarted {
			return entries, nil
		}
	}
}

func (e *Entry) at(lat, lon *float64) *Entry {
	e.StartLat, e.StartLon, e.EndLat, e.EndLon = lat, lon, lat, lon
	return e
}

// eventCursor is a vehicle's events, and the next of them once it has been read.
type eventCursor struct {
	next  func() (*schemas.FleetEvent, error, bool)
	stop  func()
	event *schemas.FleetEvent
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
	switch e.Kind {
	case "stop":
		d.Stops++
	case "trip":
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
