package recording_test

import (
	"encoding/csv"
	"flag"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// However a drive is saved, it reads back as the same drive.
func TestSavedFormsReadAlike(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	berlin := zone(t, "Europe/Berlin")
	rapid.Check(t, func(t *rapid.T) {
		pick := func(label string, from ...string) string { return rapid.SampledFrom(from).Draw(t, label) }
		layout := pick("layout", time.RFC3339, time.DateTime, "02.01.2006 15:04:05", "1/2/2006 3:04:05 PM", "Jan 2, 2006 15:04:05 MST")
		mark := pick("mark", ".", ",")
		decimal := func(v float64) string { return strings.Replace(strconv.FormatFloat(v, 'f', -1, 64), ".", mark, 1) }

		var out strings.Builder
		w := csv.NewWriter(&out)
		w.Comma = rune(pick("separator", ",", ";", "\t", "|")[0])
		out.WriteString(pick("title", "", "Fleet \"North\", October\n\n", "sep="+string(w.Comma)+"\n"))
		header := strings.Split(pick("header", "vehicle,time,lat,lon", " Vehicle ID ,DATE/TIME,Latitude (deg),GPS_LON"), ",")
		table := [][]string{header}

		// The drive starts just before the clocks go back.
		at := time.Date(2024, 10, 26, 23, 50, 0, 0, time.UTC)
		var want []string
		for range rapid.IntRange(1, 30).Draw(t, "rows") {
			lat := float64(rapid.IntRange(-90e6, 90e6).Draw(t, "lat")) / 1e6
			lon := float64(rapid.IntRange(-180e3, 180e3).Draw(t, "lon")) / 1e3
			table = append(table, []string{"Zoë; 7", at.In(berlin).Format(layout), decimal(lat), decimal(lon)})
			table = append(table, rapid.SampledFrom([][][]string{nil, {header}, {{"", "", "", ""}}}).Draw(t, "filler")...)
			want = append(want, fmt.Sprintf("Zoë; 7 %s lat=%.10g lon=%.10g", at.Format(time.RFC3339), lat, lon))
			at = at.Add(time.Duration(rapid.IntRange(1, 2400).Draw(t, "seconds")) * time.Second)
		}
		if err := w.WriteAll(table); err != nil {
			t.Fatal(err)
		}
		file := strings.ReplaceAll(out.String(), "\n", pick("line end", "\n", "\r\n", "\r"))
		file = pick("encoding", file, "\ufeff"+file, utf16(file))

		rows, _, err := readAll(file, options{Zone: berlin})
		if err != nil || len(rows) != len(want) {
			t.Fatalf("got %d rows of %d, error %v", len(rows), len(want), err)
		}
		for i, r := range rows {
			if got := describe(r); got != want[i] {
				t.Fatalf("line %d: got %s, want %s", r.Line, got, want[i])
			}
		}
	})
}

func FuzzCSV(f *testing.F) {
	f.Add("vehicle,time,lat,lon,speed,acc\n,UTC,,,mph,\na,2024-03-14T08:00:00+01:00,1.5,2 W,3,on\n")
	f.Add("sep=;\r\nDate;Time;Odometer\r\n13.6.2021;1:30 PM CEST;\"1.234,5\"\r\n44377;0,5;1 km\r\n")
	f.Add("time\tdriver\n20210630T133000Z\tx\n1625059800000\ty\n30 Jun 2021 1:00 GMT+2\tz")
	fuzz(f)
}

func FuzzGPX(f *testing.F) {
	f.Add("<gpx><trk><trkseg>" + point + "</trkseg></trk></gpx>")
	f.Add(`<?xml version="1.0" encoding="latin1"?><gpx><trkpt lat="1" lon="2"><time>2024-03-14T08:00:00</time><e><speed>1</speed></e></trkpt></gpx>`)
	fuzz(f)
}

// fuzz holds Read to the package's contract on any input.
func fuzz(f *testing.F) {
	berlin := zone(f, "Europe/Berlin")
	f.Fuzz(func(t *testing.T, file string) {
		rows, _, err := readAll(file, options{Zone: berlin})
		if (err == nil) != (len(rows) > 0) {
			t.Fatalf("%d rows with error %v", len(rows), err)
		}
		line := 1
		for _, r := range rows {
			if r.Line < line {
				t.Fatalf("line %d after line %d", r.Line, line)
			}
			line = r.Line
			if r.Problem == "" && (r.Time.IsZero() || math.IsNaN(r.Lat) != math.IsNaN(r.Lon) || math.IsInf(r.Lat, 0)) {
				t.Fatalf("unusable row has no problem: %+v", r)
			}
		}
	})
}
