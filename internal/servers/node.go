package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// startTimeout comes well before go test's own, which would show no log.
	startTimeout = 3 * time.Minute
	probeTimeout = 5 * time.Second
	probeEvery   = 100 * time.Millisecond
)

// Node is one server process. Its methods are safe for concurrent use.
type Node struct {
	dir   string
	argv  []string
	probe func(context.Context) error // nil once the node serves

	mu   sync.Mutex
	proc *process // the latest run, which may have ended
}

// Start runs a stopped node again on the same ports and data, and returns when
// it serves. If it does not come to serve, it is left stopped.
//
// A Kafka node serves only as part of a majority. When two of three are down,
// start them concurrently.
func (n *Node) Start(ctx context.Context) error {
	p, err := n.spawn()
	if err == nil {
		err = n.await(ctx, p)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(n.dir), err)
	}
	return nil
}

// Kill sends SIGKILL and waits for the process to end. It does nothing to a
// stopped node.
func (n *Node) Kill() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running() {
		n.proc.kill()
	}
}

// PID returns the ID of the node's process, or 0 while it is stopped. Do not
// signal 0: that means the caller's own process group.
func (n *Node) PID() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.running() {
		return 0
	}
	return n.proc.cmd.Process.Pid
}

func (n *Node) running() bool {
	if n.proc == nil {
		return false
	}
	select {
	case <-n.proc.exited:
		return false
	default:
		return true
	}
}

func (n *Node) spawn() (_ *process, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running() {
		return nil, errors.New("already running")
	}
	n.proc, err = spawn(n.dir, n.argv...)
	return n.proc, err
}

// await probes p until it serves, exits or runs out of time.
func (n *Node) await(ctx context.Context, p *process) error {
	ctx, stop := context.WithTimeout(ctx, startTimeout)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.exited:
			cancel(fmt.Errorf("exited during start-up: %s", p.cmd.ProcessState))
		case <-ctx.Done():
		}
	}()

	err := poll(ctx, probeEvery, func() error {
		ctx, stop := context.WithTimeout(ctx, probeTimeout)
		defer stop()
		return n.probe(ctx)
	})
	if err != nil {
		p.kill()
		return withLog(err, n.dir)
	}
	return nil
}

// poll calls try until it succeeds or ctx ends.
func poll(ctx context.Context, every time.Duration, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			// Wrapping err too would let a crash pass for a cancellation.
			return fmt.Errorf("%w (last attempt: %s)", context.Cause(ctx), err.Error())
		case <-time.After(every):
		}
	}
}

// newDir creates a directory and returns its absolute path. It refuses one that
// exists, whose data would belong to a server on other ports.
func newDir(parent, name string) (string, error) {
	dir, err := filepath.Abs(filepath.Join(parent, name))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	return dir, os.Mkdir(dir, 0o755)
}
