package fleet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"

	"milepost/processors/step"
	"milepost/schemas"
)

// Late points are stored, and their span is noted. Once they stop coming, the
// vehicle asks a worker to Rerun the span, and lets nothing check out until it
// has the result: the rerun may reach the present, and then replaces the detector.

const (
	// A repair starts once no late point has come for repairLull, but within repairSoon of the first.
	repairLull, repairSoon = 2 * schemas.Second, 30 * schemas.Second
	// repairPatience is how long a result is awaited. That, and the
	// wait after it, double with each of the first few attempts.
	repairPatience = 30 * schemas.Second
	// maxSpans bounds the spans that wait. Past it the nearest two become one.
	maxSpans = 32
)

// repairs is the work that a vehicle has outstanding.
type repairs struct {
	Spans []span `avro:"spans"` // in order
	// Active, ID, Run and Parts describe the repair that is under way, if ID is set.
	Active   span         `avro:"active"`
	ID       string       `avro:"id"`
	Run      string       `avro:"run"`
	Parts    int64        `avro:"parts"`
	NotedAt  schemas.Time `avro:"noted_at"`
	DueAt    schemas.Time `avro:"due_at"` // to start, or to give up
	Attempts int64        `avro:"attempts"`
}

type span struct {
	From schemas.Time `avro:"from"`
	To   schemas.Time `avro:"to"`
}

func (r *repairs) underWay() bool { return r != nil && r.ID != "" }

// add keeps spans apart unless they are close, so that one stray point from
// years ago does not make all the time since a part of the repair.
func (r *repairs) add(s span) {
	r.Spans = append(r.Spans, s)
	slices.SortFunc(r.Spans, func(a, b span) int { return cmp.Compare(a.From, b.From) })
	for len(r.Spans) > 1 {
		gap, nearest := func(i int) schemas.Time { return r.Spans[i].From - r.Spans[i-1].To }, 1
		for i := 2; i < len(r.Spans); i++ {
			if gap(i) < gap(nearest) {
				nearest = i
			}
		}
		if gap(nearest) > stretchSpan && len(r.Spans) <= maxSpans {
			return
		}
		r.Spans[nearest-1].To = max(r.Spans[nearest-1].To, r.Spans[nearest].To)
		r.Spans = slices.Delete(r.Spans, nearest, nearest+1)
	}
}

func (p *processor) noteLate(from, to schemas.Time) {
	v, now := &p.vehicle, p.c.Now
	if p.settings.RepairWithin == 0 {
		return
	}
	if v.Repair == nil {
		v.Repair = &repairs{NotedAt: now}
	}
	r := v.Repair
	if r.add(span{from, to}); !r.underWay() && r.Attempts == 0 {
		r.DueAt = min(now+repairLull, r.NotedAt+repairSoon)
	}
	p.c.Defer()
}

// takeBackTimers deals with a backlog, whose points come in order but show that
// the silence was not what the timers took it for. The repair goes first, while
// they wait, since the detector as it is would draw nonsense from them.
func (p *processor) takeBackTimers() {
	v := &p.vehicle
	seen := max(v.Detector.Trip.PointAt, v.Desk.Released)
	first := v.Floor.time()
	if first <= seen+1 || p.settings.RepairWithin == 0 {
		return
	}
	for _, f := range p.chunk.Movement {
		if f.Time > seen {
			first = min(first, f.Time)
		}
	}
	for _, r := range p.chunk.Status {
		if r.Time > seen {
			first = min(first, r.Time)
		}
	}
	if first < v.Floor.time() {
		v.Floor = fixTurn(seen + 1)
		if p.noteLate(seen, seen); !v.Repair.underWay() && v.Repair.Attempts == 0 {
			v.Repair.DueAt = p.c.Now
			p.tendRepairs()
		}
	}
}

// tendRepairs starts the repair that is due, or gives up on the one that is overdue.
func (p *processor) tendRepairs() {
	c, v := p.c, &p.vehicle
	r := v.Repair
	if r == nil || c.Now < r.DueAt {
		return
	} else if r.underWay() {
		p.abandonRepair()
		return
	}
	if v.Stretch.Expires == 0 { // all that has checked out so far was set aside
		p.beginStretch(0)
	}
	patience := repairPatience << min(r.Attempts, 4)
	r.Active, r.Spans, r.DueAt = r.Spans[0], r.Spans[1:], c.Now+patience
	r.ID = schemas.ID(c.Now, c.Key, Repairs, strconv.FormatInt(int64(r.Active.From), 10))
	p.desk.Paused = true
	step.Write(c, schemas.Outcomes, &schemas.Outcome{ID: r.ID, Time: c.Now})
	c.Send(Repairs, c.Key, schemas.RepairRequests.Append(nil, &schemas.RepairRequest{
		ID: r.ID, From: r.Active.From, To: r.Active.To, Assumed: v.Floor.time(), PatienceMS: int64(patience),
		Head: schemas.Checkpoints.Append(nil, p.stretchUpTo(v.Desk.Released+1)),
	}))
}

// abandonRepair lets points check out for a while before it is tried again.
func (p *processor) abandonRepair() {
	r := p.vehicle.Repair
	r.add(r.Active)
	r.Attempts, r.DueAt = r.Attempts+1, p.c.Now+repairPatience<<min(r.Attempts, 6)
	p.endRepair()
}

// endRepair returns the parts of the result that have come.
func (p *processor) endRepair() (parts [][]byte) {
	r := p.vehicle.Repair
	r.ID, r.Run, r.Parts, p.desk.Paused = "", "", 0, false
	for key, part := range p.c.Range(partsKey) {
		if !bytes.HasPrefix(key, partsKey) {
			break
		}
		parts = append(parts, part)
		p.c.Delete(key)
	}
	return parts
}

// takeRepair keeps a result's parts until it has them all, so that it takes
// effect whole. A worker may answer twice or too late, which changes nothing.
func (p *processor) takeRepair(record []byte) error {
	var result schemas.RepairResult
	failure := schemas.RepairResults.Decode(record, &result)
	if failure != nil {
		return failure
	}
	err := p.step(func(v *vehicle) {
		r := v.Repair
		if !r.underWay() || result.ID != r.ID || result.Part != r.Parts || result.Part > 0 && result.Run != r.Run {
			return
		}
		if r.Run, r.Parts = result.Run, r.Parts+1; !result.Last {
			p.c.Put(binary.BigEndian.AppendUint32(bytes.Clone(partsKey), uint32(result.Part)), record)
			return
		}
		failure = p.applyRepair(append(p.endRepair(), record))
		if r.Attempts, r.NotedAt, r.DueAt = 0, p.c.Now, p.c.Now; len(r.Spans) == 0 {
			v.Repair = nil
		}
		p.c.Defer()
		p.c.Count(countExpired, p.desk.Expire(p.c))
	})
	return cmp.Or(err, failure)
}

func (p *processor) applyRepair(parts [][]byte) error {
	c, v := p.c, &p.vehicle
	var result schemas.RepairResult
	revision := v.Revision + 1
	for _, part := range parts {
		if err := schemas.RepairResults.Decode(part, &result); err != nil {
			return err
		}
		for _, change := range result.Changes {
			if change.Erase || !schemas.FleetEvents.Wrote(change.Row) {
				c.WriteRow(change.Row, change.Erase)
				continue
			}
			var e schemas.FleetEvent
			if err := schemas.FleetEvents.Decode(change.Row, &e); err != nil {
				return err
			}
			// Whatever is published next must outrank this, in case it has the same id.
			v.Revision = revision + 1
			p.publish(&e, revision)
		}
	}
	if result.Refused {
		p.count(countRefusedRepairs, &v.Counts.RefusedRepairs, 1)
		return nil
	}
	if c.Count(countRepairs, 1); len(result.Head) == 0 {
		return nil
	}
	var head schemas.Checkpoint
	err := schemas.Checkpoints.Decode(result.Head, &head)
	if err == nil {
		v.Detector, err = readDetector(head.State)
	}
	v.Stretch.Since = head.Previous
	v.Floor = max(v.Floor, readingTurn(v.Detector.Trip.PointAt))
	p.useProfile()
	return err
}
