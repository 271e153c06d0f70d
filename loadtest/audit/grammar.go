package audit

import (
	"fmt"

	"milepost/schemas"
)

// Grammar checks that each of one vehicle's events may follow those before it:
// time does not go back, the engine's events alternate, a trip's start and end
// alternate, and whatever happens during a trip names it.
func Grammar(events []schemas.FleetEvent) error {
	var engineOn bool
	var trip string
	var now schemas.Time
	for i, e := range events {
		named := ""
		if e.TripID != nil {
			named = *e.TripID
		}
		allowed := e.Time >= now && named == trip
		switch e.Type {
		case schemas.EventEngineOn, schemas.EventEngineOff:
			allowed = allowed && engineOn == (e.Type == schemas.EventEngineOff)
			engineOn = !engineOn
		case schemas.EventTripStarted:
			allowed = e.Time >= now && trip == "" && named != ""
			trip = named
		case schemas.EventTripEnded:
			allowed = allowed && trip != ""
			trip = ""
		}
		if !allowed {
			return fmt.Errorf("event %d, %s at %s, may not follow those before it", i+1, e.Type, e.Time)
		}
		now = e.Time
	}
	return nil
}
