package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"milepost/loadtest/measure"
)

// runTimeout ends a run whose contestant hangs.
const runTimeout = 10 * time.Minute

// entrant is a contestant in one trial.
type entrant struct {
	name string
	// The rest is for Kafka Streams. If it is resident, one JVM serves all of
	// its runs, each with a new instance, so that they need not warm it again.
	tuning   tuning
	resident bool
	*process
}

// warmShare is the part of a run's CPU time under which the JIT is as good as done.
const warmShare = 0.15

// newEntrant returns an entrant that is ready to be measured. The caller must close it.
//
// On two cores the JIT outlasts a whole backlog, so skipping a share of one would not do.
func (b *bench) newEntrant(ctx context.Context, t trial, name string, tuned tuning) (*entrant, error) {
	e := &entrant{name: name, tuning: tuned, resident: name == kafkaStreams && t.warm}
	var spent, compiling time.Duration
	for runs := 0; e.resident && runs < b.WarmUps; runs++ {
		spentBefore, compilingBefore := spent, compiling
		_, err := t.run(ctx, e)
		if err == nil {
			spent, compiling, err = e.compiling()
		}
		if err != nil {
			e.close()
			return nil, fmt.Errorf("warming up %s: %w", name, err)
		}
		share := float64(compiling-compilingBefore) / float64(spent-spentBefore)
		if log.Printf("warming up, %s spent %.0f%% of its time in the JIT", name, 100*share); share < warmShare {
			break
		}
	}
	return e, nil
}

// close sends SIGKILL.
func (e *entrant) close() {
	if e.process != nil {
		_ = e.end(syscall.SIGKILL)
		e.process = nil
	}
}

// run is one entrant on one input, with a fresh group, state and output.
type run struct {
	*entrant
	input          *input
	group, dir     string
	program, flags []string
	// fail ends the run's context, so that whatever waits for a dead process stops.
	fail context.CancelCauseFunc
}

// enter starts a run, calls measure, and clears up after both.
func (b *bench) enter(ctx context.Context, e *entrant, in *input, measure func(context.Context, *run) error) (err error) {
	r := &run{entrant: e, input: in, group: b.newName(e.name)}
	if r.dir = filepath.Join(b.dir, r.group); e.name == milepost {
		r.group = in.prefix + "fleet"
	}
	if r.program, r.flags, err = b.command(r); err != nil {
		return err
	}
	if err := b.createTopic(ctx, in.events(), nil); err != nil {
		return err
	}
	running, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	running, r.fail = context.WithCancelCause(running)
	if err := r.start(running); err != nil {
		return err
	}
	if err = measure(running, r); running.Err() != nil {
		err = context.Cause(running)
	}
	if err != nil && e.process != nil {
		err = fmt.Errorf("%w\nits log ends:\n%s", err, r.logTail())
	}
	if err != nil || !e.resident {
		e.close()
	}
	if e.name == milepost { // the others' groups have new names
		if _, left := b.admin.DeleteGroup(ctx, r.group); !errors.Is(left, kerr.GroupIDNotFound) {
			err = errors.Join(err, left)
		}
	}
	return errors.Join(err, b.deleteTopicsBut(ctx, in.topic()), os.RemoveAll(r.dir))
}

// start sets the job going, and fails the run if the process dies.
func (r *run) start(ctx context.Context) (err error) {
	if r.process != nil {
		err = errors.Join(measure.ResetPeak(r.pid()), r.ask(strings.Join(r.flags, "\t")))
	} else {
		r.process, err = spawn(r.dir+".log", slices.Concat(r.program, r.flags))
	}
	if err != nil {
		return err
	}
	go func(p *process) {
		select {
		case <-ctx.Done():
		case <-p.exited:
			if !p.ending.Load() {
				r.fail(fmt.Errorf("it died: %s", p.cmd.ProcessState))
			}
		}
	}(r.process)
	return nil
}

// stop ends the job in good order.
func (r *run) stop() error {
	if r.resident {
		return r.ask("")
	}
	return r.end(syscall.SIGTERM)
}
