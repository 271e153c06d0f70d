package dlq

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/schemas"
	"milepost/store"
	"milepost/topology/kafka"
)

// Queue is the stored dead letters.
type Queue struct {
	Store   *store.Store
	Cluster *kafka.Cluster
	// Origin returns the topic of that name if letters can be replayed to it, or nil.
	Origin func(name string) *kafka.Topic
}

// Filter selects letters. Its zero value selects them all.
type Filter struct {
	Topic, Key string
	// Error is matched anywhere in the letter's, in any case.
	Error string
	// From and To bound when the record was accepted; a zero To is no bound.
	From, To schemas.Time
	// StartID is the first id to consider.
	StartID string
}

// List yields the letters that match, oldest first.
func (q *Queue) List(ctx context.Context, f Filter) iter.Seq2[*schemas.DeadLetter, error] {
	now := time.Now()
	resume, _ := timeOf(f.StartID)
	from, to := max(f.From, resume, schemas.At(now.Add(-q.Store.Retention().DeadLetters))), schemas.At(now)+schemas.Hour
	if f.To != 0 {
		to = min(to, f.To)
	}
	first, end := max(f.StartID, firstID(from)), firstID(to)
	cause := strings.ToLower(f.Error)
	if topic := q.Origin(f.Topic); topic != nil {
		f.Topic = topic.Name // which may have been given without its prefix
	}
	return func(yield func(*schemas.DeadLetter, error) bool) {
		for day := from.Midnight(); day < to; day += schemas.Day {
			for l, err := range store.DeadLetters.Scan(ctx, q.Store, store.Range{Partition: []any{day}, From: []any{first}, To: []any{end}}) {
				if err != nil {
					yield(nil, err)
					return
				}
				if (f.Topic == "" || l.Topic == f.Topic) && (f.Key == "" || l.Key == f.Key) &&
					strings.Contains(strings.ToLower(l.Error), cause) && !yield(l, nil) {
					return
				}
			}
		}
	}
}

// ErrNotFound means that no letter has the id, or no longer.
var ErrNotFound = errors.New("no dead letter has that id")

// Get returns one letter.
func (q *Queue) Get(ctx context.Context, id string) (*schemas.DeadLetter, error) {
	if at, ok := timeOf(id); ok {
		one := store.Range{Partition: []any{at.Midnight()}, From: []any{id}, To: []any{id + "0"}}
		for l, err := range store.DeadLetters.Scan(ctx, q.Store, one) {
			return l, err
		}
	}
	return nil, ErrNotFound
}

// Record returns the key, value and headers that a letter arrived with.
func (q *Queue) Record(ctx context.Context, id string) (*kgo.Record, error) {
	body, err := store.DeadLetterBodies.Get(ctx, q.Store, id)
	if err != nil {
		return nil, err
	} else if body == nil {
		return nil, ErrNotFound
	}
	return decode(body.Record)
}

// ErrNotReplayable means that a letter can only be read or purged.
var ErrNotReplayable = errors.New("the letter cannot be replayed")

// Replay sends a letter back to the topic where it failed. It stays listed
// until it succeeds there, which it does at most once.
func (q *Queue) Replay(ctx context.Context, l *schemas.DeadLetter) error {
	origin := q.Origin(l.Topic)
	if origin == nil {
		return fmt.Errorf("%w: Milepost does not process topic %s", ErrNotReplayable, l.Topic)
	}
	r, err := q.Record(ctx, l.ID)
	if err != nil {
		return err
	}
	r = Failure{
		ID: l.ID, Topic: l.Topic, Partition: l.Partition, Offset: l.Offset, Error: l.Error,
		Attempts: l.Attempts, FirstAt: l.FirstFailedAt, LastAt: l.LastFailedAt, Replayed: true,
	}.Route(r, origin)
	if !Fits(r) {
		return fmt.Errorf("%w: it is too large for %s", ErrNotReplayable, l.Topic)
	}
	return q.Cluster.Publish(ctx, r)
}

// Purge takes a letter off the list without applying it.
func (q *Queue) Purge(ctx context.Context, l *schemas.DeadLetter) error {
	for _, err := range q.Store.Write(ctx, Removal(l.ID)) {
		return err
	}
	return nil
}
