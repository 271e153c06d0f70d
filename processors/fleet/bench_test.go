package fleet_test

import (
	"fmt"
	"testing"
	"time"

	"milepost/loadtest/sim"
)

// BenchmarkStep is the cost of the rules and their state, without Kafka.
func BenchmarkStep(b *testing.B) {
	for _, points := range []int{120, 1} {
		b.Run(fmt.Sprintf("points=%d", points), func(b *testing.B) {
			fleet := sim.Fleet{Seed: 1, Vehicles: 200, Start: day.Go(), Duration: time.Duration(points*30) * time.Second, ChunkPoints: points, Disorder: 0.1, Duplicates: 0.05}
			var keys, values [][]byte
			for i := range fleet.Vehicles {
				tracker := fleet.Tracker(i)
				for chunk := tracker.Next(); chunk != nil; chunk = tracker.Next() {
					keys, values = append(keys, []byte(tracker.ID)), append(values, chunk.Append(nil))
				}
			}
			for b.Loop() {
				m := newRig(b).machine
				for i := range keys {
					if err := m.Record(keys[i], values[i]); err != nil {
						b.Fatal(err)
					}
					if i%100 == 0 {
						m.Out.Reset()
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(keys)*points), "ns/point")
		})
	}
}
