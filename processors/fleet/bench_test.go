package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"milepost/loadtest/sim"
	"milepost/schemas"
)

// BenchmarkStep is the cost of the rules and their state, without Kafka. Its
// geofences are all within the 100 km square that the fleet drives in.
func BenchmarkStep(b *testing.B) {
	for _, fences := range []int{0, 10_000} {
		for _, points := range []int{120, 1} {
			b.Run(fmt.Sprintf("fences=%d/points=%d", fences, points), func(b *testing.B) { benchmarkStep(b, fences, points) })
		}
	}
}

func benchmarkStep(b *testing.B, fences, points int) {
	fleet := sim.Fleet{
		Vehicles: 200, Start: day.Go(), Duration: time.Duration(max(points*30, 600)) * time.Second,
		ChunkPoints: points, Disorder: 0.1, Duplicates: 0.05, RegionKM: 100,
	}
	r, random := newRig(b), rand.New(rand.NewPCG(1, 1))
	for i := range fences {
		lat, lon := fleet.Region(random.Float64(), random.Float64())
		g := schemas.Geofence{ID: fmt.Sprint(i), Geometry: fmt.Sprintf(`{"type":"Point","coordinates":[%v,%v]}`, lon, lat), RadiusM: new(50 + 150*random.Float64())}
		if i%2 == 1 {
			west, south, east, north := lon-0.002, lat-0.001, lon+0.002, lat+0.001
			g.RadiusM, g.Geometry = nil, fmt.Sprintf(`{"type":"Polygon","coordinates":[[[%v,%v],[%v,%[2]v],[%[3]v,%v],[%[1]v,%[4]v],[%[1]v,%v]]]}`, west, south, east, north)
		}
		r.fence(g)
	}
	r.send(commute(0)...) // which indexes them
	var keys, values [][]byte
	for i := range fleet.Vehicles {
		tracker := fleet.Tracker(i)
		for chunk := tracker.Next(); chunk != nil; chunk = tracker.Next() {
			keys, values = append(keys, []byte("0"+tracker.ID)), append(values, chunk.Append(nil))
		}
	}
	for round := 0; b.Loop(); round++ {
		for i, key := range keys {
			key[0] = byte('0' + round) // new vehicles each time
			if err := r.machine.Record(key, values[i]); err != nil {
				b.Fatal(err)
			}
			if i%100 == 0 {
				r.machine.Out.Reset()
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*2*fleet.Vehicles*fleet.Seconds()), "ns/point")
}
