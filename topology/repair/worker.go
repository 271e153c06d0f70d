// Package repair answers the fleet's requests to work a span of history out
// again. It only reads: the result goes back through the fleet's input, where
// it takes effect once.
package repair

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"milepost/processors/fleet"
	"milepost/schemas"
	"milepost/store"
	"milepost/topology/effect"
	"milepost/topology/kafka"
)

const (
	vehiclesAtOnce = 8
	partBytes      = 512 << 10
)

// Worker is safe for concurrent use.
type Worker struct {
	Settings *fleet.Settings
	Store    *store.Store
	Cluster  *kafka.Cluster
	// Results is the fleet's input.
	Results *kafka.Topic

	fences fenceLog
}

// Handle is an effect.Handler. It retries nothing, since a vehicle that gets no answer asks again.
func (w *Worker) Handle(ctx context.Context, records []*kgo.Record) (failures []effect.Failure) {
	var workers errgroup.Group
	workers.SetLimit(vehiclesAtOnce)
	for _, r := range records {
		request := new(schemas.RepairRequest)
		if err := schemas.RepairRequests.Decode(r.Value, request); err != nil {
			failures = append(failures, effect.Failure{Record: r, Err: effect.Never(err)})
			continue
		}
		workers.Go(func() error {
			patience, cancel := context.WithDeadline(ctx, r.Timestamp.Add(time.Duration(request.PatienceMS)*time.Millisecond))
			defer cancel()
			if err := w.answer(patience, string(r.Key), request); err != nil && ctx.Err() == nil {
				slog.Warn("a repair will be asked for again", "vehicle", string(r.Key), "error", err)
			}
			return nil
		})
	}
	if _ = workers.Wait(); ctx.Err() != nil { // so that the next owner takes them up
		return []effect.Failure{{Record: records[0], Err: ctx.Err()}}
	}
	return failures
}

func (w *Worker) answer(ctx context.Context, vehicle string, request *schemas.RepairRequest) (err error) {
	defer func() { // the effect's runner cannot catch what happens on another goroutine
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	if w.Store.Await(ctx, request.ID) == nil {
		return ctx.Err()
	}
	whole, err := w.Settings.Rerun(vehicle, request, w.History(ctx, vehicle), schemas.At(time.Now()))
	if err != nil {
		return err
	} else if whole.Refused {
		slog.Warn("late points make no trips, since those around them have expired", "vehicle", vehicle, "from", request.From, "to", request.To)
	}
	whole.Run = rand.Text()
	for rest := whole.Changes; ; whole.Part++ {
		n := 0
		for size := 0; n < len(rest) && size < partBytes; n++ {
			size += len(rest[n].Row)
		}
		whole.Changes, rest = rest[:n], rest[n:]
		whole.Last = len(rest) == 0
		if err := w.Cluster.Publish(ctx, w.Results.Record([]byte(vehicle), schemas.RepairResults.Append(nil, whole))); err != nil || whole.Last {
			return err
		}
	}
}
