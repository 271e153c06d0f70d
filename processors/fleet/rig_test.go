package fleet_test

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"milepost/loadtest/audit"
	"milepost/processors/fleet"
	"milepost/processors/fleet/fence"
	"milepost/processors/step"
	"milepost/schemas"
)

var (
	settings = func() fleet.Settings {
		s := fleet.Settings{ForgetAfter: 1000 * time.Hour, RepairWithin: 720 * time.Hour}
		if err := kong.ApplyDefaults(&s); err != nil {
			panic(err)
		}
		return s
	}()
	// day is when the scenarios' points are from, and logStart when they arrive.
	day      = schemas.At(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC))
	logStart = schemas.At(time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC))
)

type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// rig is one vehicle on the real machine. It plays the topics and the store, in memory.
type rig struct {
	t       tester
	machine *step.Machine
	// records are the topic's, and events and trips those that stand.
	records, events []schemas.FleetEvent
	trips           []schemas.Trip
	vehicle         schemas.Vehicle
	// stalled keeps requests for repairs in requests, unanswered.
	stalled    bool
	requests   []schemas.RepairRequest
	pointsRead int

	chunks      []schemas.StoredChunk
	fences      []schemas.GeofenceChange
	eventRows   map[[2]int64]schemas.FleetEvent
	tripRows    map[schemas.Time]schemas.Trip
	checkpoints map[schemas.Time]schemas.Checkpoint
	ends        map[schemas.Time]schemas.RecordingEnd
}

func newRig(t tester) *rig {
	return &rig{
		t: t, machine: step.NewMachine(fleet.New(settings), nil, logStart),
		eventRows: map[[2]int64]schemas.FleetEvent{}, tripRows: map[schemas.Time]schemas.Trip{},
		checkpoints: map[schemas.Time]schemas.Checkpoint{}, ends: map[schemas.Time]schemas.RecordingEnd{},
	}
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) command(key string, record []byte) {
	r.t.Helper()
	r.check(r.machine.Record([]byte(key), record))
	r.collect()
}

func (r *rig) send(chunks ...*schemas.Chunk) {
	r.t.Helper()
	for _, c := range chunks {
		r.command("van", c.Append(nil))
	}
}

func (r *rig) fence(g schemas.Geofence) {
	r.command(fleet.FencesKey, schemas.Geofences.Append(nil, &g))
}
func (r *rig) profile(p schemas.Profile) { r.command("van", schemas.Profiles.Append(nil, &p)) }

// wait lets the log's time pass.
func (r *rig) wait(d time.Duration) {
	r.t.Helper()
	for until, key := r.machine.Clock()+schemas.Span(d), "van"; key != ""; r.collect() {
		var err error
		key, err = r.machine.FireNext(until)
		r.check(err)
	}
}

func decode[T any](r *rig, codec *schemas.Codec[T], record []byte) (v T) {
	r.check(codec.Decode(record, &v))
	return v
}

func put[K comparable, T any](rows map[K]T, key K, row T, erase bool) {
	if rows[key] = row; erase {
		delete(rows, key)
	}
}

func (r *rig) store(w schemas.Write) {
	switch schema, _, _ := schemas.Known.Unframe(w.Row); schema {
	case schemas.Vehicles.Schema:
		r.vehicle = decode(r, schemas.Vehicles, w.Row)
	case schemas.StoredChunks.Schema:
		r.chunks = append(r.chunks, decode(r, schemas.StoredChunks, w.Row))
	case schemas.GeofenceChanges.Schema:
		r.fences = append(r.fences, decode(r, schemas.GeofenceChanges, w.Row))
	case schemas.FleetEvents.Schema:
		e := decode(r, schemas.FleetEvents, w.Row)
		put(r.eventRows, [2]int64{int64(e.Time), e.Rank}, e, w.Erase)
	case schemas.Trips.Schema:
		trip := decode(r, schemas.Trips, w.Row)
		put(r.tripRows, trip.StartTime, trip, w.Erase)
		r.trips = slices.SortedFunc(maps.Values(r.tripRows), func(a, b schemas.Trip) int { return cmp.Compare(a.StartTime, b.StartTime) })
	case schemas.Checkpoints.Schema:
		c := decode(r, schemas.Checkpoints, w.Row)
		put(r.checkpoints, c.Time, c, w.Erase)
	case schemas.RecordingEnds.Schema:
		e := decode(r, schemas.RecordingEnds, w.Row)
		put(r.ends, e.Time, e, w.Erase)
	}
}

func (r *rig) collect() {
	r.t.Helper()
	r.machine.Settle("van")
	out := r.machine.Out
	r.machine.Out = step.Output{}
	for _, record := range out.Writes {
		writes, err := schemas.DecodeWrites(nil, record)
		r.check(err)
		for _, w := range writes {
			r.store(w)
		}
	}
	published := len(r.records)
	for _, m := range out.Messages {
		if m.Group == "" {
			r.records = append(r.records, decode(r, schemas.FleetEvents, m.Value))
		}
	}
	if len(r.records) > published {
		r.events = audit.Standing(r.records)
		if err := audit.Grammar(r.events); err != nil {
			r.t.Fatalf("%v:\n%s", err, r.history())
		}
		if len(r.eventRows) != len(r.events) || slices.ContainsFunc(r.events, func(e schemas.FleetEvent) bool {
			return !reflect.DeepEqual(e, r.eventRows[[2]int64{int64(e.Time), e.Rank}])
		}) {
			r.t.Fatalf("the store has\n%v\nand the topic\n%v", r.eventRows, r.events)
		}
	}
	for _, m := range out.Messages {
		switch m.Group {
		case fleet.Group:
			r.command(m.Key, m.Value)
		case fleet.Repairs:
			if r.requests = append(r.requests, decode(r, schemas.RepairRequests, m.Value)); !r.stalled {
				r.command("van", schemas.RepairResults.Append(nil, r.rerun()))
			}
		}
	}
}

// rerun answers the last request.
func (r *rig) rerun() *schemas.RepairResult {
	result, err := settings.Rerun("van", &r.requests[len(r.requests)-1], r, r.machine.Clock())
	r.check(err)
	return result
}

func within[T any](rows iter.Seq[T], from, to schemas.Time, timeOf func(*T) schemas.Time) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for _, row := range slices.SortedStableFunc(rows, func(a, b T) int { return cmp.Compare(timeOf(&a), timeOf(&b)) }) {
			if at := timeOf(&row); at >= from && at < to && !yield(&row, nil) {
				return
			}
		}
	}
}

func stored[P schemas.Point](r *rig, stream schemas.Stream[P], from, to schemas.Time) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		var points []P
		for _, c := range r.chunks {
			if c.Stream == stream.Name && c.LastTime >= from && c.FirstTime < to {
				points, _ = stream.Unpack(points, c.Points)
			}
		}
		points = schemas.InOrder(points)
		for _, p := range points[schemas.CountThrough(points, from-1):schemas.CountThrough(points, to-1)] {
			if r.pointsRead++; !yield(p, nil) {
				return
			}
		}
	}
}

func (r *rig) Fixes(from, to schemas.Time) iter.Seq2[schemas.Fix, error] {
	return stored(r, schemas.Movement, from, to)
}

func (r *rig) Readings(from, to schemas.Time) iter.Seq2[schemas.Reading, error] {
	return stored(r, schemas.Status, from, to)
}

func (r *rig) Ends(from, to schemas.Time) iter.Seq2[*schemas.RecordingEnd, error] {
	return within(maps.Values(r.ends), from, to, func(e *schemas.RecordingEnd) schemas.Time { return e.Time })
}

func (r *rig) Checkpoints(from, to schemas.Time) iter.Seq2[*schemas.Checkpoint, error] {
	return within(maps.Values(r.checkpoints), from, to, func(c *schemas.Checkpoint) schemas.Time { return c.Time })
}

func (r *rig) CheckpointBefore(t schemas.Time) (last *schemas.Checkpoint, _ error) {
	for last = range r.Checkpoints(0, t) { //nolint:revive // only the last is wanted
	}
	return last, nil
}

func (r *rig) Events(from, to schemas.Time) iter.Seq2[*schemas.FleetEvent, error] {
	return within(slices.Values(r.events), from, to, func(e *schemas.FleetEvent) schemas.Time { return e.Time })
}

func (r *rig) Trips(from, to schemas.Time) iter.Seq2[*schemas.Trip, error] {
	return within(slices.Values(r.trips), from, to, func(t *schemas.Trip) schemas.Time { return t.StartTime })
}

func (r *rig) Fences(generation int64) (*fence.Index, error) {
	index := new(fence.Index)
	for _, c := range r.fences {
		if id, f, err := fleet.ReadFenceChange(&c); err != nil || c.Generation > generation {
			return index, err
		} else if index.Remove(id); f != nil {
			index.Put(f)
		}
	}
	return index, nil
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
	r := schemas.ReadingAt(at)
	r.Engine = engine
	return r
}

// fix is a position some metres north and east of a depot at 50° north.
func fix(at schemas.Time, north, east, kph float64) schemas.Fix {
	const metersPerDegree = 111_195
	return schemas.Fix{
		Time: at, Lat: 50 + north/metersPerDegree, Lon: 8 + east/metersPerDegree/math.Cos(50*math.Pi/180),
		SpeedKPH: kph, Heading: schemas.Absent, AccuracyM: schemas.Absent,
	}
}
