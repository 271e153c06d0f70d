package recording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Up to one row in this many may be corrupt without swaying the date order.
const rowsPerStray = 100

// A style is how one file writes what a single cell can leave ambiguous.
type style struct {
	dateOrder   int  // index into dateOrders
	decimalMark byte // 0 when the file shows none, or both
}

// survey is the first pass over a file.
func survey(src source, dateOrder string) (style, error) {
	var (
		stamps       stampReader
		dates        dateEvidence
		comma, point bool
		firstFault   string
	)
	cols := src.columns
	err := src.scan(func(rec record) error {
		s, err := stamps.read(cols, rec)
		if err == nil && s.date == (date{}) {
			err = errNoDay
		}
		if rec.problem != "" || err != nil {
			if firstFault == "" {
				firstFault = fmt.Sprintf("line %d: %s", rec.line, cmp.Or(rec.problem, timeFault(cols, rec, err)))
			}
			return nil
		}
		dates.add(&s.date, rec.line, stamps.dateText)
		// Only the odometer depends on the decimal mark.
		for f := fieldLat; f < fieldCount && cols[fieldOdometer].found(); f++ {
			if mark, sure := decimalMark(cols[f].cell(rec), f); sure {
				comma, point = comma || mark == ',', point || mark == '.'
			}
		}
		return nil
	})
	if err != nil {
		return style{}, err
	}
	if dates.rows == 0 {
		return style{}, fmt.Errorf("no row can be placed in time: %s", firstFault)
	}

	st := style{dateOrder: slices.Index(dateOrders[:], dateOrder)}
	if st.dateOrder < 0 {
		st.dateOrder, err = dates.order()
	}
	switch {
	case comma && !point:
		st.decimalMark = ','
	case point && !comma:
		st.decimalMark = '.'
	}
	return st, err
}

// dateEvidence weighs the date orders by how many rows each can read.
type dateEvidence struct {
	rows      int
	readable  [len(dateOrders)]int
	misfit    [len(dateOrders)]string // the first date that each order cannot read
	ambiguous string                  // the first date that can be two different days
}

func (e *dateEvidence) add(d *date, line int, text string) {
	example := func() string { return fmt.Sprintf("line %d: the date %.40q", line, strings.Trim(text, " T,")) }
	e.rows++
	some := cmp.Or(d[:]...)
	for order, day := range d {
		if day.IsZero() {
			if e.misfit[order] == "" {
				e.misfit[order] = example()
			}
			continue
		}
		e.readable[order]++
		if e.ambiguous == "" && !day.Equal(some) {
			e.ambiguous = example()
		}
	}
}

// order returns the order that reads nearly every row, unless a rival does
// nearly as well and would read some row differently.
func (e *dateEvidence) order() (int, error) {
	const fix = "set --date-order to dmy, mdy or ymd"
	most := slices.Max(e.readable[:])
	best, strays := slices.Index(e.readable[:], most), e.rows/rowsPerStray
	if e.rows-most > strays {
		return 0, fmt.Errorf("%s is in another order than others in the file: %s", e.misfit[best], fix)
	}
	for rival, n := range e.readable {
		if rival != best && most-n <= strays && e.ambiguous != "" {
			return 0, fmt.Errorf("%s can be read in more than one order, and the file does not show which: %s", e.ambiguous, fix)
		}
	}
	return best, nil
}
