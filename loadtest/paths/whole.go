package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"milepost/internal/api"
	"milepost/internal/client"
	"milepost/internal/servers"
	"milepost/loadtest/measure"
	"milepost/loadtest/sim"
	"milepost/schemas"
)

// wholePaths times the paths that end in the store. Reads come last, when it is fullest.
func (b *bench) wholePaths(ctx context.Context) error {
	for _, path := range []struct {
		key, name, unit string
		take            func() (float64, error)
	}{
		{"avro", "HTTP to store, 120-point Avro chunks", "points/s", func() (float64, error) {
			return b.overHTTP(ctx, b.fleet(b.Vehicles, 120, 6*time.Minute), "application/avro", avro)
		}},
		{"json", "HTTP to store, 120-point JSON chunks", "points/s", func() (float64, error) {
			return b.overHTTP(ctx, b.fleet(b.Vehicles/2, 120, 4*time.Minute), "application/json", asJSON)
		}},
		{"one-point", "HTTP to store, one-point JSON chunks", "points/s", func() (float64, error) {
			return b.overHTTP(ctx, b.fleet(b.Vehicles, 1, 3*time.Second), "application/json", asJSON)
		}},
		{"osmand", "OsmAnd to store, one fix a request", "requests/s", func() (float64, error) { return b.osmAnd(ctx) }},
		{"import", "import --wait, a million CSV rows of one vehicle", "s", func() (float64, error) { return b.importRows(ctx, 1) }},
		{"import", "import --wait, a million CSV rows of 1,000", "s", func() (float64, error) { return b.importRows(ctx, 1000) }},
		{"trips", "a month of one vehicle's trips, p99", "ms", func() (float64, error) { return b.readMonth(ctx) }},
	} {
		if slices.Contains(b.Paths, path.key) {
			if err := measure.Rounds(b.Rounds, path.name, path.unit, path.take); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) importRows(ctx context.Context, vehicles int) (float64, error) {
	const rows = 1_000_000
	fleet := b.fleet(vehicles, 120, time.Duration(rows/vehicles)*time.Second)
	fleet.Duplicates = 0
	name := filepath.Join(b.dir, "recording.csv")
	file, err := os.Create(name)
	if err != nil {
		return 0, err
	}
	csv := bufio.NewWriter(file)
	fmt.Fprintln(csv, "vehicle,time,latitude,longitude,speed_kph,heading")
	err = fleet.Run(ctx, sim.Pace{Workers: 1}, new(sim.Sent), func(_ context.Context, vehicle string, chunk *schemas.Chunk) error {
		for _, f := range chunk.Movement {
			fmt.Fprintf(csv, "%s,%s,%.6f,%.6f,%.1f,%.0f\n", vehicle, f.Time, f.Lat, f.Lon, f.SpeedKPH, f.Heading)
		}
		return nil
	})
	if err := errors.Join(err, csv.Flush(), file.Close()); err != nil {
		return 0, err
	}

	started := time.Now()
	out, err := exec.CommandContext(ctx, b.binary, "import", "--wait", "--url", b.URL, "--admin-token", servers.Token, name).CombinedOutput()
	took := time.Since(started)
	if err != nil || !bytes.Contains(out, fmt.Appendf(nil, "%d rows imported, 0 set aside", rows)) {
		return 0, fmt.Errorf("%w: %.500s", cmp.Or(err, errors.New("rows are missing")), out)
	}
	return took.Seconds(), nil
}

// readMonth reads the trips of a vehicle that has driven day and night for a month.
func (b *bench) readMonth(ctx context.Context) (float64, error) {
	const month = 30 * 24 * time.Hour
	fleet := b.fleet(1, 5000, month)
	err := fleet.Run(ctx, sim.Pace{Workers: 1}, new(sim.Sent), func(ctx context.Context, vehicle string, chunk *schemas.Chunk) error {
		return b.api.SendChunk(ctx, vehicle, chunk, client.Delivery{Wait: chunk.Final})
	})
	if err != nil {
		return 0, err
	}
	request := client.Request{Method: http.MethodGet, Path: client.VehiclePath(fleet.ID(0), "/trips"), Query: url.Values{
		"from": {start.Format(time.RFC3339)}, "to": {start.Add(month).Format(time.RFC3339)}, "limit": {"10000"},
	}}
	var page api.Page[schemas.Trip]
	if _, err := b.api.Do(ctx, request, &page); err != nil || len(page.Items) < 1000 {
		return 0, errors.Join(err, fmt.Errorf("only %d trips", len(page.Items)))
	}
	var waits []float64
	for range 200 {
		started := time.Now()
		if _, err := b.api.Do(ctx, request, nil); err != nil {
			return 0, err
		}
		waits = append(waits, time.Since(started).Seconds()*1000)
	}
	return measure.Quantile(waits, 0.99), nil
}
