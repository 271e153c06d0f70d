package checkin

import (
	"milepost/schemas"
)

// lane is the part of the desk that serves one stream.
type lane[P schemas.Point] struct {
	schemas.Stream[P]
	*stream
	desk        *Desk
	runs, links kind
	points      []P // scratch
	// arrived is the run that has just checked in. Half of all runs check out
	// at once, so it is queued only if it has not.
	arrived []P
	packed  []byte
}

// checkIn passes on and queues the points that are new, and counts the rest.
// Of two points with one time, the first to come stands.
func (l *lane[P]) checkIn(points []P) (duplicates int) {
	if len(points) == 0 {
		return 0
	}
	sent, released := len(points), l.desk.Released
	points = schemas.InOrder(points)
	if first, last := schemas.TimeOf(&points[0]), schemas.TimeOf(&points[len(points)-1]); first <= max(l.Newest, released) {
		waiting := l.waiting(first, last)
		fresh := points[:0]
		for _, p := range points {
			if t := schemas.TimeOf(&p); !l.Seen.has(t) && !holds(waiting, t) {
				fresh = append(fresh, p)
			}
		}
		points = fresh
	}
	late := schemas.CountThrough(points, released-1)
	if tied := holds(points, released); tied && l.desk.Paused { // a repair may be reading it from the store
		late++
		l.Seen.add(released)
	} else if tied {
		l.desk.tied = true
	}
	l.keep(points[:late], true)
	l.keep(points[late:], false)
	return sent - len(points)
}

func holds[P schemas.Point](points []P, t schemas.Time) bool {
	n := schemas.CountThrough(points, t)
	return n > 0 && schemas.TimeOf(&points[n-1]) == t
}

func (l *lane[P]) keep(points []P, late bool) {
	for len(points) > 0 {
		first := schemas.TimeOf(&points[0])
		n := schemas.CountThrough(points, first+schemas.MaxStoredSpan)
		last := schemas.TimeOf(&points[n-1])
		l.seat()
		l.packed = l.Pack(l.packed[:0], points[:n])
		l.desk.To.Keep(Batch{Stream: l.Name, First: first, Last: last, Count: n, Packed: l.packed, Late: late})
		if !late {
			l.arrived, l.Newest = points[:n], max(l.Newest, last)
		}
		points = points[n:]
	}
}

// seat queues the run that has arrived, if there is one.
func (l *lane[P]) seat() {
	if n := len(l.arrived); n > 0 {
		l.desk.wait(entry{kind: l.runs, from: schemas.TimeOf(&l.arrived[0]), last: schemas.TimeOf(&l.arrived[n-1]), body: l.packed})
		l.arrived = nil
	}
}

// waiting returns, in order, the points of the runs that overlap a span.
func (l *lane[P]) waiting(first, last schemas.Time) []P {
	l.points = l.points[:0]
	for run := range l.desk.queue(l.runs, first-schemas.MaxStoredSpan) {
		if run.from > last {
			break
		}
		if run.last >= first {
			l.unpack(run)
		}
	}
	return schemas.InOrder(l.points)
}

// take returns, in order, the points through t that have not checked out. A
// run that reaches past t stays whole, to be unpacked again.
func (l *lane[P]) take(t schemas.Time) []P {
	l.points = l.points[:0]
	for run := range l.desk.queue(l.runs, 0) {
		if run.from > t {
			break
		}
		if l.unpack(run); run.last <= t {
			l.desk.remove(run)
		}
	}
	points := l.arrived
	if n := len(points); n > 0 && schemas.TimeOf(&points[n-1]) <= t {
		l.arrived = nil
	}
	if len(l.points) > 0 {
		l.points = append(l.points, points...)
		points = schemas.InOrder(l.points)
	}
	points = points[schemas.CountThrough(points, l.Seen.last()):schemas.CountThrough(points, t)]
	for i := range points {
		l.Seen.add(schemas.TimeOf(&points[i]))
	}
	l.Seen.trim(t)
	return points
}

func (l *lane[P]) unpack(run entry) {
	var err error
	if l.points, err = l.Unpack(l.points, run.body); err != nil {
		panic(err) // packed by this package
	}
}

// link notes that the stream has nothing between previousEnd and a chunk that
// runs to last.
func (l *lane[P]) link(previousEnd, last schemas.Time) {
	switch {
	case last <= l.Through:
	case previousEnd <= l.Through:
		l.Through = last
	case previousEnd < last: // any other hint is nonsense, and could wait for ever
		l.desk.wait(entry{kind: l.links, from: previousEnd, last: last})
	}
}

func (l *lane[P]) followLinks() {
	for link := range l.desk.queue(l.links, 0) {
		if link.from > l.Through {
			break
		}
		l.Through = max(l.Through, link.last)
		l.desk.remove(link)
	}
}
