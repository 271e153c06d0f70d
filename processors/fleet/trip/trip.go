// Package trip turns one vehicle's points into trips and engine events.
//
// Points must come once each and in time order, fixes before readings of the
// same instant. Events come out in time order and obey a grammar: engine_on and
// engine_off alternate, and so do trip_started and trip_ended.
//
// Where the engine's state is known, a trip is an engine run in which the
// vehicle travelled; otherwise movement alone decides.
//
// The package does no I/O and reads no clock.
package trip

import "milepost/schemas"

// Rules are the thresholds.
type Rules struct {
	// MinDistanceM makes an engine run a trip.
	MinDistanceM float64
	// Pause is the shortest engine stop that ends a trip.
	Pause schemas.Time
	// Rest is the shortest standstill that ends a trip when the engine's state is unknown.
	Rest schemas.Time
	// Silence is the shortest gap in the data that ends any trip.
	Silence schemas.Time
	// MovingKPH is the least reported speed that counts as moving.
	MovingKPH float64
	// DriftM is how far a parked vehicle's fixes may lie from each other.
	DriftM float64
}

const (
	// periodicRepeats is how often a tracker must repeat the engine's state
	// before its falling silent means a dead stream rather than no change.
	periodicRepeats = 3
	// crawlKPH dates the start of a move that seems to have taken over a minute.
	crawlKPH = 10
	// coasting is the longest that a vehicle may go on at speed after its engine has stopped.
	coasting = 15 * schemas.Second
)

// State is what a Detector carries from one point to the next.
type State struct {
	PointAt  schemas.Time `avro:"point_at"`
	EventAt  schemas.Time `avro:"event_at"`
	Driver   string       `avro:"driver"`
	Motion   motion       `avro:"motion"`
	Engine   engine       `avro:"engine"`
	Run      Run          `avro:"run"`
	Odometer odometer     `avro:"odometer"`
}

type engine struct {
	On      bool         `avro:"on"` // as last announced, even if no longer known
	Known   bool         `avro:"known"`
	ReadAt  schemas.Time `avro:"read_at"`
	Repeats int64        `avro:"repeats"`
	// Doubted says that movement has belied it, so it is not Known until it changes.
	Doubted bool `avro:"doubted"`
}

// Run is a trip, or what may turn out to be one. The zero Run is none.
type Run struct {
	Start Place `avro:"start"`
	// End is the last movement.
	End Place `avro:"end"`
	// OffAt is when the engine stopped, while it may yet restart.
	OffAt     schemas.Time `avro:"off_at"`
	DistanceM float64      `avro:"distance_m"`
	BackedM   float64      `avro:"backed_m"`
	TopKPH    float64      `avro:"top_kph"`
	Moves     int64        `avro:"moves"`
	IsTrip    bool         `avro:"is_trip"`
	Driver    string       `avro:"driver"`
}

// Open reports whether there is a run.
func (r *Run) Open() bool { return r.Start.Time != 0 }

// MeanKPH is over the whole run, stops included.
func (r *Run) MeanKPH() float64 {
	if r.End.Time <= r.Start.Time {
		return 0
	}
	return kph(r.DistanceM, r.End.Time-r.Start.Time)
}

// Event is something that the vehicle did.
type Event struct {
	Type string
	Time schemas.Time
	// Place is where, if its Time is not 0.
	Place  Place
	Driver string
	// Trip is the trip that was open, if its IsTrip is set.
	Trip Run
}

// Detector applies Rules to a State.
type Detector struct {
	Rules *Rules
	*State
	// Events and Moves gather what happens, until the caller takes them.
	Events []Event
	Moves  []Move
}

// Usable reports whether a fix is accurate enough to count.
func (d *Detector) Usable(f *schemas.Fix) bool { return !(f.AccuracyM > d.Rules.DriftM) }

// Fix takes a point of the movement stream, after Wait for its time.
func (d *Detector) Fix(f *schemas.Fix) {
	if d.PointAt = f.Time; !d.Usable(f) {
		return
	}
	if f.Time-d.Motion.FixAt >= d.Rules.Silence && !d.Run.IsTrip {
		d.Motion, d.Odometer.CountedM = motion{}, 0 // how it got here is anyone's guess
	}
	d.Odometer.see(f)
	d.track(f)
	if r := &d.Run; r.OffAt != 0 && r.End.Time-r.OffAt >= coasting && (d.Motion.SpeedKPH >= 3*d.Rules.MovingKPH || d.Motion.UnderWay) {
		d.DoubtEngine()
	}
	if d.Run.Open() && !d.Engine.Known && d.Motion.Anchor.Time-d.Run.End.Time >= d.Rules.Rest {
		d.close()
	}
}

// Reading takes a point of the status stream, after Wait for its time.
func (d *Detector) Reading(r *schemas.Reading) {
	d.PointAt = r.Time
	if schemas.Present(r.OdometerM) {
		d.readOdometer(r.Time, r.OdometerM)
	}
	if r.Driver != "" {
		if d.Run.IsTrip && d.Run.Driver != "" && d.Run.Driver != r.Driver { // a trip has one driver
			if d.close(); d.Engine.Known && d.Engine.On {
				d.Run.Start.Time, d.Run.End.Time = r.Time, r.Time
			}
		}
		if d.Driver = r.Driver; d.Run.IsTrip && d.Run.Driver == "" {
			d.Run.Driver = r.Driver
		}
	}
	on, e := r.Engine == schemas.EngineOn, &d.Engine
	if r.Engine == schemas.EngineUnsaid || e.Doubted && on == e.On {
		return
	}
	changed, news := on != e.On, on != e.On || !e.Known
	if !changed && e.Known {
		e.Repeats = min(e.Repeats+1, periodicRepeats)
	}
	if news && !on {
		d.acceptHeld()
	}
	if !e.Known && !d.Run.IsTrip {
		d.Run = Run{} // the engine decides from here on
	}
	e.On, e.Known, e.ReadAt, e.Doubted = on, true, r.Time, false
	switch {
	case !news:
		return
	case on && !d.Run.Open():
		d.Run.Start.Time, d.Run.End.Time = r.Time, r.Time
	case on:
		d.Run.OffAt = 0
	case d.Run.Open() && d.Run.OffAt == 0:
		d.Run.OffAt = r.Time
	}
	if changed {
		event := schemas.EventEngineOff
		if on {
			event = schemas.EventEngineOn
		}
		d.emit(event, r.Time, d.Motion.Anchor)
	}
}

// DoubtEngine lets movement decide, until the engine's state changes.
func (d *Detector) DoubtEngine() {
	d.Engine.Known, d.Engine.Repeats, d.Engine.Doubted, d.Run.OffAt = false, 0, true, 0
}

// Quiet ends the open run, because nothing more has been heard.
func (d *Detector) Quiet() {
	d.acceptHeld()
	d.close()
}

// End says that the recording ends here, so nothing carries over to the next.
func (d *Detector) End() {
	d.Quiet()
	d.Motion, d.Odometer, d.Engine, d.Driver = motion{}, odometer{}, engine{On: d.Engine.On}, ""
}

// Wait applies what is decided by there being no point before t.
func (d *Detector) Wait(t schemas.Time) {
	if e := &d.Engine; e.Repeats == periodicRepeats && t-e.ReadAt >= d.Rules.Silence {
		e.Known, e.Repeats = false, 0
	}
	if r := &d.Run; r.Open() && (t-d.PointAt >= d.Rules.Silence ||
		!d.Engine.Known && t-max(d.Motion.FixAt, r.End.Time) >= d.Rules.Silence) {
		d.Quiet()
	} else if r.OffAt != 0 && t-r.OffAt >= d.Rules.Pause {
		d.close()
	}
}

// acceptHeld takes the last fix of a trip on trust if the vehicle was moving,
// since no second opinion will come in time.
func (d *Detector) acceptHeld() {
	if m := &d.Motion; m.Held.Time != 0 && d.Run.Open() && (m.UnderWay || m.HeldKPH >= d.Rules.MovingKPH) {
		d.finishLeg()
	}
}

// extend adds a move to the run, and opens one if need be.
func (d *Detector) extend(m *Move) {
	r := &d.Run
	if m.To.Time-m.From.Time > schemas.Minute {
		m.From.Time = max(m.From.Time, m.To.Time-schemas.Time(m.Meters/MetersAt(crawlKPH, 1)))
	}
	d.Moves = append(d.Moves, *m)
	// Without an engine to go by, a run that gets nowhere is only noise.
	if !d.Engine.Known && r.Open() && (m.From.Time-r.End.Time >= d.Rules.Rest ||
		!r.IsTrip && m.From.Time-r.Start.Time >= d.Rules.Rest && !d.gotAway()) {
		d.close()
	}
	switch {
	case r.Open():
	case d.Engine.Known && !d.Engine.On:
		return
	default:
		r.Start.Time = m.From.Time
	}
	if r.Moves++; r.Moves == 1 {
		r.Start.Lat, r.Start.Lon = m.From.Lat, m.From.Lon
	}
	r.End = m.To
	r.DistanceM += m.Meters
	if m.KPH > r.TopKPH {
		r.TopKPH = m.KPH
	}
	if r.IsTrip {
		return
	}
	if m.Backed {
		r.BackedM += m.Meters
	}
	// A spike of several fixes is one move out and one back, with some wander
	// between. A run too short to tell from one is judged when it closes.
	beyondSpike := r.Moves > 2 && (r.BackedM >= d.Rules.DriftM || r.DistanceM >= 4*d.Rules.DriftM)
	if d.Engine.Known && r.BackedM >= d.Rules.MinDistanceM || beyondSpike && d.gotAway() {
		d.confirm()
	}
}

// gotAway reports whether the run has taken the vehicle further than drift
// could explain, and it is still there.
func (d *Detector) gotAway() bool {
	r := &d.Run
	return r.Moves > 0 && min(Meters(r.Start, r.End), Meters(r.Start, d.Motion.Anchor)) >= max(d.Rules.DriftM, d.Rules.MinDistanceM)
}

func (d *Detector) confirm() {
	r := &d.Run
	r.IsTrip, r.Driver = true, d.Driver
	r.Start.Time = max(r.Start.Time, d.EventAt)
	d.emit(schemas.EventTripStarted, r.Start.Time, r.Start)
}

func (d *Detector) close() {
	r := &d.Run
	if !r.IsTrip && d.gotAway() {
		d.confirm()
	}
	if r.IsTrip {
		if r.OffAt > r.Start.Time {
			r.End.Time = r.OffAt
		}
		// Every trip takes time, so that no two share a start, and so an id.
		r.End.Time = max(r.End.Time, d.EventAt, r.Start.Time+1)
		d.emit(schemas.EventTripEnded, r.End.Time, r.End)
	}
	*r = Run{}
}

func (d *Detector) emit(event string, at schemas.Time, place Place) {
	d.EventAt = max(d.EventAt, at)
	d.Events = append(d.Events, Event{Type: event, Time: d.EventAt, Place: place, Driver: d.Driver, Trip: d.Run})
}
