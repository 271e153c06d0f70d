package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/linkedin/goavro/v2"

	"milepost/schemas"
)

// archived counts the chunks under a folder, as another Avro library reads them.
func archived(dir string) (chunks int, err error) {
	names, _ := filepath.Glob(dir + "/*/*/*/*.avro")
	for _, name := range names {
		content, _ := os.ReadFile(name)
		reader, err := goavro.NewOCFReader(strings.NewReader(string(content)))
		for ; err == nil && reader.Scan(); chunks++ {
			_, err = reader.Read()
		}
		if err != nil {
			return 0, err
		}
	}
	return chunks, nil
}

func TestTheArchiveCanBeImportedAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	u := own(t, "--archive", dir, "--archive-every", "200ms")
	u.must(u.Start(t.Context()))
	u.token("archived")
	u.produce("archived", []byte("not Avro"))
	for _, hour := range []int{0, 2, 1} {
		chunk := shift(hour, "kim")
		chunk.Status[5].Alarm = "sos"
		u.send("archived", chunk)
	}
	u.eventually(func() error {
		chunks, err := archived(dir)
		return cmp.Or(err, expect(chunks, 3))
	})

	history := func(u user) (lines []string) {
		_, err := u.api.Repaired(t.Context(), "archived")
		u.must(err)
		for _, e := range list[schemas.FleetEvent](u, "archived", "events") {
			lines = append(lines, fmt.Sprint(e.ID, e.Type, schemas.OrAbsent(e.DistanceM)))
		}
		return lines
	}
	elsewhere := at(t, shared)
	elsewhere.contains(elsewhere.milepost("import", "--wait", dir), "6000 rows imported")
	u.must(expect(history(elsewhere), history(u)))
	u.must(expect(len(history(u)) > 20, true))
	elsewhere.contains(elsewhere.milepost("import", "--wait", dir), "0 rows imported")
}

func TestTheArchiveWaitsForS3(t *testing.T) {
	dir := t.TempDir()
	var refused atomic.Int32
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, ours := strings.CutPrefix(r.URL.Path, "/bucket/fleet/")
		if !ours || r.Method != http.MethodPut || !strings.Contains(r.Header.Get("Authorization"), "Credential=key/") || refused.Add(1) <= 2 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		content, _ := io.ReadAll(r.Body)
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		_ = os.WriteFile(filepath.Join(dir, name), content, 0o600)
	}))
	defer bucket.Close()
	for name, value := range map[string]string{"ENDPOINT_URL": bucket.URL, "ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "secret", "EC2_METADATA_DISABLED": "true"} {
		t.Setenv("AWS_"+name, value)
	}
	u := own(t, "--archive", "s3://bucket/fleet", "--archive-every", "100ms")
	u.must(u.Start(t.Context()))
	u.send("van", drive(0, 10))
	u.eventually(func() error {
		chunks, err := archived(dir)
		return cmp.Or(err, expect([]any{chunks, refused.Load() > 2}, "[1 true]"))
	})
}
