package recording_test

import (
	"os"
	"strings"
	"testing"

	"milepost/internal/traces"
)

func trace(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(traces.Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestRecordedTraces(t *testing.T) {
	for _, s := range []struct {
		name                     string
		opts                     options
		rows, problems, vehicles int
		last                     string
	}{
		{"blackbox-28-drives.csv", options{}, 23187, 0, 1, "2019-06-20T02:02:44Z lat=42.001678 lon=-93.643814 kph=0"},
		{"liverpool-buses.csv", options{}, 1533, 0, 8, "4842 2026-01-26T18:18:55Z lat=53.441316 lon=-2.93262"},
		{
			"teslafi-park-drive-park.csv", options{SpeedUnit: "mph", Zone: zone(t, "America/New_York")}, 304, 73, 2,
			"172022222 2020-06-15T23:08:54Z lat=40.721753 lon=-74.037671 heading=283 odometer=713156.7452",
		},
		// This row's GpsSpeed is 17.85.
		{"twizy-bad-dates.csv", options{}, 5200, 34, 1, "2021-06-30T14:57:11Z lat=33.986145 lon=-6.724939 kph=0"},
		{"twizy-bad-longitude.csv", options{DateOrder: "mdy"}, 1703, 0, 1, "2021-06-07T16:34:50Z lat=33.986115 lon=-6.724877 kph=0"},
		{"visnjan-car.gpx", options{}, 104, 0, 1, "2020-12-18T06:24:24Z lat=45.27333495 lon=13.71399706"},
	} {
		t.Run(s.name, func(t *testing.T) {
			rows, _, err := readAll(trace(t, s.name), s.opts)
			if err != nil {
				t.Fatal(err)
			}
			problems, vehicles := 0, map[string]bool{}
			for _, r := range rows {
				switch {
				case r.Problem != "":
					problems++
				case r.Dropped != "":
					t.Errorf("line %d: dropped %s", r.Line, r.Dropped)
				default:
					vehicles[r.Vehicle] = true
				}
			}
			if len(rows) != s.rows || problems != s.problems || len(vehicles) != s.vehicles {
				t.Fatalf("got %d rows, %d problems, %d vehicles; want %d, %d, %d",
					len(rows), problems, len(vehicles), s.rows, s.problems, s.vehicles)
			}
			if got := describe(rows[len(rows)-1]); got != s.last {
				t.Errorf("last row is %s, want %s", got, s.last)
			}
		})
	}
}

func TestTraceOfOneAmbiguousDayAsksForDateOrder(t *testing.T) {
	_, _, err := readAll(trace(t, "twizy-bad-longitude.csv"), options{})
	if err == nil || !strings.Contains(err.Error(), "--date-order") {
		t.Errorf("got %v", err)
	}
}
