package registry_test

import (
	"errors"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"milepost/schemas"
	"milepost/schemas/registry"
)

func TestWithAStockClient(t *testing.T) {
	const subject = "milepost.fleet.in-value"
	input, ctx := schemas.FleetInput, t.Context()
	server := httptest.NewServer(registry.Registry{subject: schemas.Known.Versions(input.Name)}.Handler())
	defer server.Close()
	client, err := sr.NewClient(sr.URLs(server.URL))
	if err != nil {
		t.Fatal(err)
	}

	if subjects, err := client.Subjects(ctx); err != nil || !slices.Equal(subjects, []string{subject}) {
		t.Errorf("subjects: %v, %v", subjects, err)
	}
	if s, err := client.SchemaByID(ctx, input.ID); err != nil || s.Schema != input.Text {
		t.Errorf("by id: %v", err)
	}
	if s, err := client.SchemaByVersion(ctx, subject, -1); err != nil || s.ID != input.ID {
		t.Errorf("latest: %v, %v", s.ID, err)
	}
	respelt := sr.Schema{Schema: string(input.Avro.Canonical())}
	if s, err := client.CreateSchema(ctx, subject, respelt); err != nil || s.ID != input.ID {
		t.Errorf("registering: %v, %v", s.ID, err)
	}
	if s, err := client.LookupSchema(ctx, subject, respelt); err != nil || s.ID != input.ID {
		t.Errorf("looking up: %v, %v", s.ID, err)
	}

	refused := func(code int, err error) {
		t.Helper()
		if e, ok := errors.AsType[*sr.ResponseError](err); !ok || e.ErrorCode != code {
			t.Errorf("got %v, want code %d", err, code)
		}
	}
	_, err = client.CreateSchema(ctx, subject, sr.Schema{Schema: `"string"`})
	refused(40901, err)
	_, err = client.SchemaByVersion(ctx, "other", 1)
	refused(40401, err)
	_, err = client.SchemaByVersion(ctx, subject, 99)
	refused(40402, err)
	_, err = client.SchemaByID(ctx, 9999)
	refused(40403, err)
}
