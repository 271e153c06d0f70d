// Package importer uploads recordings.
//
// It reads every file before it sends anything, so a file that is refused
// changes nothing, and files may be given in any order.
package importer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"milepost/ingest/recording"
	"milepost/processors/fleet"
	"milepost/schemas"
)

// Import is recordings on their way to a server.
type Import struct {
	// Vehicle, if set, is the vehicle of every row of a recording, and the only one taken from an archive.
	Vehicle string
	Options recording.Options
	// Report is told of each row, or value of one, that is set aside.
	Report func(Aside)

	sorter   *sorter
	vehicles map[string]*Summary
}

// Aside is something in a file that was left out.
type Aside struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	// Partly says that the rest of the row was used.
	Partly bool `json:"partly"`
}

// Summary is what was imported for one vehicle.
type Summary struct {
	Vehicle string       `json:"vehicle"`
	Rows    int          `json:"rows"`
	From    schemas.Time `json:"from"`
	To      schemas.Time `json:"to"`
	// Known counts the rows that the server already had, which were not sent.
	Known int `json:"known"`
	// Behind counts the new rows from before the vehicle's latest position.
	// Its trips and events are worked out again around them.
	Behind int `json:"behind"`
	// Unrepaired says, after a wait, that some of those made no trips.
	Unrepaired bool `json:"unrepaired"`
}

// Start prepares an import, which must be closed.
func (im *Import) Start() (err error) {
	if err := schemas.CheckKey([]byte(im.Vehicle)); im.Vehicle != "" && err != nil {
		return fmt.Errorf("--vehicle: %w", err)
	}
	im.vehicles = map[string]*Summary{}
	im.sorter, err = newSorter()
	return err
}

// Close removes the import's temporary files.
func (im *Import) Close() error { return im.sorter.close() }

// Rows returns how many rows have been read and kept.
func (im *Import) Rows() int { return int(im.sorter.rows) }

// Read takes in one file, and returns what it had to assume about it. A file
// that names no vehicle is that of the vehicle with the file's name.
func (im *Import) Read(ctx context.Context, name string, file io.ReadSeeker) (notes []string, err error) {
	if isArchived(file) {
		if err := im.readArchived(ctx, name, file); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return nil, nil
	}
	stem := strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
	now := schemas.At(time.Now())
	var chunk schemas.Chunk
	var named string // the first vehicle that the file names
	notes, err = recording.Read(file, im.Options, func(row recording.Row) error {
		aside := func(reason string, partly bool) { im.Report(Aside{name, row.Line, reason, partly}) }
		if row.Problem != "" {
			aside(row.Problem, false)
			return ctx.Err()
		}
		if named = cmp.Or(named, row.Vehicle); im.Vehicle != "" && row.Vehicle != "" && row.Vehicle != named {
			return fmt.Errorf("line %d: the file holds several vehicles (%q, %q), which --vehicle would merge; leave it out", row.Line, named, row.Vehicle)
		}
		vehicle := cmp.Or(im.Vehicle, row.Vehicle, stem)
		if row.VehicleBlank && im.Vehicle == "" {
			aside("the vehicle column is empty", false)
		} else if err := schemas.CheckKey([]byte(vehicle)); err != nil {
			aside("the vehicle: "+err.Error(), false)
		} else if screen(&row, &chunk, now, aside) {
			return cmp.Or(im.keep(vehicle, schemas.At(row.Time), &chunk), ctx.Err())
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return notes, nil
}

// screen fills chunk with a row's points, less what the server would set
// aside, and reports whether any is left.
func screen(row *recording.Row, chunk *schemas.Chunk, now schemas.Time, aside func(reason string, partly bool)) bool {
	at := schemas.At(row.Time)
	chunk.Movement, chunk.Status = chunk.Movement[:0], chunk.Status[:0]
	if schemas.Present(row.Lat) {
		chunk.Movement = append(chunk.Movement, schemas.Fix{
			Time: at, Lat: row.Lat, Lon: row.Lon, SpeedKPH: row.SpeedKPH, Heading: row.Heading, AccuracyM: row.AccuracyM,
		})
	}
	if row.Engine != nil || row.Driver != "" || schemas.Present(row.FuelL) || schemas.Present(row.FuelPct) || schemas.Present(row.OdometerM) {
		chunk.Status = append(chunk.Status, schemas.Reading{
			Time: at, Engine: schemas.EngineOf(row.Engine), FuelL: row.FuelL, FuelPct: row.FuelPct, OdometerM: row.OdometerM, Driver: row.Driver,
		})
	}
	var reasons []string
	if row.Dropped != "" {
		reasons = append(reasons, row.Dropped)
	}
	_, removed, err := fleet.Screen(chunk, now)
	for _, a := range removed {
		reasons = append(reasons, explain(a.Reason, row))
	}
	if err != nil {
		reasons = []string{err.Error()}
	}
	usable := err == nil && len(chunk.Movement)+len(chunk.Status) > 0
	if len(reasons) > 0 {
		aside(strings.Join(slices.Compact(reasons), "; "), usable)
	}
	return usable
}

func explain(reason fleet.Reason, row *recording.Row) string {
	text := strings.ReplaceAll(reason.String(), "_", " ")
	switch reason {
	case fleet.TimeInFuture, fleet.TimeTooOld:
		return fmt.Sprintf("%s (%s)", text, schemas.At(row.Time))
	case fleet.PositionOutOfRange:
		return fmt.Sprintf("%s (%v, %v)", text, row.Lat, row.Lon)
	}
	return text
}

func (im *Import) keep(vehicle string, at schemas.Time, row *schemas.Chunk) error {
	s := im.vehicles[vehicle]
	if s == nil {
		s = &Summary{Vehicle: strings.Clone(vehicle), From: at}
		im.vehicles[s.Vehicle] = s
	}
	s.Rows, s.From, s.To = s.Rows+1, min(s.From, at), max(s.To, at)
	return im.sorter.add(vehicle, at, row)
}
