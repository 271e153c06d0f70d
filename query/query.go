// Package query holds the HTTP reads. Any instance can answer any of them.
package query

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"milepost/internal/api"
	"milepost/schemas"
	"milepost/store"
	"milepost/topology"
)

// Reads answers from the store and the topics.
type Reads struct {
	*topology.Instance
	// Closing ends when the server starts to stop, and so do its streams.
	Closing context.Context
}

// Register adds the routes.
func (q *Reads) Register(a *api.API) {
	q.registerVehicles(a)
	q.registerLetters(a)
	q.registerRecords(a)
	get(a, "get-status", "/v1/status", func(ctx context.Context, _ *struct{}) (*api.Body[topology.Status], error) {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		status, err := q.Status(ctx)
		if err != nil {
			return nil, api.KafkaFailed(ctx, err)
		}
		return &api.Body[topology.Status]{Body: status}, nil
	})
}

func get[I, O any](a *api.API, id, path string, handler func(context.Context, *I) (*O, error)) {
	huma.Register(a, huma.Operation{OperationID: id, Method: http.MethodGet, Path: path}, handler)
}

// ByID is the parameter that names an entity.
type ByID struct {
	ID string `path:"id" maxLength:"128"`
}

// Resolve refuses an id that no entity can have.
func (b ByID) Resolve(huma.Context) []error {
	if err := schemas.CheckKey([]byte(b.ID)); err != nil {
		return []error{&huma.ErrorDetail{Location: "path.id", Message: err.Error()}}
	}
	return nil
}

// one returns the handler that reads a table's row by id.
func one[T any](s *store.Store, table store.Table[T], missing string) func(context.Context, *ByID) (*api.Body[*T], error) {
	return func(ctx context.Context, in *ByID) (*api.Body[*T], error) {
		row, err := table.Get(ctx, s, in.ID)
		if err != nil {
			return nil, api.StoreFailed(ctx, err)
		} else if row == nil {
			return nil, huma.Error404NotFound(missing)
		}
		return &api.Body[*T]{Body: row}, nil
	}
}

// RegisterOutcomes adds the route that a 202's Location names. Gateways serve
// it too, so that the link works wherever it came from.
func RegisterOutcomes(a *api.API, s *store.Store) {
	get(a, "get-command", "/v1/commands/{id}", one(s, store.Outcomes, "the command has no outcome yet, or it is over a day old"))
}
