package fleet_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"milepost/schemas"
)

// TestScenarios runs testdata/*. Rewrite their results with -rewrite.
//
//	drive [hint=complete|final|none] [speeds=false] [every=1s] [odometer]
//
// starts a new vehicle at 08:00:00 and records one line of its input at a time:
//
//	go 2m KPH       drives north
//	stand 5m [M]    reports from one place, wandering up to M metres
//	frozen 34s KPH  drives on while the fix stays put
//	dark 4m [M]     reports nothing, and moves M metres
//	spike M [N]     N fixes, M metres to the east
//	at LAT LON      one fix there
//	ahead 43800h    one fix dated that far ahead
//	blind 9m KPH    drives on with no valid fix
//	stuck 9m KPH M  stands, wandering up to M metres, and reports that speed
//	on, off, driver NAME, alarm NAME, fuel LITRES, pct PERCENT
//
// "more" goes on with the same vehicle. "chunk" sends one of a fix or reading a
// second, "wait" lets the log's time pass, and "vehicle" shows its row.
// "fence" puts a circle, some metres north, and "profile" takes JSON.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := newScenario(t)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			arg := func(name, otherwise string) string {
				d.MaybeScanArgs(t, name, &otherwise)
				return otherwise
			}
			switch d.Cmd {
			case "drive":
				s = newScenario(t)
				fallthrough
			case "more":
				s.speeds, s.every = arg("speeds", "true") == "true", s.span(arg("every", "1s"))
				s.odometer = d.HasArg("odometer")
				s.record(d.Input, arg("hint", "final"))
			case "new":
				s = newScenario(t)
			case "chunk":
				s.chunk(d.CmdArgs[0].Key, arg("from", ""), arg("to", ""), arg("after", ""), d.HasArg("complete"))
			case "fence":
				g := circle(d.CmdArgs[0].Key, s.number(arg("north", "0")), s.number(arg("radius", "100")))
				g.SpeedLimitKPH = schemas.Optional(s.number(arg("limit", "NaN")))
				if group := arg("group", ""); group != "" {
					g.Groups = []string{group}
				}
				s.fence(g)
			case "profile":
				var profile schemas.Profile
				s.check(json.Unmarshal([]byte(d.Input), &profile))
				s.profile(profile)
			case "wait":
				s.wait(time.Duration(s.span(d.CmdArgs[0].Key)) * time.Millisecond)
			case "vehicle":
				v := s.vehicle
				return fmt.Sprintf("latest=%s points=%d duplicate=%d late=%d set_aside=%d",
					clock(*v.Time), v.Points, v.DuplicatePoints, v.LatePoints, v.SetAsidePoints)
			default:
				t.Fatalf("unknown command %s", d.Cmd)
			}
			return s.news()
		})
	})
}

type scenario struct {
	*rig
	now, every       schemas.Time
	north            float64
	speeds, odometer bool
	random           *rand.Rand
	shown            int
	chunks           schemas.Chunk
}

func newScenario(t *testing.T) *scenario {
	return &scenario{rig: newRig(t), now: day + 8*schemas.Hour, random: rand.New(rand.NewPCG(1, 1))}
}

func clock(t schemas.Time) string { return t.Go().Format(time.TimeOnly) }

func (s *scenario) span(text string) schemas.Time {
	d, err := time.ParseDuration(text)
	s.check(err)
	return schemas.Span(d)
}

func (s *scenario) number(text string) float64 {
	v, err := strconv.ParseFloat(text, 64)
	s.check(err)
	return v
}

// status returns the reading of this instant.
func (s *scenario) status() *schemas.Reading {
	if n := len(s.chunks.Status); n == 0 || s.chunks.Status[n-1].Time != s.now {
		s.chunks.Status = append(s.chunks.Status, schemas.ReadingAt(s.now))
	}
	return &s.chunks.Status[len(s.chunks.Status)-1]
}

func (s *scenario) report(north, east, kph float64) *schemas.Fix {
	if !s.speeds {
		kph = schemas.Absent
	}
	if s.odometer {
		s.status().OdometerM = s.north
	}
	s.chunks.Movement = append(s.chunks.Movement, fix(s.now, north, east, kph))
	s.now += s.every
	return &s.chunks.Movement[len(s.chunks.Movement)-1]
}

func (s *scenario) record(script, hint string) {
	s.chunks = schemas.Chunk{}
	for line := range strings.Lines(script) {
		words := append(strings.Fields(line), "0", "0")
		number := func(i int) float64 { return s.number(words[i]) }
		switch words[0] {
		case "go", "frozen", "blind":
			for held, end := s.north, s.now+s.span(words[1]); s.now < end; {
				if words[0] == "go" {
					held = s.north
				}
				if f := s.report(held, 0, number(2)); words[0] == "blind" {
					f.AccuracyM = schemas.NoFix
				}
				s.north += number(2) / 3.6 * s.every.Seconds()
			}
		case "stand", "stuck":
			for end := s.now + s.span(words[1]); s.now < end; {
				east, north := math.Sincos(s.random.Float64() * 2 * math.Pi)
				off := number(2) * s.random.Float64()
				kph := off / 20 // the speed wanders too
				if words[0] == "stuck" {
					off, kph = number(3)*s.random.Float64(), number(2)
				}
				s.report(s.north+north*off, east*off, kph)
			}
		case "dark":
			s.now, s.north = s.now+s.span(words[1]), s.north+number(2)
		case "spike":
			for range max(int(number(2)), 1) {
				s.report(s.north, number(1), 90)
			}
		case "at":
			f := s.report(0, 0, 0)
			f.Lat, f.Lon = number(1), number(2)
		case "ahead":
			s.report(s.north, 0, 0).Time += s.span(words[1])
		case "on", "off":
			s.status().Engine = schemas.EngineOf(new(words[0] == "on"))
		case "driver":
			s.status().Driver = words[1]
		case "alarm":
			s.status().Alarm = words[1]
		case "fuel":
			s.status().FuelL = number(1)
		case "pct":
			s.status().FuelPct = number(1)
		default:
			s.t.Fatalf("unknown line %q", line)
		}
	}
	// The readings go first and wait, so that the fixes can say that they are complete.
	if len(s.chunks.Status) > 0 {
		s.send(&schemas.Chunk{Status: s.chunks.Status})
	}
	for fixes := s.chunks.Movement; len(fixes) > 0; {
		n := min(len(fixes), 120)
		s.send(&schemas.Chunk{Movement: fixes[:n], Complete: hint != "none", Final: hint == "final" && n == len(fixes)})
		fixes = fixes[n:]
	}
}

// chunk sends part of a drive at 36 km/h, whose engine is on from second 10 to second 100.
func (s *scenario) chunk(stream, from, to, after string, complete bool) {
	c := &schemas.Chunk{Complete: complete, Linked: after != ""}
	if after != "start" && c.Linked {
		c.PreviousEnd = s.now + s.span(after)
	}
	for at := s.span(from); at <= s.span(to); at += schemas.Second {
		on := at >= 10*schemas.Second && at < 100*schemas.Second
		if stream != "status" {
			f := fix(s.now+at, 10*min(max(at.Seconds()-10, 0), 90), 0, 0)
			if on {
				f.SpeedKPH = 36
			}
			c.Movement = append(c.Movement, f)
		}
		if stream != "movement" {
			c.Status = append(c.Status, reading(s.now+at, schemas.EngineOf(&on)))
		}
	}
	s.send(c)
}

// news shows the topic's records since it was last called.
func (s *scenario) news() string {
	var out strings.Builder
	for _, e := range s.records[s.shown:] {
		if e.Retracted {
			fmt.Fprintf(&out, "retracted %s %s\n", clock(e.Time), e.Type)
			continue
		}
		fmt.Fprintf(&out, "%s %s", clock(e.Time), e.Type)
		if subject := cmp.Or(e.GeofenceID, e.Alarm); subject != nil {
			out.WriteString(" " + *subject)
		}
		show := func(format string, v *float64, unit float64) {
			if v != nil {
				fmt.Fprintf(&out, " "+format, *v/unit)
			}
		}
		show("km=%.2f", e.DistanceM, 1000)
		show("top=%.0f", e.TopSpeedKPH, 1)
		show("mean=%.0f", e.MeanSpeedKPH, 1)
		show("limit=%.0f", e.SpeedLimitKPH, 1)
		show("mps2=%.1f", e.AccelerationMPS2, 1)
		show("l=%.1f", e.FuelL, 1)
		show("pct=%.1f", e.FuelPct, 1)
		if e.Type != schemas.EventTripEnded {
			show("s=%.0f", e.DurationS, 1)
		} else if i := slices.IndexFunc(s.trips, func(t schemas.Trip) bool { return t.ID == *e.TripID && t.IdleS > 0 }); i >= 0 {
			show("idle=%.0f", &s.trips[i].IdleS, 1)
		}
		if e.Type == schemas.EventGeofenceExited && e.TripID == nil {
			out.WriteString(" (no trip)")
		}
		if e.Driver != nil {
			out.WriteString(" driver=" + *e.Driver)
		}
		out.WriteString("\n")
	}
	if s.shown = len(s.records); out.Len() == 0 {
		return "no events"
	}
	return out.String()
}
