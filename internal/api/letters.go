package api

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"milepost/topology/dlq"
	"milepost/topology/kafka"
)

// LetterID is the parameter that names a dead letter.
type LetterID struct {
	ID string `path:"id" maxLength:"64"`
}

// LetterFilter is the parameters that select dead letters.
type LetterFilter struct {
	Topic string `query:"topic" doc:"The topic where the record failed."`
	Key   string `query:"key"`
	Error string `query:"error" doc:"Text anywhere in the error, in any case."`
}

// Filter adds the bounds of a span.
func (f LetterFilter) Filter(s Span) dlq.Filter {
	from, to := s.Bounds()
	return dlq.Filter{Topic: f.Topic, Key: f.Key, Error: f.Error, From: from, To: to}
}

// LetterProblem turns an error of a dlq.Queue into a problem.
func LetterProblem(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, dlq.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, dlq.ErrNotReplayable):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, kafka.ErrUnavailable):
		return KafkaFailed(ctx, err)
	}
	return StoreFailed(ctx, err)
}
