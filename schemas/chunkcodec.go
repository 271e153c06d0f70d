package schemas

import "slices"

// FleetInput is the schema of the fleet's input topic. Nearly all that
// Milepost reads is chunks, so they alone have a codec written out by hand.
var FleetInput = Known.Newest("fleet-input")

const chunkBranch = 0

// Append adds the chunk to dst as a framed FleetInput.
func (c *Chunk) Append(dst []byte) []byte {
	b := AppendLong(FleetInput.appendFrame(dst), chunkBranch)
	if len(c.Movement) > 0 {
		b = AppendLong(b, len(c.Movement))
	}
	for _, f := range c.Movement {
		b = appendDouble(appendDouble(AppendLong(b, f.Time), f.Lat), f.Lon)
		b = appendOptionalFloat(b, f.SpeedKPH)
		b = appendOptionalFloat(b, f.Heading)
		b = appendOptionalFloat(b, f.AccuracyM)
	}
	b = append(b, 0)
	if len(c.Status) > 0 {
		b = AppendLong(b, len(c.Status))
	}
	for _, r := range c.Status {
		if b = appendPresent(AppendLong(b, r.Time), r.Engine != EngineUnsaid); r.Engine != EngineUnsaid {
			b = appendBoolean(b, r.Engine == EngineOn)
		}
		b = appendOptionalFloat(appendOptionalFloat(b, r.FuelL), r.FuelPct)
		if b = appendPresent(b, Present(r.OdometerM)); Present(r.OdometerM) {
			b = appendDouble(b, r.OdometerM)
		}
		for _, text := range [...]string{r.Driver, r.Alarm} {
			if b = appendPresent(b, text != ""); text != "" {
				b = AppendBytes(b, text)
			}
		}
	}
	b = append(b, 0)
	if b = appendPresent(b, c.Linked); c.Linked {
		b = AppendLong(b, c.PreviousEnd)
	}
	return appendBoolean(appendBoolean(appendBoolean(b, c.Complete), c.Final), c.Brief)
}

// Decode reads a framed FleetInput into c, reusing its slices.
func (c *Chunk) Decode(record []byte) error {
	datum, err := Known.Upgrade(record, FleetInput)
	if err != nil {
		return err
	}
	return c.DecodeDatum(datum)
}

// DecodeDatum is Decode for a datum of the newest version.
func (c *Chunk) DecodeDatum(datum []byte) (err error) {
	branch, r := Reader(datum).Long()
	if branch != chunkBranch {
		return errMalformed
	}
	*c = Chunk{Movement: c.Movement[:0], Status: c.Status[:0]}
	if c.Movement, r, err = readArray(c.Movement, r, MaxChunkPoints, readFixes); err != nil {
		return err
	}
	if c.Status, r, err = readArray(c.Status, r, MaxChunkPoints-len(c.Movement), readReadings); err != nil {
		return err
	}
	if c.Linked, r = r.present(); c.Linked {
		var end int64
		end, r = r.Long()
		c.PreviousEnd = Time(end)
	}
	c.Complete, r = r.boolean()
	c.Final, r = r.boolean()
	c.Brief, r = r.boolean()
	return r.end()
}

// readArray adds an array's points, of which there may be at most room.
func readArray[P Point](points []P, r Reader, room int, fill func([]P, Reader) Reader) ([]P, Reader, error) {
	for {
		var n uint64
		if n, r = r.block(); n == 0 {
			return points, r, nil
		}
		from := len(points)
		if n > uint64(room-from) {
			return points, r, ErrTooManyPoints
		}
		points = slices.Grow(points, int(n))[:from+int(n)]
		r = fill(points[from:], r)
	}
}

func readFixes(fixes []Fix, r Reader) Reader {
	for i := range fixes {
		f := &fixes[i]
		*(*int64)(&f.Time), r = r.Long()
		f.Lat, r = r.double()
		f.Lon, r = r.double()
		f.SpeedKPH, r = r.optionalFloat()
		f.Heading, r = r.optionalFloat()
		f.AccuracyM, r = r.optionalFloat()
	}
	return r
}

func readReadings(readings []Reading, r Reader) Reader {
	var driver string
	var is bool
	for i := range readings {
		s := &readings[i]
		*(*int64)(&s.Time), r = r.Long()
		s.Engine, s.OdometerM, s.Driver, s.Alarm = EngineUnsaid, Absent, "", ""
		if is, r = r.present(); is {
			s.Engine = EngineOff
			if is, r = r.boolean(); is {
				s.Engine = EngineOn
			}
		}
		s.FuelL, r = r.optionalFloat()
		s.FuelPct, r = r.optionalFloat()
		if is, r = r.present(); is {
			s.OdometerM, r = r.double()
		}
		if is, r = r.present(); is {
			driver, r = r.text(driver)
			s.Driver = driver
		}
		if is, r = r.present(); is {
			s.Alarm, r = r.text("")
		}
	}
	return r
}
