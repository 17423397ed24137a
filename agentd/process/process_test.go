package process

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/host/hosttest"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestMain(m *testing.M) {
	RunShimIfAsked()
	m.Run()
}

func newPeer(t *testing.T, script string) *hosttest.Peer {
	t.Helper()
	return hosttest.NewPeer(t, New(t.TempDir()), "", script)
}

// pids returns the numbers that the worker prints before the word ready.
func pids(p *hosttest.Peer) (found []int) {
	p.AwaitOutput("ready")
	for field := range strings.FieldsSeq(p.Output()) {
		if pid, err := strconv.Atoi(field); err == nil {
			found = append(found, pid)
		}
	}
	return found
}

// dead takes a zombie for dead: whether an orphan is reaped is up to the machine's init.
func dead(pid int) error {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	if syscall.Kill(pid, 0) == nil && !bytes.Contains(state, []byte("Z")) {
		return fmt.Errorf("process %d lives", pid)
	}
	return nil
}

func TestContract(t *testing.T) {
	hosttest.Contract(t, "", func(t *testing.T) host.Runtime { t.Helper(); return New(t.TempDir()) })
}

func TestAWorkerInheritsNoCredentialAndNoneIsStored(t *testing.T) {
	t.Setenv("CLOUD_KEY", "the agent's own")
	t.Setenv("LC_TIME", "C")
	p := newPeer(t, `echo "[$CLOUD_KEY] [$LC_TIME] ready"; sleep 600`).Start()
	p.AwaitOutput("[] [C] ready")
	err := filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && bytes.Contains(testkit.Must(os.ReadFile(path)), []byte("hunter2")) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAWorkerFindsBdAndHeddleOnItsPath(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "heddle-v2")
	if err := os.WriteFile(binary, []byte("#!/bin/sh\necho \"${0##*/} $1\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	p := newPeer(t, "bd ready; heddle show")
	p.Env["PATH"] = "/usr/bin:/bin" // a worker's own PATH does not hide them
	if err := p.Runtime.(*Runtime).LinkTools(binary); err != nil {
		t.Fatal(err)
	}
	p.Start().Finish()
	if p.Output() != "bd ready\nheddle show\n" {
		t.Errorf("it printed %q", p.Output())
	}
}

func TestAWorkersOwnFolderIsRemovedAndItsWorkdirIsNot(t *testing.T) {
	own := newPeer(t, `ls -A; mkdir -p cache/module; chmod -R a-w cache; printf %s "$PWD"`).Start()
	own.Finish()
	testkit.Must(os.Stat(filepath.Join(own.Output(), "cache")))
	own.Remove()
	if _, err := os.Stat(own.Output()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("its own folder: %v", err)
	}

	shared := newPeer(t, "touch made")
	shared.Worker.Workdir = t.TempDir()
	shared.Start().Finish()
	shared.Remove()
	if _, err := os.Stat(filepath.Join(shared.Worker.Workdir, "made")); err != nil {
		t.Error(err)
	}

	missing := newPeer(t, "true")
	missing.Worker.Workdir = filepath.Join(t.TempDir(), "absent")
	hosttest.WantWorkerError(t, missing.Launch(), missing.Worker.Workdir)
}

func TestNothingThatAWorkerStartedOutlivesIt(t *testing.T) {
	script := `sleep 600 & echo $!; `
	if runtime.GOOS == "linux" {
		script += `setsid sh -c 'sleep 600 & echo $$ $!; touch detached; wait' & until [ -e detached ]; do sleep 0.01; done; `
	}
	p := newPeer(t, script+"echo ready").Start()
	if status, _ := p.Finish(); status.ExitCode != 0 || len(pids(p)) == 0 {
		t.Fatalf("%+v: %s", status, p.Output())
	}
	for _, pid := range pids(p) {
		testkit.Eventually(t, func() error { return dead(pid) })
	}
}

func TestAStopLeavesChildrenTheGraceThoughTheirShellExitsAtOnce(t *testing.T) {
	p := newPeer(t, `sh -c 'trap "while kill -0 $PPID 2>/dev/null; do :; done; sleep 0.1; echo saved; exit" TERM; (echo ready; exec sleep 600) & wait' & wait`).Start()
	p.AwaitOutput("ready")
	p.Signal(syscall.SIGTERM)
	if status, _ := p.Finish(); status.ExitCode != 143 || !strings.Contains(p.Output(), "saved") {
		t.Errorf("%+v: %q", status, p.Output())
	}
}

func TestAWorkerWhoseShimIsKilledIsMissingAndRemovalEndsIt(t *testing.T) {
	p := newPeer(t, "echo $PPID $$ ready; sleep 600").Start()
	shim, worker := pids(p)[0], pids(p)[1]
	if err := syscall.Kill(shim, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	p.Await(host.Missing)
	p.Remove()
	testkit.Eventually(t, func() error { return dead(worker) })
}

func TestRemovalSparesAProcessThatOnlyHasTheWorkersNumber(t *testing.T) {
	stranger := exec.Command("sleep", "600")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	p := newPeer(t, "")
	if err := os.WriteFile(filepath.Join(p.Dir, leaderFile), fmt.Appendf(nil, `{"pid": %d, "birth": "earlier"}`, stranger.Process.Pid), 0o600); err != nil {
		t.Error(err)
	}
	p.Remove()
	_ = stranger.Process.Signal(syscall.SIGTERM)
	_ = stranger.Wait()
	if by := stranger.ProcessState.Sys().(syscall.WaitStatus).Signal(); by != syscall.SIGTERM {
		t.Errorf("it was ended by %v", by)
	}
}

func TestAnExitZeroAtTheHostsShutdownIsSuspect(t *testing.T) {
	// The child speaks: just after its fork it still has the shell's trap, which would swallow the signal.
	p := newPeer(t, "trap 'exit 0' TERM; (echo $PPID ready; exec sleep 600) & wait").Start()
	if err := syscall.Kill(pids(p)[0], syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if status, _ := p.Finish(); status.ExitCode != 0 || status.Suspect == "" {
		t.Errorf("%+v", status)
	}
}
