package schemas

import (
	"fmt"
	"math"
)

// Limits on one chunk. Two minutes at 10 Hz in both streams is 2,400 points.
const (
	MaxChunkPoints = 10_000
	MaxTextBytes   = 128 // of a driver or an alarm
)

// ErrTooManyPoints refuses a chunk past MaxChunkPoints.
var ErrTooManyPoints = fmt.Errorf("a chunk may hold at most %d points", MaxChunkPoints)

// Chunk is a run of one vehicle's points, from either stream or both.
type Chunk struct {
	Movement []Fix
	Status   []Reading

	// PreviousEnd is the last time in the stream's previous chunk, if Linked.
	PreviousEnd Time
	Linked      bool
	// Complete says that nothing earlier than the last point is still to come.
	Complete bool
	// Final says that the recording ends here.
	Final bool
	// Brief says that both streams come together, so that nothing earlier is worth a long wait.
	Brief bool
}

// Fix is a point of the movement stream. Values not reported are Absent.
type Fix struct {
	Time                         Time
	Lat, Lon                     float64
	SpeedKPH, Heading, AccuracyM float64
}

// NoFix is the AccuracyM of a position that the receiver does not vouch for.
const NoFix = 1e7

// Valid is false for a position that is kept only for the record.
func (f *Fix) Valid() bool { return f.AccuracyM != NoFix }

// Reading is a point of the status stream. Numbers not reported are Absent.
type Reading struct {
	Time                      Time
	Engine                    Engine
	FuelL, FuelPct, OdometerM float64
	Driver, Alarm             string
}

// ReadingAt returns a reading that says nothing yet.
func ReadingAt(t Time) Reading {
	return Reading{Time: t, FuelL: Absent, FuelPct: Absent, OdometerM: Absent}
}

// Point is a point of either stream. TimeOf needs Time to come first in both.
type Point interface{ Fix | Reading }

// Engine is what a reading says of the engine.
type Engine uint8

const (
	EngineUnsaid Engine = iota
	EngineOff
	EngineOn
)

// EngineOf converts from an optional flag.
func EngineOf(on *bool) Engine {
	switch {
	case on == nil:
		return EngineUnsaid
	case *on:
		return EngineOn
	}
	return EngineOff
}

// Flag is the inverse of EngineOf.
func (e Engine) Flag() *bool {
	if e == EngineUnsaid {
		return nil
	}
	return new(e == EngineOn)
}

// Absent stands for a number that was not reported. A pointer would cost an
// allocation for each value of each point.
var Absent = math.NaN()

// Present reports whether v is not Absent.
func Present(v float64) bool { return !math.IsNaN(v) }

// Optional returns nil for Absent.
func Optional(v float64) *float64 {
	if !Present(v) {
		return nil
	}
	return &v
}

// OrAbsent is the inverse of Optional.
func OrAbsent(v *float64) float64 {
	if v == nil {
		return Absent
	}
	return *v
}
