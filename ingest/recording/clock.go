package recording

import (
	"strings"
	"time"
)

// A clock is a written time of day with what it says about its zone.
type clock struct {
	sinceMidnight time.Duration
	offset        time.Duration
	hasOffset     bool
	zoneName      string // an abbreviation such as CEST
}

// parseClock reads h:mm[:ss[.fraction]] [AM|PM] [zone]. Trying time.Parse
// layouts in turn would take dozens, and most of an import's time.
func parseClock(text string) (c clock, ok bool) {
	var minute, second, fraction string
	hour, rest := cutDigits(text)
	minute, rest = cutDigits(strings.TrimPrefix(rest, ":"))
	if strings.HasPrefix(rest, ":") {
		if second, rest = cutDigits(rest[1:]); len(second) != 2 {
			return c, false
		}
		fraction, rest = cutFraction(rest)
	}
	if hour == "" || len(hour) > 2 || len(minute) != 2 {
		return c, false
	}
	h, m, s := atoi(hour), atoi(minute), atoi(second)
	rest = strings.TrimSpace(rest)
	if half, after, _ := strings.Cut(rest, " "); len(half) > 1 && anyOf(half, "am", "pm", "a.m.", "p.m.") {
		if h > 12 {
			return c, false
		}
		h, rest = h%12, after
		if anyOf(half[:1], "p") {
			h += 12
		}
	}
	c.sinceMidnight = time.Duration(h*3600+m*60+s)*time.Second + nanoseconds(fraction)
	// 24:00 ends a day, and second 60 is a leap second.
	return c, m < 60 && s <= 60 && c.sinceMidnight <= 24*time.Hour && c.parseZone(rest)
}

func (c *clock) parseZone(text string) bool {
	if text == "" {
		return true
	}
	if anyOf(text, "Z", "UTC", "GMT") {
		c.hasOffset = true
		return true
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, "UTC"), "GMT")
	if text[0] != '+' && text[0] != '-' {
		c.zoneName = text
		return len(text) <= 5 && !strings.ContainsFunc(text, func(r rune) bool { return r < 'A' || r > 'Z' })
	}
	var minutes string
	hours, rest := cutDigits(text[1:])
	if len(hours) == 4 {
		hours, minutes = hours[:2], hours[2:]
	} else if strings.HasPrefix(rest, ":") {
		minutes, rest = cutDigits(rest[1:])
	}
	c.offset, c.hasOffset = time.Duration(atoi(hours)*60+atoi(minutes))*time.Minute, true
	if text[0] == '-' {
		c.offset = -c.offset
	}
	// A name after the offset, as in "+0200 CEST", adds nothing.
	return hours != "" && len(hours) <= 2 && len(minutes) <= 2 && atoi(hours) <= 14 && atoi(minutes) < 60 &&
		(rest == "" || rest[0] == ' ' || rest[0] == '[')
}

// cutFraction splits off the digits after a leading decimal mark.
func cutFraction(text string) (digits, rest string) {
	if text == "" || text[0] != '.' && text[0] != ',' {
		return "", text
	}
	return cutDigits(text[1:])
}

// nanoseconds converts the decimals of a second.
func nanoseconds(fraction string) time.Duration {
	fraction = fraction[:min(len(fraction), 9)]
	n := atoi(fraction)
	for range 9 - len(fraction) {
		n *= 10
	}
	return time.Duration(n)
}
