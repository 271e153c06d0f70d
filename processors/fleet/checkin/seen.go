package checkin

import (
	"cmp"
	"slices"

	"milepost/schemas"
)

// What is remembered of a stream's past. A point from before it cannot be told
// from a late one, so it is stored again, and reads drop the repeat.
const (
	minBeats = 4
	maxBeats = 128
	seenSpan = 10 * schemas.Minute
)

// seen is the times of recent points that have checked out, in order. Trackers
// report at a steady rate, so a drive is usually one beat.
type seen []beat

// beat is Count times, Step apart.
type beat struct {
	First schemas.Time `avro:"first"`
	Step  schemas.Time `avro:"step"`
	Count schemas.Time `avro:"count"`
}

// add takes a time later than all before it.
func (s *seen) add(t schemas.Time) {
	if n := len(*s); n > 0 {
		b := &(*s)[n-1]
		if b.Count == 1 {
			b.Step = t - b.First
		}
		if t == b.First+b.Count*b.Step {
			b.Count++
			return
		}
	}
	*s = append(*s, beat{First: t, Count: 1})
}

// last returns the latest time, or 0.
func (s seen) last() schemas.Time {
	if len(s) == 0 {
		return 0
	}
	b := s[len(s)-1]
	return b.First + (b.Count-1)*b.Step
}

func (s seen) has(t schemas.Time) bool {
	i, exact := slices.BinarySearchFunc(s, t, func(b beat, t schemas.Time) int { return cmp.Compare(b.First, t) })
	if exact || i == 0 {
		return exact
	}
	b := s[i-1]
	return t < b.First+b.Count*b.Step && (t-b.First)%b.Step == 0
}

func (s *seen) trim(now schemas.Time) {
	drop := max(len(*s)-maxBeats, 0)
	for drop < len(*s)-minBeats && (*s)[drop+1].First < now-seenSpan {
		drop++
	}
	if drop > 0 {
		*s = slices.Delete(*s, 0, drop)
	}
}
