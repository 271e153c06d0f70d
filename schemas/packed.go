package schemas

import "math"

// Points are stored packed, at under a third of their Avro size. Each number
// is scaled to an integer (-1 when absent) and written as an Avro long: its
// difference from the same number of the previous point. Times hold the
// difference of that difference, which is 0 at a steady rate.
//
// Packing rounds, and the rules see only points that have been packed, so the
// same points give the same events whether they come live or from the store.
const (
	perDegree  = 1e7 // about a centimetre
	perKPH     = 100
	perHeading = 10
	perMeter   = 10
	perFuel    = 100
)

// column packs or unpacks one number of successive points.
type column int64

func (c *column) put(b []byte, v int64) []byte {
	delta := v - int64(*c)
	*c = column(v)
	return appendLong(b, delta)
}

func (c *column) get(r *reader) int64 {
	*c += column(r.long())
	return int64(*c)
}

func scale(v, per float64) int64 { return int64(math.RoundToEven(v * per)) }

func scaleOptional(v, per float64) int64 {
	if !Present(v) {
		return -1
	}
	return scale(v, per)
}

func unscaleOptional(v int64, per float64) float64 {
	if v < 0 {
		return Absent
	}
	return float64(v) / per
}

// PackFixes adds fixes to dst. Their optional values must not be negative.
func PackFixes(dst []byte, fixes []Fix) []byte {
	var at Time
	var step, lat, lon, speed, heading, accuracy column
	for i := range fixes {
		f := &fixes[i]
		dst, at = step.put(dst, int64(f.Time-at)), f.Time
		dst = lat.put(dst, scale(f.Lat, perDegree))
		dst = lon.put(dst, scale(f.Lon, perDegree))
		dst = speed.put(dst, scaleOptional(f.SpeedKPH, perKPH))
		dst = heading.put(dst, scaleOptional(f.Heading, perHeading))
		dst = accuracy.put(dst, scaleOptional(f.AccuracyM, perMeter))
	}
	return dst
}

// UnpackFixes adds the packed fixes to dst.
func UnpackFixes(dst []Fix, packed []byte) ([]Fix, error) {
	var at Time
	var step, lat, lon, speed, heading, accuracy column
	r := reader{b: packed}
	for r.at < len(packed) {
		at += Time(step.get(&r))
		dst = append(dst, Fix{
			Time: at, Lat: float64(lat.get(&r)) / perDegree, Lon: float64(lon.get(&r)) / perDegree,
			SpeedKPH:  unscaleOptional(speed.get(&r), perKPH),
			Heading:   unscaleOptional(heading.get(&r), perHeading),
			AccuracyM: unscaleOptional(accuracy.get(&r), perMeter),
		})
	}
	return dst, r.err
}

// PackReadings is PackFixes for the status stream. A flag ends each reading,
// followed by the driver when that differs from the previous reading's.
func PackReadings(dst []byte, readings []Reading) []byte {
	var at Time
	var driver string
	var step, engine, fuel, percent, odometer column
	for i := range readings {
		s := &readings[i]
		dst, at = step.put(dst, int64(s.Time-at)), s.Time
		dst = engine.put(dst, int64(s.Engine))
		dst = fuel.put(dst, scaleOptional(s.FuelL, perFuel))
		dst = percent.put(dst, scaleOptional(s.FuelPct, perFuel))
		dst = odometer.put(dst, scaleOptional(s.OdometerM, perMeter))
		if dst = appendBoolean(dst, s.Driver != driver); s.Driver != driver {
			dst, driver = appendBytes(dst, s.Driver), s.Driver
		}
	}
	return dst
}

// UnpackReadings adds the packed readings to dst.
func UnpackReadings(dst []Reading, packed []byte) ([]Reading, error) {
	var s Reading
	var step, engine, fuel, percent, odometer column
	r := reader{b: packed}
	for r.at < len(packed) {
		s.Time += Time(step.get(&r))
		s.Engine = Engine(engine.get(&r))
		s.FuelL = unscaleOptional(fuel.get(&r), perFuel)
		s.FuelPct = unscaleOptional(percent.get(&r), perFuel)
		s.OdometerM = unscaleOptional(odometer.get(&r), perMeter)
		if r.boolean() {
			s.Driver = string(r.bytes())
		}
		dst = append(dst, s)
	}
	return dst, r.err
}

// Stream is one of a vehicle's two streams, as the store names and packs it.
type Stream[P Point] struct {
	Name   string
	Pack   func([]byte, []P) []byte
	Unpack func([]P, []byte) ([]P, error)
}

// The streams.
var (
	Movement = Stream[Fix]{"movement", PackFixes, UnpackFixes}
	Status   = Stream[Reading]{"status", PackReadings, UnpackReadings}
)
