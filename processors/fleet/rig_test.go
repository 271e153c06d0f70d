package fleet_test

import (
	"math"
	"slices"
	"time"

	"milepost/loadtest/audit"
	"milepost/processors/fleet"
	"milepost/processors/step"
	"milepost/schemas"
)

var (
	settings = fleet.Settings{
		CheckInExpiry: 150 * time.Second, SilenceTimeout: 10 * time.Minute,
		TripMinDistance: 50, TripPause: time.Minute, TripRest: 5 * time.Minute, MovingSpeed: 5, DriftRadius: 200, ForgetAfter: 1000 * time.Hour,
	}
	// day is when the scenarios' points are from, and logStart when they arrive.
	day      = schemas.At(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC))
	logStart = schemas.At(time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC))
)

type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// rig is one vehicle on the real machine, with no Kafka.
type rig struct {
	t       tester
	machine *step.Machine
	events  []schemas.FleetEvent
	trips   []schemas.Trip
	stored  []schemas.StoredChunk
	vehicle schemas.Vehicle
}

func newRig(t tester) *rig {
	return &rig{t: t, machine: step.NewMachine(fleet.New(settings), nil, logStart)}
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) send(chunks ...*schemas.Chunk) {
	r.t.Helper()
	for _, c := range chunks {
		r.check(r.machine.Record([]byte("van"), c.Append(nil)))
	}
	r.collect()
}

// wait lets the log's time pass.
func (r *rig) wait(d time.Duration) {
	r.t.Helper()
	for until, key := r.machine.Clock()+schemas.Span(d), "van"; key != ""; {
		var err error
		key, err = r.machine.FireNext(until)
		r.check(err)
	}
	r.collect()
}

func decode[T any](r *rig, codec *schemas.Codec[T], record []byte) (v T) {
	r.check(codec.Decode(record, &v))
	return v
}

func (r *rig) collect() {
	r.t.Helper()
	r.machine.Settle("van")
	out := r.machine.Out
	r.machine.Out = step.Output{}
	for _, m := range out.Messages {
		r.events = append(r.events, decode(r, schemas.FleetEvents, m.Value))
	}
	for _, record := range out.Writes {
		writes, err := schemas.DecodeWrites(nil, record)
		r.check(err)
		for _, w := range writes {
			switch schema, _, _ := schemas.Known.Unframe(w.Row); schema {
			case schemas.Vehicles.Schema:
				r.vehicle = decode(r, schemas.Vehicles, w.Row)
			case schemas.StoredChunks.Schema:
				r.stored = append(r.stored, decode(r, schemas.StoredChunks, w.Row))
			case schemas.Trips.Schema:
				trip := decode(r, schemas.Trips, w.Row)
				r.trips = append(slices.DeleteFunc(r.trips, func(old schemas.Trip) bool { return old.ID == trip.ID }), trip)
			}
		}
	}
	if len(out.Messages) > 0 {
		r.check(audit.Grammar(r.events))
	}
}

func (r *rig) kilometers() (km float64) {
	for _, trip := range r.trips {
		km += trip.DistanceM / 1000
	}
	return km
}

// cut splits both streams into chunks of at most a span, each following on from the last.
func cut(fixes []schemas.Fix, readings []schemas.Reading, span schemas.Time) []*schemas.Chunk {
	chunks := append(
		cutStream(fixes, span, func(p []schemas.Fix) *schemas.Chunk { return &schemas.Chunk{Movement: p} }),
		cutStream(readings, span, func(p []schemas.Reading) *schemas.Chunk { return &schemas.Chunk{Status: p} })...)
	slices.SortStableFunc(chunks, func(a, b *schemas.Chunk) int { return int(a.PreviousEnd - b.PreviousEnd) })
	return chunks
}

func cutStream[P schemas.Point](points []P, span schemas.Time, wrap func([]P) *schemas.Chunk) (chunks []*schemas.Chunk) {
	var end schemas.Time
	for len(points) > 0 {
		n := schemas.CountThrough(points, schemas.TimeOf(&points[0])+span-1)
		chunk := wrap(points[:n])
		chunk.Linked, chunk.PreviousEnd, end = true, end, schemas.TimeOf(&points[n-1])
		chunks, points = append(chunks, chunk), points[n:]
	}
	return chunks
}

func reading(at schemas.Time, engine schemas.Engine) schemas.Reading {
	return schemas.Reading{Time: at, Engine: engine, FuelL: schemas.Absent, FuelPct: schemas.Absent, OdometerM: schemas.Absent}
}

// fix is a position some metres north and east of a depot at 50° north.
func fix(at schemas.Time, north, east, kph float64) schemas.Fix {
	const metersPerDegree = 111_195
	return schemas.Fix{
		Time: at, Lat: 50 + north/metersPerDegree, Lon: 8 + east/metersPerDegree/math.Cos(50*math.Pi/180),
		SpeedKPH: kph, Heading: schemas.Absent, AccuracyM: schemas.Absent,
	}
}
