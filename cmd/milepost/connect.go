package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"milepost/internal/client"
	"milepost/internal/datadir"
)

// connection is the flags of every command that talks to a server.
type connection struct {
	URL        []string `name:"url" default:"http://127.0.0.1:8080" help:"The server, or several of its instances."`
	AdminToken string   `help:"By default, the one in the data folder."`
	Data       string   `default:"./data" help:"The server's data folder, where its token is found."`
	JSON       bool     `name:"json" help:"Print JSON, for programs."`
}

// client retries for as long as patience while the server is down or busy.
func (c connection) client(patience time.Duration) (*client.Client, error) {
	for _, address := range c.URL {
		if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("--url must start with http:// or https://, which %q does not", address)
		}
	}
	token := c.AdminToken
	if token == "" {
		var err error
		if token, err = datadir.Read(c.Data, datadir.AdminToken); err != nil {
			return nil, fmt.Errorf("give --admin-token, or --data with the server's folder: %w", err)
		}
	}
	return &client.Client{URLs: c.URL, Token: token, Patience: patience}, nil
}

// span is the flags that bound a list in time.
type span struct {
	From moment `help:"From this date or RFC 3339 time, or this long ago."`
	To   moment `help:"Up to this, likewise."`
}

func (s span) params() url.Values {
	params := url.Values{}
	for name, m := range map[string]moment{"from": s.From, "to": s.To} {
		if !m.IsZero() {
			params.Set(name, m.Format(time.RFC3339Nano))
		}
	}
	return params
}

type moment struct{ time.Time }

func (m *moment) UnmarshalText(text []byte) (err error) {
	if ago, err := parseDuration(string(text)); err == nil {
		m.Time = time.Now().Add(-ago)
	} else if m.Time, err = time.ParseInLocation(time.DateOnly, string(text), time.Local); err != nil && m.Time.UnmarshalText(text) != nil {
		return fmt.Errorf("expected 2027-03-01, 2027-03-01T09:00:00Z or a duration such as 2h, but got %q", text)
	}
	return nil
}

func printJSON(v any) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(v)
}

// table prints aligned columns.
type table struct{ *tabwriter.Writer }

func newTable(headings ...any) table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	t.row(headings...)
	return t
}

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = inert(fmt.Sprint(cell))
	}
	fmt.Fprintln(t, strings.Join(texts, "\t"))
}

// inert keeps users' text from acting on a terminal.
func inert(s string) string {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return strconv.Quote(s)
	}
	return s
}

const localTime = "2006-01-02 15:04:05"
