package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"milepost/ingest"
	"milepost/internal/client"
	"milepost/query"
	"milepost/schemas"
)

type dlqCmd struct {
	List   dlqListCmd   `cmd:"" help:"List dead letters, oldest first."`
	Show   dlqShowCmd   `cmd:"" help:"Show one, with its record, as JSON."`
	Replay dlqReplayCmd `cmd:"" help:"Try letters again. One that succeeds leaves the list."`
	Purge  dlqPurgeCmd  `cmd:"" help:"Take letters off the list without applying them."`
}

type letterFilter struct {
	span
	Topic string `help:"Only letters that failed on this topic."`
	Key   string `help:"Only letters with this key."`
	Error string `help:"Only letters whose error holds this text."`
}

func (f letterFilter) params() url.Values {
	params := f.span.params()
	for name, value := range map[string]string{"topic": f.Topic, "key": f.Key, "error": f.Error} {
		if value != "" {
			params.Set(name, value)
		}
	}
	return params
}

type dlqListCmd struct {
	connection
	letterFilter
}

func (c *dlqListCmd) Run(ctx context.Context) error {
	server, err := c.client(briefly)
	if err != nil {
		return err
	}
	letters, err := client.All[schemas.DeadLetter](ctx, server, "/v1/dlq", c.params())
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(letters)
	case len(letters) == 0:
		fmt.Println("No dead letters.")
		return nil
	}
	t := newTable("ID", "LAST FAILED", "TOPIC", "KEY", "ATTEMPTS", "ERROR")
	for _, l := range letters {
		t.row(l.ID, l.LastFailedAt.Go().Local().Format(localTime), l.Topic, fmt.Sprintf("%.40s", l.Key), l.Attempts, fmt.Sprintf("%.100s", l.Error))
	}
	return t.Flush()
}

type dlqShowCmd struct {
	connection
	ID string `arg:""`
}

func (c *dlqShowCmd) Run(ctx context.Context) error {
	server, err := c.client(briefly)
	if err != nil {
		return err
	}
	letter, err := client.Get[query.Letter](ctx, server, "/v1/dlq/"+url.PathEscape(c.ID), nil)
	if err != nil {
		return err
	}
	return printJSON(letter)
}

// letterSelection is one letter, those that match a filter, or all.
type letterSelection struct {
	connection
	letterFilter
	ID  string `arg:"" optional:""`
	All bool   `help:"Every letter."`
}

func (c *letterSelection) apply(ctx context.Context, method, suffix, done string) error {
	r := client.Request{Method: method, Path: "/v1/dlq" + suffix, Query: c.params()}
	if c.All {
		r.Query.Set("all", "true")
	}
	if (c.ID == "") == (len(r.Query) == 0) {
		return errors.New("give either a letter's id, or a filter or --all")
	} else if c.ID != "" {
		r.Path = "/v1/dlq/" + url.PathEscape(c.ID) + suffix
	}
	server, err := c.client(briefly)
	if err != nil {
		return err
	}
	var affected ingest.Affected
	if _, err := server.Do(ctx, r, &affected); err != nil {
		return err
	} else if c.JSON {
		return printJSON(affected)
	}
	fmt.Printf("%s %s.\n", counted(affected.Count, "letter"), done)
	if affected.Skipped > 0 {
		fmt.Printf("%s cannot be replayed; replay one by id to see why.\n", counted(affected.Skipped, "letter"))
	}
	return nil
}

type dlqReplayCmd struct{ letterSelection }

func (c *dlqReplayCmd) Run(ctx context.Context) error {
	return c.apply(ctx, http.MethodPost, "/replay", "sent back")
}

type dlqPurgeCmd struct{ letterSelection }

func (c *dlqPurgeCmd) Run(ctx context.Context) error {
	return c.apply(ctx, http.MethodDelete, "", "purged")
}
