package ingest

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/sync/errgroup"

	"milepost/internal/api"
	"milepost/schemas"
	"milepost/topology/dlq"
)

// Affected counts the dead letters that a command applied to.
type Affected struct {
	Count   int64 `json:"count"`
	Skipped int64 `json:"skipped,omitempty" doc:"Letters that matched but cannot be replayed."`
}

type letterAction func(context.Context, *schemas.DeadLetter) error

func (g *Gateway) registerLetters(a *api.API) {
	q := g.Letters()
	for _, route := range []struct {
		verb, method, suffix string
		status               int
		action               letterAction
	}{
		{"replay", http.MethodPost, "/replay", http.StatusAccepted, q.Replay},
		{"purge", http.MethodDelete, "", http.StatusOK, q.Purge},
	} {
		huma.Register(a, huma.Operation{
			OperationID: route.verb + "-dead-letter", Method: route.method, Path: "/v1/dlq/{id}" + route.suffix, DefaultStatus: route.status,
		}, func(ctx context.Context, in *api.LetterID) (*api.Body[Affected], error) {
			letter, err := q.Get(ctx, in.ID)
			if err == nil {
				err = route.action(ctx, letter)
			}
			if err != nil {
				return nil, api.LetterProblem(ctx, err)
			}
			return &api.Body[Affected]{Body: Affected{Count: 1}}, nil
		})

		huma.Register(a, huma.Operation{
			OperationID: route.verb + "-dead-letters", Method: route.method, Path: "/v1/dlq" + route.suffix, DefaultStatus: route.status,
			RejectUnknownQueryParameters: true, // a misspelt filter would select too much
		}, func(ctx context.Context, in *struct {
			api.LetterFilter
			api.Span
			All bool `query:"all" doc:"Required when there is no filter."`
		}) (*api.Body[Affected], error) {
			if !in.All && in.LetterFilter == (api.LetterFilter{}) && in.Span == (api.Span{}) {
				return nil, api.Invalid(http.StatusUnprocessableEntity, "query.all", "must be true when there is no filter")
			}
			affected, err := eachLetter(ctx, q, in.Filter(in.Span), route.action)
			if err != nil {
				return nil, api.LetterProblem(ctx, err)
			}
			return &api.Body[Affected]{Body: affected}, nil
		})
	}
}

const letterLanes = 8

// eachLetter acts on the letters that match. Those of one key go in their order.
func eachLetter(ctx context.Context, q *dlq.Queue, f dlq.Filter, action letterAction) (Affected, error) {
	var count, skipped atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	var lanes [letterLanes]chan *schemas.DeadLetter
	for i := range lanes {
		lanes[i] = make(chan *schemas.DeadLetter, 64)
		workers.Go(func() error {
			for letter := range lanes[i] {
				switch err := action(ctx, letter); {
				case err == nil:
					count.Add(1)
				case errors.Is(err, dlq.ErrNotReplayable):
					skipped.Add(1)
				case !errors.Is(err, dlq.ErrNotFound): // which an earlier replay has just seen to
					return err
				}
			}
			return nil
		})
	}
	workers.Go(func() error {
		for _, lane := range lanes {
			defer close(lane)
		}
		for letter, err := range q.List(ctx, f) {
			if err != nil {
				return err
			}
			select {
			case lanes[xxhash.Sum64String(letter.Key)%letterLanes] <- letter:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	err := workers.Wait()
	return Affected{count.Load(), skipped.Load()}, err
}
