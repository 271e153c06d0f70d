//go:build cluster

package servers

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func TestStartFailsWhenTheProcessExits(t *testing.T) {
	n := &Node{
		dir:   t.TempDir(),
		argv:  []string{"sh", "-c", "echo disk full; exit 3"},
		probe: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	}
	err := n.Start(t.Context())
	for _, want := range []string{"exit status 3", "disk full"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %q", err, want)
		}
	}
}

func TestCancelledStartLeavesNoProcess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	n := &Node{
		dir:   t.TempDir(),
		argv:  []string{"sleep", "60"},
		probe: func(context.Context) error { cancel(); return errors.New("not yet") },
	}
	if err := n.Start(ctx); !errors.Is(err, context.Canceled) || n.PID() != 0 {
		t.Errorf("got %v and PID %d, want a cancellation and no process", err, n.PID())
	}
}
