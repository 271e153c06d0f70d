package recording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A field is something that a column can hold.
type field int

const (
	fieldTime field = iota
	fieldDate
	fieldVehicle
	fieldEngine
	fieldDriver
	fieldNorthSouth
	fieldEastWest
	fieldLat // this and the rest are numbers
	fieldLon
	fieldSpeed
	fieldHeading
	fieldAccuracy
	fieldFuelL
	fieldFuelPct
	fieldOdometer
	fieldCount
)

// units maps the squashed names of units to their size in the unit of Row.
type units map[string]float64

const metersPerMile = 1609.344

var (
	// Magnitude tells seconds from milliseconds, so these are only let pass.
	timeUnits  = units{"utc": 1, "gmt": 1, "local": 1, "s": 1, "ms": 1, "unix": 1}
	angleUnits = units{"deg": 1, "degrees": 1, "dd": 1, "wgs84": 1}
	speedUnits = units{
		"kph": 1, "kmh": 1, "kmph": 1, "kmhr": 1, "mph": metersPerMile / 1000, "mih": metersPerMile / 1000,
		"knots": 1.852, "kn": 1.852, "kt": 1.852, "kts": 1.852, "mps": 3.6, "ms": 3.6,
	}
	lengthUnits = units{
		"m": 1, "meters": 1, "metres": 1, "km": 1000, "kilometers": 1000, "kilometres": 1000,
		"mi": metersPerMile, "miles": metersPerMile, "ft": 0.3048, "feet": 0.3048,
	}
	fuelNames = strings.Fields("fuel fuellevel fuelremaining tank tanklevel")
)

// fields lists each field's squashed names, best first, and the units that may
// follow them. Names match whole, so that speed_limit is no speed, engine_rpm
// no engine state and a row's id no vehicle.
var fields = [fieldCount]struct {
	names []string
	units units
}{
	fieldTime: {strings.Fields(`timestamp datetime utcdatetime utctime fixtime gpstime time recordedat
		eventtime devicetime unixtime unixtimestamp epoch utc ts localtime timeofday`), timeUnits},
	fieldDate: {strings.Fields("utcdate gpsdate date localdate"), timeUnits},
	fieldVehicle: {strings.Fields(`vehicleid vehicle vehiclename vehiclenumber vehicleno assetid asset unitid
		truckid truck busid carid registration licenseplate licenceplate plate vin deviceid device devicename imei`), nil},
	fieldEngine:     {strings.Fields("ignition ignitionon ignitionstate ignitionstatus engine engineon enginestate enginestatus acc"), nil},
	fieldDriver:     {strings.Fields("driverid driver drivername"), nil},
	fieldNorthSouth: {[]string{"ns"}, nil},
	fieldEastWest:   {[]string{"ew"}, nil},
	fieldLat:        {strings.Fields("latitude lat gpslatitude gpslat"), angleUnits},
	fieldLon:        {strings.Fields("longitude lon lng long gpslongitude gpslon gpslng"), angleUnits},
	fieldSpeed:      {strings.Fields("speed vehiclespeed gpsspeed groundspeed velocity"), speedUnits},
	fieldHeading:    {strings.Fields("heading bearing course gpsheading"), angleUnits},
	fieldAccuracy:   {strings.Fields("accuracy horizontalaccuracy gpsaccuracy hacc"), lengthUnits},
	fieldFuelL:      {fuelNames, units{"l": 1, "liters": 1, "litres": 1}},
	fieldFuelPct:    {fuelNames, units{"pct": 1, "percent": 1, "percentage": 1}},
	fieldOdometer:   {strings.Fields("odometer odo mileage"), lengthUnits},
}

// A column is where a file keeps one field. The zero value means nowhere.
type column struct {
	header string
	index  int
	scale  float64 // to the unit of Row; 0 if the column cannot be used
	utc    bool    // the header says that its times are UTC
	note   string
}

type columns [fieldCount]column

func (c *column) found() bool { return c.scale != 0 }

// cell returns the column's text in rec, or "" if there is none.
func (c *column) cell(rec record) string {
	if !c.found() || c.index >= len(rec.cells) {
		return ""
	}
	return strings.TrimSpace(rec.cells[c.index])
}

// fault words what is wrong with the column's cell in rec.
func (c *column) fault(rec record, err error) string {
	return fmt.Sprintf("%s %.40q %v", c.header, c.cell(rec), err)
}

// findColumns reads a row as a header.
func findColumns(header []string, opts Options) *columns {
	var cols columns
	var ranks [fieldCount]int
	for i, title := range header {
		title = strings.Join(strings.Fields(title), " ")
		for f := range fieldCount {
			rank, unit := match(f, title)
			if rank < 0 {
				continue
			}
			c := column{header: title, index: i}
			c.setUnit(f, unit, opts)
			if cols[f].found() && (!c.found() || rank >= ranks[f]) {
				continue
			}
			cols[f], ranks[f] = c, rank
		}
	}
	if !cols[fieldTime].found() {
		cols[fieldTime], cols[fieldDate] = cols[fieldDate], column{}
	}
	// Both fuel fields answer to the same names, so one complaint is enough.
	if cols[fieldFuelPct].found() {
		cols[fieldFuelL].note = ""
	}
	cols[fieldFuelPct].note = ""
	return &cols
}

// match returns the place of title among f's names, or -1, and what follows
// the name: a known unit, or anything in brackets.
func match(f field, title string) (rank int, unit string) {
	whole, beforeBracket := squash(title), ""
	if i := strings.IndexAny(title, "(["); i > 0 {
		beforeBracket = squash(title[:i])
	}
	for rank, name := range fields[f].names {
		unit, ok := strings.CutPrefix(whole, name)
		if ok && (unit == "" || fields[f].units[unit] != 0 || name == beforeBracket) {
			return rank, unit
		}
	}
	return -1, ""
}

// setUnit takes the column's unit from its header, else from opts.
func (c *column) setUnit(f field, unit string, opts Options) {
	assume := func(flag, given, usual string) {
		c.scale = fields[f].units[cmp.Or(given, usual)]
		if given == "" {
			c.note = fmt.Sprintf("column %q names no unit and was read as %s; %s overrides that", c.header, usual, flag)
		}
	}
	switch c.scale = fields[f].units[unit]; {
	case f < fieldLat:
		name := squash(c.header)
		c.scale = 1
		c.utc = strings.HasPrefix(name, "utc") || strings.HasSuffix(name, "utc") || unit == "gmt"
	case c.found():
	case f == fieldFuelL || f == fieldFuelPct:
		c.note = fmt.Sprintf("column %q was left out; name it fuel_l or fuel_pct if it holds litres or percent", c.header)
	case unit != "":
		c.note = fmt.Sprintf("column %q was left out because its unit is unknown", c.header)
	case f == fieldSpeed:
		assume("--speed-unit", opts.SpeedUnit, "kph")
	case f == fieldOdometer && opts.SpeedUnit == "mph":
		assume("--distance-unit", opts.DistanceUnit, "mi")
	case f == fieldOdometer:
		assume("--distance-unit", opts.DistanceUnit, "km")
	default:
		c.scale = 1
	}
}

// lack says what keeps these columns from being a recording, if anything.
func (cols *columns) lack() string {
	has := func(f field) bool { return cols[f].found() }
	switch {
	case !has(fieldTime):
		return "no time column: name one time, timestamp or date"
	case has(fieldLat) != has(fieldLon):
		return "only one of the latitude and longitude columns"
	case !slices.ContainsFunc([]field{fieldLat, fieldEngine, fieldFuelL, fieldFuelPct, fieldOdometer, fieldDriver}, has):
		return "no position or status column: name some latitude and longitude, ignition, fuel_l, fuel_pct, odometer or driver"
	}
	return ""
}

func (cols *columns) count() (n int) {
	for _, c := range cols {
		if c.found() {
			n++
		}
	}
	return n
}

func (cols *columns) sameAs(other *columns) bool {
	return slices.EqualFunc(cols[:], other[:], func(a, b column) bool {
		return a.index == b.index && a.scale == b.scale && a.utc == b.utc
	})
}

// squash keeps what tells names apart: "Speed (km/h)" becomes "speedkmh".
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || isDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, strings.ReplaceAll(name, "%", "pct"))
}
