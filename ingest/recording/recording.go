// Package recording reads vehicle recordings from GPX and CSV files.
//
// Every row that is not blank reaches the caller, in file order, either usable
// or with the reason why it is not. Times are UTC and numbers are in the units
// that their names give. Whether a value is plausible is for the caller to
// judge: longitude 1555 passes through.
//
// A file is read twice, in constant memory. The first pass settles what only
// the whole file can tell, such as the order of day and month, and finds the
// faults that condemn the file, so that a refused file yields no rows. The
// file must not change in between.
package recording

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// Options settle what a file leaves open.
type Options struct {
	// SpeedUnit is "kph", "mph", "knots" or "mps", for a speed column whose
	// header names no unit. Empty means km/h.
	SpeedUnit string
	// DistanceUnit is "km", "mi" or "m", likewise for the odometer. Empty
	// means km, or miles when SpeedUnit is "mph".
	DistanceUnit string
	// Zone is for times with no offset. Nil means UTC.
	Zone *time.Location
	// DateOrder is "dmy", "mdy" or "ymd". Empty means that the file must
	// show its order.
	DateOrder string
}

// Row is one CSV row or GPX track point.
type Row struct {
	Line    int    // where the row starts, counting from 1
	Vehicle string // empty when the file names none, as GPX never does
	Time    time.Time
	// VehicleBlank says that the file has a vehicle column, empty in this row.
	VehicleBlank bool

	// Absent numbers are NaN.
	Lat, Lon, SpeedKPH, Heading, AccuracyM, FuelL, FuelPct, OdometerM float64

	Engine *bool // nil when not stated; shared between rows, so read only
	Driver string

	// Problem says why the row cannot be used. When it is set, only Line
	// has a meaning.
	Problem string
	// Dropped says which values of a usable row were left out, and why.
	Dropped string
}

// A source is a file of either format, seen as records of text cells.
type source struct {
	columns *columns
	// scan visits every record from the top, each time it is called.
	scan func(visit func(record) error) error
}

// A record is a row before its cells are understood.
type record struct {
	line    int
	cells   []string // valid until the next record
	problem string   // set when the row could not be split into cells
}

// Read streams the rows of a GPX or CSV file, telling the two apart by content.
// It stops at the first error from yield and returns it. The notes say what
// Read assumed because the file left it open, and how to override that.
func Read(file io.ReadSeeker, opts Options, yield func(Row) error) (notes []string, err error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	src, err := open(file, opts)
	if err != nil {
		return nil, err
	}
	style, err := survey(src, opts.DateOrder)
	if err != nil {
		return nil, err
	}
	p := parser{columns: src.columns, style: style, zone: newZone(opts.Zone, src.columns[fieldTime].utc)}
	err = src.scan(func(rec record) error { return yield(p.row(rec)) })
	return p.notes(), err
}

func open(file io.ReadSeeker, opts Options) (source, error) {
	text, err := rewind(file)
	if err != nil {
		return source{}, err
	}
	head, err := bufio.NewReader(text).Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return source{}, err
	}
	head = bytes.TrimSpace(head)
	switch {
	case bytes.IndexByte(head, 0) >= 0:
		return source{}, errors.New("not a text file: unpack it, or save it as UTF-8 CSV or GPX")
	case bytes.HasPrefix(head, []byte("<")):
		return openGPX(file), nil
	}
	return openCSV(file, head, opts)
}

func (o Options) validate() error {
	return errors.Join(
		oneOf("--speed-unit", o.SpeedUnit, "kph", "mph", "knots", "mps"),
		oneOf("--distance-unit", o.DistanceUnit, "km", "mi", "m"),
		oneOf("--date-order", o.DateOrder, dateOrders[:]...),
	)
}

func oneOf(flag, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q, want one of %q", flag, value, allowed)
}
