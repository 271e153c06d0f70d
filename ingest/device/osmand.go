package device

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"milepost/schemas"
)

const kphPerKnot, kphPerMPS = 1.852, 3.6

// OsmAndID returns the id in a message's parameters.
func OsmAndID(params url.Values) string { return cmp.Or(params.Get("id"), params.Get("deviceid")) }

// OsmAnd reads a message from the parameters of a query or a form.
func OsmAnd(params url.Values, now schemas.Time) (*schemas.Chunk, error) {
	m := newMessage()
	at, err := osmAndTime(params.Get("timestamp"), now)
	if err != nil {
		return nil, err
	}
	lat, lon := params.Get("lat"), params.Get("lon")
	if location := params.Get("location"); location != "" {
		lat, lon, _ = strings.Cut(location, ",")
	}
	m.attributes(params.Get)
	switch y, x := number(lat), number(lon); {
	case y != nil && x != nil:
		m.place(*y, *x)
	case m.says() || m.alarm != "":
	case lat != "" || lon != "":
		return nil, errors.New("lat and lon must both be numbers")
	case !params.Has("timestamp") && !params.Has("batt") && OsmAndID(params) == "": // not even a heartbeat
		return nil, errors.New("it has none of OsmAnd's parameters, such as lat and lon")
	}
	m.fix.SpeedKPH = known(params.Get("speed"), kphPerKnot)
	m.fix.Heading = known(cmp.Or(params.Get("bearing"), params.Get("heading")), 1)
	m.fix.AccuracyM = known(params.Get("accuracy"), 1)
	if valid := params.Get("valid"); valid != "" && !strings.EqualFold(valid, "true") && valid != "1" {
		m.fix.AccuracyM = schemas.NoFix
	}
	return m.addTo(new(schemas.Chunk), at), nil
}

// attributes takes the names that are conventional in either form.
func (m *message) attributes(get func(string) string) {
	r := &m.reading
	if on, err := strconv.ParseBool(get("ignition")); err == nil {
		r.Engine = schemas.EngineOf(&on)
	}
	r.FuelL, r.FuelPct, r.OdometerM = known(get("fuel"), 1), known(get("fuelLevel"), 1), known(get("odometer"), 1)
	r.Driver, m.alarm = get("driverUniqueId"), get("alarm")
}

func osmAndTime(text string, now schemas.Time) (schemas.Time, error) {
	if text == "" {
		return now, nil
	}
	if unix := number(text); unix != nil && math.Abs(*unix) < 1e15 {
		if *unix < math.MaxInt32 {
			*unix *= 1000
		}
		return schemas.Time(math.Round(*unix)), nil
	}
	if strings.Contains(text, "T") {
		text = strings.Replace(text, " ", "+", 1) // which a query that is not escaped turns into a space
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", time.DateTime} {
		if t, err := time.Parse(layout, text); err == nil {
			return schemas.At(t), nil
		}
	}
	return 0, fmt.Errorf("timestamp %.40q is not Unix time, ISO 8601 with a zone, or a date and time in UTC", text)
}

// OsmAndJSON reads the JSON form. It returns the device's id even if the rest cannot be used.
func OsmAndJSON(body []byte) (id string, _ *schemas.Chunk, _ error) {
	var j struct {
		DeviceID any `json:"device_id"`
		Location struct {
			Timestamp any
			Coords    *struct{ Latitude, Longitude, Speed, Heading, Accuracy any }
			Odometer  any
			Alarm     string
			Extras    map[string]any
		}
	}
	err := unmarshal(body, &j)
	if id = text(j.DeviceID); err != nil {
		return id, nil, err
	} else if text(j.Location.Timestamp) == "" {
		return id, nil, errors.New("location.timestamp is required")
	}
	at, err := osmAndTime(text(j.Location.Timestamp), 0)
	if err != nil {
		return id, nil, err
	}
	m := newMessage()
	if c := j.Location.Coords; c != nil {
		lat, lon := number(c.Latitude), number(c.Longitude)
		if lat == nil || lon == nil {
			return id, nil, errors.New("location.coords needs a latitude and a longitude")
		}
		m.place(*lat, *lon)
		m.fix.SpeedKPH, m.fix.Heading, m.fix.AccuracyM = known(c.Speed, kphPerMPS), known(c.Heading, 1), known(c.Accuracy, 1)
	}
	m.attributes(func(name string) string { return text(j.Location.Extras[name]) })
	m.alarm = cmp.Or(j.Location.Alarm, m.alarm)
	if meters := known(j.Location.Odometer, 1); meters > 0 { // the app may leave it at 0
		m.reading.OdometerM = meters
	}
	return id, m.addTo(new(schemas.Chunk), at), nil
}
