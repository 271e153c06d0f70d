package ingest

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"milepost/schemas"
)

func status(err error) int {
	if problem, ok := errors.AsType[huma.StatusError](err); ok {
		return problem.GetStatus()
	}
	return 0
}

// Whatever is sent is either refused with a reason, or becomes a record that the processor can read.
func FuzzChunkJSON(f *testing.F) {
	f.Add(`{"movement":[{"time":"2026-05-04T08:00:00Z","lat":1,"lon":2,"speed_kph":1e300}],"previous_end":"1970-01-01T00:00:00Z"}`)
	f.Add(`{"status":[{"time":"2026-05-04T08:00:00+02:00","engine_on":true,"driver":"\u0000"}],"final":true}`)
	f.Add(`{"movement":{"0":null}}`)
	f.Fuzz(func(t *testing.T, body string) {
		record, receipt, err := checkChunk("application/json", []byte(body))
		if err != nil {
			if status(err)/100 != 4 || strings.HasSuffix(err.Error(), "must be ") {
				t.Fatalf("refused with %v", err)
			}
			return
		}
		var chunk schemas.Chunk
		if err := chunk.Decode(record); err != nil || len(chunk.Movement)+len(chunk.Status) < receipt.Accepted {
			t.Fatalf("%+v became %+v, %v", receipt, chunk, err)
		}
	})
}

func TestBodiesInMemoryAreBounded(t *testing.T) {
	var bodies budget
	largest := strings.Repeat("x", maxBodyBytes)
	read := func() (*body, error) {
		return bodies.read(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(largest)))
	}
	var held *body
	var err error
	for range maxHeldBytes / maxBodyBytes {
		if held, err = read(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err = read(); status(err) != http.StatusServiceUnavailable {
		t.Fatalf("past the budget: %v", err)
	}
	held.release()
	if _, err = read(); err != nil {
		t.Fatalf("with room again: %v", err)
	}
}
