// Package traces finds recorded vehicle traces for tests.
//
// The recordings keep their own licences, so they live outside the
// repository: in the traces folder of $MILEPOST_TEST_DATA, which defaults to
// ../shared/data. A relative setting starts at the module root.
package traces

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// Path returns the path of the named trace. Without the traces folder it skips
// the test, except under CI=true, where a skip would pass unnoticed.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir := filepath.Join(cmp.Or(os.Getenv("MILEPOST_TEST_DATA"), "../shared/data"), "traces")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(moduleRoot(t), dir)
	}
	if _, err := os.Stat(dir); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("no recorded traces (set MILEPOST_TEST_DATA to the folder that holds traces/): %v", err)
	}
	return filepath.Join(dir, name)
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no go.mod above the working directory")
	return ""
}
