package recording_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"golang.org/x/text/encoding/unicode"

	"milepost/ingest/recording"
)

type options = recording.Options

func readAll(file string, opts options) (rows []recording.Row, notes []string, err error) {
	notes, err = recording.Read(strings.NewReader(file), opts, func(r recording.Row) error {
		rows = append(rows, r)
		return nil
	})
	return rows, notes, err
}

// describe prints what a row states, without its line.
func describe(r recording.Row) string {
	if r.Problem != "" {
		return "problem: " + r.Problem
	}
	out := strings.TrimSpace(r.Vehicle + " " + r.Time.Format(time.RFC3339Nano))
	labels := strings.Fields("lat lon kph heading accuracy litres pct odometer")
	for i, v := range []float64{r.Lat, r.Lon, r.SpeedKPH, r.Heading, r.AccuracyM, r.FuelL, r.FuelPct, r.OdometerM} {
		if !math.IsNaN(v) {
			out += fmt.Sprintf(" %s=%.10g", labels[i], v)
		}
	}
	if r.Engine != nil {
		out += fmt.Sprint(" engine=", *r.Engine)
	}
	if r.Driver != "" {
		out += " driver=" + r.Driver
	}
	if r.Dropped != "" {
		out += " dropped: " + r.Dropped
	}
	return out
}

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

const point = `<trkpt lat="1" lon="2"><time>2024-03-14T08:00:00Z</time></trkpt>`

func TestScenarios(t *testing.T) {
	berlin := zone(t, "Europe/Berlin")
	for _, s := range []struct {
		name, file string
		opts       options
		want       string
	}{
		{name: "every column", file: `Vehicle ID,Timestamp,LAT,Lng,Speed [mph],Course,Accuracy (ft),Fuel (L),Fuel %,Odometer_km,Ignition,Driver
van-7,2024-03-14T08:00:00+01:00,52.5,13.4,10,90,10,40.5,55,12.5,ON,"Smith, J"`, want: `
2 van-7 2024-03-14T07:00:00Z lat=52.5 lon=13.4 kph=16.09344 heading=90 accuracy=3.048 litres=40.5 pct=55 odometer=12500 engine=true driver=Smith, J`},

		{name: "look-alike columns are ignored", file: "id,time,lat,lon,speed_limit,engine_rpm\n9,1710403200,1555,0,50,800", want: `
2 2024-03-14T08:00:00Z lat=1555 lon=0`},

		{name: "assumptions are noted", file: "time,lat,lon,speed,odometer,fuel,accuracy (%)\n2024-03-14 08:00,1,2,3,4,5,6", want: `
2 2024-03-14T08:00:00Z lat=1 lon=2 kph=3 odometer=4000
note: times with no offset were read as UTC; --zone overrides that
note: column "speed" names no unit and was read as kph; --speed-unit overrides that
note: column "accuracy (%)" was left out because its unit is unknown
note: column "fuel" was left out; name it fuel_l or fuel_pct if it holds litres or percent
note: column "odometer" names no unit and was read as km; --distance-unit overrides that`},

		{name: "mph implies miles", file: "time,speed,odometer\n2024-03-14 08:00,10,1", opts: options{SpeedUnit: "mph", Zone: berlin}, want: `
2 2024-03-14T07:00:00Z kph=16.09344 odometer=1609.344
note: column "odometer" names no unit and was read as mi; --distance-unit overrides that`},

		{name: "the header outranks options", file: "Time (UTC),speed_kmh,odometer_m\n2024-03-14 08:00,10,1", opts: options{SpeedUnit: "mph", DistanceUnit: "mi", Zone: berlin}, want: `
2 2024-03-14T08:00:00Z kph=10 odometer=1`},

		{name: "data logger", file: "time,lat,N/S,lon,speed\ns,deg,,deg,knots\n1710403200,1.5,S,2.5° W,10\n1710403201,1.5,N,2.5E,10 km/h", want: `
3 2024-03-14T08:00:00Z lat=-1.5 lon=-2.5 kph=18.52
4 2024-03-14T08:00:01Z lat=1.5 lon=2.5 kph=10`},

		{name: "bad rows", file: `time,lat,lon,speed_kph,ignition,vehicle
1710403200,,,,off,4716.0
1710403200,1,2,fast,maybe
,,,,

1710403200,NA,NA,,
1710403200,1,,,
1710403200,inf,2,,
soon,1,2,,
1710403200,1,5,2,5,30,on
1710403200,1",2,,
1710403200,1,2,,,M` + "\xfc" + `ller
1710403200,1,2.`, want: `
2 4716 2024-03-14T08:00:00Z engine=false
3 2024-03-14T08:00:00Z lat=1 lon=2 dropped: speed_kph "fast" is not a number; ignition "maybe" is neither on nor off
6 problem: no position or status
7 problem: lat "1" has no longitude
8 problem: lat "inf" is not a number
9 problem: time "soon" is not a date and time
10 problem: 7 cells under a header of 6: a value with ',' in it needs quotes
11 problem: stray quote at character 13
12 problem: vehicle "M\xfcller" is not UTF-8: save the file as UTF-8
13 problem: the file ends within this row, after 3 of 6 cells`},

		{name: "other numbers settle an odometer's mark", file: "time;odometer_m\n1710403200;12.345\n1710403200;1.012.345,5\n1710403200;12 345\n1710403200;12,345", want: `
2 2024-03-14T08:00:00Z odometer=12345
3 2024-03-14T08:00:00Z odometer=1012345.5
4 2024-03-14T08:00:00Z odometer=12345
5 2024-03-14T08:00:00Z odometer=12.345`},

		{name: "nothing settles an odometer's mark", file: "time;odometer_km;engine\n1710403200;12,345 km;1", want: `
2 2024-03-14T08:00:00Z engine=true dropped: odometer_km "12,345 km" could be decimals or thousands, and no other number in the file shows which`},

		{name: "a later row shows the date order", file: "date,utc time,acc\n12/06/2021,23:59,1\n13/06/2021,00:01,1\n30/00/2006,00:02,1\n13/06/2021,53032,1", want: `
2 2021-06-12T23:59:00Z engine=true
3 2021-06-13T00:01:00Z engine=true
4 problem: date "30/00/2006" with utc time "00:02" is not a day of the calendar
5 problem: date "13/06/2021" with utc time "53032" is not a date and time`},

		{name: "a given date order holds", file: "utc,acc\n6/7/21 8:00,1\n13/7/21 8:00,1", opts: options{DateOrder: "mdy"}, want: `
2 2021-06-07T08:00:00Z engine=true
3 problem: utc "13/7/21 8:00" is not a day of the calendar in mdy order (see --date-order)`},

		{name: "clock changes", opts: options{Zone: berlin}, file: `vehicle,time,acc
a,2024-10-27 01:59,1
a,2024-10-27 02:40,1
a,2024-10-27 02:39,1
a,2024-10-27 02:20,1
b,2024-10-27 02:25,1
a,2024-10-27 02:50,1
b,2024-10-27 02:30 CET,1
c,2024-03-31 02:30,1
c,2024-03-31 12:00 EST,1`, want: `
2 a 2024-10-26T23:59:00Z engine=true
3 a 2024-10-27T00:40:00Z engine=true
4 a 2024-10-27T00:39:00Z engine=true
5 a 2024-10-27T01:20:00Z engine=true
6 b 2024-10-27T00:25:00Z engine=true
7 a 2024-10-27T01:50:00Z engine=true
8 b 2024-10-27T01:30:00Z engine=true
9 problem: time "2024-03-31 02:30" does not exist in Europe/Berlin, where the clocks went forward (see --zone)
10 problem: time "2024-03-31 12:00 EST" is not a time in Europe/Berlin: name its zone with --zone
note: a vehicle starts in the hour that the clock change in Europe/Berlin (--zone) repeats; it was read as the first of the two`},

		{name: "GPX", opts: options{SpeedUnit: "mph"}, file: `<gpx><time>2030-01-01T00:00:00Z</time><wpt lat="9" lon="9"/><trk><trkseg>
<trkpt lat="1" lon="2"><time>2024-03-14T08:00:00Z</time><course>90</course><speed>10</speed></trkpt>
<trkpt lon="4" lat="3"><time>
  2024-03-14T09:00:01.5+01:00
</time><extensions><x:TrackPointExtension><x:speed>5</x:speed><x:time>7</x:time></x:TrackPointExtension></extensions></trkpt>
<trkpt lat="1" lon="2"/>
</trkseg></trk></gpx>`, want: `
2 2024-03-14T08:00:00Z lat=1 lon=2 kph=36 heading=90
3 2024-03-14T08:00:01.5Z lat=3 lon=4 kph=18
6 problem: time "" is empty`},

		{name: "GPX in UTF-16", file: utf16(`<?xml version="1.0" encoding="UTF-16"?><gpx>` + point + `</gpx>`), want: `
1 2024-03-14T08:00:00Z lat=1 lon=2`},

		{name: "GPX in Latin-1", file: `<?xml version="1.0" encoding="ISO-8859-1"?><gpx><name>` + "K\xf6ln</name>" + point + `</gpx>`, want: `
1 2024-03-14T08:00:00Z lat=1 lon=2`},
	} {
		t.Run(s.name, func(t *testing.T) {
			rows, notes, err := readAll(s.file, s.opts)
			if err != nil {
				t.Fatal(err)
			}
			var got string
			for _, r := range rows {
				got += fmt.Sprintf("\n%d %s", r.Line, describe(r))
			}
			for _, note := range notes {
				got += "\nnote: " + note
			}
			if got != s.want {
				t.Errorf("got:%s\nwant:%s", got, s.want)
			}
		})
	}
}

func TestSpellingsOfOneInstant(t *testing.T) {
	want := time.Date(2021, 6, 30, 13, 30, 0, 0, time.UTC)
	for _, text := range []string{
		"2021-06-30T13:30:00Z", "2021-06-30 15:30:00.000+02", "2021-06-30 15:30:00 +0200 CEST", "2021/6/30 8:00 GMT-5:30",
		"20210630T133000Z", "20210630133000", "30.06.2021 13:30", "6/30/21 1:30 PM", "6/30/2021 1:30:00pm",
		"30-Jun-21 13:30", "June 30th, 2021 at 1:30\u202fp.m.", "Wed, 30 Jun 2021 13:30:00 GMT",
		"1625059800", "1625059800.0", "1625059800000", "1625059800000000000", "44377.5625", "44377,562501",
	} {
		rows, _, err := readAll("time;acc\n"+text+";1", options{})
		if err != nil || !rows[0].Time.Equal(want) {
			t.Errorf("%s: got %v, %v", text, rows, err)
		}
	}
}

func TestRefusedFilesYieldNothing(t *testing.T) {
	const header, row = "time,lat,lon\n", "1710403200,1,2\n"
	for _, s := range []struct{ name, file, want string }{
		{"empty", " \n", "empty"},
		{"spreadsheet", "PK\x03\x04\x14\x00", "not a text file"},
		{"header only", header, "no rows below the header on line 1"},
		{"no time", "Report\nwhen;lat;lon\n", `line 2: the header "when;lat;lon" has no time column`},
		{"no position", "time,rpm\n", "no position or status column"},
		{"no longitude", "time,lat,acc\n", "only one of the latitude and longitude"},
		{"elapsed seconds", header + "1.5,1,2\n", `line 2: time "1.5" is not a date and time`},
		{"rounded by a spreadsheet", header + "1.7104E+12,1,2\n", "is not a date and time"},
		{"no time of day", header + "2024-03-14,1,2\n", "has no time of day"},
		{"ambiguous dates", header + "6/7/2021 8:00,1,2\n30/00/2006 8:00,1,2\n", `line 2: the date "6/7/2021" can be read in more than one order`},
		{"ambiguous year", header + "30.06.21 8:00,1,2\n", "--date-order"},
		{"one stray date", header + strings.Repeat("6/7/2021 8:00,1,2\n", 200) + "30/7/2006 8:00,1,2\n", "--date-order"},
		{"mixed orders", header + "13/7/2021 8:00,1,2\n7/14/2021 8:00,1,2\n", `line 3: the date "7/14/2021" is in another order`},
		{"changed header", header + row + "time,lon,lat\n" + row, "line 3: a second header"},
		{"unclosed quote", header + row + `"` + row + row, "line 3: a quote opens"},
		{"endless row", header + row + strings.Repeat("x", 2<<20), "after line 2: a row is longer than 1 MiB"},
		{"KML", "<kml></kml>", `"kml", not GPX`},
		{"route", `<gpx><rte><rtept lat="1" lon="2"/></rte></gpx>`, "no track points"},
		{"GPX without times", `<gpx><trkpt lat="1" lon="2"/></gpx>`, "no row can be placed in time: line 1"},
		{"truncated GPX", "<gpx>" + point + "\n<trkpt", "cut short or damaged: XML syntax error on line 2"},
		{"deep GPX", "<gpx>" + strings.Repeat("<a>", 100), "nest more than 64 deep"},
		{"endless GPX text", "<gpx>" + strings.Repeat("x", 2<<20), "longer than 1 MiB"},
		{"endless GPX value", "<gpx><trkpt><time>" + strings.Repeat("1<!---->", 2000), "longer than 1024 bytes"},
	} {
		t.Run(s.name, func(t *testing.T) {
			rows, _, err := readAll(s.file, options{})
			if err == nil || !strings.Contains(err.Error(), s.want) || len(rows) > 0 {
				t.Errorf("got %d rows and error %v, want none and %q", len(rows), err, s.want)
			}
		})
	}
}

func TestBadOptionNamesItsFlag(t *testing.T) {
	for flag, opts := range map[string]options{
		"--speed-unit": {SpeedUnit: "x"}, "--distance-unit": {DistanceUnit: "x"}, "--date-order": {DateOrder: "x"},
	} {
		if _, _, err := readAll("", opts); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

func TestYieldStopsTheRead(t *testing.T) {
	stop := errors.New("stop")
	for _, file := range []string{"time,acc\n1710403200,1\n1710403201,1\n", "<gpx>" + point + point + "</gpx>"} {
		calls := 0
		_, err := recording.Read(strings.NewReader(file), options{}, func(recording.Row) error { calls++; return stop })
		if !errors.Is(err, stop) || calls != 1 {
			t.Errorf("%q: %d calls, error %v", file, calls, err)
		}
	}
}

func BenchmarkMillionRows(b *testing.B) {
	var file strings.Builder
	file.WriteString("vehicle,time,latitude,longitude,speed,heading,odometer,ignition\n")
	for i := range 1_000_000 {
		at := time.Unix(1710403200+int64(i), 0).UTC().Format(time.RFC3339)
		fmt.Fprintf(&file, "van-%d,%s,52.%06d,13.%06d,%d.5,%d,%d.1,on\n", i%100, at, i, i, i%120, i%360, i)
	}
	b.SetBytes(int64(file.Len()))
	b.ReportAllocs()
	for b.Loop() {
		_, err := recording.Read(strings.NewReader(file.String()), options{}, func(r recording.Row) error {
			if r.Problem != "" {
				return errors.New(r.Problem)
			}
			return nil
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}

func ExampleRead() {
	file := strings.NewReader("Time;Lat;Lon\n14.03.2024 08:00;52,52;13,405\n14.03.2024 08:01;52,53;\n")
	notes, err := recording.Read(file, recording.Options{}, func(r recording.Row) error {
		if r.Problem != "" {
			fmt.Printf("line %d: %s\n", r.Line, r.Problem)
		} else {
			fmt.Println(r.Time, r.Lat, r.Lon)
		}
		return nil
	})
	fmt.Println(notes, err)
	// Output:
	// 2024-03-14 08:00:00 +0000 UTC 52.52 13.405
	// line 3: Lat "52,53" has no longitude
	// [times with no offset were read as UTC; --zone overrides that] <nil>
}
