package schemas

import (
	"math"
	"slices"
)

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

// numbers are those of one point. The first is the time since the point before.
type numbers [6]int64

// put adds the differences of next from n, which then becomes next.
func (n *numbers) put(b []byte, next *numbers) []byte {
	b = slices.Grow(b, rowRoom)
	row, at := (*[rowRoom]byte)(b[len(b):len(b)+rowRoom]), uint(0)
	for i := range n {
		u := zigzag(next[i] - n[i])
		switch n[i] = next[i]; {
		case u == 0:
			row[at%64] = 0
			at++
		case u < 1<<14:
			two := (0x7f - u) >> 63 // noise decides between one byte and two, so a branch would be mispredicted
			row[at%64], row[at%64+1] = byte(u)|byte(two<<7), byte(u>>7)
			at += 1 + uint(two)
		default:
			at = uint(len(appendZigzag(row[:at], u)))
		}
	}
	return b[:len(b)+int(at)]
}

// rowRoom is more than six longs can take.
const rowRoom = 72

// get is the inverse of put.
func (n *numbers) get(r Reader) Reader {
	for i := range n {
		switch {
		case len(r) < 3 || r[0]&r[1] >= 0x80:
			var delta int64
			delta, r = r.Long()
			n[i] += delta
		case r[0] == 0:
			r = r[1:]
		default:
			two := uint64(r[0] >> 7)
			n[i], r = n[i]+unzigzag(uint64(r[0]&0x7f)|uint64(r[1])<<7&-two), r[1+two:]
		}
	}
	return r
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

// PackFixes adds fixes to dst, and rounds them to what it wrote. Their optional
// values must not be negative.
func PackFixes(dst []byte, fixes []Fix) []byte {
	var at Time
	var last numbers
	for i := range fixes {
		f := &fixes[i]
		dst = last.put(dst, &numbers{
			int64(f.Time - at), scale(f.Lat, perDegree), scale(f.Lon, perDegree),
			scaleOptional(f.SpeedKPH, perKPH), scaleOptional(f.Heading, perHeading), scaleOptional(f.AccuracyM, perMeter),
		})
		at = f.Time
		f.unscale(&last)
	}
	return dst
}

func (f *Fix) unscale(n *numbers) {
	f.Lat, f.Lon = float64(n[1])/perDegree, float64(n[2])/perDegree
	f.SpeedKPH, f.Heading, f.AccuracyM = unscaleOptional(n[3], perKPH), unscaleOptional(n[4], perHeading), unscaleOptional(n[5], perMeter)
}

// UnpackFixes adds the packed fixes to dst.
func UnpackFixes(dst []Fix, packed []byte) ([]Fix, error) {
	var at Time
	var last numbers
	for r := Reader(packed); len(r) > 0; {
		if r = last.get(r); r == nil {
			return dst, errMalformed
		}
		at += Time(last[0])
		dst = append(dst, Fix{Time: at})
		dst[len(dst)-1].unscale(&last)
	}
	return dst, nil
}

// The texts that may follow a packed reading, in order.
const (
	newDriver = 1 << iota
	hasAlarm
)

// PackReadings is PackFixes for the status stream. A reading's last number
// falls by the bits of the texts that follow it.
func PackReadings(dst []byte, readings []Reading) []byte {
	var at Time
	var last numbers
	var driver string
	for i := range readings {
		s, texts := &readings[i], int64(0)
		if s.Driver != driver {
			texts = newDriver
		}
		if s.Alarm != "" {
			texts |= hasAlarm
		}
		dst = last.put(dst, &numbers{
			int64(s.Time - at), int64(s.Engine),
			scaleOptional(s.FuelL, perFuel), scaleOptional(s.FuelPct, perFuel), scaleOptional(s.OdometerM, perMeter), last[5] - texts,
		})
		if at = s.Time; texts&newDriver != 0 {
			dst, driver = AppendBytes(dst, s.Driver), s.Driver
		}
		if texts&hasAlarm != 0 {
			dst = AppendBytes(dst, s.Alarm)
		}
		s.unscale(&last)
	}
	return dst
}

func (s *Reading) unscale(n *numbers) {
	s.Engine = Engine(n[1])
	s.FuelL, s.FuelPct, s.OdometerM = unscaleOptional(n[2], perFuel), unscaleOptional(n[3], perFuel), unscaleOptional(n[4], perMeter)
}

// UnpackReadings adds the packed readings to dst.
func UnpackReadings(dst []Reading, packed []byte) ([]Reading, error) {
	var at Time
	var last numbers
	var driver string
	for r := Reader(packed); len(r) > 0; {
		before, alarm := last[5], ""
		if r = last.get(r); (before-last[5])&newDriver != 0 {
			driver, r = r.text(driver)
		}
		if (before-last[5])&hasAlarm != 0 {
			alarm, r = r.text("")
		}
		if r == nil {
			return dst, errMalformed
		}
		at += Time(last[0])
		dst = append(dst, Reading{Time: at, Driver: driver, Alarm: alarm})
		dst[len(dst)-1].unscale(&last)
	}
	return dst, nil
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
