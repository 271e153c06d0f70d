package query

import (
	"context"
	"iter"

	"milepost/internal/api"
	"milepost/schemas"
)

// Letter is a dead letter with its record.
type Letter struct {
	schemas.DeadLetter
	Contents
	KeyBase64 []byte `json:"key_base64"`
}

func (q *Reads) registerLetters(a *api.API) {
	letters := q.Letters()
	get(a, "list-dead-letters", "/v1/dlq", func(ctx context.Context, in *struct {
		api.LetterFilter
		api.List
	}) (*api.Body[api.Page[*schemas.DeadLetter]], error) {
		return api.Paginate(ctx, in.List, func(from api.Cursor, _ schemas.Time) iter.Seq2[*schemas.DeadLetter, error] {
			filter := in.Filter(in.Span)
			filter.StartID = from.ID
			return letters.List(ctx, filter)
		}, func(l *schemas.DeadLetter) api.Cursor { return api.Cursor{ID: l.ID} })
	})

	get(a, "get-dead-letter", "/v1/dlq/{id}", func(ctx context.Context, in *api.LetterID) (*api.Body[Letter], error) {
		letter, err := letters.Get(ctx, in.ID)
		if err != nil {
			return nil, api.LetterProblem(ctx, err)
		}
		record, err := letters.Record(ctx, in.ID)
		if err != nil {
			return nil, api.LetterProblem(ctx, err)
		}
		shown := Letter{DeadLetter: *letter, Contents: contentsOf(record), KeyBase64: record.Key}
		shown.ValueBase64 = record.Value
		return &api.Body[Letter]{Body: shown}, nil
	})
}
