package query

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"math"

	"milepost/internal/api"
	"milepost/processors/fleet/trip"
	"milepost/schemas"
	"milepost/store"
)

type trackInput struct {
	api.ByID
	api.Span
	ToleranceM float64 `query:"tolerance_m" minimum:"0" maximum:"100000" doc:"Leaves out points within this distance of the line through the rest."`
}

const (
	// A line ends at a hole in the data, at the antimeridian, and at a length that bounds its memory.
	trackGap   = 10 * schemas.Minute
	linePoints = 10_000
)

// lines visits a vehicle's valid positions as lines.
func (q *Reads) lines(ctx context.Context, in *trackInput, visit func([]schemas.Fix)) error {
	from, to := in.Bounds()
	var line []schemas.Fix
	for f, err := range store.Points(ctx, q.Store, schemas.Movement, in.ID, from, to) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		} else if !f.Valid() {
			continue
		}
		if n := len(line); n > 1 && isSpike(line[n-2], line[n-1], f) {
			line = line[:n-1]
		}
		if n := len(line); n > 0 {
			last := line[n-1]
			if broken := f.Time-last.Time >= trackGap || math.Abs(f.Lon-last.Lon) > 180; broken || n == linePoints {
				visit(thin(line, in.ToleranceM))
				if line = line[:0]; !broken {
					line = append(line, last)
				}
			}
		}
		line = append(line, f)
	}
	if len(line) > 0 {
		visit(thin(line, in.ToleranceM))
	}
	return nil
}

// isSpike reports whether no vehicle could have reached b between a and c.
func isSpike(a, b, c schemas.Fix) bool {
	impossible := func(from, to schemas.Fix) bool {
		return trip.Meters(trip.Place{Lat: from.Lat, Lon: from.Lon}, trip.Place{Lat: to.Lat, Lon: to.Lon}) > 100+trip.MetersAt(trip.ImpossibleKPH, to.Time-from.Time)
	}
	return impossible(a, b) && impossible(b, c) && !impossible(a, c)
}

// thin is Douglas and Peucker's method, in place.
func thin(line []schemas.Fix, toleranceM float64) []schemas.Fix {
	if toleranceM == 0 || len(line) < 3 {
		return line
	}
	kept := 1
	for from, ends := 0, []int{len(line) - 1}; len(ends) > 0; {
		to := ends[len(ends)-1]
		if i, meters := furthest(line[kept-1], line[from+1:to], line[to]); meters > toleranceM {
			ends = append(ends, from+1+i)
			continue
		}
		line[kept], from, ends = line[to], to, ends[:len(ends)-1]
		kept++
	}
	return line[:kept]
}

// furthest finds the point that is furthest from the segment between a and b.
func furthest(a schemas.Fix, points []schemas.Fix, b schemas.Fix) (index int, meters float64) {
	const metersPerDegree = 111_195
	east := math.Cos(min(math.Abs(a.Lat), math.Abs(b.Lat)) * math.Pi / 180)
	dx, dy, most := (b.Lon-a.Lon)*east, b.Lat-a.Lat, 0.0
	for i := range points {
		x, y := (points[i].Lon-a.Lon)*east, points[i].Lat-a.Lat
		along := min(max((x*dx+y*dy)/(dx*dx+dy*dy+1e-30), 0), 1)
		if x, y = x-along*dx, y-along*dy; x*x+y*y > most {
			index, most = i, x*x+y*y
		}
	}
	return index, math.Sqrt(most) * metersPerDegree
}

func (q *Reads) registerTracks(a *api.API) {
	download(a, "export-track-geojson", "/v1/vehicles/{id}/track.geojson", geoJSON, func(ctx context.Context, in *trackInput, out *output) error {
		features := out.features()
		defer features.end()
		return q.lines(ctx, in, func(line []schemas.Fix) {
			positions, times := make([][2]float64, len(line)), make([]schemas.Time, len(line))
			for i, f := range line {
				positions[i], times[i] = [2]float64{f.Lon, f.Lat}, f.Time
			}
			geometry := map[string]any{"type": "LineString", "coordinates": positions}
			if len(line) == 1 {
				geometry = map[string]any{"type": "Point", "coordinates": positions[0]}
			}
			features.add(map[string]any{"type": "Feature", "geometry": geometry, "properties": map[string]any{"vehicle": in.ID, "times": times}})
		})
	})
	download(a, "export-track-gpx", "/v1/vehicles/{id}/track.gpx", gpx, func(ctx context.Context, in *trackInput, out *output) error {
		fmt.Fprint(out, xml.Header, `<gpx version="1.1" creator="Milepost" xmlns="http://www.topografix.com/GPX/1/1">`, "\n<trk><name>")
		_ = xml.EscapeText(out, []byte(in.ID))
		fmt.Fprintln(out, "</name>")
		defer fmt.Fprintln(out, "</trk></gpx>")
		return q.lines(ctx, in, func(line []schemas.Fix) {
			fmt.Fprintln(out, "<trkseg>")
			for _, f := range line {
				fmt.Fprintf(out, `<trkpt lat="%.7f" lon="%.7f"><time>%s</time></trkpt>`+"\n", f.Lat, f.Lon, f.Time)
			}
			fmt.Fprintln(out, "</trkseg>")
		})
	})
}
