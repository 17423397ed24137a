package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit"
)

// timeLimit bounds a whole command, which may run dozens of containers on a loaded machine.
const timeLimit = 7 * time.Minute

// Process is one of the programs, running or ended. Its methods are for the test's goroutine.
type Process struct {
	t         testing.TB
	program   string
	args, env []string

	// The streams go to files, which never block the process, and keep what came before a Restart.
	stdout, stderr string

	cmd    *exec.Cmd
	exited chan struct{}
}

// Command prepares heddle or agentd, with env (NAME=value) in place of the caller's settings for Heddle.
func Command(tb testing.TB, program string, env []string, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := exec.Command(Program(tb, program), args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "PORT" || name == "DATABASE_URL" || strings.HasPrefix(name, "HEDDLE_") && name != "HEDDLE_POSTGRES_MIRROR"
	}), "HEDDLE_HOME="+filepath.Join(scratch, "stray-home")) // never the user's own
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

// Start starts what Command prepares.
func Start(tb testing.TB, program string, env []string, args ...string) *Process {
	tb.Helper()
	dir := Dir(tb)
	p := &Process{t: tb, program: program, args: args, env: env, stdout: filepath.Join(dir, "out"), stderr: filepath.Join(dir, "err")}
	p.start()
	tb.Cleanup(func() {
		p.Kill()
		if tb.Failed() {
			tb.Logf("%s printed:\n%s", p, p.Output())
		}
	})
	return p
}

func (p *Process) start() {
	open := func(path string) *os.File {
		return testkit.Must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	}
	stdout, stderr := open(p.stdout), open(p.stderr)
	defer stdout.Close()
	defer stderr.Close()
	cmd, exited := Command(p.t, p.program, p.env, p.args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdout, stderr, endWithUs()
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the code is in ProcessState
		close(exited)
	}()
}

func (p *Process) String() string {
	return fmt.Sprintf("`%s` (pid %d)", strings.Join(append([]string{p.program}, p.args...), " "), p.cmd.Process.Pid)
}

// Pid returns its process id, which a Restart changes.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stdout returns what it has printed there so far.
func (p *Process) Stdout() string { return string(testkit.Must(os.ReadFile(p.stdout))) }

// Stderr returns what it has printed there so far.
func (p *Process) Stderr() string { return string(testkit.Must(os.ReadFile(p.stderr))) }

// Output returns Stdout, then Stderr.
func (p *Process) Output() string { return p.Stdout() + p.Stderr() }

// Ended reports whether it has exited.
func (p *Process) Ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Until is testkit.Eventually, but fails at once if the process ends first.
func (p *Process) Until(check func() error) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		ended, err := p.Ended(), check()
		if ended && err != nil {
			p.t.Fatalf("%s ended (%s), and still: %v", p, p.cmd.ProcessState, err)
		}
		return err
	})
}

// Await waits until it has printed the text.
func (p *Process) Await(text string) {
	p.t.Helper()
	p.Until(func() error {
		if !strings.Contains(p.Output(), text) {
			return fmt.Errorf("%s has not printed %q", p, text)
		}
		return nil
	})
}

// Signal sends a signal: SIGINT is Ctrl-C, and SIGSTOP freezes it until SIGCONT.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.Kill() // so that its state is known
		p.t.Fatalf("signalling %s (%s): %v", p, p.cmd.ProcessState, err)
	}
}

// Kill ends it with SIGKILL, if it still runs.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.exited
}

// Restart kills it, if it still runs, and starts it again as it was.
func (p *Process) Restart() {
	p.Kill()
	p.start()
}

// Wait waits for it to end, and returns its exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(timeLimit):
		p.t.Fatalf("%s is still running after %s", p, timeLimit)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Exits waits for it to end, and checks its exit code and that it printed each text.
func (p *Process) Exits(code int, texts ...string) *Process {
	p.t.Helper()
	if got := p.Wait(); got != code {
		p.t.Fatalf("%s exited %d, want %d", p, got, code)
	}
	for _, text := range texts {
		if !strings.Contains(p.Output(), text) {
			p.t.Errorf("%s did not print %q", p, text)
		}
	}
	return p
}
