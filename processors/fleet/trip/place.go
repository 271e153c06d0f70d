package trip

import (
	"math"

	"milepost/schemas"
)

// Place is a position at a time. The zero Place is nowhere.
type Place struct {
	Time schemas.Time `avro:"time"`
	Lat  float64      `avro:"lat"`
	Lon  float64      `avro:"lon"`
}

const (
	radiansPerDegree = math.Pi / 180
	metersPerDegree  = 6_371_008.8 * radiansPerDegree
)

// Meters treats the ground between two places as flat. Over the hops between
// fixes that is within 0.1% of the great circle, at a tenth of the cost.
func Meters(a, b Place) float64 {
	east := math.Abs(b.Lon - a.Lon)
	if east > 180 {
		east = 360 - east
	}
	x := (a.Lat + b.Lat) * (radiansPerDegree / 2)
	x *= x
	east *= 1 + x*(-1.0/2+x*(1.0/24+x*(-1.0/720+x*(1.0/40320)))) // the cosine's series
	north := b.Lat - a.Lat
	return metersPerDegree * math.Sqrt(east*east+north*north)
}

func kph(meters float64, span schemas.Time) float64 { return meters / span.Seconds() * 3.6 }

// MetersAt returns how far a speed goes in a span.
func MetersAt(kph float64, span schemas.Time) float64 { return kph * float64(span) * (1.0 / 3600) }
