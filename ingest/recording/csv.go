package recording

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxTitleRows bounds the search for the header.
const maxTitleRows = 100

var errStop = errors.New("stop scanning")

// A table is a CSV file with a guess at its separator and header.
type table struct {
	file      io.ReadSeeker
	opts      Options
	separator rune
	rowsTried int
	line      int // the header's last
	header    []string
	columns   *columns
}

// openCSV takes for the header the first row that names enough columns. That
// one test finds the separator and passes over title rows.
func openCSV(file io.ReadSeeker, head []byte, opts Options) (source, error) {
	separators := ",;\t|"
	if rest, ok := bytes.CutPrefix(head, []byte("sep=")); ok && bytes.IndexAny(rest, " :^~") == 0 {
		separators = string(rest[:1])
	}
	var closest table
	for _, separator := range separators {
		t := table{file: file, opts: opts, separator: separator}
		err := split(file, separator, t.considerHeader)
		switch {
		case t.complete():
			return source{t.columns, t.scan}, nil
		case t.columns == nil && err != nil && !errors.Is(err, errStop):
			return source{}, err
		case closest.columns == nil || t.columns != nil && t.columns.count() > closest.columns.count():
			closest = t
		}
	}
	if closest.columns == nil {
		return source{}, errors.New("the file is empty")
	}
	header := strings.Join(closest.header, string(closest.separator))
	return source{}, fmt.Errorf("line %d: the header %.200q has %s", closest.line, header, closest.columns.lack())
}

func (t *table) complete() bool { return t.columns != nil && t.columns.lack() == "" }

// considerHeader keeps the row most like a header, and stops on the row below
// one that will do.
func (t *table) considerHeader(rec record, _ bool) error {
	if t.complete() {
		t.takeUnits(rec)
		return errStop
	}
	if t.rowsTried++; t.rowsTried > maxTitleRows {
		return errStop
	}
	cols := findColumns(rec.cells, t.opts)
	if t.columns == nil || cols.lack() == "" || cols.count() > t.columns.count() {
		t.line, t.header, t.columns = rec.line, slices.Clone(rec.cells), cols
	}
	return nil
}

// takeUnits makes rec part of the header if it is a row of units, as data
// loggers write below the names.
func (t *table) takeUnits(rec record) {
	if len(rec.cells) == 0 || strings.ContainsFunc(strings.Join(rec.cells, ""), isDigit) {
		return
	}
	header := slices.Clone(t.header)
	for i, cell := range rec.cells[:min(len(rec.cells), len(header))] {
		withUnit := fmt.Sprintf("%s (%s)", header[i], strings.Trim(cell, " ()[]"))
		for f := range fieldCount {
			if _, unit := match(f, withUnit); fields[f].units[unit] != 0 && squash(cell) != "" {
				header[i], t.line = withUnit, rec.line
			}
		}
	}
	t.columns = findColumns(header, t.opts)
}

// scan visits the rows below the header.
func (t *table) scan(visit func(record) error) error {
	width, rows := len(t.header), 0
	err := split(t.file, t.separator, func(rec record, unterminated bool) error {
		if rec.line <= t.line {
			return nil
		}
		// Times have digits, which spares nearly every row the header test.
		if !strings.ContainsFunc(t.columns[fieldTime].cell(rec), isDigit) {
			if cols := findColumns(rec.cells, t.opts); cols.sameAs(t.columns) || slices.Equal(rec.cells, t.header) {
				return nil
			} else if cols.lack() == "" {
				return fmt.Errorf("line %d: a second header with other columns than line %d: split the file there", rec.line, t.line)
			}
		}
		switch n := len(rec.cells); {
		case rec.problem != "":
		case n > width && !blank(rec.cells[width:]):
			rec.problem = fmt.Sprintf("%d cells under a header of %d: a value with %q in it needs quotes", n, width, t.separator)
		case n < width && unterminated:
			// Other short rows have only lost their empty cells, but this
			// one may have lost half a number.
			rec.problem = fmt.Sprintf("the file ends within this row, after %d of %d cells", n, width)
		}
		rows++
		return visit(rec)
	})
	if err == nil && rows == 0 {
		return fmt.Errorf("no rows below the header on line %d", t.line)
	}
	return err
}

// split visits every row that is not blank, saying whether it lacks a line end.
func split(file io.ReadSeeker, separator rune, visit func(rec record, unterminated bool) error) error {
	text, err := rewind(file)
	if err != nil {
		return err
	}
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	r.TrimLeadingSpace = separator > ' ' // or it would swallow empty cells
	var rec record
	for {
		text.nextRecord()
		cells, err := r.Read()
		syntax, misquoted := errors.AsType[*csv.ParseError](err)
		switch {
		case text.read > text.limit:
			return fmt.Errorf("after line %d: a row is %w: look for an unclosed quote", rec.line, errTooLong)
		case misquoted && syntax.Line > syntax.StartLine:
			// The quote has swallowed rows that could not be reported one by one.
			return fmt.Errorf("line %d: a quote opens and is not closed", syntax.StartLine)
		case misquoted:
			rec = record{line: syntax.Line, problem: fmt.Sprintf("stray quote at character %d", syntax.Column)}
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case blank(cells):
			continue
		default:
			rec = record{cells: cells}
			rec.line, _ = r.FieldPos(0)
		}
		if err := visit(rec, text.endsMidLine(r.InputOffset())); err != nil {
			return err
		}
	}
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}
