package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"milepost/internal/kv"
)

// Pebble has no TTLs. Reads skip expired rows, and a sweep frees their space.
// An index lists, by day, the partitions in which something expires, so that a
// sweep never reads the whole store.
const (
	expiryIndex = "\x00expiry"
	maxListed   = 1 << 17
)

func appendExpiryDay(b []byte, t time.Time) []byte {
	return binary.BigEndian.AppendUint32(append(b, expiryIndex...), uint32(t.Unix()/int64(day.Seconds())))
}

func (e *embedded) listExpiry(batch *pebble.Batch, r *row) {
	var buf [128]byte
	entry := append(appendExpiryDay(buf[:0], r.expires), r.key[:r.split]...)
	if _, ok := e.listed[string(entry)]; ok {
		return
	}
	if len(e.listed) == maxListed {
		clear(e.listed)
	}
	e.listed[string(entry)] = struct{}{}
	_ = batch.Set(entry, nil, nil)
}

func (e *embedded) sweepHourly(ctx context.Context) {
	for wait := time.Minute; ; wait = time.Hour {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if err := e.sweep(ctx); err != nil {
			slog.Error("removing expired rows", "error", err)
		}
	}
}

// sweep deletes the rows that expired before today.
func (e *embedded) sweep(ctx context.Context) error {
	now := e.now()
	today := appendExpiryDay(nil, now)
	var failed error
	err := kv.Scan(e.db, []byte(expiryIndex), today, func(entry, _ []byte) bool {
		failed = e.sweepPartition(bytes.Clone(entry), len(today), now)
		return failed == nil && ctx.Err() == nil
	})
	return errors.Join(err, failed)
}

func (e *embedded) sweepPartition(entry []byte, split int, now time.Time) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	batch := e.db.NewBatch()
	defer batch.Close()
	err := kv.Scan(e.db, entry[split:], kv.PrefixEnd(entry[split:]), func(key, value []byte) bool {
		if expired(value, now) {
			_ = batch.Delete(key, nil)
		}
		return true
	})
	if err != nil {
		return err
	}
	_ = batch.Delete(entry, nil)
	delete(e.listed, string(entry))
	return batch.Commit(pebble.NoSync)
}
