package recording

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
)

const (
	maxDepth      = 64
	maxValueBytes = 1024
)

// gpxHeader presents track points as a table, so that their values are read by
// the same rules as CSV cells.
var gpxHeader = []string{"lat", "lon", "time", "speed (m/s)", "course", "accuracy"}

const gpxTime = 2

// gpxExtras maps elements at any depth in a track point to gpxHeader. Vendors
// agree on these names more than on their namespaces.
var gpxExtras = map[string]int{"speed": 3, "course": 4, "bearing": 4, "heading": 4, "accuracy": 5, "hacc": 5}

func openGPX(file io.ReadSeeker) source {
	return source{findColumns(gpxHeader, Options{}), func(visit func(record) error) error {
		text, err := rewind(file)
		if err != nil {
			return err
		}
		return scanGPX(text, visit)
	}}
}

func scanGPX(text *text, visit func(record) error) error {
	d := xml.NewDecoder(text)
	d.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return r, nil // already decoded, or the label could not have been read
		}
		return charset.NewReaderLabel(label, r)
	}
	w := gpxWalk{point: record{cells: make([]string, len(gpxHeader))}}
	for {
		text.nextRecord()
		line, _ := d.InputPos()
		token, err := d.Token()
		switch {
		case errors.Is(err, io.EOF) && w.point.line == 0:
			return errors.New("no track points (trkpt): routes and waypoints are plans, not recordings")
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errTooLong):
			return fmt.Errorf("line %d: a tag or text is %w", line, err)
		case err != nil:
			return fmt.Errorf("the GPX is cut short or damaged: %w", err)
		}
		complete, err := w.step(token, line)
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if complete {
			if err := visit(w.point); err != nil {
				return err
			}
		}
	}
}

// gpxWalk gathers track points from XML tokens.
type gpxWalk struct {
	point      record
	depth      int
	pointDepth int     // 0 outside a track point
	cell       *string // where the open element's text goes, if anywhere
}

// step takes one token and reports whether it completes w.point.
func (w *gpxWalk) step(token xml.Token, line int) (complete bool, err error) {
	switch token := token.(type) {
	case xml.StartElement:
		return false, w.enter(token, line)
	case xml.CharData:
		if w.cell != nil {
			if *w.cell += string(token); len(*w.cell) > maxValueBytes {
				return false, fmt.Errorf("a value is longer than %d bytes", maxValueBytes)
			}
		}
	case xml.EndElement:
		if complete = w.depth == w.pointDepth; complete {
			w.pointDepth = 0
		}
		w.depth--
		w.cell = nil
	}
	return complete, nil
}

func (w *gpxWalk) enter(element xml.StartElement, line int) error {
	w.depth++
	w.cell = nil
	name := strings.ToLower(element.Name.Local)
	switch {
	case w.depth > maxDepth:
		return fmt.Errorf("elements nest more than %d deep", maxDepth)
	case w.depth == 1 && name != "gpx":
		return fmt.Errorf("the XML is %.40q, not GPX", element.Name.Local)
	case w.pointDepth == 0 && name == "trkpt":
		w.pointDepth, w.point.line = w.depth, line
		clear(w.point.cells)
		for _, attr := range element.Attr {
			if i := slices.Index(gpxHeader[:gpxTime], attr.Name.Local); i >= 0 {
				w.point.cells[i] = attr.Value
			}
		}
	case w.pointDepth == 0:
	case name == "time" && w.depth == w.pointDepth+1:
		w.collect(gpxTime)
	case gpxExtras[name] > 0:
		w.collect(gpxExtras[name])
	}
	return nil
}

// collect sends the open element's text to a cell, unless an earlier element
// filled it: some devices state speed both in GPX 1.0's way and their own.
func (w *gpxWalk) collect(i int) {
	if w.point.cells[i] == "" {
		w.cell = &w.point.cells[i]
	}
}
