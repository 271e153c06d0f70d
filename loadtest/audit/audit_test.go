package audit

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"milepost/loadtest/sim"
	"milepost/schemas"
)

// faithful returns the events of a vehicle's truth.
func faithful(truth sim.Truth) (events []schemas.FleetEvent) {
	wanted := expectations(truth)
	slices.SortStableFunc(wanted, func(a, b expectation) int { return int(a.at - b.at) })
	var trip *string
	for i, want := range wanted {
		e := schemas.FleetEvent{ID: fmt.Sprint(i), Sequence: int64(i + 1), Type: want.kind, Time: want.at}
		if want.kind == schemas.EventTripStarted {
			trip = &e.ID
		}
		if e.TripID = trip; want.drive != nil {
			e.DistanceM, e.TopSpeedKPH, trip = &want.drive.DistanceM, &want.drive.TopSpeedKPH, nil
		}
		events = append(events, e)
	}
	return events
}

func TestEachKindOfFaultIsNoticed(t *testing.T) {
	fleet := sim.Fleet{Seed: 1, Vehicles: 1, Start: time.Unix(1e9, 0), Duration: time.Hour}
	type events = []schemas.FleetEvent
	ended := slices.IndexFunc(faithful(fleet.Truth(0)), func(e schemas.FleetEvent) bool { return e.Type == schemas.EventTripEnded })
	for name, c := range map[string]struct {
		spoil func(events) events
		want  [4]int // lost, duplicated, out of order, wrong
	}{
		"nothing":          {func(e events) events { return e }, [4]int{}},
		"one missing":      {func(e events) events { return slices.Delete(e, 2, 3) }, [4]int{1, 0, 0, 0}},
		"one twice":        {func(e events) events { return append(e, e[1]) }, [4]int{0, 1, 0, 0}},
		"two swapped":      {func(e events) events { e[1], e[2] = e[2], e[1]; return e }, [4]int{0, 0, 1, 0}},
		"a wrong distance": {func(e events) events { *e[ended].DistanceM *= 1.02; return e }, [4]int{0, 0, 0, 1}},
		"a retraction": {func(e events) events {
			return append(e, schemas.FleetEvent{ID: e[0].ID, Sequence: 99, Revision: 1, Retracted: true})
		}, [4]int{1, 0, 0, 0}},
		"a false alarm":  {func(e events) events { return append(e, schemas.FleetEvent{Type: schemas.EventAlarm, Sequence: 99}) }, [4]int{0, 0, 0, 1}},
		"a nameless end": {func(e events) events { e[ended].TripID = nil; return e }, [4]int{0, 0, 1, 0}},
	} {
		r := Topic(fleet, map[string]events{fleet.ID(0): c.spoil(faithful(fleet.Truth(0)))})
		if got := [4]int{r.Lost, r.Duplicated, r.OutOfOrder, r.Wrong}; got != c.want {
			t.Errorf("%s: %s", name, r)
		}
	}
}
