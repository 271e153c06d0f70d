package watch

import (
	"math"

	"github.com/cespare/xxhash/v2"

	"milepost/processors/fleet/trip"
	"milepost/schemas"
)

// repeatWithin is how soon the same alarm again is still the same one.
const repeatWithin = schemas.Minute

// link is the state of the tracker itself.
type link struct {
	Alarm   int64        `avro:"alarm"` // a hash of the last one, while it may repeat
	AlarmAt schemas.Time `avro:"alarm_at"`
	Offline bool         `avro:"offline"`
	Ended   bool         `avro:"ended"` // by a final chunk, after which silence is no news
}

func (d *Detector) raise(alarm string, t schemas.Time) {
	if hash := int64(xxhash.Sum64String(alarm)); hash != d.Link.Alarm {
		d.urge(notice{Type: schemas.EventAlarm, Subject: alarm, Place: d.placeAt(t)})
		d.Link.Alarm = hash
	}
	d.Link.AlarmAt = t
}

// Deadline returns the next time at which, with no point before it, something
// is decided. It is 0 for never.
func (d *Detector) Deadline() schemas.Time {
	run, silent := &d.Trip.Run, d.Trip.PointAt+d.rules.Silence
	switch {
	case run.OffAt != 0:
		return min(run.OffAt+d.rules.Pause, silent)
	case run.Open() || len(d.Order.Held) > 0 || d.Idle.Since != 0 || d.Speed.Over != nil || d.Speed.Jolt != nil || d.Tow != nil || d.Fuel.Jump.borneOut():
		return silent
	}
	var next schemas.Time
	if d.Trip.PointAt != 0 && !d.Link.Offline && !d.Link.Ended {
		next = d.Trip.PointAt + d.rules.Offline
	}
	if d.Fences != nil && d.standing() {
		for _, v := range d.Fences.Inside {
			if at := max(v.DwellAt, silent); v.DwellAt != 0 && v.Left.Time == 0 && (next == 0 || at < next) {
				next = at
			}
		}
	}
	return next
}

// Expire applies, in turn, each Deadline up to t.
func (d *Detector) Expire(t schemas.Time) {
	for at := d.Deadline(); at != 0 && at <= t; at = d.Deadline() {
		d.trips.Wait(at)
		if d.absorb(); at-d.Trip.PointAt < d.rules.Silence {
			d.release(at)
			continue
		}
		if d.Fences != nil && d.standing() {
			d.watchDwell(at)
		}
		if at-d.Trip.PointAt >= d.rules.Offline && !d.Link.Offline && !d.Link.Ended {
			d.hold(notice{Type: schemas.EventOffline, Place: d.placeAt(d.Trip.PointAt + d.rules.Offline)})
			d.Link.Offline = true
		}
		d.hush()
	}
}

// hush ends all that was going on at the last point.
func (d *Detector) hush() {
	d.endSpeeding()
	d.endStandstill(d.Trip.PointAt)
	d.endTow()
	d.endJump()
	d.Speed.Jolt = nil
	d.releaseThrough(math.MaxInt64)
}

// arrive applies what is decided by the next point being at t.
func (d *Detector) arrive(t schemas.Time) {
	if t == d.Trip.PointAt && !d.Link.Ended {
		return
	}
	if d.Trip.Run.OffAt != 0 || t-d.Trip.PointAt >= d.rules.Silence {
		d.Expire(t)
	}
	if d.trips.Wait(t); len(d.trips.Events)+len(d.trips.Moves) > 0 {
		d.absorb()
	}
	if d.Link != (link{}) {
		d.relink(t)
	}
	if d.Tow != nil && t-d.Tow.Last.Time >= d.rules.Rest {
		d.endTow()
	}
}

func (d *Detector) relink(t schemas.Time) {
	if d.Link.Offline {
		d.hold(notice{Type: schemas.EventOnline, Span: t - d.Trip.PointAt, Place: trip.Place{Time: t}})
	}
	if d.Link.Offline, d.Link.Ended = false, false; t-d.Link.AlarmAt >= repeatWithin {
		d.Link.Alarm, d.Link.AlarmAt = 0, 0
	}
}
