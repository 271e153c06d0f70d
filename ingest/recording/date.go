package recording

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

var dateOrders = [...]string{"dmy", "mdy", "ymd"}

// A date is a written day as each of dateOrders would read it: midnight UTC, or
// zero where that order gives no real day. A date that shows its own order,
// such as 2021-06-07 or 7 June 2021, reads the same in all three.
type date [len(dateOrders)]time.Time

func certainly(day time.Time) date { return date{day, day, day} }

// dateWord matches a number, less any ordinal ending, or a word.
var dateWord = regexp.MustCompile(`(\d+)(?:st|nd|rd|th)?|\pL+`)

// parseDate reports false if text does not look like a date at all.
func parseDate(text string) (date, bool) {
	var parts []string
	var month time.Month
	for _, m := range dateWord.FindAllStringSubmatch(strings.ToLower(text), 8) {
		switch word, digits := m[0], m[1]; {
		case digits != "":
			parts = append(parts, digits)
		case month == 0 && monthNamed(word) != 0:
			month = monthNamed(word)
		case word != "t" && word != "at" && !isWeekday(word):
			return date{}, false
		}
	}
	if len(parts) == 1 && len(parts[0]) == 8 {
		parts = []string{parts[0][:4], parts[0][4:6], parts[0][6:]}
	}
	if month != 0 && len(parts) == 2 {
		if len(parts[0]) == 4 {
			slices.Reverse(parts)
		}
		return certainly(day(parts[1], int(month), parts[0])), true
	}
	if month != 0 || len(parts) != 3 {
		return date{}, false
	}
	a, b, c := parts[0], parts[1], parts[2]
	if len(a) == 4 {
		return certainly(day(a, atoi(b), c)), true
	}
	return date{day(c, atoi(b), a), day(c, atoi(a), b), day(a, atoi(b), c)}, true
}

// day returns zero for a day that the calendar does not have.
func day(year string, month int, dayOfMonth string) time.Time {
	y, d := atoi(year), atoi(dayOfMonth)
	if len(year) == 2 {
		y = 1970 + (y+30)%100
	}
	t := time.Date(y, time.Month(month), d, 0, 0, 0, 0, time.UTC)
	if y < 1000 || len(year) > 4 || len(dayOfMonth) > 2 || int(t.Month()) != month || t.Day() != d {
		return time.Time{}
	}
	return t
}

func monthNamed(word string) time.Month {
	for m := time.January; m <= time.December; m++ {
		if abbreviates(word, m.String()) {
			return m
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for d := range time.Weekday(7) {
		if abbreviates(word, d.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && strings.HasPrefix(strings.ToLower(name), word)
}
