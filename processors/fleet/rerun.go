package fleet

import (
	"bytes"
	"cmp"
	"errors"
	"iter"

	"milepost/processors/fleet/fence"
	"milepost/processors/fleet/watch"
	"milepost/schemas"
)

// History is what is stored of one vehicle. Each list is in order over
// [from, to), and an error is the last thing that it yields.
type History interface {
	Fixes(from, to schemas.Time) iter.Seq2[schemas.Fix, error]
	Readings(from, to schemas.Time) iter.Seq2[schemas.Reading, error]
	Ends(from, to schemas.Time) iter.Seq2[*schemas.RecordingEnd, error]
	Checkpoints(from, to schemas.Time) iter.Seq2[*schemas.Checkpoint, error]
	// CheckpointBefore returns the last one before t, or nil.
	CheckpointBefore(t schemas.Time) (*schemas.Checkpoint, error)
	Events(from, to schemas.Time) iter.Seq2[*schemas.FleetEvent, error]
	Trips(from, to schemas.Time) iter.Seq2[*schemas.Trip, error]
	// Fences returns the geofences as they were at a generation.
	Fences(generation int64) (*fence.Index, error)
}

// errExpired refuses a rerun that would take missing points for a quiet spell,
// and retract all that had happened in it.
var errExpired = errors.New("some of the points needed are no longer stored")

// Rerun answers a request. It runs the detector from the checkpoint before the
// late points until, after them, it is in the state that a later checkpoint
// has, and returns how the events and rows of that span must change.
func (s *Settings) Rerun(vehicleID string, request *schemas.RepairRequest, h History, now schemas.Time) (*schemas.RepairResult, error) {
	r := &rerun{settings: s, vehicle: vehicleID, history: h, now: now}
	r.detector = watch.NewDetector(&r.state)
	result, err := r.run(request)
	if errors.Is(err, errExpired) {
		result, err = &schemas.RepairResult{Refused: true}, nil
	}
	if err == nil {
		result.ID, result.Last = request.ID, true
	}
	return result, err
}

type rerun struct {
	settings *Settings
	vehicle  string
	history  History
	now      schemas.Time

	state    watch.State
	detector *watch.Detector
	// old ends the stretch that is being rerun, and says what applied to it.
	old         *schemas.Checkpoint
	checkpoints []*schemas.Checkpoint // the new ones
	previous    schemas.Time          // the time of the last
}

func (r *rerun) run(request *schemas.RepairRequest) (*schemas.RepairResult, error) {
	var head schemas.Checkpoint
	start, err := r.history.CheckpointBefore(request.From)
	if err := cmp.Or(err, schemas.Checkpoints.Decode(request.Head, &head)); err != nil {
		return nil, err
	}
	if start != nil {
		if r.state, err = readDetector(start.State); err != nil {
			return nil, err
		}
		r.previous = start.Time
	}
	changes := diff{rerun: r, after: slot{r.state.Order.At, r.state.Order.Rank}, tripsFrom: r.state.Trip.EventAt}

	from := r.previous
	for old, err := range r.history.Checkpoints(from+1, head.Time) {
		if err == nil {
			err = r.stretch(from, old)
		}
		if err != nil {
			return nil, err
		}
		r.detector.Expire(old.Time)
		if from = old.Time; bytes.Equal(r.checkpoint(old.Time).State, old.State) && old.Time > request.To {
			return changes.through(slot{r.state.Order.At, r.state.Order.Rank}, nil)
		}
	}
	if err := r.stretch(from, &head); err != nil {
		return nil, err
	}
	r.detector.Expire(request.Assumed)
	head.Previous, head.State = r.previous, appendDetector(nil, &r.state)
	return changes.through(slot{time: schemas.EndOfTime}, &head)
}

// checkpoint ends a stretch.
func (r *rerun) checkpoint(at schemas.Time) *schemas.Checkpoint {
	c := *r.old
	c.Time, c.Previous, c.State = at, r.previous, appendDetector(nil, &r.state)
	r.previous, r.checkpoints = at, append(r.checkpoints, &c)
	return &c
}

// stretch reruns the points from a time up to an old checkpoint.
func (r *rerun) stretch(from schemas.Time, old *schemas.Checkpoint) error {
	if r.old = old; old.Previous != from || old.Expires <= r.now {
		return errExpired
	}
	var profile schemas.Profile
	fences, err := r.history.Fences(old.Generation)
	if err == nil && len(old.Profile) > 0 {
		err = schemas.Profiles.Decode(old.Profile, &profile)
	}
	if err != nil {
		return err
	}
	d := r.detector
	d.Use(new(r.settings.rules(&profile)), fences, r.vehicle, profile.Groups)
	d.Refit()

	fixes := pull(r.history.Fixes(from, old.Time), func(f schemas.Fix) schemas.Time { return f.Time })
	readings := pull(r.history.Readings(from, old.Time), func(r schemas.Reading) schemas.Time { return r.Time })
	ends := pull(r.history.Ends(from, old.Time), func(e *schemas.RecordingEnd) schemas.Time { return e.Time })
	defer func() { fixes.stop(); readings.stop(); ends.stop() }()
	for {
		at, last := min(fixes.at, readings.at), r.state.Trip.PointAt
		if err := cmp.Or(fixes.err, readings.err, ends.err); err != nil || min(at, ends.at) == schemas.EndOfTime {
			return err
		}
		if ends.at < at {
			d.End()
			ends.advance()
			continue
		}
		if last != 0 && last >= r.previous && at/stretchSpan != last/stretchSpan {
			d.Expire(at)
			r.checkpoint(at)
		}
		if fixes.at == at {
			d.Fix(&fixes.item)
			fixes.advance()
		} else {
			d.Reading(&readings.item)
			readings.advance()
		}
	}
}

// cursor is the next item of a list, and its time.
type cursor[T any] struct {
	item    T
	at      schemas.Time // schemas.EndOfTime after the last
	err     error
	advance func()
	stop    func()
}

func pull[T any](list iter.Seq2[T, error], timeOf func(T) schemas.Time) *cursor[T] {
	next, stop := iter.Pull2(list)
	c := &cursor[T]{stop: stop}
	c.advance = func() {
		more := false
		if c.item, c.err, more = next(); more && c.err == nil {
			c.at = timeOf(c.item)
		} else {
			c.at = schemas.EndOfTime
		}
	}
	c.advance()
	return c
}
