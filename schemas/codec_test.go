package schemas

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/linkedin/goavro/v2"
	"pgregory.net/rapid"
)

func optional(most float64) *rapid.Generator[float64] {
	return rapid.OneOf(rapid.Just(Absent), rapid.Map(rapid.Float32Range(0, float32(most)), func(v float32) float64 { return float64(v) }))
}

var (
	times = rapid.Map(rapid.Int64Range(0, 4e12), func(v int64) Time { return Time(v) })
	fixes = rapid.Custom(func(t *rapid.T) Fix {
		return Fix{
			times.Draw(t, "time"), rapid.Float64Range(-90, 90).Draw(t, "lat"), rapid.Float64Range(-180, 180).Draw(t, "lon"),
			optional(1500).Draw(t, "speed"), optional(360).Draw(t, "heading"), optional(1e7).Draw(t, "accuracy"),
		}
	})
	readings = rapid.Custom(func(t *rapid.T) Reading {
		return Reading{
			times.Draw(t, "time"), Engine(rapid.IntRange(0, 2).Draw(t, "engine")),
			optional(1e6).Draw(t, "fuel"), optional(100).Draw(t, "percent"), optional(1e12).Draw(t, "odometer"),
			rapid.SampledFrom([]string{"", "kim", "김"}).Draw(t, "driver"), rapid.SampledFrom([]string{"", "", "sos"}).Draw(t, "alarm"),
		}
	})
	chunks = rapid.Custom(func(t *rapid.T) Chunk {
		c := Chunk{
			Movement: rapid.SliceOf(fixes).Draw(t, "movement"), Status: rapid.SliceOf(readings).Draw(t, "status"),
			Linked: rapid.Bool().Draw(t, "linked"), Complete: rapid.Bool().Draw(t, "complete"), Final: rapid.Bool().Draw(t, "final"), Brief: rapid.Bool().Draw(t, "brief"),
		}
		if c.Linked {
			c.PreviousEnd = times.Draw(t, "previous")
		}
		return c
	})
)

// native is a chunk as goavro takes it.
func native(c Chunk) any {
	union := func(present bool, branch string, v any) any {
		if !present {
			return nil
		}
		return goavro.Union(branch, v)
	}
	float := func(v float64) any { return union(Present(v), "float", float32(v)) }
	movement, status := []any{}, []any{}
	for _, f := range c.Movement {
		movement = append(movement, map[string]any{"time": f.Time.Go(), "lat": f.Lat, "lon": f.Lon,
			"speed_kph": float(f.SpeedKPH), "heading": float(f.Heading), "accuracy_m": float(f.AccuracyM)})
	}
	for _, r := range c.Status {
		status = append(status, map[string]any{"time": r.Time.Go(), "engine_on": union(r.Engine != EngineUnsaid, "boolean", r.Engine == EngineOn),
			"fuel_l": float(r.FuelL), "fuel_pct": float(r.FuelPct), "odometer_m": union(Present(r.OdometerM), "double", r.OdometerM),
			"driver": union(r.Driver != "", "string", r.Driver), "alarm": union(r.Alarm != "", "string", r.Alarm)})
	}
	return map[string]any{"body": goavro.Union("milepost.Chunk", map[string]any{"movement": movement, "status": status,
		"previous_end": union(c.Linked, "long.timestamp-millis", c.PreviousEnd.Go()), "complete": c.Complete, "final": c.Final, "brief": c.Brief})}
}

func TestChunkCodecAgreesWithGoavro(t *testing.T) {
	codec := must(goavro.NewCodec(FleetInput.Text))
	rapid.Check(t, func(t *rapid.T) {
		chunk := chunks.Draw(t, "chunk")
		theirs := must(codec.BinaryFromNative(FleetInput.appendFrame(nil), native(chunk)))
		if ours := chunk.Append(nil); !bytes.Equal(ours, theirs) {
			t.Fatalf("we wrote %x, goavro %x", ours, theirs)
		}
		var read Chunk
		if err := read.Decode(theirs); err != nil || fmt.Sprint(read) != fmt.Sprint(chunk) { // as text, NaN equals NaN
			t.Fatalf("read %v, %v", read, err)
		}
		if cut := rapid.IntRange(0, len(theirs)-1).Draw(t, "cut"); read.Decode(theirs[:cut]) == nil {
			t.Fatalf("the first %d bytes passed for a chunk", cut)
		}
	})
}

// Java's blocking encoder writes arrays as sized blocks, with negative counts.
func TestChunkInBlocks(t *testing.T) {
	one := (&Chunk{Movement: []Fix{{Time: 1, SpeedKPH: Absent, Heading: Absent, AccuracyM: Absent}}}).Append(nil)
	head, item, tail := one[:frameBytes+1], one[frameBytes+2:len(one)-6], one[len(one)-6:]
	block := append(AppendLong(AppendLong(nil, -1), len(item)), item...)
	var c Chunk
	if err := c.Decode(bytes.Join([][]byte{head, block, block, tail}, nil)); err != nil || len(c.Movement) != 2 {
		t.Fatalf("got %v, %v", c, err)
	}
}

func TestChunkRefusals(t *testing.T) {
	good := (&Chunk{}).Append(nil)
	for want, record := range map[string][]byte{
		"Confluent framing":    []byte(`{"movement":[]}`),
		"unknown schema id":    {0, 0, 0, 9, 9, 0},
		"not a fleet-input":    Trips.Append(nil, &Trip{}),
		"does not fit":         append(bytes.Clone(good), 0),
		"at most 10000 points": AppendLong(bytes.Clone(good[:frameBytes+1]), 1<<40),
	} {
		if err := new(Chunk).Decode(record); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzChunk(f *testing.F) {
	for seed := range 5 {
		f.Add(new(chunks.Example(seed)).Append(nil))
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		_, jsonErr := Known.JSON(record)
		var c, again Chunk
		if c.Decode(record) != nil {
			return
		}
		if err := again.Decode(c.Append(nil)); err != nil || fmt.Sprint(again) != fmt.Sprint(c) {
			t.Fatalf("%v became %v, %v (as JSON: %v)", c, again, err, jsonErr)
		}
	})
}

func near(a, b, within float64) bool { return Present(a) == Present(b) && !(math.Abs(a-b) > within) }

func TestPackingLosesOnlyPrecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := chunks.Draw(t, "chunk")
		rounded := Chunk{Movement: slices.Clone(c.Movement), Status: slices.Clone(c.Status)}
		movement, status := must(UnpackFixes(nil, PackFixes(nil, rounded.Movement))), must(UnpackReadings(nil, PackReadings(nil, rounded.Status)))
		if fmt.Sprint(movement, status) != fmt.Sprint(rounded.Movement, rounded.Status) {
			t.Fatalf("packing left %v, but wrote %v and %v", rounded, movement, status)
		}
		for i, a := range c.Movement {
			if b := movement[i]; a.Time != b.Time || !near(a.Lat, b.Lat, 1e-7) || !near(a.Lon, b.Lon, 1e-7) ||
				!near(a.SpeedKPH, b.SpeedKPH, 0.01) || !near(a.Heading, b.Heading, 0.1) || !near(a.AccuracyM, b.AccuracyM, 0.1) {
				t.Fatalf("%v became %v", a, b)
			}
		}
		for i, a := range c.Status {
			if b := status[i]; a.Time != b.Time || a.Engine != b.Engine || a.Driver != b.Driver ||
				!near(a.FuelL, b.FuelL, 0.01) || !near(a.FuelPct, b.FuelPct, 0.01) || !near(a.OdometerM, b.OdometerM, 0.1) {
				t.Fatalf("%v became %v", a, b)
			}
		}
		if !bytes.Equal(PackFixes(nil, movement), PackFixes(nil, c.Movement)) {
			t.Fatal("packing again rounded again")
		}
	})
}

func FuzzUnpack(f *testing.F) {
	f.Add(PackFixes(nil, []Fix{fixes.Example(1), fixes.Example(2)}))
	f.Add(PackReadings(nil, []Reading{readings.Example(1), readings.Example(2)}))
	f.Fuzz(func(t *testing.T, packed []byte) {
		movement, _ := UnpackFixes(nil, packed)
		status, _ := UnpackReadings(nil, packed)
		if most := len(packed)/6 + 1; len(movement) > most || len(status) > most {
			t.Fatalf("%d bytes made %d fixes and %d readings", len(packed), len(movement), len(status))
		}
	})
}

func TestWritesAreAvro(t *testing.T) {
	want := []Write{{Version: 5, Row: []byte("a")}, {Version: 1 << 50, Erase: true, Row: []byte("bc")}}
	record := AppendWrite(AppendWrite(nil, want[0]), want[1])
	if got, err := DecodeWrites(nil, record); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	if shown, err := Known.JSON(record); err != nil || !bytes.Contains(shown, []byte(`"row":"YmM="`)) {
		t.Fatalf("the library reads %s, %v", shown, err)
	}
}

func FuzzWrites(f *testing.F) {
	f.Add(AppendWrite(nil, Write{Version: 5, Row: []byte("a")}))
	f.Fuzz(func(t *testing.T, record []byte) {
		if writes, err := DecodeWrites(nil, record); err != nil && len(writes) > 0 || len(writes) > len(record) {
			t.Fatalf("%d bytes made %d writes, and %v", len(record), len(writes), err)
		}
	})
}

func ExampleTime() {
	at := At(time.Date(2027, 3, 1, 9, 0, 0, 250_999_999, time.FixedZone("", 3600)))
	fmt.Println(at, at.Midnight())
	// Output: 2027-03-01T08:00:00.25Z 2027-03-01T00:00:00Z
}
