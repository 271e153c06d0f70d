package recording

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	errNotNumber = errors.New("is not a number")
	errGrouping  = errors.New("could be decimals or thousands, and no other number in the file shows which")

	typography = strings.NewReplacer("−", "-", "°", "", "\u00a0", " ", "\u202f", " ", "’", "'")
	grouped    = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(?:\D\d{2,3})*\D\d{3}$`)
	ungroup    = strings.NewReplacer(",", "", ".", "", " ", "", "'", "")
)

// number reads a cell of field f and scales it, unless the cell names its own
// unit. It returns NaN for an absent or unreadable one. fileMark is the file's
// decimal mark, or 0 if that is unknown.
func number(text string, f field, scale float64, fileMark byte) (float64, error) {
	if absent(text) {
		return math.NaN(), nil
	}
	if unit := text[strings.LastIndexFunc(text, isDigit)+1:]; unit != "" && unit != text {
		if size := fields[f].units[squash(unit)]; size != 0 {
			text, scale = strings.TrimSuffix(text, unit), size
		}
	}
	mark, sure := decimalMark(text, f)
	switch {
	case sure:
	case fileMark == 0:
		return math.NaN(), errGrouping
	default:
		mark = fileMark
	}
	v, err := parseDecimal(text, mark)
	if v *= scale; err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return math.NaN(), errNotNumber
	}
	return v, nil
}

// decimalMark returns the decimal mark in text, or 0 if it has none. It is not
// sure about an odometer's 12,345; no other field reaches the thousands.
func decimalMark(text string, f field) (mark byte, sure bool) {
	text = text[:strings.LastIndexFunc(text, isDigit)+1]
	i := max(strings.LastIndexByte(text, '.'), strings.LastIndexByte(text, ','))
	switch {
	case i < 0 || strings.IndexByte(text, text[i]) < i:
		return 0, true
	case f == fieldOdometer && i <= 3 && len(text)-i == 4 && text[0] != '0':
		return text[i], false
	}
	return text[i], true
}

func parseDecimal(text string, mark byte) (float64, error) {
	if mark == ',' && !strings.Contains(text, ".") {
		text, mark = strings.Replace(text, ",", ".", 1), '.'
	}
	if mark != ',' {
		if v, err := strconv.ParseFloat(text, 64); err == nil {
			return v, nil
		}
	}
	whole, fraction := strings.TrimSpace(typography.Replace(text)), ""
	if i := strings.IndexByte(whole, mark); i >= 0 && mark != 0 {
		whole, fraction = whole[:i], "."+whole[i+1:]
	}
	if grouped.MatchString(whole) {
		whole = ungroup.Replace(whole)
	}
	return strconv.ParseFloat(whole+fraction, 64)
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// cutDigits splits text after its leading digits.
func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && isDigit(rune(text[i])) {
		i++
	}
	return text[:i], text[i:]
}

// atoi converts a few digits.
func atoi(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
