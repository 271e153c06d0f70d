package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"milepost/loadtest/measure"
)

// process is a contestant's process, as /proc shows it.
type process struct {
	cmd     *exec.Cmd
	logPath string
	stdin   io.Writer
	stdout  *bufio.Reader
	ending  atomic.Bool // it has been told to
	exited  chan struct{}
}

func spawn(logPath string, argv []string) (*process, error) {
	p := &process{cmd: exec.Command(argv[0], argv[1:]...), logPath: logPath, exited: make(chan struct{})}
	log, logErr := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	stdin, inErr := p.cmd.StdinPipe()
	stdout, outErr := p.cmd.StdoutPipe()
	if err := errors.Join(logErr, inErr, outErr); err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd.Stderr, p.stdin, p.stdout = log, stdin, bufio.NewReader(stdout)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	return p, nil
}

// end signals the process, if it is still there, and waits for it to go.
func (p *process) end(signal syscall.Signal) error {
	p.ending.Store(true)
	_ = p.cmd.Process.Signal(signal)
	select {
	case <-p.exited:
		return nil
	case <-time.After(time.Minute):
		return errors.New("it would not stop")
	}
}

// ask writes a line, and waits for the process to say that it is done.
func (p *process) ask(line string) error {
	_, err := fmt.Fprintln(p.stdin, line)
	for answer := ""; err == nil && answer != "done\n"; {
		answer, err = p.stdout.ReadString('\n')
	}
	return err
}

func (p *process) logTail() []byte {
	log, _ := os.ReadFile(p.logPath)
	return log[max(0, len(log)-4000):]
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// compiling returns a JVM's CPU time, and how much of it the JIT's threads took.
func (p *process) compiling() (all, jit time.Duration, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", p.pid()))
	for _, thread := range threads {
		if name, _ := os.ReadFile(thread + "/comm"); strings.Contains(string(name), "Compiler") {
			var spent time.Duration
			stat, _ := os.ReadFile(thread + "/schedstat") // empty if the thread has ended
			_, _ = fmt.Sscan(string(stat), &spent)
			jit += spent
		}
	}
	all, err = measure.CPU(p.pid())
	return all, jit, err
}
