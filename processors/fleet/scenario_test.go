package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"milepost/schemas"
)

// TestScenarios runs testdata/*. Rewrite their results with -rewrite.
//
//	drive [hint=complete|final|none] [speeds=false] [every=1s]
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
//	on, off, driver NAME
//
// "more" goes on with the same vehicle. "chunk" sends one of a fix or reading a
// second, "wait" lets the log's time pass, and "vehicle" shows its row.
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
				s.record(d.Input, arg("hint", "final"))
			case "new":
				s = newScenario(t)
			case "chunk":
				s.chunk(d.CmdArgs[0].Key, arg("from", ""), arg("to", ""), arg("after", ""), d.HasArg("complete"))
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
	now, every schemas.Time
	north      float64
	speeds     bool
	random     *rand.Rand
	shown      int
	chunks     schemas.Chunk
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

func (s *scenario) report(north, east, kph float64) *schemas.Fix {
	if !s.speeds {
		kph = schemas.Absent
	}
	s.chunks.Movement = append(s.chunks.Movement, fix(s.now, north, east, kph))
	s.now += s.every
	return &s.chunks.Movement[len(s.chunks.Movement)-1]
}

func (s *scenario) record(script, hint string) {
	s.chunks = schemas.Chunk{}
	for line := range strings.Lines(script) {
		words := append(strings.Fields(line), "0", "0")
		number := func(i int) float64 {
			v, err := strconv.ParseFloat(words[i], 64)
			s.check(err)
			return v
		}
		switch words[0] {
		case "go", "frozen":
			for held, end := s.north, s.now+s.span(words[1]); s.now < end; {
				if words[0] == "go" {
					held = s.north
				}
				s.report(held, 0, number(2))
				s.north += number(2) / 3.6 * s.every.Seconds()
			}
		case "stand":
			for end := s.now + s.span(words[1]); s.now < end; {
				east, north := math.Sincos(s.random.Float64() * 2 * math.Pi)
				off := number(2) * s.random.Float64()
				s.report(s.north+north*off, east*off, off/20) // the speed wanders too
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
			s.chunks.Status = append(s.chunks.Status, reading(s.now, schemas.EngineOf(new(words[0] == "on"))))
		case "driver":
			r := reading(s.now-1, schemas.EngineUnsaid)
			r.Driver = words[1]
			s.chunks.Status = append(s.chunks.Status, r)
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

// news shows the events since it was last called.
func (s *scenario) news() string {
	var out strings.Builder
	for _, e := range s.events[s.shown:] {
		if fmt.Fprintf(&out, "%s %s", clock(e.Time), e.Type); e.DistanceM != nil {
			fmt.Fprintf(&out, " km=%.2f top=%.0f mean=%.0f", *e.DistanceM/1000, *e.TopSpeedKPH, *e.MeanSpeedKPH)
		}
		if e.Driver != nil {
			out.WriteString(" driver=" + *e.Driver)
		}
		out.WriteString("\n")
	}
	if s.shown = len(s.events); out.Len() == 0 {
		return "no events"
	}
	return out.String()
}
