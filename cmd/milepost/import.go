package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"milepost/ingest/importer"
	"milepost/ingest/recording"
	"milepost/internal/client"
)

type importCmd struct {
	connection
	Files        []string `arg:"" type:"path" help:"GPX, CSV, or files or folders of the archive, in any order."`
	Vehicle      string   `help:"The vehicle of every row. By default the file's vehicle column, or else its name. From an archive, the only vehicle to take."`
	Wait         bool     `help:"Return only when the trips can be read."`
	SpeedUnit    string   `default:"" enum:",kph,mph,knots,mps" placeholder:"UNIT" help:"Where the header names none: kph (the default), mph, knots or mps."`
	DistanceUnit string   `default:"" enum:",km,mi,m" placeholder:"UNIT" help:"Likewise for the odometer: km, mi or m."`
	Zone         string   `help:"Of times with no offset, such as Europe/Berlin. By default UTC."`
	DateOrder    string   `default:"" enum:",dmy,mdy,ymd" placeholder:"ORDER" help:"Where the dates leave it open: dmy, mdy or ymd."`
}

func (c *importCmd) Run(ctx context.Context) error {
	server, err := c.client(briefly)
	if err != nil {
		return err
	}
	// Fail before reading a large file, not after; from then on, outlast a restart.
	if _, err := client.Get[any](ctx, server, "/v1/commands/none", nil); !client.NotFound(err) {
		return err
	}
	server.Patience = time.Minute

	var bar *progressbar.ProgressBar
	say := func(format string, args ...any) {
		_ = bar.Clear()
		fmt.Fprintln(os.Stderr, inert(fmt.Sprintf(format, args...)))
	}
	setAside := 0
	im := &importer.Import{
		Vehicle: c.Vehicle,
		Options: recording.Options{SpeedUnit: c.SpeedUnit, DistanceUnit: c.DistanceUnit, DateOrder: c.DateOrder},
		Report: func(a importer.Aside) {
			if a.Partly {
				say("%s:%d: left out of the row: %s", a.File, a.Line, a.Reason)
				return
			}
			setAside++
			say("%s:%d: set aside: %s", a.File, a.Line, a.Reason)
		},
	}
	if c.Zone != "" {
		if im.Options.Zone, err = time.LoadLocation(c.Zone); err != nil {
			return fmt.Errorf("--zone: %w", err)
		}
	}
	if err := im.Start(); err != nil {
		return err
	}
	defer im.Close()
	names, err := c.files()
	if err != nil {
		return err
	}
	for _, name := range names {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		size, _ := file.Seek(0, io.SeekEnd)
		_, _ = file.Seek(0, io.SeekStart) // a pipe is refused by the reader
		bar = newBar(size, "reading "+inert(name))
		notes, err := im.Read(ctx, name, tracked{file, bar})
		_, _ = file.Close(), bar.Clear()
		if err != nil {
			return err
		}
		for _, note := range notes {
			say("%s: %s", name, note)
		}
	}
	if im.Rows() == 0 && setAside == 0 && c.Vehicle != "" {
		return fmt.Errorf("the files hold no row of %q", c.Vehicle)
	} else if im.Rows() == 0 {
		return errors.New("no row could be used")
	}

	bar = newBar(int64(im.Rows()), "uploading")
	vehicles, err := im.Upload(ctx, server, c.Wait, func(rows int) { _ = bar.Add(rows) })
	if _ = bar.Clear(); err != nil {
		return fmt.Errorf("%w; it is safe to run the import again", err)
	}
	if c.JSON {
		return printJSON(map[string]any{"vehicles": vehicles, "rows": im.Rows(), "set_aside": setAside})
	}
	return printImported(vehicles, im.Rows(), setAside)
}

// files replaces each folder by the archive's files under it.
func (c *importCmd) files() (names []string, err error) {
	for _, root := range c.Files {
		if info, err := os.Stat(root); err != nil {
			return nil, err
		} else if !info.IsDir() {
			names = append(names, root)
			continue
		}
		before := len(names)
		err = fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
			if filepath.Ext(name) == ".avro" {
				names = append(names, filepath.Join(root, name))
			}
			return err
		})
		if err != nil || len(names) == before {
			return nil, cmp.Or(err, fmt.Errorf("%s holds no .avro file of the archive; name GPX and CSV files themselves", root))
		}
	}
	return names, nil
}

func printImported(vehicles []*importer.Summary, rows, setAside int) error {
	t := newTable("VEHICLE", "ROWS", "FROM ("+time.Now().Format("MST")+")", "TO")
	known, behind := 0, 0
	for _, v := range vehicles {
		t.row(v.Vehicle, v.Rows, v.From.Go().Local().Format(localTime), v.To.Go().Local().Format(localTime))
		known, behind = known+v.Known, behind+v.Behind
	}
	err := t.Flush()
	fmt.Printf("%s imported, %d set aside, %d already there.\n", counted(rows-known, "row"), setAside, known)
	if behind > 0 {
		fmt.Printf("%s older than what the vehicle already had: its trips and events are worked out again around them.\n", counted(behind, "row"))
	}
	for _, v := range vehicles {
		if v.Unrepaired {
			fmt.Printf("Some rows of %s are stored but made no trips, since the positions around them have expired.\n"+
				"To get their trips, import them under another --vehicle.\n", inert(v.Vehicle))
		}
	}
	return err
}

func newBar(total int64, label string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(total, 1),
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription(label), progressbar.OptionThrottle(100*time.Millisecond))
}

// tracked shows how far into a file its reader is.
type tracked struct {
	*os.File
	bar *progressbar.ProgressBar
}

func (t tracked) Read(p []byte) (int, error) {
	if at, err := t.Seek(0, io.SeekCurrent); err == nil {
		_ = t.bar.Set64(min(at, t.bar.GetMax64()-1)) // a full bar would not move again
	}
	return t.File.Read(p)
}
