//go:build cluster

package store

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"milepost/internal/servers"
	"milepost/schemas"
)

var cassandra *servers.Cassandra

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "milepost-store-")
	if err == nil {
		cassandra, err = servers.StartCassandra(context.Background(), dir, servers.CassandraOptions{})
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer cassandra.Close()
	m.Run()
}

func openKeyspace(t *testing.T, keyspace string) (*Store, error) {
	s, err := OpenScylla(t.Context(), ScyllaConfig{Hosts: []string{cassandra.Addr}, Keyspace: keyspace}, retention)
	if err == nil {
		t.Cleanup(func() { s.Close() })
	}
	return s, err
}

func open(t *testing.T) *Store {
	s, err := openKeyspace(t, "shared")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestANewerKeyspaceIsRefused(t *testing.T) {
	s, err := openKeyspace(t, "newer")
	if err == nil {
		err = s.backend.(*scylla).recordMigration(t.Context(), 99)
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := openKeyspace(t, "newer"); err == nil || !strings.Contains(err.Error(), "run a newer one") {
		t.Fatalf("got %v", err)
	}
}

func TestARefusedRowIsToldFromAnOutage(t *testing.T) {
	s, now := open(t), time.Now().UnixMicro()
	writes := []schemas.Write{
		put(schemas.Trips, now, schemas.Trip{Vehicle: "refused", StartTime: 1}),
		put(schemas.Trips, now, schemas.Trip{Vehicle: "refused", StartTime: 2, Driver: new("not UTF-8: \xff")}),
	}
	if failed := s.Write(t.Context(), writes); len(failed) != 1 || failed[1] == nil || errors.Is(failed[1], ErrUnavailable) {
		t.Fatalf("only the second row should fail, by its own fault: %v", failed)
	}

	cassandra.Kill()
	if failed := s.Write(t.Context(), writes[:1]); !errors.Is(failed[0], ErrUnavailable) {
		t.Errorf("with the server down: %v", failed)
	}
	if err := cassandra.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); len(s.Write(t.Context(), writes[:1])) > 0; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the store did not reconnect")
		}
	}
}
