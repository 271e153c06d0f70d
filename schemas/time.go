package schemas

import (
	"errors"
	"time"
)

// Time is an instant in Unix milliseconds. As text it is RFC 3339, in UTC.
type Time int64

// Spans that can be added to a Time.
const (
	Second Time = 1000
	Minute      = 60 * Second
	Hour        = 60 * Minute
	Day         = 24 * Hour
)

// EndOfTime is 9999-01-01: past any time that is accepted, and within what Scylla can hold.
const EndOfTime Time = 253_370_764_800_000

// At drops what t has below a millisecond.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Span converts a duration to what can be added to a Time.
func Span(d time.Duration) Time { return Time(d.Milliseconds()) }

// Go returns t in UTC.
func (t Time) Go() time.Time { return time.UnixMilli(int64(t)).UTC() }

// Seconds reads t as a span.
func (t Time) Seconds() float64 { return float64(t) / float64(Second) }

// Midnight returns the start of t's UTC day, for times since 1970.
func (t Time) Midnight() Time { return t - t%Day }

func (t Time) String() string { return t.Go().Format(time.RFC3339Nano) }

func (t Time) MarshalText() ([]byte, error) { return t.Go().MarshalText() }

var errNotTime = errors.New("not an RFC 3339 time such as 2027-03-01T09:00:00Z")

func (t *Time) UnmarshalText(text []byte) error {
	var parsed time.Time
	if parsed.UnmarshalText(text) != nil {
		return errNotTime
	}
	*t = At(parsed)
	return nil
}
