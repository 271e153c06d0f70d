// Package sim is a seeded fleet that knows the trips it drove.
//
// The same Fleet always gives the same points, chunks, order of delivery and
// truth, so an audit needs only the flags that the simulation had. The package
// shares no logic with the trip detector.
package sim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"milepost/schemas"
)

// Fleet describes a simulation. Each vehicle reports both streams once a second.
type Fleet struct {
	Seed        uint64        `default:"1" help:"Decides everything that the fleet does, and is part of its vehicles' ids."`
	Vehicles    int           `default:"100"`
	Start       time.Time     `default:"2026-01-05T06:00:00Z" help:"When the simulated day begins."`
	Duration    time.Duration `default:"1h" help:"Simulated time, sent as fast as the server takes it."`
	ChunkPoints int           `default:"120"`
	Disorder    float64       `default:"0.1" help:"The share of chunks that are overtaken by later ones."`
	Duplicates  float64       `default:"0.05" help:"The share of chunks that are sent twice."`
	Incidents   float64       `default:"0.3" help:"The share of stops and legs with a refuel, tow, alarm, speeding or the like. Above 0, each vehicle has a geofence too."`
	Backlog     float64       `help:"The share of chunks that come only after later ones have checked out, and so need a repair. Only every other vehicle has them."`
	RegionKM    float64       `kong:"-"` // the side of the square that vehicles start in, or 0 for most of the Earth
}

// ID names the fleet's i-th vehicle.
func (f Fleet) ID(i int) string { return fmt.Sprintf("sim%d-%d", f.Seed, i) }

// Seconds is how many points each stream of each vehicle has.
func (f Fleet) Seconds() int { return int(f.Duration / time.Second) }

// Backlogged reports whether the i-th vehicle has chunks that come late.
func (f Fleet) Backlogged(i int) bool { return f.Backlog > 0 && i%2 == 0 }

// Region returns the place at those shares of the region's sides.
func (f Fleet) Region(north, east float64) (lat, lon float64) {
	return offset(48+north*f.RegionKM*1000/metersPerDegree, 8, 90, east*f.RegionKM*1000)
}

// Position returns where the i-th vehicle is after a while.
func (f Fleet) Position(i int, after time.Duration) (lat, lon float64) {
	v := f.vehicle(i)
	for range after / time.Second {
		v.step()
	}
	return v.lat, v.lon
}

// Truth is what a vehicle really did.
type Truth struct {
	// HasEngine says that its status stream tells whether the engine is on.
	HasEngine bool
	// Switches are when the engine went on, off, on, and so on, if it is told.
	Switches  []schemas.Time
	Drives    []Drive
	Incidents []Incident
	// NearDepot has the seconds in which it may have crossed its depot's edge.
	NearDepot map[schemas.Time]bool
	// Points is how many each stream has.
	Points int
}

// Drive is one journey. The simulation's end may cut the last one short.
type Drive struct {
	// EngineOn and EngineOff enclose the first and last movement. EngineOff is
	// 0 if the simulation ended first.
	EngineOn, FirstMove, LastMove, EngineOff schemas.Time
	DistanceM, TopSpeedKPH                   float64
}

// Truth replays the fleet's i-th vehicle.
func (f Fleet) Truth(i int) Truth {
	v := f.vehicle(i)
	v.truth = &Truth{HasEngine: v.hasEngine, NearDepot: map[schemas.Time]bool{}}
	depot := visits{Depot: f.Depot(i)}
	for range f.Seconds() {
		if v.step(); !v.dark {
			v.truth.Points++
		}
		if depot.Depot != nil {
			depot.follow(&v)
		}
	}
	return *v.truth
}

type phase uint8

const (
	parked phase = iota
	warmingUp
	driving
	atLight
	stopStart // at a light, with the engine off
	arrived
)

type vehicle struct {
	random    rand.PCG
	truth     *Truth // nil unless it is wanted
	now       schemas.Time
	hasEngine bool
	phase     phase
	left      int // seconds of this phase
	legs      int // of this drive, after the present one

	lat, lon, heading, kph, cruise float64
	fuelL, odometerM               float64

	incidents      float64
	end            schemas.Time // the last second
	plan           plan
	spent          int // seconds of this phase
	dark, warned   bool
	driver, lowFor int
}

const metersPerDegree = 111_195

func (f Fleet) vehicle(i int) vehicle {
	v := vehicle{random: *rand.NewPCG(f.Seed, uint64(i)), now: schemas.At(f.Start) - schemas.Second}
	v.incidents, v.end = f.Incidents, v.now+schemas.Time(f.Seconds())*schemas.Second
	v.hasEngine = v.between(0, 1) < 0.8
	v.lat, v.lon, v.heading = v.between(-55, 65), v.between(-179, 179), v.between(0, 360)
	if f.RegionKM > 0 {
		v.lat, v.lon = f.Region(v.between(0, 1), v.between(0, 1))
	}
	v.fuelL, v.odometerM = v.between(30, 60), v.between(1e6, 1e8)
	v.left = v.seconds(1, 120)
	return v
}

func (v *vehicle) between(low, high float64) float64 {
	return low + (high-low)*float64(v.random.Uint64()>>11)/(1<<53)
}

func (v *vehicle) seconds(low, high float64) int { return int(v.between(low, high)) }

func (v *vehicle) engineOn() bool { return v.phase != parked && v.phase != stopStart }

// advance starts the next phase.
func (v *vehicle) advance() {
	wasOn := v.engineOn()
	switch {
	case v.phase == parked:
		v.phase, v.left, v.legs = warmingUp, v.seconds(3, 30), v.seconds(0, 6)
	case v.phase == arrived:
		v.phase, v.left = parked, v.seconds(6*60, 20*60)
	case v.phase != driving:
		v.phase, v.left, v.cruise = driving, v.seconds(70, 180), v.between(30, 110)
	case v.legs == 0:
		v.phase, v.left = arrived, v.seconds(2, 20)
	default:
		if v.phase, v.left, v.legs = atLight, v.seconds(5, 50), v.legs-1; v.between(0, 1) < 0.3 {
			v.phase = stopStart
		}
	}
	v.choose()
	t := v.truth
	if t == nil {
		return
	}
	if v.hasEngine && wasOn != v.engineOn() {
		t.Switches = append(t.Switches, v.now)
	}
	switch v.phase {
	case warmingUp:
		t.Drives = append(t.Drives, Drive{EngineOn: v.now})
	case parked, stopStart:
		t.Drives[len(t.Drives)-1].EngineOff = v.now
	default:
		t.Drives[len(t.Drives)-1].EngineOff = 0
	}
}

// step lives one second, and reports it, which is lost if the vehicle is then dark.
func (v *vehicle) step() (schemas.Fix, schemas.Reading) {
	if v.now += schemas.Second; v.left == 0 {
		v.advance()
	}
	v.left--
	const kphPerSecond = 8
	wasKPH := v.kph
	if v.phase == driving {
		v.kph = min(v.kph+kphPerSecond, v.cruise+v.between(-2, 2), float64(v.left)*kphPerSecond)
		v.heading = math.Mod(v.heading+v.between(-3, 3)+360, 360)
	}
	alarm := v.happen(wasKPH)
	meters := v.kph / 3.6
	v.lat, v.lon = offset(v.lat, v.lon, v.heading, meters)
	if v.odometerM += meters; v.engineOn() {
		v.fuelL -= 0.0003 + meters*0.00006
	}
	if v.truth != nil && meters > 0 && v.phase != parked {
		d := &v.truth.Drives[len(v.truth.Drives)-1]
		if v.kph > kphPerSecond { // a first roll, with nothing after it, cannot be told from standing
			d.FirstMove, d.LastMove = cmp.Or(d.FirstMove, v.now), v.now
		}
		d.DistanceM, d.TopSpeedKPH = d.DistanceM+meters, max(d.TopSpeedKPH, v.kph)
	}

	fix := schemas.Fix{Time: v.now, Lat: v.lat, Lon: v.lon, SpeedKPH: v.kph, Heading: v.heading, AccuracyM: schemas.Absent}
	if v.phase == parked && v.left > 5 && v.plan != tow { // a standing receiver wanders, and now and then leaps
		wander := v.between(0, 20)
		if v.left%97 == 50 {
			wander = 400
		}
		fix.Lat, fix.Lon = offset(v.lat, v.lon, v.between(0, 360), wander)
	}
	status := schemas.Reading{Time: v.now, FuelL: v.fuelL, FuelPct: schemas.Absent, OdometerM: v.odometerM}
	if v.incidents > 0 {
		status.FuelPct, status.Driver, status.Alarm = v.fuelL/tankL*100, v.driverName(), alarm
		v.gauge(status.FuelPct)
	}
	if v.hasEngine {
		status.Engine = schemas.EngineOf(new(v.engineOn()))
	}
	return fix, status
}

func offset(lat, lon, heading, meters float64) (float64, float64) {
	east, north := math.Sincos(heading * math.Pi / 180)
	lon += east * meters / (metersPerDegree * math.Cos(lat*math.Pi/180))
	return lat + north*meters/metersPerDegree, math.Remainder(lon, 360)
}
