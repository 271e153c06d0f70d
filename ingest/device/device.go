// Package device reads trackers' messages as chunks. It does no I/O beyond its readers.
//
// A value that is optional and makes no sense is left out, so that one odd
// sensor does not cost a position. Whether a number is plausible is for the
// fleet's screening to judge.
package device

import (
	"bytes"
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
	alarm   string
}

func newMessage() *message {
	return &message{fix: schemas.Fix{SpeedKPH: schemas.Absent, Heading: schemas.Absent, AccuracyM: schemas.Absent}, reading: schemas.ReadingAt(0)}
}

func (m *message) place(lat, lon float64) { m.fix.Lat, m.fix.Lon, m.placed = lat, lon, true }

// says reports whether the message has anything for the status stream.
func (m *message) says() bool {
	r := &m.reading
	return r.Engine != schemas.EngineUnsaid || r.Driver != "" || schemas.Present(r.FuelL) || schemas.Present(r.FuelPct) || schemas.Present(r.OdometerM)
}

// addTo adds the message's points. One that says nothing still shows that its tracker is alive.
func (m *message) addTo(c *schemas.Chunk, at schemas.Time) *schemas.Chunk {
	m.fix.Time, m.reading.Time, m.reading.Driver, c.Brief = at, at, label(m.reading.Driver), true
	if m.placed {
		c.Movement = append(c.Movement, m.fix)
	}
	if m.says() || !m.placed && m.alarm == "" {
		c.Status = append(c.Status, m.reading)
	}
	// Trackers' clocks count seconds, so an alarm may share its time with an
	// earlier reading, and would pass for a repeat. It gets a millisecond of its own.
	if m.alarm != "" {
		r := schemas.ReadingAt(at + 1 + schemas.Time(crc16([]byte(m.alarm))%64))
		r.Alarm = label(m.alarm)
		c.Status = append(c.Status, r)
	}
	return c
}

// label makes a name fit.
func label(name string) string {
	name = strings.ToValidUTF8(name, "\uFFFD")
	return strings.ToValidUTF8(name[:min(len(name), schemas.MaxTextBytes)], "")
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
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), v)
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
