package fleet_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"milepost/schemas"
)

// history is all that stands, less what depends on how it came about.
func (r *rig) history() string {
	var out strings.Builder
	lines := json.NewEncoder(&out)
	for _, e := range r.events {
		e.Sequence, e.Revision = 0, 0
		r.check(lines.Encode(e))
	}
	for _, trip := range r.trips {
		r.check(lines.Encode(trip))
	}
	return out.String()
}

func (r *rig) equals(want *rig) {
	r.t.Helper()
	got, wanted := strings.Split(r.history(), "\n"), strings.Split(want.history(), "\n")
	for i := range min(len(got), len(wanted)) {
		if got[i] != wanted[i] {
			r.t.Fatalf("line %d is\n%s\nand in order it is\n%s", i, got[i], wanted[i])
		}
	}
}

func circle(id string, north, radiusM float64) schemas.Geofence {
	center := fix(0, north, 0, 0)
	return schemas.Geofence{ID: id, Geometry: fmt.Sprintf(`{"type":"Point","coordinates":[%v,%v]}`, center.Lon, center.Lat), RadiusM: &radiusM}
}

// fenced is a rig with geofences along the wild drives' way.
func fenced(t tester) *rig {
	r, town := newRig(t), circle("town", 4000, 3000)
	town.SpeedLimitKPH = new(50.0)
	for _, g := range []schemas.Geofence{circle("depot", 0, 150), circle("gate", 900, 40), town, circle("county", 30_000, 20_000)} {
		r.fence(g)
	}
	return r
}

func TestArbitrarilyLateChunksEndEqualToSorted(t *testing.T) {
	repairs := 0
	rapid.Check(t, func(t *rapid.T) {
		fixes, readings := wildDrive(t)
		chunks := cut(fixes, readings, schemas.Time(rapid.IntRange(1, 900).Draw(t, "span"))*schemas.Second)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		sorted, late := fenced(t), fenced(t)
		for _, c := range chunks {
			c.Final = random.IntN(40) == 0
			sorted.send(c)
		}
		sorted.wait(3 * time.Hour)

		switch rapid.SampledFrom([]string{"shuffled", "newest first", "some late", "in order"}).Draw(t, "order") {
		case "shuffled":
			random.Shuffle(len(chunks), func(i, j int) { chunks[i], chunks[j] = chunks[j], chunks[i] })
		case "newest first":
			slices.Reverse(chunks)
		case "some late":
			for range 1 + len(chunks)/5 {
				i := random.IntN(len(chunks))
				j := i + random.IntN(min(len(chunks)-i, 8))
				chunks = slices.Insert(slices.Delete(slices.Clone(chunks), i, i+1), j, chunks[i])
			}
		}
		pauses := rapid.SliceOfN(rapid.SampledFrom([]time.Duration{0, time.Second, 3 * time.Second, 3 * time.Second, 4 * time.Minute, 20 * time.Minute, 2 * time.Hour}), 1, 4).Draw(t, "pauses")
		// The worker reads the store, and its result arrives, some time after each request.
		var result *schemas.RepairResult
		answered := 0
		late.stalled = true
		for i, c := range chunks {
			if len(late.requests) > answered && random.IntN(2) == 0 {
				result, answered = late.rerun(), len(late.requests)
			}
			if result != nil && random.IntN(2) == 0 {
				late.command("van", schemas.RepairResults.Append(nil, result))
			}
			c.Linked, c.Complete = random.IntN(2) == 0, random.IntN(2) == 0
			if late.send(c); random.IntN(20) == 0 {
				late.send(chunks[random.IntN(i+1)])
			}
			if random.IntN(len(chunks)/60+1) == 0 {
				late.wait(pauses[random.IntN(len(pauses))])
			}
		}
		late.stalled = false
		late.wait(3 * time.Hour)
		if late.equals(sorted); late.vehicle.Repairing || late.vehicle.RefusedRepairs > 0 {
			t.Fatalf("the vehicle is left as %+v", late.vehicle)
		}
		repairs += len(late.requests)
	})
	if repairs == 0 {
		t.Fatal("nothing was ever repaired")
	}
}

// commute is a ten-minute drive at the start of each of those hours, with a fix every ten seconds.
func commute(hours ...int) (chunks []*schemas.Chunk) {
	for _, hour := range hours {
		c := &schemas.Chunk{Complete: true}
		for s := range 360 {
			north, kph := 100*float64(min(s, 60)), 36.0
			if hour%2 == 1 {
				north = 6000 - north
			}
			if s >= 60 {
				kph = 0
			}
			c.Movement = append(c.Movement, fix(day+schemas.Time(hour)*schemas.Hour+schemas.Time(s)*10*schemas.Second, north, 0, kph))
		}
		chunks = append(chunks, c)
	}
	return chunks
}

func TestARepairReadsOnlyAroundItsSpan(t *testing.T) {
	sorted, late := fenced(t), fenced(t)
	for hour := range 200 {
		if sorted.send(commute(hour)...); hour != 100 {
			late.send(commute(hour)...)
		}
	}
	published := len(late.records)
	late.send(commute(100)...)
	late.wait(time.Minute)
	if late.equals(sorted); late.pointsRead > 5*360 || len(late.records)-published > 30 {
		t.Fatalf("one late hour of 200 took %d points and %d records", late.pointsRead, len(late.records)-published)
	}
}

func TestARepairUsesTheFencesAndProfileOfTheTime(t *testing.T) {
	sorted, late := fenced(t), fenced(t)
	sorted.send(commute(0, 1, 2, 3)...)
	late.send(commute(0, 2, 3)...)
	for _, r := range []*rig{sorted, late} {
		r.fence(schemas.Geofence{ID: "gate"})
		r.fence(circle("new", 2000, 100))
		r.profile(schemas.Profile{SpeedLimitKPH: new(20.0)})
		r.send(commute(4, 5)...)
	}
	late.send(commute(1)...)
	late.wait(time.Minute)
	late.equals(sorted)
	for _, want := range []string{`"gate"`, `"new"`, "speeding_started"} {
		if !strings.Contains(late.history(), want) {
			t.Errorf("no %s", want)
		}
	}
}

func TestHistoryWhosePointsHaveExpiredIsLeftAlone(t *testing.T) {
	r := newRig(t)
	r.send(commute(0, 2, 3)...)
	r.wait(settings.RepairWithin)
	r.chunks = nil
	r.send(commute(800, 801, 803, 804)...)
	before := r.history()
	r.send(commute(1)...)
	if r.wait(time.Minute); r.history() != before || r.vehicle.RefusedRepairs != 1 {
		t.Fatalf("history changed, or the refusal was not counted: %+v", r.vehicle)
	}
	r.send(commute(802)...)
	if r.wait(time.Minute); len(r.trips) != 8 {
		t.Fatalf("what is recent should still be repaired: %d trips", len(r.trips))
	}
}

func TestABacklogAfterALongStopGetsTodaysFences(t *testing.T) {
	sorted, late := newRig(t), newRig(t)
	for _, r := range []*rig{sorted, late} {
		r.send(commute(1)...)
		r.wait(settings.RepairWithin + time.Hour)
		r.chunks = nil
		r.fence(circle("new", 2000, 100))
	}
	sorted.send(commute(800, 801)...)
	late.send(commute(801, 800)...)
	late.wait(time.Minute)
	late.equals(sorted)
}

func TestPointsOfNoUseDoNotKeepATripOpen(t *testing.T) {
	r, drive := newRig(t), commute(0)[0]
	drive.Movement = drive.Movement[:30]
	for minute := range schemas.Time(11) {
		r.send(drive, &schemas.Chunk{Movement: []schemas.Fix{{Time: day + (10+minute)*schemas.Minute}}})
		r.wait(time.Minute)
	}
	if len(r.trips) != 1 || r.trips[0].EndTime == nil {
		t.Fatalf("got %+v", r.trips)
	}
}

func TestAResultTakesEffectWholeAndOnce(t *testing.T) {
	sorted, late := newRig(t), newRig(t)
	sorted.send(commute(0, 1, 2, 3)...)
	late.stalled = true
	late.send(commute(0, 2, 1)...)
	late.wait(5 * time.Second)
	late.send(commute(3)...) // which must wait for the result
	before, whole := late.history(), late.rerun()
	part := func(run string, n int) {
		half := *whole
		half.Run, half.Part, half.Last = run, int64(n), n == 1
		half.Changes = [][]schemas.RepairChange{whole.Changes[:3], whole.Changes[3:]}[n]
		late.command("van", schemas.RepairResults.Append(nil, &half))
	}
	part("a", 0)
	part("b", 0)
	if part("b", 1); late.history() != before {
		t.Fatal("part of a result took effect, or two runs were mixed")
	}
	part("a", 1)
	late.equals(sorted)
	published := len(late.records)
	part("a", 0)
	if part("a", 1); len(late.records) != published {
		t.Fatal("a result took effect twice")
	}
}
