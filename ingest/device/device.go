// Package device reads trackers' messages as chunks. It does no I/O beyond its readers.
//
// A value that is optional and makes no sense is left out, so that one odd
// sensor does not cost a position. Whether a number is plausible is for the
// fleet's screening to judge.
package device

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"milepost/schemas"
)

// message is one instant of both streams.
type message struct {
	fix     schemas.Fix
	placed  bool
	reading schemas.Reading
}

func newMessage() *message {
	return &message{fix: schemas.Fix{SpeedKPH: schemas.Absent, Heading: schemas.Absent, AccuracyM: schemas.Absent}, reading: schemas.ReadingAt(0)}
}

func (m *message) place(lat, lon float64) { m.fix.Lat, m.fix.Lon, m.placed = lat, lon, true }

// addTo adds the message's points. One that says nothing still shows that its tracker is alive.
func (m *message) addTo(c *schemas.Chunk, at schemas.Time) *schemas.Chunk {
	m.fix.Time, m.reading.Time, c.Brief = at, at, true
	if m.placed {
		c.Movement = append(c.Movement, m.fix)
	}
	r := &m.reading
	if !m.placed || r.Engine != schemas.EngineUnsaid || r.Driver+r.Alarm != "" ||
		schemas.Present(r.FuelL) || schemas.Present(r.FuelPct) || schemas.Present(r.OdometerM) {
		c.Status = append(c.Status, *r)
	}
	return c
}

// number reads text or a JSON value, and returns nil if it is not a number.
func number(v any) *float64 {
	switch v := v.(type) {
	case float64:
		return &v
	case string:
		if v == "" { // as most are, and an error would cost an allocation
			return nil
		}
		if f, err := strconv.ParseFloat(strings.TrimSpace(v), 64); err == nil {
			return &f
		}
	}
	return nil
}

// known scales a number, of which trackers give a negative one for "unknown".
func known(v any, factor float64) float64 {
	if f := number(v); f != nil && *f >= 0 {
		return *f * factor
	}
	return schemas.Absent
}

// unmarshal leaves out a value of the wrong type, and reads the rest.
func unmarshal(body []byte, v any) error {
	err := json.Unmarshal(body, v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); err == nil || ok && wrong.Field != "" {
		return nil
	}
	return errors.New("the message is not a JSON object")
}

func text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return ""
}
