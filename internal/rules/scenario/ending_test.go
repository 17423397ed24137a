package scenario_test

import (
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestOnlyAnUnaskedEndingOtherThanExit0FailsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		outcome      peer.Outcome
		acknowledged bool
		want         scenario.State
	}{
		"exit 0":                          {peer.Succeeded, false, completed},
		"stopped":                         {peer.Stopped, true, completed},
		"exit 2":                          {peer.Failed, false, scenario.Failed},
		"exit 75":                         {peer.Postponed, false, scenario.Failed},
		"a time-out":                      {peer.TimedOut, true, scenario.Failed},
		"lost before it heard the stop":   {peer.Lost, false, scenario.Failed},
		"lost after it had begun to stop": {peer.Lost, true, completed},
	} {
		for onError, want := range map[string]scenario.State{"fail": c.want, "continue": completed} {
			w := newWorld(t, "- {action: join, onError: "+onError+", peer: *p}\n- {action: stop-all}", 1)
			w.pass()
			w.startAll()
			w.pass()
			if c.acknowledged {
				w.report(0, peer.Report{State: peer.Stopping})
			}
			w.peers[0].Outcome, w.peers[0].State = c.outcome, peer.Removed
			w.pass()
			same(t, name+" with onError: "+onError, w.run.State, want)
		}
	}
}

func TestARunWatchesThePeersThatItLeavesOnlyWhileTheyAreNew(t *testing.T) {
	for more, watched := range map[string]time.Duration{
		"}":                                 startup,
		"}\n- {action: wait, duration: 1s}": startup,
		"}\n- {action: wait, duration: 1m}": time.Minute,
	} {
		w := newWorld(t, "- {action: join, peer: *p"+more, 1)
		w.pass()
		w.startAll()
		for w.pass(); w.run.State == running; w.pass() {
			w.now = w.run.Due(w.now)
		}
		same(t, more, []any{w.run.State, w.now.Sub(epoch)}, []any{completed, watched})
	}
}

func TestAPeerThatFailsAfterItsRunCompletedFailsItAndStopsNoOther(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 3, parallel: true, peer: *p}", 3)
	w.pass()
	w.startAll()
	w.pass()
	w.passAfter(startup)
	w.expect(3, completed, done)
	w.exit(1, 2)
	w.exit(2, 75)
	if err := w.run.FailIfPeersFailed(w); err != nil {
		t.Fatal(err)
	}
	w.expect(3, scenario.Failed, done)
	same(t, "error", w.run.Error, "phase 1 (join 3 to default): 2 of the run's 3 peers ended badly (1 failed, 1 postponed); peer 1: exit code 2")
	same(t, "peers told to stop", w.stopped(), []int(nil))
	same(t, "a stop", []any{testkit.Must(w.run.Stop(w, w.now)), w.stopped(), w.run.State}, []any{true, []int{0}, scenario.Failed})
}
