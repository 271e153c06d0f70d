package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// runTimeout ends a run whose contestant hangs.
const runTimeout = 10 * time.Minute

// run is one contestant on one input, with a fresh group, state and output.
type run struct {
	entrant
	input      *input
	group, dir string
	argv       []string
	// fail ends the run's context, so that whatever waits for a dead process stops.
	fail context.CancelCauseFunc

	cmd      *exec.Cmd
	exited   chan struct{}
	expected chan struct{} // filled before the process is told to end
}

// enter starts a contestant, calls measure, and clears up after both.
func (b *bench) enter(ctx context.Context, e entrant, in *input, measure func(context.Context, *run) error) (err error) {
	r := &run{entrant: e, input: in, group: b.newName(e.name)}
	if r.dir = filepath.Join(b.dir, r.group); e.name == milepost {
		r.group = in.prefix + "fleet"
	}
	if r.argv, err = b.command(r); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(r.dir, 0o755), b.createTopic(ctx, in.events(), nil)); err != nil {
		return err
	}
	running, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	running, r.fail = context.WithCancelCause(running)
	if err := r.start(); err != nil {
		return err
	}
	err = measure(running, r)
	r.end(syscall.SIGKILL)
	if running.Err() != nil {
		err = context.Cause(running)
	}
	if err != nil {
		output, _ := os.ReadFile(r.logPath())
		err = fmt.Errorf("%w\nits output ends:\n%s", err, output[max(0, len(output)-4000):])
	}
	if e.name == milepost { // the others' groups have new names
		if _, left := b.admin.DeleteGroup(ctx, r.group); !errors.Is(left, kerr.GroupIDNotFound) {
			err = errors.Join(err, left)
		}
	}
	return errors.Join(err, b.deleteTopicsBut(ctx, in.topic()), os.RemoveAll(r.dir))
}

func (r *run) logPath() string { return filepath.Join(r.dir, "output.log") }

func (r *run) start() error {
	output, err := os.OpenFile(r.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer output.Close()
	cmd, exited, expected := exec.Command(r.argv[0], r.argv[1:]...), make(chan struct{}), make(chan struct{}, 1)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return err
	}
	r.cmd, r.exited, r.expected = cmd, exited, expected
	go func() {
		defer close(exited)
		if _ = cmd.Wait(); len(expected) == 0 {
			r.fail(fmt.Errorf("it died: %s", cmd.ProcessState))
		}
	}()
	return nil
}

// end signals the process, if it is still there, and waits for it to go.
func (r *run) end(signal syscall.Signal) {
	select {
	case r.expected <- struct{}{}:
	default:
	}
	_ = r.cmd.Process.Signal(signal)
	select {
	case <-r.exited:
	case <-time.After(time.Minute):
		r.fail(errors.New("it would not stop"))
	}
}

// cpu returns the time that the process has spent, in user and kernel mode.
func (r *run) cpu() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	const tick, utimeField = 10 * time.Millisecond, 11 // counted from after the program's name
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system time.Duration
	_, err = fmt.Sscan(fields[utimeField]+" "+fields[utimeField+1], &user, &system)
	return (user + system) * tick, err
}

// peakMiB returns the most memory that the process has had resident.
func (r *run) peakMiB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(line, &kib)
	return kib / 1024, err
}
