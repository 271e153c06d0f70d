package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"milepost/internal/client"
	"milepost/schemas"
)

const (
	// A chunk is much longer than a tracker's, since each costs a round trip.
	chunkPoints    = schemas.MaxChunkPoints / 2
	vehiclesAtOnce = 32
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
	chunk := schemas.Chunk{Complete: true}
	rows, last := 0, schemas.Time(0)
	send := func(how client.Delivery) error {
		err := c.SendChunk(ctx, s.Vehicle, &chunk, how)
		progress(rows)
		chunk.Movement, chunk.Status, rows = chunk.Movement[:0], chunk.Status[:0], 0
		return err
	}
	err = im.sorter.each(s.Vehicle, func(at schemas.Time, row *schemas.Chunk) error {
		if len(chunk.Movement)+len(chunk.Status) >= chunkPoints {
			// Cutting within an instant would make the rest of it late.
			if at == last {
				chunk.Movement, chunk.Status = schemas.InOrder(chunk.Movement), schemas.InOrder(chunk.Status)
			} else if err := send(client.Delivery{}); err != nil {
				return err
			}
		}
		if known.Time != nil && at <= *known.Time {
			s.Behind++
		}
		chunk.Movement, chunk.Status = append(chunk.Movement, row.Movement...), append(chunk.Status, row.Status...)
		rows, last = rows+1, at
		return nil
	})
	if err != nil {
		return err
	}
	chunk.Final = true
	return send(client.Delivery{Wait: wait})
}
