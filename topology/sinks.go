package topology

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/archive"
	"milepost/schemas"
	"milepost/store"
	"milepost/topology/dlq"
	"milepost/topology/effect"
)

// storeWrites applies the records of the store's input topic.
func storeWrites(s *store.Store) effect.Handler {
	return func(ctx context.Context, records []*kgo.Record) (failures []effect.Failure) {
		var rows, outcomes batch
		var writes []schemas.Write
		for _, r := range records {
			var err error
			if writes, err = schemas.DecodeWrites(writes[:0], r.Value); err != nil {
				failures = append(failures, effect.Failure{Record: r, Err: effect.Never(err)})
			}
			for _, w := range writes {
				if schemas.Outcomes.Wrote(w.Row) {
					outcomes.add(r, w)
				} else {
					rows.add(r, w)
				}
			}
		}
		// An outcome promises that its command's rows can be read. So it goes
		// after them, and stays with any row of the same instant that failed, or
		// with any at all that is about to be tried again.
		left := leftovers{}
		var outage error
		failedAt := map[int64]*kgo.Record{}
		for i, err := range s.Write(ctx, rows.writes) {
			left.add(rows.from[i], rows.writes[i], err)
			if failedAt[rows.writes[i].Version/1000] = rows.from[i]; errors.Is(err, store.ErrUnavailable) {
				outage = err
			}
		}
		var ready batch
		for i, w := range outcomes.writes {
			switch r := failedAt[w.Version/1000]; {
			case r != nil:
				left.add(r, w, nil)
			case outage != nil:
				left.add(outcomes.from[i], w, outage)
			default:
				ready.add(outcomes.from[i], w)
			}
		}
		for i, err := range s.Write(ctx, ready.writes) {
			left.add(ready.from[i], ready.writes[i], err)
		}
		return append(failures, left.inOrder(records)...)
	}
}

// batch is writes, each with the record that it came in.
type batch struct {
	writes []schemas.Write
	from   []*kgo.Record
}

func (b *batch) add(r *kgo.Record, w schemas.Write) {
	b.writes, b.from = append(b.writes, w), append(b.from, r)
}

// leftovers are, for each record, the writes of it that failed.
type leftovers map[*kgo.Record]*leftover

type leftover struct {
	writes []schemas.Write
	err    error
}

func (l leftovers) add(r *kgo.Record, w schemas.Write, err error) {
	if l[r] == nil {
		l[r] = &leftover{err: err}
	}
	if l[r].writes = append(l[r].writes, w); errors.Is(err, store.ErrUnavailable) {
		l[r].err = effect.Down(err)
	}
}

func (l leftovers) inOrder(records []*kgo.Record) (failures []effect.Failure) {
	for _, r := range records {
		if left := l[r]; left != nil {
			// A letter's id comes from its bytes, which must not depend on map order.
			slices.SortFunc(left.writes, func(a, b schemas.Write) int { return bytes.Compare(a.Row, b.Row) })
			rest := new(*r)
			rest.Value = nil
			for _, w := range left.writes {
				rest.Value = schemas.AppendWrite(rest.Value, w)
			}
			failures = append(failures, effect.Failure{Record: rest, Err: left.err})
		}
	}
	return failures
}

// listLetters stores the records of the dead-letter topic.
func listLetters(s *store.Store) effect.Handler {
	return func(ctx context.Context, records []*kgo.Record) []effect.Failure {
		var rows batch
		for _, r := range records {
			for _, w := range dlq.Rows(r) {
				rows.add(r, w)
			}
		}
		// There is nowhere further for a letter to go, so it waits for the store.
		for _, err := range s.Write(ctx, rows.writes) {
			return allDown(records, err)
		}
		return nil
	}
}

// archiveChunks never gives up on a file: the input waits in its topic instead.
func archiveChunks(to archive.Bucket) effect.Handler {
	return func(ctx context.Context, records []*kgo.Record) []effect.Failure {
		if err := archive.Save(ctx, to, records); err != nil {
			return allDown(records, err)
		}
		return nil
	}
}

func allDown(records []*kgo.Record, err error) (failures []effect.Failure) {
	for _, r := range records {
		failures = append(failures, effect.Failure{Record: r, Err: effect.Down(err)})
	}
	return failures
}
