package fleet

import (
	"math"

	"milepost/processors/fleet/watch"
	"milepost/processors/step"
	"milepost/schemas"
)

// stretchSpan is the most event time between checkpoints, and so about what a
// repair reads on either side of the points that are late.
const stretchSpan = schemas.Hour

// Points feeds the detector what checks out, with a checkpoint before each new
// hour and each change of the geofences or the profile.
func (p *processor) Points(fixes []schemas.Fix, readings []schemas.Reading) {
	v, d := &p.vehicle, p.detector
	for len(fixes)+len(readings) > 0 {
		first := turn(math.MaxInt64)
		if len(fixes) > 0 {
			first = fixTurn(fixes[0].Time)
		}
		if len(readings) > 0 {
			first = min(first, readingTurn(readings[0].Time))
		}
		at, last := first.time(), v.Detector.Trip.PointAt
		if v.Repair.underWay() { // too much was waiting
			p.abandonRepair()
		}
		if first < v.Floor { // a timer, or a final chunk, took it that this would not come
			p.noteLate(at, max(at, last))
		}
		outdated := p.stretchOutdated()
		if last == 0 {
			p.beginStretch(0)
		} else if at > last && (outdated || at/stretchSpan != last/stretchSpan) {
			// It goes as early as it can, so that a gap belongs to the new stretch: late
			// points in it then get today's settings, and need nothing that may have expired.
			cut := min(max(v.Floor.time(), last+1), at)
			d.Expire(cut)
			checkpoint := p.stretchUpTo(cut)
			checkpoint.State = appendDetector(nil, &v.Detector)
			step.Write(p.c, schemas.Checkpoints, checkpoint)
			p.beginStretch(cut)
		}
		end := at - at%stretchSpan + stretchSpan - 1
		if at == last && outdated {
			end = at
		}
		n, m := schemas.CountThrough(fixes, end), schemas.CountThrough(readings, end)
		d.Points(fixes[:n], readings[:m])
		if v.Floor = fixTurn(v.Detector.Trip.PointAt) + 1; m > 0 && readings[m-1].Time == v.Detector.Trip.PointAt {
			v.Floor++
		}
		fixes, readings = fixes[n:], readings[m:]
	}
}

// End takes the end of a recording.
func (p *processor) End(at schemas.Time, late bool) {
	v := &p.vehicle
	step.Write(p.c, schemas.RecordingEnds, &schemas.RecordingEnd{Vehicle: p.c.Key, Time: at})
	if late || v.Repair.underWay() || v.Floor > fixTurn(at+1) {
		p.noteLate(at, at)
	}
	if !late {
		p.detector.End()
		v.Floor = fixTurn(at + 1)
	}
}

// stretchOutdated reports whether the geofences or the profile have changed since the stretch began.
func (p *processor) stretchOutdated() bool {
	return p.vehicle.Stretch.Generation != p.generation || p.vehicle.Stretch.Reprofiled
}

func (p *processor) beginStretch(at schemas.Time) {
	v := &p.vehicle
	outdated := p.stretchOutdated()
	if v.Stretch.Reprofiled {
		p.c.Delete(outgoingKey)
	}
	// Its first points were accepted before they checked out.
	kept := schemas.Span(p.settings.RepairWithin)
	v.Stretch = stretch{Since: at, Expires: p.c.Now + kept - min(kept/10, schemas.Hour) - p.desk.Expiry, Generation: p.generation}
	if outdated {
		p.useProfile()
		p.detector.Refit()
	}
}

// stretchUpTo returns the checkpoint that ends the stretch at a time, without its state.
func (p *processor) stretchUpTo(at schemas.Time) *schemas.Checkpoint {
	s := &p.vehicle.Stretch
	return &schemas.Checkpoint{Vehicle: p.c.Key, Time: at, Previous: s.Since, Expires: s.Expires, Generation: s.Generation, Profile: p.profileInForce()}
}

// appendDetector adds a vehicle that holds only a detector's state, which spares it a schema of its own.
func appendDetector(dst []byte, state *watch.State) []byte {
	return vehicleStates.Append(dst, &vehicle{Detector: *state})
}

func readDetector(record []byte) (watch.State, error) {
	var v vehicle
	err := vehicleStates.Decode(record, &v)
	return v.Detector, err
}
