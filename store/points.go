package store

import (
	"context"
	"iter"
	"slices"

	"milepost/schemas"
)

// Points yields a stream's points in [from, to), in time order and once each,
// however their chunks overlap. A point that came in time beats a late one.
func Points[P schemas.Point](ctx context.Context, s *Store, stream schemas.Stream[P], vehicle string, from, to schemas.Time) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		var onTime, late []P
		// Chunks come in order of their first time, so all before that is settled.
		settle := func(before schemas.Time) bool {
			onTime, late = schemas.InOrder(onTime), schemas.InOrder(late)
			n, m := schemas.CountThrough(onTime, before-1), schemas.CountThrough(late, before-1)
			for _, p := range schemas.InOrder(slices.Concat(onTime[:n], late[:m])) {
				if schemas.TimeOf(&p) >= from && !yield(p, nil) {
					return false
				}
			}
			onTime, late = onTime[n:], late[m:]
			return true
		}
		for chunk, err := range chunks(ctx, s, stream.Name, vehicle, from-schemas.MaxStoredSpan, to) {
			if err == nil && chunk.LastTime >= from {
				if !settle(chunk.FirstTime) {
					return
				}
				into := &onTime
				if chunk.LateDigest != 0 {
					into = &late
				}
				*into, err = stream.Unpack(*into, chunk.Points)
			}
			if err != nil {
				yield(*new(P), err)
				return
			}
		}
		settle(to)
	}
}

// chunks yields the chunks whose first time is in [from, to), across days.
func chunks(ctx context.Context, s *Store, stream, vehicle string, from, to schemas.Time) iter.Seq2[*schemas.StoredChunk, error] {
	return func(yield func(*schemas.StoredChunk, error) bool) {
		days := Range{Partition: []any{vehicle, stream}, From: []any{from.Midnight()}, To: []any{to}}
		for d, err := range ChunkDays.Scan(ctx, s, days) {
			if err != nil {
				yield(nil, err)
				return
			}
			day := Range{Partition: []any{vehicle, stream, d.Day}, From: []any{from}, To: []any{to}}
			for chunk, err := range Chunks.Scan(ctx, s, day) {
				if !yield(chunk, err) || err != nil {
					return
				}
			}
		}
	}
}
