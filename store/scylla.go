package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"
)

const (
	writeWorkers = 32
	// A batch stays within one partition, where it is a single mutation.
	maxBatchBytes = 32 << 10
	// pageRows keeps the null cells of a page below the servers' tombstone limits.
	pageRows = 500
)

type scylla struct {
	session *gocql.Session
	inserts map[*table]string
}

func (s *scylla) Close() error {
	s.session.Close()
	return nil
}

func (s *scylla) Ping(ctx context.Context) error {
	return s.recordMigration(ctx, len(migrations)-1)
}

func (s *scylla) write(ctx context.Context, rows []row) {
	slices.SortFunc(rows, func(a, b row) int { return bytes.Compare(a.key, b.key) })
	// After one timeout the rest would each wait as long, for a store that is down.
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var workers errgroup.Group
	workers.SetLimit(writeWorkers)
	for len(rows) > 0 {
		n, size := 1, len(rows[0].Row)
		for partition := rows[0].key[:rows[0].split]; n < len(rows) && bytes.HasPrefix(rows[n].key, partition); n++ {
			if size += len(rows[n].Row); size > maxBatchBytes {
				break
			}
		}
		batch := rows[:n]
		rows = rows[n:]
		workers.Go(func() error {
			s.writeOrBlame(ctx, batch, giveUp)
			return nil
		})
	}
	_ = workers.Wait()
}

// serverError is what the driver returns. Its exported RequestError matches nothing.
type serverError interface {
	error
	GetCode() int
}

// writeOrBlame writes rows, and on failure tells a bad row from an outage.
func (s *scylla) writeOrBlame(ctx context.Context, rows []row, giveUp context.CancelCauseFunc) {
	batch, err := s.batch(ctx, rows)
	if err == nil {
		err = s.session.ExecuteBatch(batch)
		if refusal, ok := errors.AsType[serverError](err); err != nil &&
			(!ok || refusal.GetCode() != gocql.ErrCodeInvalid || s.Ping(ctx) != nil) {
			giveUp(err)
			err = fmt.Errorf("%w: %w", ErrUnavailable, context.Cause(ctx))
		}
	}
	for i := range rows {
		if err == nil || len(rows) == 1 || errors.Is(err, ErrUnavailable) {
			rows[i].err = err
		} else {
			s.writeOrBlame(ctx, rows[i:i+1], giveUp)
		}
	}
}

func (s *scylla) batch(ctx context.Context, rows []row) (*gocql.Batch, error) {
	batch := s.session.Batch(gocql.UnloggedBatch).WithContext(ctx)
	for _, r := range rows {
		t, row := r.table, reflect.New(r.table.rowType)
		if err := t.decode(r.Row, row.Interface()); err != nil {
			return nil, err
		}
		var values []any
		for _, field := range row.Elem().Fields() {
			values = append(values, field.Interface())
		}
		entry := gocql.BatchEntry{Stmt: s.inserts[t], Idempotent: true}
		if ttl := math.Ceil(time.Until(r.expires).Seconds()); !r.Erase && ttl > 0 {
			if r.expires.Equal(never) {
				ttl = 0
			}
			entry.Args = slices.Concat(values, []any{r.Version, int(ttl)})
		} else {
			entry.Stmt, entry.Args = t.deleteCQL(), []any{r.Version}
			for _, column := range slices.Concat(t.partition, t.clustering) {
				entry.Args = append(entry.Args, values[slices.Index(t.columns, column)])
			}
		}
		batch.Entries = append(batch.Entries, entry)
	}
	return batch, nil
}

func (s *scylla) scan(ctx context.Context, t *table, r Range, fresh func() any, yield func(any) bool) error {
	rows := s.session.Query(t.selectCQL(r), slices.Concat(r.Partition, r.From, r.To)...).
		WithContext(ctx).PageSize(pageRows).Idempotent(true).Iter()
	fields := make([]any, len(t.columns))
	for {
		row := fresh()
		for i := range fields {
			fields[i] = reflect.ValueOf(row).Elem().Field(i).Addr().Interface()
		}
		if !rows.Scan(fields...) || !yield(row) {
			return rows.Close()
		}
	}
}
