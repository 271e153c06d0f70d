package recording

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	errNoTime  = errors.New("is empty")
	errNotTime = errors.New("is not a date and time")
	errNoDate  = errors.New("has no date")
	errNoClock = errors.New("has no time of day")
	errNoDay   = errors.New("is not a day of the calendar")

	// Spreadsheets count days from here.
	serialEpoch = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
)

// A stamp is a written time, before date order and zone are applied.
type stamp struct {
	date              date
	clock             clock
	hasDate, hasClock bool
}

// wall returns what the clock on the wall showed, labelled as UTC.
func (s *stamp) wall(order int) (time.Time, error) {
	switch {
	case s.date == date{}:
		return time.Time{}, errNoDay
	case s.date[order].IsZero():
		return time.Time{}, fmt.Errorf("%w in %s order (see --date-order)", errNoDay, dateOrders[order])
	}
	return s.date[order].Add(s.clock.sinceMidnight), nil
}

// A stampReader remembers the last date, which the next row nearly always has.
type stampReader struct {
	dateText string
	date     date
	isDate   bool
}

// read takes a stamp from the time column, with help from the date column.
func (r *stampReader) read(cols *columns, rec record) (stamp, error) {
	text := cols[fieldTime].cell(rec)
	s, err := r.parse(text)
	switch {
	case err != nil || !cols[fieldDate].found():
	case !s.hasDate:
		var d stamp
		d, err = r.parse(cols[fieldDate].cell(rec))
		s.date, s.hasDate = d.date, d.hasDate
	case len(text) == 5:
		err = errNotTime // beside a date, 53032 is no spreadsheet day
	}
	switch {
	case err != nil:
		return s, err
	case !s.hasDate:
		return s, errNoDate
	case !s.hasClock:
		return s, errNoClock
	}
	return s, nil
}

func timeFault(cols *columns, rec record, err error) string {
	if c := &cols[fieldDate]; c.found() {
		return fmt.Sprintf("%s %.40q with %s", c.header, c.cell(rec), cols[fieldTime].fault(rec, err))
	}
	return cols[fieldTime].fault(rec, err)
}

func (r *stampReader) parse(text string) (s stamp, err error) {
	if text == "" {
		return s, errNoTime
	}
	digits, rest := cutDigits(text)
	fraction, afterFraction := cutFraction(rest)
	switch {
	case len(digits) == 14: // 20210630133032
		text = digits[:8] + " " + digits[8:10] + ":" + digits[10:12] + ":" + digits[12:] + rest
	case len(digits) == 8 && len(rest) >= 7 && rest[0] == 'T' && rest[3] != ':': // 20210630T133032Z
		text = digits + rest[:3] + ":" + rest[3:5] + ":" + rest[5:]
	case len(digits) != 8 && afterFraction == "":
		return parseCount(digits, fraction)
	}
	if colon := strings.IndexByte(text, ':'); colon >= 0 {
		start := colon
		for start > 0 && isDigit(rune(text[start-1])) {
			start--
		}
		if s.clock, s.hasClock = parseClock(text[start:]); !s.hasClock {
			return s, errNotTime
		}
		if text = text[:start]; text == "" {
			return s, nil
		}
	}
	if text != r.dateText {
		r.dateText = text
		r.date, r.isDate = parseDate(text)
	}
	if s.date, s.hasDate = r.date, r.isDate; !s.hasDate {
		return s, errNotTime
	}
	return s, nil
}

// parseCount reads a time written as one number. Since 2001, each way of
// counting has had its own number of digits.
func parseCount(digits, fraction string) (stamp, error) {
	s := stamp{hasDate: true, hasClock: true}
	switch n := len(digits); {
	case digits == "0" || n == 5 && "30000" <= digits && digits < "70000": // spreadsheet days
		precision := time.Millisecond
		if len(fraction) < 9 {
			precision = time.Second // the rest is rounding error
		}
		s.date, s.hasDate = certainly(serialEpoch.AddDate(0, 0, atoi(digits))), digits != "0"
		s.clock.sinceMidnight = (nanoseconds(fraction) * 86400).Round(precision)
	case n == 10 || n == 13 || n == 16 || n == 19: // Unix s, ms, µs, ns
		t := time.Unix(int64(atoi(digits[:10])), 0).UTC().Add(nanoseconds(digits[10:] + fraction))
		midnight := t.Truncate(24 * time.Hour)
		s.date, s.clock = certainly(midnight), clock{sinceMidnight: t.Sub(midnight), hasOffset: true}
	default:
		return s, errNotTime
	}
	return s, nil
}
