package schemas

// FixJSON is a Fix as the HTTP API takes and shows it.
type FixJSON struct {
	Time      *Time    `json:"time" nullable:"false"`
	Lat       *float64 `json:"lat" nullable:"false"`
	Lon       *float64 `json:"lon" nullable:"false"`
	SpeedKPH  *float64 `json:"speed_kph,omitempty"`
	Heading   *float64 `json:"heading,omitempty" doc:"Degrees clockwise from north."`
	AccuracyM *float64 `json:"accuracy_m,omitempty"`
	Valid     *bool    `json:"valid,omitempty" doc:"False if the receiver had no fix. Such a position is stored, but not used."`
}

// ReadingJSON is a Reading as the HTTP API takes and shows it.
type ReadingJSON struct {
	Time      *Time    `json:"time" nullable:"false"`
	EngineOn  *bool    `json:"engine_on,omitempty"`
	FuelL     *float64 `json:"fuel_l,omitempty"`
	FuelPct   *float64 `json:"fuel_pct,omitempty"`
	OdometerM *float64 `json:"odometer_m,omitempty"`
	Driver    string   `json:"driver,omitempty" maxLength:"128"`
	Alarm     string   `json:"alarm,omitempty" maxLength:"128" doc:"What the device raised, such as sos."`
}

// ChunkJSON is a Chunk as the HTTP API takes it.
type ChunkJSON struct {
	Movement    []FixJSON     `json:"movement,omitempty" maxItems:"10000"`
	Status      []ReadingJSON `json:"status,omitempty" maxItems:"10000"`
	PreviousEnd *Time         `json:"previous_end,omitempty" doc:"The last time in this stream's previous chunk."`
	Complete    bool          `json:"complete,omitempty" doc:"Nothing earlier than this chunk's last point is still to come, in either stream."`
	Final       bool          `json:"final,omitempty" doc:"The recording ends here."`
	Brief       bool          `json:"brief,omitempty" doc:"Both streams come together, so wait only seconds for earlier chunks."`
}

func (f Fix) JSON() FixJSON {
	j := FixJSON{&f.Time, &f.Lat, &f.Lon, Optional(f.SpeedKPH), Optional(f.Heading), Optional(f.AccuracyM), nil}
	if !f.Valid() {
		j.AccuracyM, j.Valid = nil, new(false)
	}
	return j
}

func (r Reading) JSON() ReadingJSON {
	return ReadingJSON{&r.Time, r.Engine.Flag(), Optional(r.FuelL), Optional(r.FuelPct), Optional(r.OdometerM), r.Driver, r.Alarm}
}

func (c *Chunk) JSON() ChunkJSON {
	j := ChunkJSON{Complete: c.Complete, Final: c.Final, Brief: c.Brief}
	for _, f := range c.Movement {
		j.Movement = append(j.Movement, f.JSON())
	}
	for _, r := range c.Status {
		j.Status = append(j.Status, r.JSON())
	}
	if c.Linked {
		j.PreviousEnd = &c.PreviousEnd
	}
	return j
}
