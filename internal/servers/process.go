package servers

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

const (
	logName      = "output.log"
	logTailLines = 40
)

// process is one run of a program.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{} // closed once cmd.ProcessState is set
}

// spawn starts a program in dir, and appends its output to the log there.
func spawn(dir string, argv ...string) (*process, error) {
	log, err := os.OpenFile(filepath.Join(dir, logName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = dir, log, log, dieWithParent()
	p := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, not the
		// process, so keep that thread for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		started <- cmd.Start()
		_ = cmd.Wait() // ProcessState has the outcome
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has exited already
	<-p.exited
}

// run runs a program to its end.
func run(ctx context.Context, dir string, argv ...string) error {
	p, err := spawn(dir, argv...)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		p.kill()
		return withLog(context.Cause(ctx), dir)
	case <-p.exited:
	}
	if state := p.cmd.ProcessState; !state.Success() {
		return withLog(fmt.Errorf("%s: %s", argv[0], state), dir)
	}
	return nil
}

// java returns the command line of a JVM with the flags that all of ours share.
func java(dir, lib string, args ...string) []string {
	return slices.Concat([]string{
		"java", "-cp", filepath.Join(lib, "*"),
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", // quicker class loading
		"-XX:+ExitOnOutOfMemoryError",
		"-Djava.net.preferIPv4Stack=true",
		// A killed JVM cannot tidy up, so it may leave nothing outside dir.
		"-XX:-UsePerfData", "-Djava.io.tmpdir=" + dir,
	}, args)
}

// withLog adds the end of dir's log to err, since a failed test's directory is
// usually gone before anyone can look.
func withLog(err error, dir string) error {
	path := filepath.Join(dir, logName)
	text, _ := os.ReadFile(path)
	lines := slices.Collect(bytes.Lines(text))
	tail := bytes.Join(lines[max(0, len(lines)-logTailLines):], nil)
	return fmt.Errorf("%w\n%s ends:\n%s", err, path, tail)
}
