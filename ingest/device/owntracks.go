package device

import (
	"bytes"
	"errors"
	"math"
	"strings"

	"milepost/schemas"
)

// OwnTracks reads a message, and the device that its topic names. The chunk is
// nil for the kinds of message that hold no position.
func OwnTracks(body []byte) (id string, _ *schemas.Chunk, _ error) {
	var j struct {
		Type                                              string `json:"_type"`
		Topic, T                                          string
		Lat, Lon, Tst, Vel, Cog, Acc, Ign, Odometer, Flvl any
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return "", nil, nil
	}
	err := unmarshal(body, &j)
	if id = j.Topic[strings.LastIndexByte(j.Topic, '/')+1:]; err != nil || j.Type != "location" {
		return id, nil, err
	}
	lat, lon, unix := number(j.Lat), number(j.Lon), number(j.Tst)
	if lat == nil || lon == nil || unix == nil || !(math.Abs(*unix) < 1e12) {
		return id, nil, errors.New("a location needs lat, lon and tst")
	}
	m := newMessage()
	m.place(*lat, *lon)
	m.fix.SpeedKPH, m.fix.Heading, m.fix.AccuracyM = known(j.Vel, 1), known(j.Cog, 1), known(j.Acc, 1)
	m.reading.FuelPct, m.reading.OdometerM = known(j.Flvl, 1), known(j.Odometer, 1000)
	if on, said := j.Ign.(bool); said || strings.EqualFold(j.T, "i") {
		m.reading.Engine = schemas.EngineOf(new(on || j.T == "i"))
	}
	return id, m.addTo(new(schemas.Chunk), schemas.Time(*unix*1000)), nil
}
