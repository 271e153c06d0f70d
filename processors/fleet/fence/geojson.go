package fence

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/golang/geo/r3"
	"github.com/golang/geo/s2"
)

const (
	// MaxPositions bounds a shape, once its long edges have been divided.
	MaxPositions = 20_000
	maxRadiusM   = 2_000_000
	// GeoJSON's edges are straight in degrees, and ours are great circles. Over
	// this many degrees of longitude the two are within 10 m.
	edgeDegrees = 0.25
)

type (
	position = []*float64
	line     = []position
)

// Parse reads a GeoJSON geometry, or says what is wrong with it. Points and
// lines need a radius. An edge takes the shorter way round the Earth.
func Parse(geometry string, radiusM *float64) (*Shape, error) {
	var g struct {
		Type        string
		Coordinates json.RawMessage
	}
	if json.Unmarshal([]byte(geometry), &g) != nil {
		return nil, errors.New("it must be a GeoJSON geometry: an object with a type and coordinates")
	}
	// The six types differ only in how deep their positions are.
	kinds := map[string]struct{ before, after string }{
		"Point": {"[[[", "]]]"}, "MultiPoint": {"[[", "]]"}, "LineString": {"[[", "]]"}, "MultiLineString": {"[", "]"},
		"Polygon": {"[", "]"}, "MultiPolygon": {},
	}
	nesting, known := kinds[g.Type]
	if !known {
		return nil, fmt.Errorf("its type must be Point, LineString, Polygon or a Multi of one, not %.40q", g.Type)
	}
	var parts [][]line
	if json.Unmarshal([]byte(nesting.before+string(g.Coordinates)+nesting.after), &parts) != nil {
		return nil, fmt.Errorf("its coordinates are not nested as those of a %s are", g.Type)
	}
	var b builder
	add := b.addLines
	switch isArea := g.Type == "Polygon" || g.Type == "MultiPolygon"; {
	case isArea && radiusM != nil:
		return nil, errors.New("a polygon takes no radius_m")
	case isArea:
		add = b.addPolygon
	case radiusM == nil || !(*radiusM >= 1 && *radiusM <= maxRadiusM):
		return nil, fmt.Errorf("a %s needs a radius_m from 1 to %d", g.Type, maxRadiusM)
	default:
		if b.widthM = *radiusM; g.Type == "Point" || g.Type == "MultiPoint" {
			add = b.addPoints
		}
	}
	for _, part := range parts {
		if err := add(part); err != nil {
			return nil, err
		}
	}
	return b.finish()
}

type builder struct {
	Shape
	points []s2.Point
}

func (b *builder) finish() (*Shape, error) {
	if len(b.points) == 0 {
		return nil, errors.New("it has no coordinates")
	}
	b.ball = ballAround(b.points)
	if b.radiusM += b.widthM; !(b.radiusM < earthM*math.Pi/2) || !b.center.IsUnit() {
		return nil, errors.New("it must fit within half of the Earth")
	}
	return new(b.Shape), nil
}

func same(a, b s2.Point) bool { return a.Sub(b.Vector).Norm()*earthM < 0.005 }

// trace returns a line's points, with repeats dropped and long edges divided.
func (b *builder) trace(l line) ([]s2.Point, error) {
	var points []s2.Point
	var lastLon, lastLat float64
	for i, p := range l {
		if len(p) < 2 || p[0] == nil || p[1] == nil {
			return nil, errors.New("a position must be [longitude, latitude]")
		}
		lon, lat := *p[0], *p[1]
		if math.Abs(lat) > 90 || math.Abs(lon) > 360 { // maps that scroll give longitudes past 180
			return nil, fmt.Errorf("[%v, %v] is not on Earth: a position is [longitude, latitude], in degrees", lon, lat)
		}
		if i == 0 {
			lastLon, lastLat = lon, lat
		}
		east, north := math.Remainder(lon-lastLon, 360), lat-lastLat
		if span := math.Abs(lon - lastLon); span == 360 {
			east = lon - lastLon
		} else if span >= 180 && math.Abs(east) > 120 {
			return nil, fmt.Errorf("the edge from longitude %v to %v could go either way round: add a position between them", lastLon, lon)
		}
		pieces := max(math.Ceil(math.Abs(east)/edgeDegrees), 1)
		for left := pieces - 1; left >= 0; left-- {
			next := pointAt(lat-north*left/pieces, lon-east*left/pieces)
			if n := len(points); n > 1 && same(next, points[n-2]) && math.Abs(points[n-1].Z) == 1 {
				points = points[:n-1] // to the pole and back, which is how a flat map closes a cap
			} else if n == 0 || !same(next, points[n-1]) {
				points = append(points, next)
			}
		}
		if lastLon, lastLat = lon, lat; len(b.points)+len(points) > MaxPositions {
			return nil, fmt.Errorf("it may have at most %d positions, counting one for each quarter degree of a long edge", MaxPositions)
		}
	}
	b.points = append(b.points, points...)
	return points, nil
}

func (b *builder) addPoints(lines []line) error {
	for _, p := range slices.Concat(lines...) {
		points, err := b.trace(line{p})
		if err != nil {
			return err
		}
		b.outline = append(b.outline, strands(points)...)
	}
	return nil
}

func (b *builder) addLines(lines []line) error {
	for _, l := range lines {
		points, err := b.trace(l)
		if err != nil {
			return err
		} else if len(points) < 2 {
			return errors.New("a line needs two different positions")
		}
		b.outline = append(b.outline, strands(points)...)
	}
	return nil
}

func (b *builder) addPolygon(rings []line) error {
	var loops []*s2.Loop
	var edges []strand
	var paths [][]s2.Point
	for _, ring := range rings {
		points, err := b.trace(ring)
		last := len(points) - 1
		switch {
		case err != nil:
			return err
		case last >= 2 && !same(points[0], points[last]):
			return errors.New("a ring must end where it starts")
		case last < 3:
			return errors.New("a ring needs three different positions, and then the first again")
		}
		points[last] = points[0]
		loop := s2.LoopFromPoints(slices.Clone(points[:last]))
		loop.Normalize() // people draw either way round
		loops, paths, edges = append(loops, loop), append(paths, points), append(edges, strands(points)...)
	}
	if at, found := crossing(edges, paths); found {
		where := s2.LatLngFromPoint(at)
		return fmt.Errorf("its edges cross near [%.5f, %.5f]", where.Lng.Degrees(), where.Lat.Degrees())
	}
	for i, loop := range loops {
		if loop.Area()*earthM*earthM < 1 {
			return errors.New("a ring encloses no area")
		} else if i > 0 && !loops[0].ContainsPoint(s2.Interpolate(0.5, paths[i][0], paths[i][1])) {
			return fmt.Errorf("hole %d is outside its polygon", i)
		}
	}
	if len(loops) > 0 {
		b.polygons, b.outline = append(b.polygons, loops), append(b.outline, edges...)
	}
	return nil
}

// crossing finds where two edges cross, or a ring comes back to one of its own corners.
func crossing(all []strand, rings [][]s2.Point) (s2.Point, bool) {
	for _, ring := range rings {
		corners := map[r3.Vector]bool{}
		for _, p := range ring[1:] {
			v := p.Mul(earthM * 1000)
			millimeter := r3.Vector{X: math.Round(v.X), Y: math.Round(v.Y), Z: math.Round(v.Z)}
			if corners[millimeter] {
				return p, true
			}
			corners[millimeter] = true
		}
	}
	for i := range all {
		for _, other := range all[i:] {
			if all[i].gap(other.center) > other.radiusM {
				continue
			}
			for j, ours := 1, all[i].points; j < len(ours); j++ {
				crosser := s2.NewChainEdgeCrosser(ours[j-1], ours[j], other.points[0])
				for k, p := range other.points[1:] {
					if crosser.ChainCrossingSign(p) == s2.Cross {
						return s2.Intersection(ours[j-1], ours[j], other.points[k], p), true
					}
				}
			}
		}
	}
	return s2.Point{}, false
}
