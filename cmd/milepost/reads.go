package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"time"

	"milepost/internal/client"
	"milepost/query"
	"milepost/schemas"
	"milepost/topology"
)

// briefly is the patience of commands that a person is waiting for.
const briefly = time.Second

type tripsCmd struct {
	connection
	span
	Vehicle string `arg:""`
}

func (c *tripsCmd) Run(ctx context.Context) error {
	server, err := c.client(briefly)
	if err != nil {
		return err
	}
	trips, err := client.All[schemas.Trip](ctx, server, client.VehiclePath(c.Vehicle, "/trips"), c.params())
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(trips)
	case len(trips) == 0:
		fmt.Printf("No trips of %s.\n", inert(c.Vehicle))
		return nil
	}
	return printTrips(trips)
}

func printTrips(trips []schemas.Trip) error {
	t := newTable("VEHICLE", "START ("+time.Now().Format("MST")+")", "END", "DURATION", "KM", "TOP KM/H", "MEAN KM/H", "DRIVER")
	meters := 0.0
	for _, trip := range trips {
		end, driver := "open", ""
		if trip.EndTime != nil {
			end = trip.EndTime.Go().Local().Format(localTime)
		}
		if trip.Driver != nil {
			driver = *trip.Driver
		}
		t.row(trip.Vehicle, trip.StartTime.Go().Local().Format(localTime), end, time.Duration(trip.DurationS)*time.Second,
			fmt.Sprintf("%.2f", trip.DistanceM/1000), fmt.Sprintf("%.0f", trip.TopSpeedKPH), fmt.Sprintf("%.0f", trip.MeanSpeedKPH), driver)
		meters += trip.DistanceM
	}
	defer fmt.Printf("%s, %.1f km\n", counted(len(trips), "trip"), meters/1000)
	return t.Flush()
}

func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

type tailCmd struct {
	connection
	Topic  string `arg:"" help:"Such as fleet.events, with or without the prefix."`
	From   moment `help:"Start at this date or RFC 3339 time, or this long ago, instead of at the oldest record."`
	Key    string `help:"Show only this key's records."`
	Follow bool   `default:"true" negatable:"" help:"Wait for new records."`
}

func (c *tailCmd) Run(ctx context.Context) error {
	server, err := c.client(briefly)
	if err != nil {
		return err
	}
	params := span{From: c.From}.params()
	params.Set("key", c.Key)
	params.Set("follow", strconv.FormatBool(c.Follow))
	lines := json.NewEncoder(os.Stdout)
	for r, err := range server.Records(ctx, c.Topic, params) {
		if ctx.Err() != nil {
			break
		}
		if err == nil && c.JSON {
			err = lines.Encode(r)
		} else if err == nil {
			_, err = fmt.Printf("%s  %d:%-6d  %s  %s\n", r.Time.Go().Local().Format(localTime), r.Partition, r.Offset, inert(r.Key), describe(r.Contents))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// describe puts a value on one line: an event in words, anything else as it is.
func describe(c query.Contents) string {
	var e schemas.FleetEvent
	switch {
	case c.Value == nil:
		return base64.StdEncoding.EncodeToString(c.ValueBase64)
	case json.Unmarshal(c.Value, &e) != nil || e.Type == "":
		return inert(string(c.Value))
	}
	text := fmt.Sprintf("%-12s at %s", inert(e.Type), e.Time.Go().Local().Format(localTime))
	if subject := cmp.Or(e.GeofenceID, e.Alarm); subject != nil {
		text += "  " + inert(*subject)
	}
	if e.DistanceM != nil && e.DurationS != nil {
		text += fmt.Sprintf("  %.2f km in %s", *e.DistanceM/1000, time.Duration(*e.DurationS)*time.Second)
	}
	if e.FuelL != nil {
		text += fmt.Sprintf("  %.1f l", *e.FuelL)
	}
	if e.Retracted {
		text += "  (retracted)"
	}
	return text
}

type statusCmd struct{ connection }

func (c *statusCmd) Run(ctx context.Context) error {
	server, err := c.client(briefly)
	if err != nil {
		return err
	}
	status, err := client.Get[topology.Status](ctx, server, "/v1/status", nil)
	if err != nil {
		return err
	} else if c.JSON {
		return printJSON(status)
	}
	t := newTable("GROUP", "STATE", "MEMBERS", "LAG", "RETRYING", "DEAD LETTERS")
	for _, g := range status.Groups {
		t.row(g.Name, g.State, g.Members, g.Lag, g.Retrying, g.DeadLetters)
	}
	if status.StoreError != "" {
		defer fmt.Println("Dead letters could not be counted:", inert(status.StoreError))
	}
	return t.Flush()
}

type topologyCmd struct {
	TopicPrefix string          `default:"milepost."`
	RetryTiers  []time.Duration `default:"5s,30s,2m"`
}

func (c *topologyCmd) Run() error {
	_, err := fmt.Print(topology.Declare(topology.Settings{TopicPrefix: c.TopicPrefix, RetryTiers: c.RetryTiers}).Mermaid())
	return err
}
