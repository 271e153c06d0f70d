package fence

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/golang/geo/s2"

	"milepost/processors/fleet/trip"
	"milepost/schemas"
)

const (
	// MarginM is how far beyond the edge a vehicle must get to have left, so
	// that driving along the edge is one visit.
	MarginM = 25
	// lookAroundM is how far past a vehicle the search for fences reaches.
	lookAroundM = 400
)

// Whereabouts is where a vehicle is among the fences.
type Whereabouts struct {
	At trip.Place `avro:"at"`
	// Stray is a far place that it has turned up at, with no second opinion yet.
	Stray  trip.Place `avro:"stray"`
	Inside []Visit    `avro:"inside"` // by fence
}

// Visit is a stay within a fence.
type Visit struct {
	Fence      string `avro:"fence"`
	Generation int64  `avro:"generation"`
	// Since is 0 if the vehicle was not seen to enter.
	Since schemas.Time `avro:"since"`
	// DwellAt is when the stay becomes an event, or 0.
	DwellAt  schemas.Time `avro:"dwell_at"`
	LimitKPH float64      `avro:"limit_kph"`
	// Left is where it crossed the edge, while it is within the margin.
	Left trip.Place `avro:"left"`
}

func (w *Whereabouts) find(fence string) (int, bool) {
	return slices.BinarySearchFunc(w.Inside, fence, func(v Visit, id string) int { return strings.Compare(v.Fence, id) })
}

// Crossing is an entry or an exit.
type Crossing struct {
	Fence   string
	Entered bool
	Place   trip.Place
	// Stayed is how long an exit was after its entry, or 0.
	Stayed schemas.Time
}

// Tracker moves one vehicle at a time among the fences.
type Tracker struct {
	index   *Index
	vehicle string
	groups  []string

	// Nothing is crossed within clearM of clear, so most moves cost no search.
	clear             trip.Place
	clearM, eastShare float64

	near      []*Fence
	crossings []Crossing
}

// Follow says which fences and vehicle the next calls are about.
func (t *Tracker) Follow(index *Index, vehicle string, groups []string) {
	t.index, t.vehicle, t.groups, t.clearM = index, vehicle, groups, 0
}

// Any reports whether there are fences at all.
func (t *Tracker) Any() bool { return t.index.Len() > 0 }

// Refit brings w up to date with the fences, with no crossings: a fence that
// appears around a vehicle has not been entered.
func (t *Tracker) Refit(w *Whereabouts) {
	w.Inside = slices.DeleteFunc(w.Inside, func(v Visit) bool {
		f := t.index.Get(v.Fence)
		return f == nil || !f.appliesTo(t.vehicle, t.groups) ||
			f.Generation != v.Generation && f.distance(pointAt(w.At.Lat, w.At.Lon)) > MarginM
	})
	t.move(w, &path{from: w.At, to: w.At, unseen: true})
	t.clearM = 0
}

// Travel takes the vehicle along the straight line to a place, having set off
// at a time. It returns the crossings in order, until the next call.
func (t *Tracker) Travel(w *Whereabouts, setOff schemas.Time, to trip.Place) []Crossing {
	if t.isClear(&w.At) && t.isClear(&to) {
		w.At = to
		return nil
	}
	from := w.At
	from.Time = min(max(from.Time, setOff), to.Time)
	return t.move(w, &path{from: from, to: to})
}

// Jump is Travel by a way that is not known, so only its two ends count.
func (t *Tracker) Jump(w *Whereabouts, to trip.Place) []Crossing {
	return t.move(w, &path{from: to, to: to})
}

// isClear measures along a parallel and then a meridian, which is never too short.
func (t *Tracker) isClear(p *trip.Place) bool {
	return (math.Abs(p.Lon-t.clear.Lon)*t.eastShare+math.Abs(p.Lat-t.clear.Lat))*(earthM*math.Pi/180) < t.clearM
}

// path is a move that is being followed.
type path struct {
	from, to trip.Place
	a, b     s2.Point
	lengthM  float64
	unseen   bool // what it finds was not crossed
}

func (p *path) at(meters float64) (s2.Point, trip.Place) {
	if meters >= p.lengthM {
		return p.b, p.to
	}
	share := meters / p.lengthM
	point := s2.Interpolate(share, p.a, p.b)
	where := s2.LatLngFromPoint(point)
	round := func(degrees float64) float64 { return math.Round(degrees*1e7) / 1e7 }
	return point, trip.Place{
		Time: p.from.Time + schemas.Time(share*float64(p.to.Time-p.from.Time)), Lat: round(where.Lat.Degrees()), Lon: round(where.Lng.Degrees()),
	}
}

func (t *Tracker) move(w *Whereabouts, p *path) []Crossing {
	p.a, p.b = pointAt(p.from.Lat, p.from.Lon), pointAt(p.to.Lat, p.to.Lon)
	p.lengthM = p.a.Distance(p.b).Radians() * earthM
	t.crossings, t.clear, t.clearM, t.eastShare = t.crossings[:0], p.to, lookAroundM, math.Sqrt(1-p.b.Z*p.b.Z)

	t.near = t.index.near(t.near[:0], p.b, p.lengthM+lookAroundM)
	for _, v := range w.Inside { // after a jump they may be far away
		if f := t.index.Get(v.Fence); f != nil && !slices.Contains(t.near, f) {
			t.near = append(t.near, f)
		}
	}
	for _, f := range t.near {
		_, inside := w.find(f.ID)
		if gap := f.gap(p.b); !inside && gap > p.lengthM {
			t.clearM = min(t.clearM, gap)
		} else if f.appliesTo(t.vehicle, t.groups) {
			t.clearM = min(t.clearM, t.walk(w, f, p))
		}
	}
	w.At = p.to
	slices.SortStableFunc(t.crossings, func(a, b Crossing) int {
		return cmp.Or(cmp.Compare(a.Place.Time, b.Place.Time), strings.Compare(a.Fence, b.Fence))
	})
	return t.crossings
}

// walk follows a path past one fence, each stride as long as the distance to
// the edge, so that it cannot step over any part. It returns the last such distance.
func (t *Tracker) walk(w *Whereabouts, f *Fence, p *path) float64 {
	i, inside := w.find(f.ID)
	end := f.distance(p.b)
	if !p.unseen && inside == (end < 0) && math.Abs(end) > p.lengthM && (!inside || w.Inside[i].Left.Time == 0) {
		return math.Abs(end)
	}
	least := max(1, p.lengthM/5000)
	for meters := 0.0; ; {
		point, place := p.at(meters)
		slack := t.visit(w, f, f.distance(point), place, p.unseen || meters == 0 && p.lengthM > 0)
		if meters >= p.lengthM {
			return slack
		}
		meters += max(slack, least)
	}
}

// visit notes that the vehicle is that far outside a fence, and returns how far
// it can go before that matters again.
func (t *Tracker) visit(w *Whereabouts, f *Fence, outsideM float64, place trip.Place, unseen bool) float64 {
	i, inside := w.find(f.ID)
	if !inside && outsideM >= 0 {
		return outsideM
	}
	if !inside {
		v := Visit{Fence: f.ID}
		if !unseen {
			t.crossings = append(t.crossings, Crossing{Fence: f.ID, Entered: true, Place: place})
			if v.Since = place.Time; f.dwell > 0 {
				v.DwellAt = place.Time + f.dwell
			}
		}
		w.Inside = slices.Insert(w.Inside, i, v)
	}
	v := &w.Inside[i]
	if v.Generation, v.LimitKPH = f.Generation, f.limitKPH; outsideM < 0 {
		v.Left = trip.Place{}
		return -outsideM
	}
	if v.Left.Time == 0 {
		v.Left = place
	}
	if outsideM <= MarginM {
		return min(outsideM, MarginM-outsideM)
	}
	if exit := (Crossing{Fence: f.ID, Place: v.Left}); !unseen {
		if v.Since != 0 {
			exit.Stayed = v.Left.Time - v.Since
		}
		t.crossings = append(t.crossings, exit)
	}
	w.Inside = slices.Delete(w.Inside, i, i+1)
	return outsideM
}
