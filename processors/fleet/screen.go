package fleet

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"milepost/processors/fleet/checkin"
	"milepost/schemas"
)

// Reason is why a point, or one value of it, was set aside.
type Reason int

const (
	TimeInFuture Reason = iota
	TimeTooOld
	PositionOutOfRange
	PositionAtZero
	// ValueOutOfRange loses only the value; the rest of the point counts.
	ValueOutOfRange
	reasons
)

func (r Reason) String() string {
	return [reasons]string{"time_in_future", "time_too_old", "position_out_of_range", "position_at_zero", "value_out_of_range"}[r]
}

const (
	// MaxClockLead is how far ahead a tracker's clock may be. A stray point
	// that gets in makes those after it late, and so repaired, for as long as it leads.
	MaxClockLead = 5 * schemas.Minute
	// earliest is 2000-01-01. Receivers without a fix report 1970 or 1980.
	earliest schemas.Time = 946_684_800_000

	maxSpeedKPH  = 1500
	maxAccuracyM = schemas.NoFix
	maxFuelL     = 1e6
	maxOdometerM = 1e12
)

// ErrNoPoints refuses an empty chunk.
var ErrNoPoints = errors.New("a chunk needs at least one point in movement or status")

// Aside is one thing that Screen set aside.
type Aside struct {
	Stream string
	Index  int
	Reason Reason
}

// Screen removes from a chunk what cannot be true, and lists each removal.
func Screen(chunk *schemas.Chunk, now schemas.Time) (ends checkin.Ends, _ []Aside, _ error) {
	if len(chunk.Movement)+len(chunk.Status) == 0 {
		return ends, nil, ErrNoPoints
	}
	s := screen{latest: now + MaxClockLead}

	s.at.Stream = schemas.Movement.Name
	kept := 0
	for i := range chunk.Movement {
		f := &chunk.Movement[i]
		if s.at.Index = i; !s.timely(f.Time, &ends.Movement) || !s.placed(f) {
			continue
		}
		s.within(&f.SpeedKPH, maxSpeedKPH)
		s.within(&f.Heading, 360)
		s.within(&f.AccuracyM, maxAccuracyM)
		if kept != i {
			chunk.Movement[kept] = *f
		}
		kept++
	}
	chunk.Movement = chunk.Movement[:kept]

	s.at.Stream = schemas.Status.Name
	kept = 0
	var driver string
	for i := range chunk.Status {
		r := &chunk.Status[i]
		if r.Driver != driver && !fits(r.Driver) {
			return ends, nil, textTooLong(i, "driver")
		} else if r.Alarm != "" && !fits(r.Alarm) {
			return ends, nil, textTooLong(i, "alarm")
		}
		driver = r.Driver
		if s.at.Index = i; !s.timely(r.Time, &ends.Status) {
			continue
		}
		s.within(&r.FuelL, maxFuelL)
		s.within(&r.FuelPct, 100)
		s.within(&r.OdometerM, maxOdometerM)
		if kept != i {
			chunk.Status[kept] = *r
		}
		kept++
	}
	chunk.Status = chunk.Status[:kept]
	return ends, s.aside, nil
}

func fits(text string) bool { return len(text) <= schemas.MaxTextBytes && utf8.ValidString(text) }

func textTooLong(i int, field string) error {
	return fmt.Errorf("status[%d].%s must be at most %d bytes of UTF-8", i, field, schemas.MaxTextBytes)
}

type screen struct {
	latest schemas.Time
	at     Aside
	aside  []Aside
}

func (s *screen) refuse(reason Reason) bool {
	s.at.Reason = reason
	s.aside = append(s.aside, s.at)
	return false
}

func (s *screen) timely(t schemas.Time, end *schemas.Time) bool {
	switch {
	case t > s.latest:
		return s.refuse(TimeInFuture)
	case t < earliest:
		return s.refuse(TimeTooOld)
	}
	*end = max(*end, t)
	return true
}

func (s *screen) placed(f *schemas.Fix) bool {
	switch onEarth := f.Lat >= -90 && f.Lat <= 90 && f.Lon >= -180 && f.Lon <= 180; { // false for NaN
	case !onEarth:
		return s.refuse(PositionOutOfRange)
	case f.Lat == 0 && f.Lon == 0:
		return s.refuse(PositionAtZero)
	}
	return true
}

func (s *screen) within(v *float64, most float64) {
	if *v < 0 || *v > most {
		s.drop(v) // apart, so that the check is inlined
	}
}

//go:noinline
func (s *screen) drop(v *float64) {
	*v = schemas.Absent
	s.refuse(ValueOutOfRange)
}
