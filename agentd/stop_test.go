package agentd_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
)

// saver takes a while to save its work after SIGTERM, and holds none of the worker's output open.
const saver = `sh -c 'trap "sleep 1; touch $SHARED/saved-$0; exit" TERM; touch $SHARED/ready-$0; while [ -d $SHARED ]; do sleep 0.1; done'`

// scattered is a shell that dies at once on SIGTERM. It has a child in its group, one in a session of its own, and an orphan.
const scattered = saver + ` child >/dev/null 2>&1 &
	setsid ` + saver + ` session >/dev/null 2>&1 &
	(setsid ` + saver + ` orphan >/dev/null 2>&1 &)
	until [ $(ls $SHARED | grep -c ready-) = 3 ]; do sleep 0.1; done; echo ready; wait`

func (s *stage) wantSaved(names ...string) {
	s.Helper()
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(s.shared, "saved-"+name)); err != nil {
			s.Errorf("the %s did not save its work", name)
		}
	}
}

func TestEveryProcessOfAWorkerGetsSIGTERMAndTheWholeGrace(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has setsid, and finds orphans")
	}
	// The grace is longer than a test waits, so the peer must end when its last process has.
	t.Run("at a time-out", func(t *testing.T) {
		inBothRuntimes(t, steady, func(s *stage) {
			worker := s.worker(scattered)
			worker.Timeout, worker.StopGrace = "3s", "10m"
			s.start(s.config("a"))
			s.dispatch(worker, 1, "w-1")
			s.awaitOutcome("w-1", 0, client.OutcomeTimedOut)
			s.wantSaved("child", "session", "orphan")
		})
	})
	t.Run("at a stop", func(t *testing.T) {
		inBothRuntimes(t, steady, func(s *stage) {
			worker := s.worker(scattered)
			worker.StopGrace = "10m"
			if s.runtime == agentd.Docker {
				worker.User = "1234"
			}
			s.start(s.config("a"))
			s.dispatch(worker, 1, "w-1")
			s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "ready")
			s.cancel("w-1")
			if p := s.awaitOutcome("w-1", 0, client.OutcomeStopped); *p.ExitCode != 143 {
				s.Errorf("its exit code is %d, and not its shell's", *p.ExitCode)
			}
			s.wantSaved("child", "session", "orphan")
			s.wantNoLeak()
		})
	})
}

func TestAContainerWithNoShellStillGetsSIGTERMInItsWholeGroup(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	worker := s.worker(`trap 'wait; exit 5' TERM; ` + saver + ` child &
		until [ -e $SHARED/ready-child ]; do sleep 0.1; done; rm /bin/sh; echo ready; wait`)
	worker.StopGrace = "10m"
	s.start(s.config("a"))
	s.dispatch(worker, 1, "w-1")
	s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "ready")
	s.cancel("w-1")
	if p := s.awaitOutcome("w-1", 0, client.OutcomeStopped); *p.ExitCode != 5 {
		t.Errorf("its exit code is %d", *p.ExitCode)
	}
	s.wantSaved("child")
}

func TestAGraceOfZeroIsAnImmediateKill(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		worker := s.worker(`trap 'echo warned; exit 0' TERM; echo ready; hold`)
		worker.StopGrace = "0s"
		s.start(s.config("a"))
		s.dispatch(worker, 1, "w-1")
		s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "ready")
		s.cancel("w-1")
		if p := s.awaitOutcome("w-1", 0, client.OutcomeStopped); *p.ExitCode != 137 || strings.Contains(s.logs(p), "warned") {
			s.Errorf("it exited %d, and printed %q", *p.ExitCode, s.logs(p))
		}
	})
}
