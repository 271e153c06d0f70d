package recording

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

const (
	// maxVehicles bounds zone.previous, which starts afresh when it is full.
	maxVehicles = 1 << 17
	// A row may be this much older than the one above it and still be taken
	// as out of order, or from a newest-first file, rather than an hour later.
	maxStepBack = 15 * time.Minute
)

// A zone turns wall-clock times into instants.
type zone struct {
	location *time.Location
	stated   bool                  // by the options or the header
	previous map[string]*time.Time // by vehicle

	assumedUTC, assumedFirst bool
}

func newZone(option *time.Location, headerSaysUTC bool) zone {
	if headerSaysUTC {
		option = time.UTC
	}
	return zone{location: cmp.Or(option, time.UTC), stated: option != nil, previous: map[string]*time.Time{}}
}

func (z *zone) place(wall time.Time, c clock, vehicle string) (time.Time, error) {
	if c.hasOffset {
		return wall.Add(-c.offset), nil
	}
	if z.location == time.UTC && c.zoneName == "" {
		z.assumedUTC = !z.stated
		return wall, nil
	}
	first, last := z.instants(wall, c.zoneName)
	switch {
	case first.IsZero() && c.zoneName != "":
		return first, fmt.Errorf("is not a time in %s: name its zone with --zone", z.location)
	case first.IsZero():
		return first, fmt.Errorf("does not exist in %s, where the clocks went forward (see --zone)", z.location)
	}
	previous := z.previous[vehicle]
	if previous == nil {
		if len(z.previous) == maxVehicles {
			clear(z.previous)
		}
		previous = new(time.Time)
		z.previous[strings.Clone(vehicle)] = previous
		z.assumedFirst = z.assumedFirst || !first.Equal(last)
	}
	if previous.Sub(first) > maxStepBack {
		first = last
	}
	*previous = first
	return first, nil
}

// instants returns when the zone's clocks showed wall: two different instants
// in the hour that autumn repeats, and zeros in the hour that spring skips.
// time.Date would pick one in both cases without saying so.
func (z *zone) instants(wall time.Time, zoneName string) (first, last time.Time) {
	for _, probe := range [...]time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(probe).In(z.location).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		if name, actual := t.In(z.location).Zone(); actual == offset && (zoneName == "" || zoneName == name) {
			first, last = cmp.Or(first, t), t
		}
	}
	return first, last
}

func (z *zone) notes() []string {
	switch {
	case z.assumedUTC:
		return []string{"times with no offset were read as UTC; --zone overrides that"}
	case z.assumedFirst:
		return []string{fmt.Sprintf("a vehicle starts in the hour that the clock change in %s (--zone) repeats; it was read as the first of the two", z.location)}
	}
	return nil
}
