package fleet

import (
	"bytes"
	"cmp"

	"milepost/schemas"
)

// slot is an event's place among its vehicle's, and the key of its row.
type slot struct {
	time schemas.Time
	rank int64
}

func (s slot) after(other slot) bool {
	return cmp.Or(cmp.Compare(s.time, other.time), cmp.Compare(s.rank, other.rank)) > 0
}

// diff compares what a rerun found with what is stored.
type diff struct {
	*rerun
	after     slot         // the last event from before the rerun
	tripsFrom schemas.Time // no trip that was announced since then starts earlier
	result    schemas.RepairResult
}

func change[T any](d *diff, codec *schemas.Codec[T], row *T, erase bool) {
	d.result.Changes = append(d.result.Changes, schemas.RepairChange{Erase: erase, Row: codec.Append(nil, row)})
}

// through returns the changes up to a slot. Erasures come first, since a new
// event may take an old one's slot.
func (d *diff) through(last slot, head *schemas.Checkpoint) (*schemas.RepairResult, error) {
	var events []*schemas.FleetEvent
	var trips []*schemas.Trip
	found := map[string][]byte{} // by id
	for i := range d.detector.Events {
		e, trip := describe(d.vehicle, &d.detector.Events[i])
		if events, found[e.ID] = append(events, e), schemas.FleetEvents.Append(nil, e); trip != nil {
			trips = append(trips, trip)
		}
	}
	kept, goneTrips := map[string]bool{}, map[string]bool{}
	for old, err := range d.history.Events(d.after.time, last.time+1) {
		if err != nil {
			return nil, err
		}
		if at := (slot{old.Time, old.Rank}); !at.after(d.after) || at.after(last) {
			continue
		}
		old.Sequence, old.Revision = 0, 0
		if !kept[old.ID] && bytes.Equal(found[old.ID], schemas.FleetEvents.Append(nil, old)) {
			kept[old.ID] = true
			continue
		}
		if change(d, schemas.FleetEvents, old, true); found[old.ID] != nil {
			continue
		}
		if old.Retracted = true; old.Type == schemas.EventTripStarted {
			goneTrips[*old.TripID] = true
		}
		change(d, schemas.FleetEvents, old, false)
	}
	for old, err := range d.history.Trips(d.tripsFrom, last.time+1) {
		if err != nil {
			return nil, err
		} else if goneTrips[old.ID] {
			change(d, schemas.Trips, old, true)
		}
	}
	for _, e := range events {
		if !kept[e.ID] {
			change(d, schemas.FleetEvents, e, false)
		}
	}
	if head != nil {
		if d.result.Head = schemas.Checkpoints.Append(nil, head); d.state.Trip.Run.IsTrip {
			trips = append(trips, tripRow(d.vehicle, d.detector.OpenTrip()))
		}
	}
	for _, trip := range trips {
		change(d, schemas.Trips, trip, false)
	}
	for _, c := range d.checkpoints {
		change(d, schemas.Checkpoints, c, false)
	}
	return &d.result, nil
}
