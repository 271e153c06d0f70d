package recording

import (
	"errors"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"milepost/schemas"
)

const maxNameBytes = schemas.MaxTextBytes

var engineOn, engineOff = true, false

// A parser turns records into rows.
type parser struct {
	columns *columns
	style   style
	stamps  stampReader
	zone    zone
}

func (p *parser) row(rec record) Row {
	row := Row{Line: rec.line, Problem: rec.problem}
	if row.Problem == "" {
		row.Problem = p.fill(&row, rec)
	}
	return row
}

// fill returns a problem when who, when or where cannot be read. Any other
// unreadable value costs only itself.
func (p *parser) fill(row *Row, rec record) (problem string) {
	var err error
	if row.Vehicle, err = name(p.columns[fieldVehicle].cell(rec)); err != nil {
		return p.columns[fieldVehicle].fault(rec, err)
	}
	row.VehicleBlank = row.Vehicle == "" && p.columns[fieldVehicle].found()
	if row.Time, err = p.time(rec, row.Vehicle); err != nil {
		return timeFault(p.columns, rec, err)
	}
	if row.Lat, err = p.coordinate(rec, fieldLat, fieldNorthSouth, "N", "S"); err != nil {
		return p.columns[fieldLat].fault(rec, err)
	}
	if row.Lon, err = p.coordinate(rec, fieldLon, fieldEastWest, "E", "W"); err != nil {
		return p.columns[fieldLon].fault(rec, err)
	}
	switch noLat, noLon := math.IsNaN(row.Lat), math.IsNaN(row.Lon); {
	case noLon && !noLat:
		return p.columns[fieldLat].fault(rec, errors.New("has no longitude"))
	case noLat && !noLon:
		return p.columns[fieldLon].fault(rec, errors.New("has no latitude"))
	}

	var dropped []string
	check := func(f field, err error) {
		if err != nil {
			dropped = append(dropped, p.columns[f].fault(rec, err))
		}
	}
	optional := func(f field) float64 {
		v, err := number(p.columns[f].cell(rec), f, p.columns[f].scale, p.style.decimalMark)
		check(f, err)
		return v
	}
	row.SpeedKPH, row.Heading, row.AccuracyM = optional(fieldSpeed), optional(fieldHeading), optional(fieldAccuracy)
	row.FuelL, row.FuelPct, row.OdometerM = optional(fieldFuelL), optional(fieldFuelPct), optional(fieldOdometer)
	row.Engine, err = engine(p.columns[fieldEngine].cell(rec))
	check(fieldEngine, err)
	row.Driver, err = name(p.columns[fieldDriver].cell(rec))
	check(fieldDriver, err)
	row.Dropped = strings.Join(dropped, "; ")

	if math.IsNaN(row.Lat) && !row.hasStatus() {
		return strings.Join(append(dropped, "no position or status"), "; ")
	}
	return ""
}

func (r *Row) hasStatus() bool {
	return r.Engine != nil || r.Driver != "" || !math.IsNaN(r.FuelL) || !math.IsNaN(r.FuelPct) || !math.IsNaN(r.OdometerM)
}

func (p *parser) time(rec record, vehicle string) (time.Time, error) {
	s, err := p.stamps.read(p.columns, rec)
	if err != nil {
		return time.Time{}, err
	}
	wall, err := s.wall(p.style.dateOrder)
	if err != nil {
		return time.Time{}, err
	}
	return p.zone.place(wall, s.clock, vehicle)
}

// coordinate reads decimal degrees. GPS loggers may give the sign as a compass
// letter, after the number or in a column of its own.
func (p *parser) coordinate(rec record, f, side field, plus, minus string) (float64, error) {
	text, negative := strings.CutSuffix(p.columns[f].cell(rec), minus)
	if !absent(text) {
		text = strings.TrimSuffix(text, plus)
	}
	v, err := number(text, f, 1, 0)
	if negative || strings.EqualFold(p.columns[side].cell(rec), minus) {
		v = -math.Abs(v)
	}
	return v, err
}

func (p *parser) notes() []string {
	notes := p.zone.notes()
	for _, c := range p.columns {
		if c.note != "" {
			notes = append(notes, c.note)
		}
	}
	return notes
}

// name vets an identifier. Replacing its bad bytes could merge two vehicles.
func name(text string) (string, error) {
	switch {
	case len(text) > maxNameBytes:
		return "", errors.New("is too long for a name")
	case !utf8.ValidString(text):
		return "", errors.New("is not UTF-8: save the file as UTF-8")
	case absent(text):
		return "", nil
	}
	// Data frames write vehicle 4716 as 4716.0 once its column has a gap.
	if digits, rest := cutDigits(text); digits != "" && rest == ".0" {
		return digits, nil
	}
	return text, nil
}

func engine(text string) (*bool, error) {
	switch {
	case absent(text):
		return nil, nil
	case anyOf(text, "1", "on", "true", "yes", "y", "t", "running", "1.0", "1,0"):
		return &engineOn, nil
	case anyOf(text, "0", "off", "false", "no", "n", "f", "stopped", "0.0", "0,0"):
		return &engineOff, nil
	}
	return nil, errors.New("is neither on nor off")
}

// absent recognizes how databases, spreadsheets, R and Python write "no value".
func absent(text string) bool {
	return text == "" || len(text) <= 4 && anyOf(text, "-", "na", "n/a", "#n/a", "nan", "null", "none", `\n`)
}

func anyOf(text string, words ...string) bool {
	for _, word := range words {
		if strings.EqualFold(text, word) {
			return true
		}
	}
	return false
}
