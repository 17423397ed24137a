package agentd_test

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

func TestAWorkerGetsWhatIsPromisedAndItsExitClosesTheBead(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		call := `wget -qO- --header "Authorization: Bearer $HEDDLE_TOKEN" "$HEDDLE_URL/api/v1/projects/$HEDDLE_PROJECT/beads/$HEDDLE_BEAD_ID"`
		if s.runtime == agentd.Process {
			call = `bd show "$HEDDLE_BEAD_ID"`
		}
		worker := s.worker(`echo "$HEDDLE_PROJECT $HEDDLE_BEAD_ID $HEDDLE_ATTEMPT $AGENTD_TEST_KEY $HEDDLE_TOKEN"
			grep -o 'title of w-1' "$HEDDLE_BEAD_FILE"; ` + call + ` | grep -o 'title of w-1'
			hold; printf '\0\377\n'; printf '{"reason": "\377 %s"}' "$AGENTD_TEST_KEY" >"$HEDDLE_RESULT_FILE"`)
		worker.Secrets, worker.Network = []string{secretName}, ""
		a := s.start(s.config("a"))
		s.dispatch(worker, 1, "w-1")

		const early = "work w-1 1 *** ***\ntitle of w-1\ntitle of w-1\n"
		s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), early)
		a.awaitMetrics("capacity 4", "occupied 1", `peers{state="running"} 1`, `runtime_fit{runtime="`+s.runtime+`"} 1`)
		s.release("w-1")
		if logs := s.logs(s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)); logs != early+"\x00\xff\n" {
			s.Errorf("it printed %q", logs)
		}
		if reason := s.awaitBead("w-1", "closed").CloseReason; reason != "\uFFFD ***" {
			s.Errorf("it was closed with %q", reason)
		}
		s.awaitAgent("a", func(a *client.Agent) bool { return a.State == "online" })
		s.wantNoLeak()
		if strings.Contains(a.logged(), secretValue) {
			s.Error("the agent logged the secret")
		}
	})
}

func TestAResultFileThatIsALinkIsNotFollowedAndTheBeadSaysSo(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	s.start(s.config("a"))
	s.dispatch(s.worker(`echo '{"reason": "private"}' >other; ln -s "$PWD/other" "$HEDDLE_RESULT_FILE"`), 1, "w-1")
	if b := s.awaitBead("w-1", "blocked"); b.CloseReason != "" || !strings.Contains(b.Failure, "not a regular file") {
		t.Errorf("it has the reason %q, and failed with %q", b.CloseReason, b.Failure)
	}
	s.wantNoLeak()
}

func TestATimedOutAttemptThatIgnoresSIGTERMIsKilledBeforeItsRetryStarts(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		worker := s.worker(`[ "$HEDDLE_ATTEMPT" = 2 ] && exit; trap '' TERM; hold`)
		worker.Timeout, worker.StopGrace = "2s", "100ms"
		s.start(s.config("a"))
		s.dispatch(worker, 2, "w-1")
		first, second := s.awaitOutcome("w-1", 0, client.OutcomeTimedOut), s.await("w-1", 1, client.PeerStateRemoved)
		if *first.ExitCode != 137 || second.ReservedAt.Before(first.RemovedAt) {
			s.Errorf("first %+v, then %+v", first, second)
		}
		s.wantNoLeak()
	})
}

func TestADrainedWorkerThatExitsZeroRunsAgainElsewhere(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		s.start(s.config("a"))
		s.dispatch(s.worker(`trap 'echo saved; exit 0' TERM; echo ready; hold`), 1, "w-1")
		s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "ready")
		testkit.Must(s.api.DrainAgentWithResponse(s.Context(), "a", client.DrainRequest{Deadline: "1ms"}))
		if drained := s.awaitOutcome("w-1", 0, client.OutcomeStopped); *drained.ExitCode != 0 || !strings.Contains(s.logs(drained), "saved") {
			s.Errorf("%+v printed %q", drained, s.logs(drained))
		}
		s.awaitBead("w-1", "open")

		s.release("w-1")
		s.start(s.config("b"))
		s.awaitBead("w-1", "closed")
		s.wantRan("w-1", "w-1")
		s.wantNoLeak()
	})
}

func TestAWorkerThatCanStartNowhereEndsInAClearFailure(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		worker, missing := client.Worker{Command: []string{"no-such-command"}}, "no-such-command"
		if s.runtime == agentd.Docker {
			missing = dockertest.NewRegistry(s).Host + "/no-such-image:1"
			worker.Image = missing
		}
		s.start(s.config("a"))
		s.dispatch(worker, 1, "w-1")
		if p := s.awaitOutcome("w-1", 0, client.OutcomeStartFailed); !strings.Contains(p.Error, missing) {
			s.Errorf("its error is %q", p.Error)
		}
		s.awaitBead("w-1", "blocked")
		s.wantNoLeak()
	})
}

func TestAPeersAddressOnItsNetworkAndItsHealthAreReported(t *testing.T) {
	t.Parallel()
	network := dockertest.Network(t)
	s := newStage(t, agentd.Docker, steady)
	worker := s.worker(`echo "at $(hostname -i)."; hold; touch /tmp/healthy; sleep 600`)
	worker.Network, worker.HealthCheck = network, client.HealthCheck{Command: []string{"ls", "/tmp/healthy"}, Interval: "500ms"}
	s.start(s.config("a"))
	s.dispatch(worker, 1, "w-1")

	p := s.await("w-1", 0, client.PeerStateRunning)
	if _, err := netip.ParseAddr(p.Address); err != nil || p.Ready || s.containers()[0].NetworkSettings.Networks[network].IPAddress != p.Address {
		t.Errorf("before it is healthy: %+v", p)
	}
	s.awaitLogs(p, "at "+p.Address+".")
	s.release("w-1")
	s.awaitThat("w-1", 0, func(p client.Peer) bool { return p.Ready })
	s.cancel("w-1")
	s.wantNoLeak()
}

func TestAStopEndsAContainerWhoseRecordWasLost(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	cfg := s.config("a")
	a := s.start(cfg)
	s.dispatch(s.worker("hold"), 1, "w-1")
	s.await("w-1", 0, client.PeerStateRunning)
	a.stop()
	if err := os.RemoveAll(peerFolders(cfg)[0]); err != nil {
		t.Fatal(err)
	}
	s.cancel("w-1")
	s.start(cfg)
	s.awaitOutcome("w-1", 0, client.OutcomeStopped)
	if left := s.containers(); len(left) > 0 {
		t.Errorf("its slot is free, and its container is %s", left[0].State)
	}
}
