package audit

import (
	"fmt"

	"milepost/schemas"
)

// pairs are the events that alternate, the first of each pair first.
var pairs = [][2]string{
	{schemas.EventEngineOn, schemas.EventEngineOff}, {schemas.EventTripStarted, schemas.EventTripEnded},
	{schemas.EventSpeedingStarted, schemas.EventSpeedingEnded}, {schemas.EventIdlingStarted, schemas.EventIdlingEnded},
	{schemas.EventTowingStarted, schemas.EventTowingEnded}, {schemas.EventOffline, schemas.EventOnline},
}

// Grammar checks that each of one vehicle's events may follow those before it:
// time does not go back, pairs alternate, speeding lies within a trip, and
// whatever happens during a trip names it.
//
// A vehicle may be within a fence that it was never seen to enter, and a fence
// may be redrawn, so there is no such rule for crossings.
func Grammar(events []schemas.FleetEvent) error {
	open := map[string]bool{}
	var trip string
	var now schemas.Time
	for i, e := range events {
		named := ""
		if e.TripID != nil {
			named = *e.TripID
		}
		if e.Type == schemas.EventTripStarted {
			trip = named
		}
		allowed := e.Time >= now && named == trip
		for _, pair := range pairs {
			if e.Type == pair[0] || e.Type == pair[1] {
				allowed = allowed && open[pair[0]] == (e.Type == pair[1])
				open[pair[0]] = e.Type == pair[0]
			}
		}
		if e.Type == schemas.EventTripEnded {
			trip = ""
		}
		if !allowed || open[schemas.EventTripStarted] != (trip != "") || open[schemas.EventSpeedingStarted] && trip == "" {
			return fmt.Errorf("event %d, %s at %s, may not follow those before it", i+1, e.Type, e.Time)
		}
		now = e.Time
	}
	return nil
}
