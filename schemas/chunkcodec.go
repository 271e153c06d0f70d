package schemas

// FleetInput is the schema of the fleet's input topic. Nearly all that
// Milepost reads is chunks, so they alone have a codec written out by hand.
var FleetInput = Known.Newest("fleet-input")

const chunkBranch = 0

// Append adds the chunk to dst as a framed FleetInput.
func (c *Chunk) Append(dst []byte) []byte {
	b := appendLong(FleetInput.appendFrame(dst), chunkBranch)
	if len(c.Movement) > 0 {
		b = appendLong(b, len(c.Movement))
	}
	for _, f := range c.Movement {
		b = appendDouble(appendDouble(appendLong(b, f.Time), f.Lat), f.Lon)
		b = appendOptionalFloat(b, f.SpeedKPH)
		b = appendOptionalFloat(b, f.Heading)
		b = appendOptionalFloat(b, f.AccuracyM)
	}
	b = append(b, 0)
	if len(c.Status) > 0 {
		b = appendLong(b, len(c.Status))
	}
	for _, r := range c.Status {
		if b = appendPresent(appendLong(b, r.Time), r.Engine != EngineUnsaid); r.Engine != EngineUnsaid {
			b = appendBoolean(b, r.Engine == EngineOn)
		}
		b = appendOptionalFloat(appendOptionalFloat(b, r.FuelL), r.FuelPct)
		if b = appendPresent(b, Present(r.OdometerM)); Present(r.OdometerM) {
			b = appendDouble(b, r.OdometerM)
		}
		if b = appendPresent(b, r.Driver != ""); r.Driver != "" {
			b = appendBytes(b, r.Driver)
		}
	}
	b = append(b, 0)
	if b = appendPresent(b, c.Linked); c.Linked {
		b = appendLong(b, c.PreviousEnd)
	}
	return appendBoolean(appendBoolean(b, c.Complete), c.Final)
}

// Decode reads a framed FleetInput into c, reusing its slices.
func (c *Chunk) Decode(record []byte) error {
	datum, err := Known.Upgrade(record, FleetInput)
	if err != nil {
		return err
	}
	r := reader{b: datum}
	if r.long() != chunkBranch {
		return errMalformed
	}
	*c = Chunk{Movement: c.Movement[:0], Status: c.Status[:0]}
	for n := c.admit(&r); n > 0; n = c.admit(&r) {
		for range n {
			c.Movement = append(c.Movement, Fix{
				Time: Time(r.long()), Lat: r.double(), Lon: r.double(),
				SpeedKPH: r.optionalFloat(), Heading: r.optionalFloat(), AccuracyM: r.optionalFloat(),
			})
		}
	}
	var driver string
	for n := c.admit(&r); n > 0; n = c.admit(&r) {
		for range n {
			s := Reading{Time: Time(r.long()), OdometerM: Absent}
			if r.present() {
				if s.Engine = EngineOff; r.boolean() {
					s.Engine = EngineOn
				}
			}
			s.FuelL, s.FuelPct = r.optionalFloat(), r.optionalFloat()
			if r.present() {
				s.OdometerM = r.double()
			}
			if r.present() {
				if name := r.bytes(); string(name) != driver { // allocates once a driver
					driver = string(name)
				}
				s.Driver = driver
			}
			c.Status = append(c.Status, s)
		}
	}
	if c.Linked = r.present(); c.Linked {
		c.PreviousEnd = Time(r.long())
	}
	c.Complete, c.Final = r.boolean(), r.boolean()
	return r.end()
}

// admit returns the count of the next block of points, if the chunk has room.
func (c *Chunk) admit(r *reader) uint64 {
	n := r.block()
	if n > uint64(MaxChunkPoints-len(c.Movement)-len(c.Status)) {
		r.fail(ErrTooManyPoints)
		return 0
	}
	return n
}
