package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"milepost/internal/api"
	"milepost/loadtest/measure"
	"milepost/loadtest/sim"
)

const fences = 10_000

// fencePaths times Avro chunks to the store with no geofences, and then with 10,000
// for all vehicles: one on each vehicle's way, and all in a region that the fleet is in.
func (b *bench) fencePaths(ctx context.Context) error {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		what     string
		regionKM float64
		place    func(f *sim.Fleet, i int) (lat, lon float64)
	}{
		{"no geofences", 0, nil},
		{"a geofence on each way", 0, func(f *sim.Fleet, i int) (lat, lon float64) { return f.Position(i%f.Vehicles, f.Duration/2) }},
		{"all within 100 km", 100, func(f *sim.Fleet, _ int) (lat, lon float64) { return f.Region(random.Float64(), random.Float64()) }},
	} {
		err := measure.Rounds(b.Rounds, "Avro to store, "+c.what, "points/s", func() (float64, error) {
			f := b.fleet(b.Vehicles, 120, 6*time.Minute)
			f.RegionKM = c.regionKM
			var features []api.Feature
			for i := 0; c.place != nil && i < fences; i++ {
				lat, lon := c.place(&f, i)
				features = append(features, feature(i, lat, lon, 50+150*random.Float64()))
			}
			if err := b.api.PutFences(ctx, features); err != nil {
				return 0, err
			}
			return b.overHTTP(ctx, f, "application/avro", avro)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// feature is a circle or, for every other one, a polygon of twelve sides.
func feature(i int, lat, lon, radiusM float64) api.Feature {
	f := api.Feature{Type: "Feature", ID: fmt.Sprint("fence-", i), Properties: new(api.FeatureProperties)}
	if i%2 == 0 {
		f.Geometry, f.Properties.RadiusM = fmt.Appendf(nil, `{"type":"Point","coordinates":[%v,%v]}`, lon, lat), &radiusM
		return f
	}
	const sides, metersPerDegree = 12, 111_195
	var ring []string
	for corner := range sides + 1 {
		east, north := math.Sincos(2 * math.Pi * float64(corner%sides) / sides)
		ring = append(ring, fmt.Sprintf("[%.7f,%.7f]", lon+east*radiusM/metersPerDegree/math.Cos(lat*math.Pi/180), lat+north*radiusM/metersPerDegree))
	}
	f.Geometry = fmt.Appendf(nil, `{"type":"Polygon","coordinates":[[%s]]}`, strings.Join(ring, ","))
	return f
}
