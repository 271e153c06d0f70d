package fence

import (
	"math"
	"slices"

	"github.com/golang/geo/r3"
	"github.com/golang/geo/s1"
	"github.com/golang/geo/s2"
)

const earthM = 6_371_008.8

func pointAt(lat, lon float64) s2.Point { return s2.PointFromLatLng(s2.LatLngFromDegrees(lat, lon)) }

// ball is a part of the Earth that holds something, and is quick to measure to.
type ball struct {
	center  s2.Point
	radiusM float64
}

func ballAround(points []s2.Point) ball {
	var sum r3.Vector
	for _, p := range points {
		sum = sum.Add(p.Vector)
	}
	b := ball{center: s2.Point{Vector: sum.Normalize()}}
	for _, p := range points {
		b.radiusM = max(b.radiusM, b.center.Distance(p).Radians()*earthM)
	}
	return b
}

// gap returns no more than the distance from p to the ball, by taking the chord for the arc.
func (b *ball) gap(p s2.Point) float64 { return b.center.Sub(p.Vector).Norm()*earthM - b.radiusM }

// strand is a few edges in a row, or a lone point.
type strand struct {
	ball
	points []s2.Point
}

const strandEdges = 24

func strands(line []s2.Point) (all []strand) {
	for from := 0; from == 0 || from < len(line)-1; from += strandEdges {
		points := line[from:min(from+strandEdges+1, len(line))]
		all = append(all, strand{ballAround(points), points})
	}
	return all
}

func (s *strand) distance(p s2.Point) float64 {
	if len(s.points) == 1 {
		return p.Distance(s.points[0]).Radians() * earthM
	}
	least := s1.InfChordAngle()
	for i := 1; i < len(s.points); i++ {
		least, _ = s2.UpdateMinDistance(p, s.points[i-1], s.points[i], least)
	}
	return least.Angle().Radians() * earthM
}

// Shape is polygons, or else all that is within a radius of some points or lines.
type Shape struct {
	ball
	outline  []strand
	polygons [][]*s2.Loop // each a shell, then its holes
	widthM   float64
}

// distance returns how far p is outside the shape, which is negative within it.
func (s *Shape) distance(p s2.Point) float64 {
	nearest, least := 0, math.Inf(1)
	for i := 0; i < len(s.outline) && len(s.outline) > 1; i++ {
		if gap := s.outline[i].gap(p); gap < least {
			nearest, least = i, gap
		}
	}
	least = s.outline[nearest].distance(p)
	for i := range s.outline {
		if i != nearest && s.outline[i].gap(p) < least {
			least = min(least, s.outline[i].distance(p))
		}
	}
	for _, rings := range s.polygons {
		if rings[0].ContainsPoint(p) && !slices.ContainsFunc(rings[1:], func(hole *s2.Loop) bool { return hole.ContainsPoint(p) }) {
			return -least
		}
	}
	return least - s.widthM
}
