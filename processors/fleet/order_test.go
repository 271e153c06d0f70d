package fleet_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"milepost/loadtest/audit"
	"milepost/loadtest/sim"
	"milepost/processors/fleet/checkin"
	"milepost/processors/step"
	"milepost/schemas"
)

// wildDrive draws points that change what they do at random: gaps, spikes,
// missing speeds, and an engine that has nothing to do with the movement.
func wildDrive(t *rapid.T) (fixes []schemas.Fix, readings []schemas.Reading) {
	now, north, seen := day, 0.0, 0.0
	for range rapid.IntRange(1, 25).Draw(t, "stretches") {
		every := rapid.SampledFrom([]schemas.Time{700, 1000, 10_000, 45_000}).Draw(t, "every")
		kph := rapid.SampledFrom([]float64{0, 0, 3, 15, 30, 150}).Draw(t, "kph")
		reported := rapid.SampledFrom([]float64{kph, kph, 0, schemas.Absent}).Draw(t, "reported")
		engine := schemas.Engine(rapid.IntRange(0, 2).Draw(t, "engine"))
		statusEvery := rapid.SampledFrom([]int{1, 7, 1000}).Draw(t, "statusEvery")
		frozen := rapid.IntRange(0, 7).Draw(t, "frozen") == 7
		fuel := rapid.SampledFrom([]float64{schemas.Absent, 0, 8, 20, 21, 50}).Draw(t, "fuel")
		text := rapid.SampledFrom([][2]string{{}, {}, {"kim"}, {"lee"}, {"", "sos"}}).Draw(t, "driver and alarm")
		east := rapid.SampledFrom([]float64{0, 0, 0, 90, 400}).Draw(t, "spike")
		for i := range rapid.IntRange(1, 60).Draw(t, "points") {
			now, north = now+every, north+kph/3.6*every.Seconds()
			if !frozen {
				seen = north
			}
			if fixes, east = append(fixes, fix(now, seen, east, reported)), 0; i%statusEvery == 0 {
				r := reading(now+every/2*schemas.Time(i%2), engine)
				r.FuelL, r.FuelPct, r.Driver, r.Alarm, r.OdometerM = fuel, fuel, text[0], text[1], north
				readings = append(readings, r)
			}
		}
		now += rapid.SampledFrom([]schemas.Time{0, 0, 0, 50_000, 400_000, schemas.Hour, 2 * schemas.Hour}).Draw(t, "gap")
	}
	return fixes, schemas.InOrder(readings)
}

func TestAnyDeliveryWithinTheExpiryEqualsSorted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fixes, readings := wildDrive(t)
		sorted := fenced(t)
		sorted.send(&schemas.Chunk{Movement: fixes, Status: readings, Complete: true})
		sorted.wait(time.Hour)

		// Two cuttings of the same points, the second only in part, so that duplicates overlap.
		span := rapid.Map(rapid.IntRange(1, 120), func(s int) schemas.Time { return schemas.Time(s) * schemas.Second })
		chunks, again := cut(fixes, readings, span.Draw(t, "span")), cut(fixes, readings, span.Draw(t, "again"))
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		chunks = append(chunks, slices.DeleteFunc(again, func(*schemas.Chunk) bool { return random.IntN(3) > 0 })...)
		hinted, reach := rapid.SampledFrom([]float64{0, 0.9, 1}).Draw(t, "hinted"), rapid.SampledFrom([]int{2, 10, 10_000}).Draw(t, "reach")
		slices.SortStableFunc(chunks, func(a, b *schemas.Chunk) int { return cmp.Compare(a.PreviousEnd, b.PreviousEnd) })
		for i, c := range chunks {
			c.Linked = random.Float64() < hinted
			j := i - random.IntN(min(i+1, reach))
			chunks[i], chunks[j] = chunks[j], chunks[i]
		}

		shuffled := fenced(t)
		for _, c := range chunks {
			shuffled.send(c)
			shuffled.wait(settings.CheckInExpiry / time.Duration(len(chunks)+1))
		}
		shuffled.wait(time.Hour)

		if !reflect.DeepEqual(shuffled.events, sorted.events) || !reflect.DeepEqual(shuffled.trips, sorted.trips) {
			t.Fatalf("shuffled:\n%+v\nsorted:\n%+v", shuffled.events, sorted.events)
		}
		if got, want := shuffled.vehicle.Points, int64(len(fixes)+len(readings)); got != want {
			t.Fatalf("%d points counted, want %d", got, want)
		}
		if slices.ContainsFunc(sorted.trips, func(trip schemas.Trip) bool { return trip.EndTime == nil }) {
			t.Fatalf("a trip was left open")
		}
		shuffled.wait(settings.ForgetAfter)
		for c := range shuffled.machine.Drain(step.Log) {
			if c.Entity == "van" && c.Value != nil {
				t.Fatalf("something is still waiting: %q", c.Value)
			}
		}
	})
}

func TestSimulatedDrivesAreFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fleet := sim.Fleet{
			Seed: rapid.Uint64().Draw(t, "seed"), Vehicles: 1, Start: day.Go(), Disorder: 0.3, Duplicates: 0.2,
			Incidents: rapid.SampledFrom([]float64{0, 0.3, 1}).Draw(t, "incidents"), Backlog: rapid.SampledFrom([]float64{0, 0.1}).Draw(t, "backlog"),
			Duration: time.Duration(rapid.IntRange(1, 12_000).Draw(t, "seconds")) * time.Second, ChunkPoints: rapid.IntRange(1, 120).Draw(t, "chunk"),
		}
		r, tracker := newRig(t), fleet.Tracker(0)
		if d := fleet.Depot(0); d != nil {
			r.fence(schemas.Geofence{ID: d.ID, Geometry: fmt.Sprintf(`{"type":"Point","coordinates":[%v,%v]}`, d.Lon, d.Lat), RadiusM: new(float64(sim.DepotM))})
		}
		for chunk := tracker.Next(); chunk != nil; chunk = tracker.Next() {
			r.send(chunk)
		}
		r.wait(time.Minute)
		if report := audit.Topic(fleet, map[string][]schemas.FleetEvent{tracker.ID: r.records}); !report.Clean() {
			t.Fatalf("%s", report)
		}
	})
}

func TestASilentVehicleIsForgotten(t *testing.T) {
	r := newRig(t)
	r.send(&schemas.Chunk{Movement: []schemas.Fix{fix(day, 0, 0, 0)}})
	for _, kept := range []bool{true, false} {
		r.wait(settings.ForgetAfter * 2 / 3)
		changes := 0
		for c := range r.machine.Drain(step.Log) {
			if changes++; (c.Value != nil) != kept {
				t.Errorf("at %s: %+v", r.machine.Clock(), c)
			}
		}
		if changes != 1 {
			t.Errorf("%d changes", changes)
		}
	}
}

func TestWaitingDataIsBounded(t *testing.T) {
	r := newRig(t)
	const chunks = 3000 // 100 hours, with the first chunk missing for ever
	for c := range chunks {
		chunk := &schemas.Chunk{}
		for i := range 120 {
			second := c*120 + i
			chunk.Movement = append(chunk.Movement, fix(day+schemas.Time(second)*schemas.Second, float64(second%9000)*10, 0, 36))
		}
		r.send(chunk)
	}
	if held := r.machine.CacheBytes(); held > checkin.MaxWaitingBytes*11/10 || len(r.events) == 0 {
		t.Fatalf("%d bytes are held and %d events are out; the earliest chunks should have checked out", held, len(r.events))
	}
	if r.vehicle.Points != chunks*120 {
		t.Fatalf("%d points counted, want %d", r.vehicle.Points, chunks*120)
	}
}
