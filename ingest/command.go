package ingest

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"milepost/internal/api"
	"milepost/schemas"
	"milepost/store"
)

// outcomeTimeout is how long a caller who asked to wait is kept waiting.
const outcomeTimeout = 10 * time.Second

// done is the answer to a command.
type done struct {
	Status   int
	Location string `header:"Location" doc:"On a 202, where to poll for the outcome."`
}

// doneWith is the same with a body.
type doneWith[T any] struct {
	Status   int
	Location string `header:"Location" doc:"On a 202, where to poll for the outcome."`
	Body     T
}

func with[T any](body T, d *done, err error) (*doneWith[T], error) {
	if err != nil {
		return nil, err
	}
	return &doneWith[T]{d.Status, d.Location, body}, nil
}

// command sends a record to a key of the fleet, and awaits its outcome. A
// repeat under the same Idempotency-Key gets the first one's, for as long as that is stored.
func (g *Gateway) command(ctx context.Context, key string, record []byte, success int) (*done, error) {
	id, repeatable := api.Secret(ctx, record)
	var earlier *schemas.Outcome
	var err error
	if repeatable {
		if earlier, err = store.Outcomes.Get(ctx, g.Store, id); err != nil {
			return nil, api.StoreFailed(ctx, err)
		}
	}
	if earlier == nil {
		if err := g.publish(ctx, g.Fleet.Input, key, record, id); err != nil {
			return nil, err
		}
	}
	return g.await(ctx, id, success)
}

func (g *Gateway) await(ctx context.Context, id string, success int) (*done, error) {
	ctx, cancel := context.WithTimeout(ctx, outcomeTimeout)
	defer cancel()
	switch outcome := g.Store.Await(ctx, id); {
	case outcome == nil:
		return &done{http.StatusAccepted, "/v1/commands/" + id}, nil
	case outcome.Status != 0:
		return nil, huma.NewError(int(outcome.Status), *outcome.Error)
	case outcome.Error != nil:
		return nil, huma.Error422UnprocessableEntity("the record was dead-lettered: " + *outcome.Error)
	}
	return &done{Status: success}, nil
}

func route[I, O any](a *api.API, id, method, path, summary string, success int, handler func(context.Context, *I) (*O, error)) {
	huma.Register(a, huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, DefaultStatus: success, MaxBodyBytes: 16 << 20}, handler)
}
