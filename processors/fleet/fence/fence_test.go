package fence

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/golang/geo/s1"
	"github.com/golang/geo/s2"
	"pgregory.net/rapid"

	"milepost/processors/fleet/trip"
	"milepost/schemas"
)

func geometry(kind, coordinates string) string {
	return fmt.Sprintf(`{"type":%q,"coordinates":%s}`, kind, coordinates)
}

const square, hole = "[[0,0],[1,0],[1,1],[0,1],[0,0]]", "[[0.4,0.4],[0.6,0.4],[0.6,0.6],[0.4,0.6],[0.4,0.4]]"

func TestShapesAnywhereOnEarth(t *testing.T) {
	type lonLat = [2]float64
	for name, c := range map[string]struct {
		geometry string
		radiusM  *float64
		in, out  []lonLat
	}{
		"a hole":                   {geometry("Polygon", "["+square+","+hole+"]"), nil, []lonLat{{0.2, 0.2}, {0.61, 0.5}}, []lonLat{{0.5, 0.5}, {1.01, 0.5}, {-179.5, -0.5}}},
		"drawn clockwise":          {geometry("Polygon", "[[[0,0],[0,1],[1,1],[1,1],[1,0],[0,0]]]"), nil, []lonLat{{0.5, 0.5}}, []lonLat{{2, 2}}},
		"across the antimeridian":  {geometry("Polygon", "[[[179,-17],[-179,-17],[-179,-16],[179,-16],[179,-17]]]"), nil, []lonLat{{180, -16.5}, {-179.5, -16.5}}, []lonLat{{0, -16.5}, {178, -16.5}}},
		"past 180":                 {geometry("Polygon", "[[[179,-17],[181,-17],[181,-16],[179,-16],[179,-17]]]"), nil, []lonLat{{-179.5, -16.5}}, []lonLat{{-178, -16.5}}},
		"around the pole":          {geometry("Polygon", "[[[0,-80],[120,-80],[-120,-80],[0,-80]]]"), nil, []lonLat{{0, -90}, {60, -80.01}}, []lonLat{{60, -79.99}, {0, 85}}},
		"a cap, as on a flat map":  {geometry("Polygon", "[[[-180,80],[180,80],[180,90],[-180,90],[-180,80]]]"), nil, []lonLat{{0, 90}, {60, 80.01}}, []lonLat{{60, 79.99}}},
		"edges follow parallels":   {geometry("Polygon", "[[[-120,45],[-100,45],[-100,49],[-120,49],[-120,45]]]"), nil, []lonLat{{-110, 48.999}, {-110, 45.001}}, []lonLat{{-110, 49.001}}},
		"two islands":              {geometry("MultiPolygon", "[["+hole+"],[[[5,5],[6,5],[6,6],[5,5]]]]"), nil, []lonLat{{0.5, 0.5}, {5.9, 5.1}}, []lonLat{{3, 3}}},
		"a circle on the pole":     {geometry("Point", "[0,90,12]"), new(1000.0), []lonLat{{77, 89.992}}, []lonLat{{-3, 89.99}}},
		"a corridor with a corner": {geometry("LineString", "[[179.9,0],[-179.9,0],[-179.9,1]]"), new(100.0), []lonLat{{180, 0.0008}, {-179.9, 1.0008}}, []lonLat{{180, 0.001}, {180, 0.5}}},
	} {
		shape, err := Parse(c.geometry, c.radiusM)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for i, p := range slices.Concat(c.in, c.out) {
			if outside := shape.distance(pointAt(p[1], p[0])); outside < 0 != (i < len(c.in)) {
				t.Errorf("%s: %v is %.0f m outside", name, p, outside)
			}
		}
	}
}

var refusals = []struct {
	want, geometry string
	radiusM        *float64
}{
	{"must be a GeoJSON geometry", `"depot"`, nil},
	{`not "Circle"`, geometry("Circle", "[0,0]"), nil},
	{"needs a radius_m", geometry("Point", "[0,0]"), nil},
	{"needs a radius_m", geometry("LineString", "[[0,0],[1,1]]"), new(-5.0)},
	{"takes no radius_m", geometry("Polygon", "["+square+"]"), new(5.0)},
	{"not nested", geometry("Polygon", square), nil},
	{"no coordinates", geometry("Polygon", "[]"), nil},
	{"must be [longitude, latitude]", geometry("Point", "[1,null]"), new(5.0)},
	{"[37.5, 127] is not on Earth", geometry("Point", "[37.5,127]"), new(5.0)},
	{"two different positions", geometry("LineString", "[[1,1],[1,1]]"), new(5.0)},
	{"end where it starts", geometry("Polygon", "[[[0,0],[1,0],[1,1],[0,1]]]"), nil},
	{"three different positions", geometry("Polygon", "[[[0,0],[0,1],[0,0]]]"), nil},
	{"no area", geometry("Polygon", "[[[0,0],[0,1],[0,2],[0,0]]]"), nil},
	{"cross near [0.05000, 0.05000]", geometry("Polygon", "[[[0,0],[0.1,0.1],[0.1,0],[0,0.1],[0,0]]]"), nil},
	{"cross", geometry("Polygon", "[[[0,0],[1,1],[1,0],[0,1],[0,0]]]"), nil},
	{"cross near", geometry("Polygon", "["+square+",[[0.5,0.51],[2,0.51],[2,0.6],[0.5,0.51]]]"), nil},
	{"hole 1 is outside", geometry("Polygon", "["+square+",[[5,5],[6,5],[6,6],[5,5]]]"), nil},
	{"either way round", geometry("LineString", "[[-100,0],[100,0]]"), new(5.0)},
	{"half of the Earth", geometry("MultiPoint", "[[0,0],[180,0]]"), new(5.0)},
	{"at most 20000 positions", geometry("LineString", "["+strings.Repeat("[0,0],[90,0],", 100)+"[0,0]]"), new(5.0)},
}

func TestAnInvalidShapeSaysWhy(t *testing.T) {
	for _, c := range refusals {
		if _, err := Parse(c.geometry, c.radiusM); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s: got %v, want %q", c.geometry, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range refusals {
		f.Add(c.geometry, c.radiusM != nil)
	}
	f.Add(geometry("Polygon", "["+square+","+hole+"]"), false)
	f.Fuzz(func(t *testing.T, geometry string, wide bool) {
		g := schemas.Geofence{Geometry: geometry}
		if wide {
			g.RadiusM = new(50.0)
		}
		fence, err := New(&g, 1)
		if err != nil {
			return
		}
		new(Index).Put(fence)
		if far := (s2.Point{Vector: fence.center.Mul(-1)}); !(fence.distance(far) > 0) {
			t.Fatal("it holds the far side of the Earth")
		}
	})
}

// The index and the shortcuts must find what looking at every fence for every metre does.
func TestTravelEqualsCreeping(t *testing.T) {
	crossed := 0
	rapid.Check(t, func(t *rapid.T) {
		origin := pointAt(rapid.SampledFrom([]float64{0, 52, -89.99}).Draw(t, "lat"), rapid.SampledFrom([]float64{13, 180}).Draw(t, "lon"))
		somewhere := func() s2.LatLng {
			axis := s2.Rotate(s2.Ortho(origin), origin, s1.Angle(rapid.Float64Range(0, 2*math.Pi).Draw(t, "bearing")))
			return s2.LatLngFromPoint(s2.Rotate(origin, axis, s1.Angle(float64(rapid.IntRange(0, 40).Draw(t, "meters")*50)/earthM)))
		}
		var index Index
		for i := range rapid.IntRange(1, 12).Draw(t, "fences") {
			at := somewhere()
			f, err := New(&schemas.Geofence{
				ID: fmt.Sprint(i), Geometry: geometry("Point", fmt.Sprintf("[%v,%v]", at.Lng.Degrees(), at.Lat.Degrees())),
				RadiusM: new(rapid.SampledFrom([]float64{12.3, 112.3, 712.3, 1512.3, 90_000}).Draw(t, "radius")),
			}, 1)
			if err != nil {
				t.Fatal(err)
			}
			index.Put(f)
		}
		place := func(now schemas.Time) trip.Place {
			at := somewhere()
			return trip.Place{Time: now, Lat: at.Lat.Degrees(), Lon: at.Lng.Degrees()}
		}
		var tracker Tracker
		tracker.Follow(&index, "van", nil)
		w, inside := &Whereabouts{At: place(1)}, map[string]bool{}
		tracker.Refit(w)
		for _, v := range w.Inside {
			inside[v.Fence] = true
		}
		for leg := range schemas.Time(4) {
			to := place((leg + 1) * schemas.Minute)
			a, b := pointAt(w.At.Lat, w.At.Lon), pointAt(to.Lat, to.Lon)
			got := map[string]int{}
			for _, c := range tracker.Travel(w, 0, to) {
				got[c.Fence]++
			}
			for id := range index.IDs() {
				want, least := 0, math.Inf(1)
				for step, steps := 0.0, math.Ceil(a.Distance(b).Radians()*earthM)+1; step <= steps; step++ {
					outside := index.Get(id).distance(s2.Interpolate(step/steps, a, b))
					if least = min(least, outside); inside[id] && outside > MarginM || !inside[id] && outside < 0 {
						inside[id], want = !inside[id], want+1
					}
				}
				if math.Abs(least) < 0.1 { // a graze, which either may miss
					return
				} else if crossed += want; got[id] != want {
					t.Fatalf("leg %d crosses fence %s %d times, not %d", leg, id, want, got[id])
				}
			}
		}
	})
	if crossed == 0 {
		t.Fatal("nothing was ever crossed")
	}
}
