package fleet_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"milepost/ingest/recording"
	"milepost/internal/traces"
	"milepost/schemas"
)

func open(t *testing.T, name string) *os.File {
	t.Helper()
	file, err := os.Open(traces.Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// recorded returns a file's fixes by vehicle, in order.
func recorded(t *testing.T, name string, opts recording.Options) map[string][]schemas.Fix {
	t.Helper()
	fixes := map[string][]schemas.Fix{}
	_, err := recording.Read(open(t, name), opts, func(r recording.Row) error {
		if r.Problem == "" && schemas.Present(r.Lat) {
			fixes[r.Vehicle] = append(fixes[r.Vehicle], schemas.Fix{
				Time: schemas.At(r.Time), Lat: r.Lat, Lon: r.Lon, SpeedKPH: r.SpeedKPH, Heading: r.Heading, AccuracyM: r.AccuracyM,
			})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for vehicle := range fixes {
		fixes[vehicle] = schemas.InOrder(fixes[vehicle])
	}
	return fixes
}

func replay(t *testing.T, fixes []schemas.Fix) *rig {
	r := newRig(t)
	r.send(cut(fixes, nil, 2*schemas.Minute)...)
	r.wait(time.Hour)
	return r
}

func TestRecordings(t *testing.T) {
	for _, c := range []struct {
		file      string
		opts      recording.Options
		trips     int // 0 for any number
		km, slack float64
	}{
		{file: "blackbox-28-drives.csv", km: 377.5, slack: 12.5},
		{file: "liverpool-buses.csv", trips: 17},
		{file: "visnjan-car.gpx", trips: 1, km: 2.73, slack: 2.73 * 0.05},
		{file: "twizy-bad-dates.csv", km: 45.4, slack: 45.4 * 0.05},
		{file: "twizy-bad-longitude.csv", opts: recording.Options{DateOrder: "mdy"}, trips: 1, km: 19.7, slack: 19.7 * 0.05},
		{file: "teslafi-park-drive-park.csv", opts: recording.Options{SpeedUnit: "mph"}, trips: 1, km: 9.57, slack: 9.57 * 0.05},
	} {
		t.Run(c.file, func(t *testing.T) {
			trips, km := 0, 0.0
			for _, fixes := range recorded(t, c.file, c.opts) {
				r := replay(t, fixes)
				trips, km = trips+len(r.trips), km+r.kilometers()
			}
			t.Logf("%d trips, %.2f km", trips, km)
			if c.trips != 0 && trips != c.trips || c.km != 0 && math.Abs(km-c.km) > c.slack {
				t.Errorf("want %d trips and %.2f ± %.2f km", c.trips, c.km, c.slack)
			}
		})
	}
}

func TestBlackboxAsTwoShuffledStreams(t *testing.T) {
	rows, err := csv.NewReader(open(t, "blackbox-28-drives.csv")).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	rows = rows[1:]
	const driveColumn = 7
	var readings []schemas.Reading
	var starts, ends []schemas.Time
	for i, row := range rows {
		var at schemas.Time
		if err := at.UnmarshalText([]byte(row[0])); err != nil {
			t.Fatal(err)
		}
		if readings = append(readings, reading(at, schemas.EngineOn)); len(starts) == len(ends) {
			starts = append(starts, at)
		}
		if i == len(rows)-1 || rows[i+1][driveColumn] != row[driveColumn] {
			readings, ends = append(readings, reading(at+schemas.Second, schemas.EngineOff)), append(ends, at+schemas.Second)
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	chunks := cut(recorded(t, "blackbox-28-drives.csv", recording.Options{})[""], schemas.InOrder(readings), 2*schemas.Minute)

	for _, hinted := range []bool{true, false} {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(chunks), func(i, j int) { chunks[i], chunks[j] = chunks[j], chunks[i] })
		for _, c := range chunks {
			c.Linked = hinted
		}
		r := newRig(t)
		r.send(chunks...)
		r.send(chunks[:20]...)
		r.wait(time.Hour)
		if km := r.kilometers(); len(r.trips) != 28 || km < 365 || km > 390 {
			t.Fatalf("hinted %v: %d trips and %.1f km, want 28 and 365 to 390", hinted, len(r.trips), km)
		}
		for i, trip := range r.trips {
			if trip.StartTime != starts[i] || *trip.EndTime != ends[i] {
				t.Errorf("drive %d is %s to %s, want %s to %s", i+1, trip.StartTime, trip.EndTime, starts[i], ends[i])
			}
		}
	}
}

func TestFrozenFixInMunich(t *testing.T) {
	var points []struct{ Point, Time string }
	if err := json.NewDecoder(open(t, "munich-frozen-fix.json")).Decode(&points); err != nil {
		t.Fatal(err)
	}
	var fixes []schemas.Fix
	for _, p := range points {
		at, err := time.Parse("2006-01-02 15:04:05-0700", p.Time)
		f := fix(schemas.At(at), 0, 0, schemas.Absent)
		if _, scanErr := fmt.Sscanf(p.Point, "POINT(%f %f)", &f.Lon, &f.Lat); err != nil || scanErr != nil {
			t.Fatal(err, scanErr)
		}
		fixes = append(fixes, f)
	}
	r := replay(t, fixes)
	if len(r.trips) != 1 || math.Abs(r.kilometers()-13.65) > 13.65*0.05 || r.trips[0].TopSpeedKPH > 140 {
		t.Fatalf("want one trip of 13.65 km at a road's speed, got %+v", r.trips)
	}
	t.Logf("%.2f km, top %.0f km/h", r.kilometers(), r.trips[0].TopSpeedKPH)
}
