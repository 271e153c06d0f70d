package watch

import (
	"math"

	"milepost/processors/fleet/trip"
	"milepost/schemas"
)

const (
	// A speed is stuck once it has not changed for stuckAfter, and the vehicle
	// has not gone a quarter as far as it says.
	stuckAfter = schemas.Minute

	// Speeding must last for speedingAfter, and ends speedingSlackKPH under the limit.
	speedingAfter    = 10 * schemas.Second
	speedingSlackKPH = 3

	// Harsh driving is judged between fixes this close, and is one event for harshEvery.
	closestFixes, furthestFixes = schemas.Second / 2, 3 * schemas.Second
	harshEvery                  = 10 * schemas.Second
	// More than tyres can give is a fault of the receiver.
	mostAccelerationMPS2, mostBrakingMPS2 = 7, 9.5
)

type speed struct {
	// KPH is the last that was reported, or -1. If above 0, it has been since Since.
	KPH     float64      `avro:"kph"`
	Since   trip.Place   `avro:"since"`
	Stuck   bool         `avro:"stuck"`
	HarshAt schemas.Time `avro:"harsh_at"`
	Jolt    *jolt        `avro:"jolt"`
	Over    *speeding    `avro:"over"`
}

// jolt is a harsh change of speed, waiting for the next fix to bear it out.
type jolt struct {
	Place   trip.Place `avro:"place"`
	FromKPH float64    `avro:"from_kph"`
	ToKPH   float64    `avro:"to_kph"`
	MPS2    float64    `avro:"mps2"`
}

type speeding struct {
	Start     trip.Place `avro:"start"`
	Last      trip.Place `avro:"last"`
	TopKPH    float64    `avro:"top_kph"`
	LimitKPH  float64    `avro:"limit_kph"`
	Announced bool       `avro:"announced"`
}

// checkSpeed looks for harsh driving, and returns the speed if it can be believed.
func (d *Detector) checkSpeed(here trip.Place, kph float64, before schemas.Time) float64 {
	s := &d.Speed
	if !schemas.Present(kph) {
		*s = speed{KPH: -1, Over: s.Over}
		return kph
	}
	// Most changes are far too small, which takes no division to tell.
	if s.Jolt != nil || s.HarshAt != 0 ||
		math.Abs(kph-s.KPH) >= min(d.rules.HarshAccelerationMPS2, d.rules.HarshBrakingMPS2)*0.0036*float64(here.Time-before) {
		d.watchHarsh(here, kph, here.Time-before)
	}
	switch {
	case kph == 0:
		s.KPH, s.Since, s.Stuck = 0, trip.Place{}, false
	case kph != s.KPH:
		s.KPH, s.Since, s.Stuck = kph, here, false
	case here.Time-s.Since.Time >= stuckAfter:
		claimed, gone := trip.MetersAt(kph, here.Time-s.Since.Time), trip.Meters(s.Since, here)
		if claimed >= d.rules.DriftM {
			if s.Stuck = gone < min(claimed/4, d.rules.DriftM); !s.Stuck {
				s.Since = here
			}
		}
	}
	if s.Stuck {
		return schemas.Absent
	}
	return kph
}

func (d *Detector) watchHarsh(here trip.Place, kph float64, took schemas.Time) {
	s := &d.Speed
	if j := s.Jolt; j != nil {
		n := notice{Type: schemas.EventHarshBraking, Place: j.Place, Amount: j.MPS2}
		if j.MPS2 > 0 {
			n.Type = schemas.EventHarshAcceleration
		}
		// A speed that comes straight back was a bad sample, and so is its return.
		if s.Jolt, s.HarshAt = nil, j.Place.Time; (kph-j.FromKPH)/(j.ToKPH-j.FromKPH) > 0.5 && d.Trip.Run.Moves > 0 {
			d.hold(n)
		}
	}
	if here.Time-s.HarshAt < harshEvery {
		return
	}
	if s.HarshAt = 0; s.KPH < 0 || s.Stuck || took < closestFixes || took > furthestFixes {
		return
	}
	if mps2 := (kph - s.KPH) / 3.6 / took.Seconds(); mps2 > mostAccelerationMPS2 || -mps2 > mostBrakingMPS2 {
		s.HarshAt = here.Time
	} else if mps2 >= d.rules.HarshAccelerationMPS2 || -mps2 >= d.rules.HarshBrakingMPS2 {
		s.Jolt = &jolt{here, s.KPH, kph, mps2}
	}
}

// limit returns the lowest of the fences that the vehicle is in, or else its own.
func (d *Detector) limit() float64 {
	lowest := 0.0
	if d.Fences != nil {
		for i := range d.Fences.Inside {
			if v := &d.Fences.Inside[i]; v.LimitKPH > 0 && v.Left.Time == 0 && (lowest == 0 || v.LimitKPH < lowest) {
				lowest = v.LimitKPH
			}
		}
	}
	if lowest == 0 {
		return d.rules.SpeedLimitKPH
	}
	return lowest
}

func (d *Detector) watchSpeeding(here trip.Place, kph float64) {
	over, limit := d.Speed.Over, d.limit()
	switch {
	case over == nil:
		if kph > limit {
			d.Speed.Over = &speeding{Start: here, Last: here, TopKPH: kph, LimitKPH: limit}
		}
	case kph <= limit-speedingSlackKPH || kph <= limit && !over.Announced || d.Speed.Stuck:
		d.endSpeeding()
	case kph > limit:
		if over.Last, over.TopKPH = here, max(over.TopKPH, kph); over.Announced || here.Time-over.Start.Time < speedingAfter {
			return
		}
		// The positions must bear the speed out.
		if trip.Meters(over.Start, here) < trip.MetersAt(limit/2, here.Time-over.Start.Time) {
			d.Speed.Over = nil
		} else if over.Announced = d.Trip.Run.IsTrip; over.Announced {
			d.hold(notice{Type: schemas.EventSpeedingStarted, Place: over.Start, Amount: over.TopKPH, Limit: over.LimitKPH})
		}
	}
}

// endSpeeding dates the end at the last fix over the limit.
func (d *Detector) endSpeeding() {
	if o := d.Speed.Over; o != nil && o.Announced {
		d.hold(notice{Type: schemas.EventSpeedingEnded, Place: o.Last, Span: o.Last.Time - o.Start.Time, Amount: o.TopKPH, Limit: o.LimitKPH})
	}
	d.Speed.Over = nil
}
