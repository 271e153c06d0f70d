package importer

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"

	"milepost/internal/client"
	"milepost/schemas"
)

const (
	// A chunk is much longer than a tracker's, since each costs a round trip.
	chunkPoints    = schemas.MaxChunkPoints / 2
	vehiclesAtOnce = 32
	// continuedWithin is how soon after a recording the vehicle's other points make it part of a longer one.
	continuedWithin = 10 * schemas.Minute
)

// Upload sends what was read, and tells progress of each chunk's rows. With
// wait, it returns only when the trips can be read.
func (im *Import) Upload(ctx context.Context, c *client.Client, wait bool, progress func(rows int)) ([]*Summary, error) {
	if err := im.sorter.flush(); err != nil {
		return nil, err
	}
	summaries := slices.SortedFunc(maps.Values(im.vehicles), func(a, b *Summary) int { return cmp.Compare(a.Vehicle, b.Vehicle) })
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(vehiclesAtOnce)
	for _, s := range summaries {
		workers.Go(func() error {
			if err := im.uploadVehicle(ctx, c, s, wait, progress); err != nil {
				return fmt.Errorf("uploading %s: %w", s.Vehicle, err)
			}
			return nil
		})
	}
	return summaries, workers.Wait()
}

// uploadVehicle sends chunks one after another, in order, which is what lets
// each say that it is complete and skip the wait at check-in.
func (im *Import) uploadVehicle(ctx context.Context, c *client.Client, s *Summary, wait bool, progress func(rows int)) error {
	known, err := client.Get[schemas.Vehicle](ctx, c, client.VehiclePath(s.Vehicle, ""), nil)
	if err != nil && !client.NotFound(err) {
		return err
	}
	fixes, readings := stored(ctx, c, s, "/positions"), stored(ctx, c, s, "/status")
	defer fixes.stop()
	defer readings.stop()

	chunk := schemas.Chunk{Complete: true}
	var rows int
	var last schemas.Time
	send := func(how client.Delivery) error {
		err := c.SendChunk(ctx, s.Vehicle, &chunk, how)
		progress(rows)
		chunk.Movement, chunk.Status, chunk.Final, rows = chunk.Movement[:0], chunk.Status[:0], false, 0
		return err
	}
	err = im.sorter.each(s.Vehicle, func(at schemas.Time, row *schemas.Chunk) error {
		// The server would drop a repeat too, but has only a short memory for
		// them, and would store and count the rest as late.
		if rows++; known.ID != "" && (len(row.Movement) == 0 || fixes.has(at)) && (len(row.Status) == 0 || readings.has(at)) {
			s.Known++
			return nil
		}
		if known.Time != nil && at < *known.Time {
			s.Behind++
		}
		if points := len(chunk.Movement) + len(chunk.Status); at > last && (points >= chunkPoints || chunk.Final) || points >= schemas.MaxChunkPoints-1 {
			if err := send(client.Delivery{}); err != nil {
				return err
			}
		}
		chunk.Movement, chunk.Status = append(chunk.Movement, row.Movement...), append(chunk.Status, row.Status...)
		chunk.Final, last = chunk.Final || row.Final, at
		return cmp.Or(fixes.err, readings.err)
	})
	if err != nil || s.Known == s.Rows {
		return err
	}
	// A file that fills a hole in a drive does not end it.
	later := stored(ctx, c, &Summary{Vehicle: s.Vehicle, From: s.To + 1, To: s.To + continuedWithin}, "/positions")
	defer later.stop()
	if known.ID != "" {
		later.has(s.To + 1)
	}
	if chunk.Final = chunk.Final || last == s.To && (known.ID == "" || later.at == math.MaxInt64); later.err != nil {
		return later.err
	}
	if err := send(client.Delivery{Wait: wait}); err != nil || !wait || known.ID == "" {
		return err
	}
	after, err := c.Repaired(ctx, s.Vehicle)
	s.Unrepaired = after.RefusedRepairs > known.RefusedRepairs
	return err
}

// times walks the times that the server has of one stream, fetching them only if asked.
type times struct {
	next func() (point, error, bool)
	stop func()
	at   schemas.Time
	err  error
}

type point struct{ Time schemas.Time }

func stored(ctx context.Context, c *client.Client, s *Summary, stream string) *times {
	t, span := &times{}, url.Values{"from": {s.From.String()}, "to": {(s.To + 1).String()}}
	t.next, t.stop = iter.Pull2(client.List[point](ctx, c, client.VehiclePath(s.Vehicle, stream), span))
	return t
}

// has must be asked of times in order.
func (t *times) has(at schemas.Time) bool {
	for t.at < at && t.err == nil {
		p, err, more := t.next()
		if t.at, t.err = p.Time, err; !more {
			t.at = math.MaxInt64
		}
	}
	return t.at == at
}
