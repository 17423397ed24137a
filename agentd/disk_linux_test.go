package agentd_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// onSmallDisk is for a new agent whose state folder is a file system of 1 MiB.
func (s *stage) onSmallDisk() agentd.Config {
	cfg := s.config("a")
	if err := syscall.Mount("tmpfs", cfg.StateDir, "tmpfs", 0, "size=1m"); err != nil {
		testkit.Lacks(s, "the right to mount a tmpfs", err)
	}
	s.Cleanup(func() { _ = syscall.Unmount(cfg.StateDir, syscall.MNT_DETACH) })
	return cfg
}

// fill leaves the state folder no room until the function that it returns is called.
func (s *stage) fill(cfg agentd.Config) (free func()) {
	file := testkit.Must(os.Create(filepath.Join(cfg.StateDir, "filler")))
	ctx, cancel := context.WithCancel(s.Context())
	var filling sync.WaitGroup
	filling.Go(func() {
		// Room that a peer's removal makes is taken again.
		for ctx.Err() == nil {
			if _, err := file.Write(make([]byte, 4096)); err != nil {
				time.Sleep(time.Millisecond)
			}
		}
		file.Close()
		os.Remove(file.Name())
	})
	free = func() { cancel(); filling.Wait() }
	s.Cleanup(free)
	s.awaitAgent(cfg.ID, func(a *client.Agent) bool { return strings.Contains(a.Trouble, "no space left") })
	return free
}

func TestAWorkerThatFillsTheStateFolderEndsAndFreesItsSlot(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	s.start(s.onSmallDisk())
	s.dispatch(s.worker(`case $HEDDLE_BEAD_ID in
		w-1) hold; cat /dev/zero >big; echo '{"output": 1}' >"$HEDDLE_RESULT_FILE"; exit 0 ;;
		w-2) hold ;;
	esac`), 1, "w-1", "w-2")
	s.await("w-1", 0, client.PeerStateRunning)
	s.await("w-2", 0, client.PeerStateRunning)
	s.release("w-1")
	if p := s.awaitOutcome("w-1", 0, client.OutcomeLost); !strings.Contains(p.Error, "no space left") {
		t.Errorf("its error is %q", p.Error)
	}
	s.awaitBead("w-1", "blocked")
	s.release("w-2")
	s.awaitOutcome("w-2", 0, client.OutcomeSucceeded)
	s.wantNoLeak()
}

func TestOnAFullDiskAttemptsEndCancelWorksAndTheTroubleShowsUntilItClears(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		cfg := s.onSmallDisk()
		a := s.start(cfg)
		worker := s.worker(`[ $HEDDLE_BEAD_ID = w-4 ] || hold; echo done; [ $HEDDLE_BEAD_ID = w-2 ] && exit 7; echo '{"reason": "whole"}' >"$HEDDLE_RESULT_FILE"; true`)
		s.dispatch(worker, 1, "w-1", "w-2", "w-3")
		for _, id := range []string{"w-1", "w-2", "w-3"} {
			s.await(id, 0, client.PeerStateRunning)
		}
		free := s.fill(cfg)

		s.release("w-1")
		// A container's result does not pass through the state folder, and that of a host process does.
		want := map[string]client.Outcome{agentd.Docker: client.OutcomeSucceeded, agentd.Process: client.OutcomeLost}[s.runtime]
		if p := s.awaitOutcome("w-1", 0, want); !strings.Contains(p.Error, "no space left") {
			s.Errorf("its error is %q", p.Error)
		}
		if s.runtime == agentd.Docker && s.awaitBead("w-1", "closed").CloseReason != "whole" {
			s.Error("it closed without its result")
		}
		s.release("w-2")
		if p := s.awaitOutcome("w-2", 0, client.OutcomeFailed); *p.ExitCode != 7 {
			s.Errorf("its exit code is %d", *p.ExitCode)
		}
		s.cancel("w-3")
		s.awaitOutcome("w-3", 0, client.OutcomeStopped)
		s.wantNoLeak()

		free()
		s.awaitAgent("a", func(a *client.Agent) bool { return a.Trouble == "" })
		s.dispatch(worker, 1, "w-4")
		s.awaitOutcome("w-4", 0, client.OutcomeSucceeded)
		if n := strings.Count(a.logged(), "until its state folder can be written"); n != 1 {
			s.Errorf("the trouble was logged %d times", n)
		}
	})
}

func TestFilesThatDoNotFitTheStateFolderFailWithTheCause(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	cfg := s.onSmallDisk()
	cfg.Limits.Retry = time.Millisecond
	s.start(cfg)
	worker := s.worker(`head -c 2000000 /dev/zero >"$HEDDLE_OUTPUT_DIR/big"`)
	s.dispatch(worker, 1, "w-out")
	s.wantFailed("w-out", "no space left")
	s.upload(&worker, tree{"big": strings.Repeat("x", 2<<20)})
	s.dispatch(worker, 1, "w-in")
	if err := contains(s.awaitOutcome("w-in", 0, client.OutcomeStartFailed).Error, "2 MiB are needed in the state folder"); err != nil {
		t.Error(err)
	}
}

func TestInputsThatFitOnlyOneAtATimeFailTheirBeadBeforeAnyDownload(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	front, cfg := s.newStoreFront(), s.onSmallDisk()
	cfg.URL = front.URL
	s.start(cfg)
	s.dispatch(s.worker(`head -c 300000 /dev/urandom >"$HEDDLE_OUTPUT_DIR/f"`), 1, "w-1", "w-2")
	s.awaitBead("w-1", "closed")
	s.awaitBead("w-2", "closed")
	stored := front.parts.Load()
	s.addAfter("w-3", "w-1", "w-2")
	s.awaitBead("w-3", "blocked")
	if err := contains(s.awaitOutcome("w-3", 0, client.OutcomeStartFailed).Error, "it cannot be given its inputs: 585.9 KiB are needed"); err != nil {
		t.Error(err)
	}
	if fetched := front.parts.Load() - stored; fetched > 0 {
		t.Errorf("%d parts were fetched", fetched)
	}
	s.awaitOutcome("w-3", 1, client.OutcomeStartFailed) // The first was blamed on its inputs, and so spent no attempt.
}

func TestFilesThatCannotBeReadOrAreTooManyFailTheAttemptAndAreRemoved(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	cfg := s.config("a")
	if os.Getuid() == 0 { // root can read anything
		if err := errors.Join(os.Chmod(filepath.Dir(cfg.StateDir), 0o755), os.Chmod(cfg.StateDir, 0o777)); err != nil {
			t.Fatal(err)
		}
		s.beforeSpawn = func(program *exec.Cmd) {
			program.Path, program.SysProcAttr = "/proc/self/exe", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
	}
	s.spawn(cfg)
	s.dispatch(s.worker(`cd "$HEDDLE_OUTPUT_DIR"; mkdir sub; echo x >sub/note
		case $HEDDLE_BEAD_ID in w-file) chmod 0 sub/note ;; w-folder) chmod 0 sub . ;; w-many) seq 20000 | xargs touch ;; esac`), 1, "w-file", "w-folder", "w-many")
	s.wantFailed("w-file", `"sub/note" cannot be read: permission denied`)
	s.wantFailed("w-folder", "permission denied")
	s.wantFailed("w-many", "more than 20000 files")
	s.wantNoLeak()
}
