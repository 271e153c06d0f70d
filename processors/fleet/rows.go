package fleet

import (
	"github.com/cespare/xxhash/v2"

	"milepost/processors/fleet/checkin"
	"milepost/processors/step"
	"milepost/schemas"
)

// indexedDay is the last ChunkDay row that was written for a stream, and when.
type indexedDay struct {
	Day schemas.Time `avro:"day"`
	At  schemas.Time `avro:"at"`
}

// Keep stores points as soon as they check in, so that reading them never
// waits for their turn.
func (p *processor) Keep(b checkin.Batch) {
	c, v := p.c, &p.vehicle
	row := &p.chunkRow
	*row = schemas.StoredChunk{
		Vehicle: c.Key, Stream: b.Stream, Day: b.First.Midnight(),
		FirstTime: b.First, LastTime: b.Last, PointCount: int64(b.Count), Points: b.Packed,
	}
	if b.Late {
		// Late points may share a first time with a stored chunk, which must stay.
		row.LateDigest = int64(xxhash.Sum64(b.Packed)>>1 | 1)
		p.count(countLate, &v.Counts.Late, b.Count)
		p.noteLate(b.First, b.Last)
	} else {
		v.FreshAt = c.Now
		p.count(countPoints, &v.Counts.Points, b.Count)
	}
	step.Write(c, schemas.StoredChunks, row)

	indexed := &v.MovementDay
	if b.Stream == schemas.Status.Name {
		indexed = &v.StatusDay
	}
	// The index lives a day longer than chunks do, so a daily rewrite outlasts them.
	if indexed.Day != row.Day || c.Now-indexed.At >= schemas.Day {
		*indexed = indexedDay{row.Day, c.Now}
		step.Write(c, schemas.ChunkDays, &schemas.ChunkDay{Vehicle: c.Key, Stream: b.Stream, Day: row.Day})
	}
}

// Settle writes the vehicle's own row.
func (p *processor) Settle(c *step.Context) error {
	v, row := &p.vehicle, &p.vehicleRow
	if found, err := step.Load(c, vehicleStates, v); !found || err != nil {
		return err
	}
	*row = schemas.Vehicle{
		Shard: schemas.ShardOf(c.Key), ID: c.Key, HeardAt: v.HeardAt, Repairing: v.Repair != nil, RefusedRepairs: v.Counts.RefusedRepairs,
		Points: v.Counts.Points, DuplicatePoints: v.Counts.Duplicate, LatePoints: v.Counts.Late, SetAsidePoints: v.Counts.SetAside,
	}
	if at := &v.Latest; at.Time != 0 {
		row.Time, row.Lat, row.Lon = &at.Time, &at.Lat, &at.Lon
		row.SpeedKPH, row.Heading = schemas.Optional(round(at.SpeedKPH)), schemas.Optional(round(at.Heading))
	}
	step.Write(c, schemas.Vehicles, row)
	return nil
}
