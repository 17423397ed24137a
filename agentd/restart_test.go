package agentd_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// brief lets a new agentd register soon after the last fell silent, and loses no attempt.
var brief = controllertest.Options{OnlineWindow: 2 * time.Second, LostAfter: time.Hour}

func offline(a *client.Agent) bool { return a.State == "offline" }

// awaitExit waits, without the agent's word, for one peer on a host to have exited.
func (s *stage) awaitExit(cfg agentd.Config) {
	s.Helper()
	testkit.Eventually(s, func() error {
		for _, c := range s.containers() {
			if c.State == "exited" {
				return nil
			}
		}
		if exits, _ := filepath.Glob(filepath.Join(cfg.StateDir, "peers", "*", "*", "exit.json")); len(exits) > 0 {
			return nil
		}
		return fmt.Errorf("no peer of %s has exited", cfg.ID)
	})
}

func TestAfterAKillRunningPeersAreAdoptedAndAnExitMeanwhileIsReported(t *testing.T) {
	inBothRuntimes(t, brief, func(s *stage) {
		cfg, beads := s.config("a"), []string{"w-1", "w-2", "w-3"}
		first := s.spawn(cfg)
		s.dispatch(s.worker(`echo before; hold; echo after; [ "$HEDDLE_BEAD_ID" != w-3 ] || exit 7`), 1, beads...)
		for _, id := range beads {
			s.awaitLogs(s.await(id, 0, client.PeerStateRunning), "before")
		}
		first.stop()
		s.release("w-3")
		s.awaitExit(cfg)

		s.spawn(cfg)
		if third := s.awaitOutcome("w-3", 0, client.OutcomeFailed); *third.ExitCode != 7 || s.logs(third) != "before\nafter\n" {
			s.Errorf("%+v printed %q", third, s.logs(third))
		}
		for _, id := range beads[:2] {
			s.await(id, 0, client.PeerStateRunning)
			s.release(id)
			if logs := s.logs(s.awaitOutcome(id, 0, client.OutcomeSucceeded)); logs != "before\nafter\n" {
				s.Errorf("%s printed %q", id, logs)
			}
		}
		s.wantRan(beads...)
		s.wantNoLeak()
	})
}

func TestAnAgentsOutageIsNoPartOfHowLongAPeerRan(t *testing.T) {
	inBothRuntimes(t, brief, func(s *stage) {
		cfg := s.config("a")
		first := s.spawn(cfg)
		beforeStart := time.Now()
		s.dispatch(s.worker("hold"), 1, "w-1")
		s.await("w-1", 0, client.PeerStateRunning)
		afterStart := time.Now()
		first.stop()
		beforeExit := time.Now()
		s.release("w-1")
		s.awaitExit(cfg)
		afterExit := time.Now()
		s.awaitAgent("a", offline)

		s.spawn(cfg)
		p := s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
		least, most := beforeExit.Sub(afterStart), afterExit.Sub(beforeStart)
		if ran := p.ExitedAt.Sub(p.RunningAt); ran < least || ran > most {
			s.Errorf("it is said to have run for %s, and ran for between %s and %s", ran, least, most)
		}
	})
}

func TestASecondAgentdWithALiveIDSaysSoWaitsAndRemovesNothing(t *testing.T) {
	t.Parallel()
	// As it never goes offline, only the first one's clean shutdown lets another in.
	s := newStage(t, agentd.Docker, steady)
	cfg := s.config("a")
	first := s.start(cfg)
	s.dispatch(s.worker("hold"), 1, "w-1")
	s.await("w-1", 0, client.PeerStateRunning)

	otherFolder, sameFolder := s.start(s.config("a")), s.start(cfg)
	otherFolder.awaitLog("another agentd is online with this id")
	sameFolder.awaitLog("another agentd is using the state folder")
	sameFolder.stop()
	first.stop()
	if first.err != nil || sameFolder.err != nil {
		t.Errorf("clean shutdowns gave %v and %v", first.err, sameFolder.err)
	}
	otherFolder.awaitLog("has peers under another host or state folder")
	otherFolder.stop()

	s.start(cfg).awaitLog("adopted=1")
	s.release("w-1")
	s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
	s.wantRan("w-1")
	s.wantNoLeak()
}

func TestAReplacedAgentdEndsAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, brief)
	cfg, cable := s.config("a"), s.newCable()
	cfg.URL = cable.URL
	first := s.start(cfg)
	first.awaitLog("registered")
	cable.sever()
	s.start(s.config("a")).awaitLog("registered")
	cable.repair()
	<-first.ended
	if first.err == nil || !strings.Contains(first.err.Error(), "taken over") {
		t.Errorf("it ended with %v", first.err)
	}
}

func TestAForgottenAgentRegistersAgainAndRemovesWhatHoldsNoSlot(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, brief)
	cfg, cable := s.config("a"), s.newCable()
	cfg.URL = cable.URL
	s.start(cfg)
	s.dispatch(s.worker(`[ "$HEDDLE_ATTEMPT" = 2 ] || hold`), 2, "w-1")
	s.await("w-1", 0, client.PeerStateRunning)
	cable.sever()
	s.awaitAgent("a", offline)
	testkit.Must(s.api.ForgetAgentWithResponse(s.Context(), "a"))
	cable.repair()
	s.awaitOutcome("w-1", 1, client.OutcomeSucceeded)
	s.wantNoLeak()
}

func TestAShortCutChangesNothingAndAnExitDuringItIsReported(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, brief)
	cfg, cable := s.config("a"), s.newCable()
	cfg.URL = cable.URL
	a := s.start(cfg)
	s.dispatch(s.worker("hold"), 1, "w-1", "w-2")
	s.await("w-1", 0, client.PeerStateRunning)
	s.await("w-2", 0, client.PeerStateRunning)

	cable.sever()
	s.release("w-1")
	s.awaitAgent("a", offline)
	a.awaitLog("no answer from the controller")
	a.awaitMetrics(`peers{state="removed"} 1`, `peers{state="running"} 1`)
	cable.repair()
	s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
	s.release("w-2")
	s.awaitOutcome("w-2", 0, client.OutcomeSucceeded)
	s.wantRan("w-1", "w-2")
	s.wantNoLeak()
}

func TestALongCutMovesTheBeadsRefusesTheOldResultAndRemovesTheOldContainer(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, controllertest.Options{OnlineWindow: 2 * time.Second, LostAfter: 6 * time.Second})
	cfg, cable := s.config("a"), s.newCable()
	cfg.URL = cable.URL
	a := s.start(cfg)
	s.dispatch(s.worker(`[ "$HEDDLE_AGENT_ID" = b ] || hold; echo "{\"reason\": \"on $HEDDLE_AGENT_ID\"}" >"$HEDDLE_RESULT_FILE"`), 5, "w-1", "w-2")
	s.await("w-1", 0, client.PeerStateRunning)
	s.await("w-2", 0, client.PeerStateRunning)

	cable.sever()
	s.release("w-1")
	s.start(s.config("b"))
	s.awaitBead("w-1", "closed")
	s.awaitBead("w-2", "closed")
	a.awaitMetrics(`peers{state="removed"} 1`, `peers{state="running"} 1`)
	s.awaitAgent("a", func(a *client.Agent) bool { return a.Occupied == 2 })

	cable.repair()
	for _, id := range []string{"w-1", "w-2"} {
		s.awaitOutcome(id, 0, client.OutcomeLost)
		if reason := s.awaitBead(id, "closed").CloseReason; reason != "on b" {
			t.Errorf("%s was closed %s", id, reason)
		}
	}
	s.wantNoLeak()
}

func TestAnAgentAndItsNewWorkersUseWhicheverControllerAnswers(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	cfg, one, two := s.config("a"), s.newCable(), s.newCable()
	cfg.URL = one.URL + ", " + two.URL + "/"
	worker := s.worker(`echo "$HEDDLE_URL"; bd show "$HEDDLE_BEAD_ID" >/dev/null`)
	one.sever()
	s.start(cfg)
	s.dispatch(worker, 1, "w-1")
	first := s.logs(s.awaitOutcome("w-1", 0, client.OutcomeSucceeded))
	one.repair()
	two.sever()
	s.dispatch(worker, 1, "w-2")
	if second := s.logs(s.awaitOutcome("w-2", 0, client.OutcomeSucceeded)); first != two.URL+"\n" || second != one.URL+"\n" {
		t.Errorf("of %s, the workers got %q and then %q", cfg.URL, first, second)
	}
}

func TestWhatTheControllerRefusesForGoodEndsTheAgentWithItsCause(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	badToken := s.config("a")
	badToken.Token = "not-a-token-of-this-controller"
	for says, a := range map[string]*agent{"refused HEDDLE_TOKEN": s.start(badToken), "cannot name an agent": s.start(s.config("a b"))} {
		<-a.ended
		if a.err == nil || !strings.Contains(a.err.Error(), says) {
			t.Errorf("got %v, want %q", a.err, says)
		}
	}
}
