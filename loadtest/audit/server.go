package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"milepost/internal/client"
	"milepost/loadtest/sim"
	"milepost/schemas"
	"milepost/topology"
	"milepost/topology/kafka"
)

// Server audits a Milepost that has acknowledged all of a fleet's chunks: its
// events topic, its store and its counts. It first lets any backlog drain, for
// as long as patience allows.
func Server(ctx context.Context, c *client.Client, fleet sim.Fleet, patience time.Duration) (*Report, error) {
	for deadline := time.Now().Add(patience); !drained(ctx, c) && time.Now().Before(deadline); {
		if !kafka.Sleep(ctx, 200*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	published, err := Published(ctx, c)
	if err != nil {
		return nil, err
	}
	report := Topic(fleet, published)
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(4)
	for i := range fleet.Vehicles {
		workers.Go(func() error {
			id := fleet.ID(i)
			s := subject{report, id + " in the store"}
			return cmp.Or(s.checkHistory(ctx, c, id, fleet.Truth(i), published[id]), s.checkPoints(ctx, c, id, fleet))
		})
	}
	return report, workers.Wait()
}

// drained asks twice, since a record can be between two topics when one is asked.
func drained(ctx context.Context, c *client.Client) bool {
	for range 2 {
		status, err := client.Get[topology.Status](ctx, c, "/v1/status", nil)
		if err != nil || slices.ContainsFunc(status.Groups, func(g topology.GroupStatus) bool { return g.Lag > 0 }) {
			return false
		}
	}
	return true
}

// Published returns the fleet's events topic, by vehicle.
func Published(ctx context.Context, c *client.Client) (map[string][]schemas.FleetEvent, error) {
	events := map[string][]schemas.FleetEvent{}
	for record, err := range c.Records(ctx, "fleet.events", nil) {
		var e schemas.FleetEvent
		if err == nil {
			err = json.Unmarshal(record.Value, &e)
		}
		if err != nil {
			return nil, err
		}
		events[record.Key] = append(events[record.Key], e)
	}
	return events, nil
}

func (s subject) checkHistory(ctx context.Context, c *client.Client, id string, truth sim.Truth, published []schemas.FleetEvent) error {
	events, err := client.All[schemas.FleetEvent](ctx, c, client.VehiclePath(id, "/events"), nil)
	if err != nil {
		return err
	}
	s.checkEvents(truth, events)
	for _, e := range published {
		if i := slices.IndexFunc(events, func(stored schemas.FleetEvent) bool { return stored.ID == e.ID }); i >= 0 && !reflect.DeepEqual(events[i], e) {
			s.fault(&s.Wrong, 1, "%s at %s differs from the topic's", e.Type, e.Time)
		}
	}
	trips, err := client.All[schemas.Trip](ctx, c, client.VehiclePath(id, "/trips"), nil)
	for _, e := range events {
		if e.Type != schemas.EventTripEnded {
			continue
		}
		i := slices.IndexFunc(trips, func(t schemas.Trip) bool {
			return t.EndTime != nil && *t.EndTime == e.Time && t.DistanceM == value(e.DistanceM) && e.TripID != nil && t.ID == *e.TripID
		})
		if i < 0 {
			s.fault(&s.Lost, 1, "no trip ends at %s", e.Time)
			continue
		}
		trips = slices.Delete(trips, i, i+1)
	}
	if len(trips) > 0 {
		s.fault(&s.Wrong, len(trips), "the trip from %s has no trip_ended", trips[0].StartTime)
	}
	return err
}

// checkPoints expects one point a second in each stream, and counts that agree.
func (s subject) checkPoints(ctx context.Context, c *client.Client, id string, fleet sim.Fleet) error {
	want := fleet.Seconds()
	for _, stream := range []string{"/positions", "/status"} {
		found, last := 0, schemas.Time(0)
		for p, err := range client.List[struct{ Time schemas.Time }](ctx, c, client.VehiclePath(id, stream), nil) {
			switch second := int((p.Time - schemas.At(fleet.Start)) / schemas.Second); {
			case err != nil:
				return err
			case p.Time == last:
				s.fault(&s.Duplicated, 1, "%s has %s again", stream, p.Time)
			case p.Time < last:
				s.fault(&s.OutOfOrder, 1, "%s has %s after %s", stream, p.Time, last)
			case second < 0 || second >= want:
				s.fault(&s.Wrong, 1, "%s has %s, which was never sent", stream, p.Time)
			default:
				found++
			}
			last = p.Time
		}
		if s.add(&s.Points, found); found < want {
			s.fault(&s.Lost, want-found, "%s has %d points of %d", stream, found, want)
		}
	}
	vehicle, err := client.Get[schemas.Vehicle](ctx, c, client.VehiclePath(id, ""), nil)
	if client.NotFound(err) {
		return nil // its points have been counted as lost
	} else if err == nil && (vehicle.Points != int64(2*want) || vehicle.LatePoints+vehicle.SetAsidePoints > 0) {
		s.fault(&s.Wrong, 1, "it counts %d points, %d late and %d set aside, not %d, 0 and 0",
			vehicle.Points, vehicle.LatePoints, vehicle.SetAsidePoints, 2*want)
	}
	return err
}
