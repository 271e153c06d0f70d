package watch

import (
	"slices"

	"milepost/processors/fleet/fence"
	"milepost/processors/fleet/trip"
	"milepost/schemas"
)

// Fences see only what the trip detector takes for travel, never raw fixes, so
// a parked vehicle crosses nothing however its fix wanders.

// Refit takes up a change of the fences, or of the vehicle's groups, with no events.
func (d *Detector) Refit() {
	if !d.tracker.Any() || d.Trip.Motion.FixAt == 0 {
		d.Fences = nil
		return
	}
	if d.Fences == nil {
		d.Fences = &fence.Whereabouts{At: d.Trip.Motion.Anchor}
	}
	d.tracker.Refit(d.Fences)
}

func (d *Detector) watchFences(m *trip.Move) {
	w := d.Fences
	if w == nil {
		return
	}
	if moved := w.At.Lat != m.From.Lat || w.At.Lon != m.From.Lon; moved && trip.Meters(w.At, m.From) >= 2*d.rules.DriftM {
		d.holdCrossings(d.tracker.Jump(w, m.From))
	}
	w.Stray = trip.Place{}
	if crossings := d.tracker.Travel(w, m.From.Time, m.To); len(crossings) > 0 {
		d.holdCrossings(crossings)
	}
}

// watchStrays follows a vehicle that turns up far away with no travel between,
// as after a hole in its data. That counts once the next fix is far away too.
func (d *Detector) watchStrays(here trip.Place) {
	if d.Fences == nil {
		d.Refit()
		return
	}
	w, motion := d.Fences, &d.Trip.Motion
	if w.Stray.Time != 0 && trip.Meters(w.At, here) >= d.rules.DriftM {
		d.holdCrossings(d.tracker.Jump(w, w.Stray))
	}
	if w.Stray = (trip.Place{}); motion.AnchoredAt > w.At.Time && trip.Meters(w.At, motion.Anchor) >= d.rules.DriftM {
		w.Stray = motion.Anchor
	}
	if len(w.Inside) > 0 && w.Stray.Time == 0 {
		d.watchDwell(motion.Anchor.Time)
	}
}

func (d *Detector) holdCrossings(crossings []fence.Crossing) {
	doubtful := !d.Trip.Run.IsTrip && (d.Tow == nil || !d.Tow.Announced)
	for _, c := range crossings {
		n := notice{Type: schemas.EventGeofenceExited, Subject: c.Fence, Place: c.Place, Span: c.Stayed, Doubtful: doubtful}
		if c.Entered {
			n.Type = schemas.EventGeofenceEntered
		}
		d.hold(n)
	}
}

// undoVisit keeps the return from a spike from counting as the start of a stay.
func (d *Detector) undoVisit(first *notice) {
	if first.Type != schemas.EventGeofenceExited || d.Fences == nil {
		return
	}
	for i := range d.Fences.Inside {
		if v := &d.Fences.Inside[i]; v.Fence == first.Subject {
			if v.Since, v.DwellAt = 0, 0; first.Span > 0 {
				v.Since = first.Place.Time - first.Span
			}
		}
	}
}

// watchDwell takes it that the vehicle has been where it is until t.
func (d *Detector) watchDwell(t schemas.Time) {
	for i := range d.Fences.Inside {
		v := &d.Fences.Inside[i]
		if due := v.DwellAt; due != 0 && due <= t && v.Left.Time == 0 && !d.doubts(v.Fence, t) {
			v.DwellAt = 0
			d.hold(notice{Type: schemas.EventGeofenceDwell, Subject: v.Fence, Place: d.placeAt(due), Span: due - v.Since})
		}
	}
}

// doubts reports whether a vehicle that is still heard from may not have entered a fence after all.
func (d *Detector) doubts(id string, t schemas.Time) bool {
	return t <= d.Trip.PointAt && slices.ContainsFunc(d.Order.Held, func(n notice) bool { return n.Doubtful && n.Subject == id })
}

// standing reports whether the last fix was of a vehicle at rest.
func (d *Detector) standing() bool {
	motion := &d.Trip.Motion
	return motion.SpeedKPH < d.rules.MovingKPH && motion.Held.Time == 0 && d.Fences.Stray.Time == 0
}
