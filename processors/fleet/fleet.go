// Package fleet is the processor that turns a vehicle's chunks into stored
// points, trips and events: it screens them, has checkin put them in order, and
// feeds them to the trip detector.
//
// The package does no I/O and reads no clock.
package fleet

import (
	"time"

	"milepost/processors/fleet/checkin"
	"milepost/processors/fleet/trip"
	"milepost/processors/step"
	"milepost/schemas"
)

// Settings are the fleet's thresholds.
type Settings struct {
	CheckInExpiry   time.Duration `default:"150s" help:"How long a chunk waits for earlier ones that may be missing."`
	SilenceTimeout  time.Duration `default:"10m" help:"Closes the trip of a vehicle that stopped reporting."`
	TripMinDistance float64       `default:"50" help:"Metres of travel that make an engine run a trip."`
	TripPause       time.Duration `default:"1m" help:"The shortest engine stop that ends a trip."`
	TripRest        time.Duration `default:"5m" help:"The shortest standstill that ends a trip when the engine's state is unknown."`
	MovingSpeed     float64       `default:"5" help:"The least reported speed that counts as moving, in km/h."`
	DriftRadius     float64       `default:"200" help:"Metres by which a parked vehicle's fixes may differ."`

	// ForgetAfter is the silence after which nothing of a vehicle is kept. 0 is never.
	ForgetAfter time.Duration `kong:"-"`
}

// minGap is the shortest hole in a recording that ends a trip. It keeps a short
// silence timeout from splitting the trips of a tracker that reports seldom.
const minGap = 5 * time.Minute

// chunkSpan is the longest that a tracker is expected to fill a chunk for.
const chunkSpan = 2 * schemas.Minute

// The counters, in the order of Counters.
const (
	countPoints step.Counter = iota
	countDuplicates
	countLate
	countSetAside
	countExpired
)

// Counters names what the processor counts.
var Counters = []string{"points", "duplicate_points", "late_points", "set_aside_points", "expired_check_ins"}

// vehicle is an entity's state.
type vehicle struct {
	HeardAt     schemas.Time  `avro:"heard_at"`
	Sequence    int64         `avro:"sequence"`
	Latest      position      `avro:"latest"`
	Counts      counts        `avro:"counts"`
	MovementDay indexedDay    `avro:"movement_day"`
	StatusDay   indexedDay    `avro:"status_day"`
	Desk        checkin.State `avro:"desk"`
	Detector    trip.State    `avro:"detector"`
}

type position struct {
	Time     schemas.Time `avro:"time"`
	Lat      float64      `avro:"lat"`
	Lon      float64      `avro:"lon"`
	SpeedKPH float64      `avro:"speed_kph"`
	Heading  float64      `avro:"heading"`
}

type counts struct {
	Points    int64 `avro:"points"`
	Duplicate int64 `avro:"duplicate"`
	Late      int64 `avro:"late"`
	SetAside  int64 `avro:"set_aside"`
}

var vehicleStates = schemas.Bind[vehicle]("vehicle-state")

type processor struct {
	trip.Detector
	desk            *checkin.Desk
	silence, forget schemas.Time

	// What the current step works on.
	c       *step.Context
	vehicle vehicle
	chunk   schemas.Chunk
	// Rows that nearly every step writes, kept off the heap.
	chunkRow   schemas.StoredChunk
	vehicleRow schemas.Vehicle
}

// New returns the processor for one partition.
func New(s Settings) step.Processor {
	p := &processor{silence: schemas.Span(s.SilenceTimeout), forget: schemas.Span(s.ForgetAfter)}
	p.Detector = trip.Detector{State: &p.vehicle.Detector, Rules: trip.Rules{
		MinDistanceM: s.TripMinDistance, MovingKPH: s.MovingSpeed, DriftM: s.DriftRadius,
		Pause: schemas.Span(s.TripPause), Rest: schemas.Span(s.TripRest),
		Silence: schemas.Span(max(s.SilenceTimeout, minGap)),
	}}
	p.desk = checkin.NewDesk(&p.vehicle.Desk, schemas.Span(s.CheckInExpiry), p)
	return p
}

func (p *processor) Record(c *step.Context, value []byte) error {
	if err := p.chunk.Decode(value); err != nil {
		return err
	}
	ends, setAside, err := Screen(&p.chunk, c.Now)
	if err != nil {
		return err
	}
	return p.step(c, func(v *vehicle) {
		v.HeardAt = c.Now
		c.Defer()
		p.place(p.chunk.Movement)
		p.count(countSetAside, &v.Counts.SetAside, len(setAside))
		p.count(countDuplicates, &v.Counts.Duplicate, p.desk.CheckIn(c, &p.chunk, ends))
	})
}

// place moves the latest position, which never waits.
func (p *processor) place(fixes []schemas.Fix) {
	var newest *schemas.Fix
	for i, at := 0, p.vehicle.Latest.Time; i < len(fixes); i++ {
		if f := &fixes[i]; f.Time > at {
			newest, at = f, f.Time
		}
	}
	if f := newest; f != nil {
		p.vehicle.Latest = position{f.Time, f.Lat, f.Lon, f.SpeedKPH, f.Heading}
	}
}

func (p *processor) Wake(c *step.Context) error {
	return p.step(c, func(v *vehicle) {
		c.Count(countExpired, p.desk.Expire(c))
		if v.Desk.WaitingBytes == 0 && c.Now >= p.quietAt() {
			p.Quiet()
		}
	})
}

// step runs change between loading the vehicle and announcing what it did.
func (p *processor) step(c *step.Context, change func(*vehicle)) error {
	v := &p.vehicle
	p.c, p.Events = c, p.Events[:0]
	if found, err := step.Load(c, vehicleStates, v); err != nil {
		return err
	} else if !found {
		*v = vehicle{}
	}
	movedAt := p.Run.End.Time
	change(v)
	for i := range p.Events {
		p.announce(&p.Events[i])
	}
	// An open trip's figures are refreshed once a minute of driving.
	if p.Run.IsTrip && (len(p.Events) > 0 || p.Run.End.Time/schemas.Minute != movedAt/schemas.Minute) {
		step.Write(c, schemas.Trips, p.tripRow(&p.Run))
	}
	// What is waiting wakes the vehicle anyway, and may carry the trip on.
	if at := p.quietAt(); p.Run.Start.Time != 0 && (at > c.Now || v.Desk.WaitingBytes == 0) {
		c.WakeBy(at)
	}
	if p.forget != 0 && p.Run.Start.Time == 0 && v.Desk.WaitingBytes == 0 {
		if c.Now >= v.HeardAt+p.forget {
			c.Forget()
			return nil
		}
		c.WakeBy(v.HeardAt + p.forget)
	}
	step.Save(c, vehicleStates, v)
	return nil
}

// quietAt is when, with nothing more heard, the open trip is over. Once the
// engine is off only a restart within the pause could carry it on, in a chunk
// that has yet to fill and may then be delayed.
func (p *processor) quietAt() schemas.Time {
	wait := p.silence
	if p.Run.OffAt != 0 {
		wait = min(wait, p.Rules.Pause+chunkSpan+p.desk.Expiry)
	}
	return p.vehicle.HeardAt + wait
}

func (p *processor) count(counter step.Counter, total *int64, n int) {
	*total += int64(n)
	p.c.Count(counter, n)
}
