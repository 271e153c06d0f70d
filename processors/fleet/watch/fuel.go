package watch

import (
	"math"

	"milepost/processors/fleet/trip"
	"milepost/schemas"
)

const (
	// sloshSpan is what a moving tank's level is averaged over.
	sloshSpan = 10 * schemas.Second
	// settleAfter is how long a level must hold to be believed.
	settleAfter = schemas.Minute
	// lowSlackPct is how far above low the level must get before low is news again.
	lowSlackPct = 5
)

// fuel is the tank. Its levels are in litres, or in percent if those are not known.
type fuel struct {
	Read     trip.Place   `avro:"read"` // where and when Last was
	LowSince schemas.Time `avro:"low_since"`
	Last     float64      `avro:"last"`
	// Base is the level that is believed.
	Base float64 `avro:"base"`
	// Mark is what the level would be had this run used nothing.
	Mark    float64 `avro:"mark"`
	Percent bool    `avro:"percent"`
	Low     bool    `avro:"low"`
	Gauged  bool    `avro:"gauged"` // in this run
	Jump    *jump   `avro:"jump"`
}

// jump is a level far from the base, which may be a refuel, a drop or a bad reading.
type jump struct {
	Start     trip.Place   `avro:"start"`
	Extreme   float64      `avro:"extreme"`
	ChangedAt schemas.Time `avro:"changed_at"`
	Readings  int64        `avro:"readings"`
}

// level is the last reading, less any jump that has yet to be judged.
func (f *fuel) level() float64 {
	if f.Jump != nil {
		return f.Last - (f.Jump.Extreme - f.Base)
	}
	return f.Last
}

func (f *fuel) used() float64 {
	if !f.Gauged {
		return schemas.Absent
	}
	return max(f.Mark-f.level(), 0)
}

func (f *fuel) restart() { f.Mark, f.Gauged = f.level(), false }

func (d *Detector) watchFuel(r *schemas.Reading) {
	f, level, pct, percent := &d.Fuel, r.FuelL, r.FuelPct, false
	switch tank := d.rules.TankL; {
	case level > 0: // many sensors say 0 when they have no power
		if tank > 0 && !(pct > 0) {
			pct = level / tank * 100
		}
	case pct > 0 && tank > 0:
		level = pct / 100 * tank
	case pct > 0 && (f.Percent || f.Read.Time == 0):
		level, percent = pct, true
	default:
		d.watchLow(r.Time, pct)
		return
	}
	if f.Read.Time == 0 || percent != f.Percent {
		*f = fuel{Base: level, Mark: level, Percent: percent, Low: f.Low}
	}
	if d.Idle.Since != 0 && d.Idle.Fuel == 0 {
		d.Idle.Fuel = level
	}
	run, here := &d.Trip.Run, d.placeAt(r.Time)
	moved := run.Moves > 0 && run.End.Time > f.Read.Time || d.Trip.EventAt > f.Read.Time
	burning := moved || d.Trip.Engine.On || d.Speed.KPH >= d.rules.MovingKPH
	switch off := level - f.Base; {
	case f.Jump != nil:
		d.followJump(level, r.Time)
	case off >= d.rules.FuelJump || -off >= d.rules.FuelJump && !burning && d.parkedSince(f.Read):
		f.Jump = &jump{here, level, r.Time, 1}
	case -off >= d.rules.FuelJump && !burning: // used on a drive that was not reported
		f.Base = level
	case moved || burning && off < 0: // at rest the base stays, so that a slow fill or siphon adds up
		f.Base += off * min(float64(r.Time-f.Read.Time)*(1/float64(sloshSpan)), 1)
	}
	if f.Read, f.Last = here, level; run.Open() {
		f.Gauged = true
	}
	d.watchLow(r.Time, pct)
}

func (d *Detector) parkedSince(p trip.Place) bool {
	if d.Trip.Motion.FixAt == 0 || p.Lat == 0 && p.Lon == 0 {
		return d.Trip.Engine.Known
	}
	return trip.Meters(p, d.Trip.Motion.Anchor) < d.rules.DriftM
}

func (d *Detector) followJump(level float64, t schemas.Time) {
	f, j := &d.Fuel, d.Fuel.Jump
	direction := math.Copysign(1, j.Extreme-f.Base)
	if (level-f.Base)*direction < d.rules.FuelJump/2 && (j.Readings == 1 || f.Read.Time-j.ChangedAt < settleAfter/2) {
		f.Jump = nil // it came straight back
		return
	}
	if further := (level - j.Extreme) * direction; further > 0 {
		if j.Extreme = level; further > d.rules.FuelJump/25 {
			j.ChangedAt = t
		}
	}
	if j.Readings++; t-j.ChangedAt >= settleAfter {
		d.endJump()
	}
}

// borneOut reports whether there is a jump that more than one reading has shown.
func (j *jump) borneOut() bool { return j != nil && j.Readings > 1 }

func (d *Detector) endJump() {
	f, j := &d.Fuel, d.Fuel.Jump
	if !j.borneOut() {
		return
	}
	n := notice{Type: schemas.EventRefuelled, Place: j.Start, Amount: math.Abs(j.Extreme - f.Base), Percent: f.Percent}
	if j.Extreme < f.Base {
		n.Type = schemas.EventFuelDropped
	}
	f.Mark, f.Base, f.Jump = f.Mark+j.Extreme-f.Base, j.Extreme, nil
	d.hold(n)
}

func (d *Detector) watchLow(t schemas.Time, pct float64) {
	switch f := &d.Fuel; {
	case !(pct > 0):
	case pct >= d.rules.LowFuelPct:
		f.LowSince, f.Low = 0, f.Low && pct < d.rules.LowFuelPct+lowSlackPct
	case f.Low:
	case f.LowSince == 0:
		f.LowSince = t
	case t-f.LowSince >= settleAfter:
		f.LowSince, f.Low = 0, true
		d.hold(notice{Type: schemas.EventLowFuel, Place: d.placeAt(t), Amount: pct, Percent: true})
	}
}
