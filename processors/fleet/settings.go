package fleet

import (
	"time"

	"milepost/processors/fleet/trip"
	"milepost/processors/fleet/watch"
	"milepost/schemas"
)

// Settings are the fleet's thresholds. A vehicle's profile may replace most of them.
type Settings struct {
	CheckInExpiry     time.Duration `default:"150s" help:"How long a chunk waits for earlier ones that may be missing."`
	BriefExpiry       time.Duration `default:"5s" help:"The same for a tracker's message, which has both streams."`
	SilenceTimeout    time.Duration `default:"10m" help:"Closes the trip of a vehicle that stopped reporting."`
	OfflineAfter      time.Duration `default:"90m" help:"The silence after which a vehicle is offline."`
	TripMinDistance   float64       `default:"50" help:"Metres of travel that make an engine run a trip."`
	TripPause         time.Duration `default:"1m" help:"The shortest engine stop that ends a trip."`
	TripRest          time.Duration `default:"5m" help:"The shortest standstill that ends a trip when the engine's state is unknown."`
	MovingSpeed       float64       `default:"5" help:"The least reported speed that counts as moving, in km/h."`
	DriftRadius       float64       `default:"200" help:"Metres by which a parked vehicle's fixes may differ."`
	SpeedLimit        float64       `default:"130" help:"In km/h, outside any geofence that sets one."`
	IdleAfter         time.Duration `default:"5m" help:"The shortest standstill with the engine on that is an event."`
	HarshAcceleration float64       `default:"3.5" help:"In m/s²."`
	HarshBraking      float64       `default:"4" help:"In m/s²."`
	FuelJump          float64       `default:"5" help:"The least refuel or drop, in litres, or in percent if litres are not known."`
	LowFuel           float64       `default:"10" help:"In percent."`

	// ForgetAfter is the silence after which nothing of a vehicle is kept. 0 is never.
	ForgetAfter time.Duration `kong:"-"`
	// RepairWithin is how long points stay in the store. 0 repairs nothing.
	RepairWithin time.Duration `kong:"-"`
}

// minGap is the shortest hole in a recording that ends a trip. It keeps a short
// silence timeout from splitting the trips of a tracker that reports seldom.
const minGap = 5 * time.Minute

// rules returns those of a vehicle.
func (s *Settings) rules(p *schemas.Profile) watch.Rules {
	number := func(own *float64, usual float64) float64 {
		if own == nil {
			return usual
		}
		return *own
	}
	span := func(ownS *float64, usual time.Duration) schemas.Time {
		return schemas.Time(number(ownS, usual.Seconds()) * float64(schemas.Second))
	}
	silence := schemas.Span(max(s.SilenceTimeout, minGap))
	return watch.Rules{
		Rules: trip.Rules{
			MinDistanceM: number(p.TripMinDistanceM, s.TripMinDistance),
			MovingKPH:    number(p.MovingSpeedKPH, s.MovingSpeed),
			DriftM:       number(p.DriftRadiusM, s.DriftRadius),
			Pause:        span(p.TripPauseS, s.TripPause),
			Rest:         span(p.TripRestS, s.TripRest),
			Silence:      silence,
		},
		SpeedLimitKPH:         number(p.SpeedLimitKPH, s.SpeedLimit),
		HarshAccelerationMPS2: number(p.HarshAccelerationMPS2, s.HarshAcceleration),
		HarshBrakingMPS2:      number(p.HarshBrakingMPS2, s.HarshBraking),
		Idle:                  span(p.IdleAfterS, s.IdleAfter),
		Offline:               max(span(p.OfflineAfterS, s.OfflineAfter), silence),
		FuelJump:              number(p.FuelJump, s.FuelJump),
		LowFuelPct:            number(p.LowFuelPct, s.LowFuel),
		TankL:                 number(p.TankL, 0),
	}
}
