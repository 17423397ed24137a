package scenario_test

import (
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/testkit"
)

func (w *world) stopped() (indexes []int) {
	for _, m := range w.peers {
		if m.stop != "" {
			indexes = append(indexes, m.Index)
		}
	}
	return indexes
}

func TestAWaitEndsAtItsTime(t *testing.T) {
	w := newWorld(t, "- {action: wait, duration: 1m}\n- {action: wait, duration: 0s}")
	w.pass()
	same(t, "due", w.run.Due(w.now), epoch.Add(time.Minute))
	w.passAfter(time.Minute - time.Millisecond)
	w.expect(0, running, active, pending)
	w.passAfter(time.Millisecond)
	w.expect(0, completed, done, done)
	same(t, "due", w.run.Due(w.now), time.Time{})
}

func TestWaitJobsWaitsForTheNamedJobsAndTheRunForAll(t *testing.T) {
	w := newWorld(t, `
- {action: join, await: false, job: first, peer: *p}
- {action: join, await: false, job: second, peer: *p}
- {action: wait-jobs, jobs: [second]}`, 9)
	w.pass()
	w.expect(2, running, active, active, active)
	w.start(1)
	w.pass()
	w.expect(2, running, active, done, done)
	w.start(0)
	w.pass()
	w.passAfter(startup)
	w.expect(2, completed, done, done, done)
}

const hundredInBackground = "- {action: join, count: 100, parallel: true, await: false, job: j, peer: *p}\n"

func TestWaitReadyCountsHealthyPeersAgainstAllThatArePlanned(t *testing.T) {
	w := newWorld(t, hundredInBackground+"- {action: wait-ready, ratio: 0.07}", 7)
	w.pass()
	w.startAll()
	w.report(0, peer.Report{State: peer.Running, Health: "starting"})
	w.pass()
	w.expect(7, running, active, active)
	w.report(0, peer.Report{State: peer.Running, Health: "healthy"})
	w.pass()
	w.expect(7, running, active, done)
}

func TestWaitReadyFailsTheRunAtItsTimeout(t *testing.T) {
	w := newWorld(t, hundredInBackground+"- {action: wait-ready, ratio: 0.5, timeout: 30s}\n- {action: stop-all}", 2)
	w.pass()
	w.startAll()
	w.passAfter(29 * time.Second)
	w.expect(2, running, active, active, pending)
	w.passAfter(time.Second)
	w.expect(2, stopping, aborted, aborted, pending)
	same(t, "error", w.run.Error, "phase 2 (wait until 50% of default is ready): timed out after 30s with 2 of 100 peers ready, and 50 needed")
	w.removeStopped()
	w.pass()
	w.expect(2, scenario.Failed, aborted, aborted, pending)
}

func TestWaitReadyFailsAtOnceWhenTooManyHaveEnded(t *testing.T) {
	w := newWorld(t, hundredInBackground+"- {action: wait-ready, ratio: 0.99}", 2)
	w.pass()
	w.exit(0, 1)
	w.pass()
	w.expect(3, running, active, active)
	w.exit(1, 0)
	w.pass()
	same(t, "error", w.run.Error, "phase 2 (wait until 99% of default is ready): 99 of 100 peers must be ready, and 2 of them ended; "+
		"1 of the run's 3 peers ended badly (1 failed); peer 0: exit code 1")
}

func TestWaitReadyDoesNotExpectPeersThatLeftOrAnEarlierGeneration(t *testing.T) {
	w := newWorld(t, `
- {action: join, count: 2, parallel: true, peer: *p}
- {action: stop-all}
- {action: join, count: 3, parallel: true, peer: *p}
- {action: leave, count: 1}
- {action: wait-ready}`, 9)
	for range 5 {
		w.pass()
		w.removeStopped()
		w.startAll()
	}
	w.passAfter(startup)
	w.expect(5, completed, done, done, done, done, done)
	same(t, "generations", column(w, func(m *member) int { return m.generation }), []int{1, 1, 2, 2, 2})
}

func TestLeaveStopsLivePeersOfItsGroupByTheSeedAndWaitsForTheirRemoval(t *testing.T) {
	leavers := func(seed int64, exited ...int) []int {
		w := newWorld(t, `
- {action: join, group: g, count: 20, parallel: true, peer: *p}
- {action: join, group: other, count: 20, parallel: true, peer: *p}
- {action: leave, group: g, count: 3}`, 40)
		w.run.Scenario.Seed = &seed
		for range 2 {
			w.pass()
			w.startAll()
		}
		for _, i := range exited {
			w.exit(i, 0)
		}
		w.pass()
		w.pass()
		w.expect(40, running, done, done, active)
		w.removeStopped()
		w.passAfter(startup)
		w.expect(40, completed, done, done, done)
		same(t, "leavers of the group", w.count(func(m *member) bool { return m.Group == "g" && m.stop != "" }), 3)
		return w.stopped()
	}
	first := leavers(1)
	same(t, "leavers with the same seed", leavers(1), first)
	if other := leavers(2); len(first) != 3 || slices.Equal(first, other) {
		t.Errorf("seeds 1 and 2 chose %v and %v", first, other)
	}
	if instead := leavers(1, first[0]); slices.Contains(instead, first[0]) || !slices.Contains(instead, first[1]) || !slices.Contains(instead, first[2]) {
		t.Errorf("with peer %d gone, %v left in place of %v", first[0], instead, first)
	}
}

func TestStopAllEndsJobsAndWaitsForEveryPeerThatIsNotLost(t *testing.T) {
	w := newWorld(t, hundredInBackground+"- {action: wait, duration: 1s}\n- {action: stop-all}", 2)
	w.pass()
	w.limits[0] = 100
	w.passAfter(time.Second)
	w.expect(2, running, aborted, done, active)
	same(t, "generation and peers to stop", []any{w.run.Generation, w.stopped()}, []any{2, []int{0, 1}})
	w.peers[0].Outcome = peer.Lost
	w.pass()
	w.expect(2, running, aborted, done, active)
	w.exit(1, 0)
	w.pass()
	w.expect(2, scenario.Failed, aborted, done, done)
}

func TestAStoppedRunIsCanceledOnlyWhenEvenItsLostPeersAreRemoved(t *testing.T) {
	w := newWorld(t, hundredInBackground, 1)
	w.pass()
	w.peers[0].Outcome = peer.Lost
	same(t, "the first stop", testkit.Must(w.run.Stop(w, w.now)), true)
	same(t, "the second stop", testkit.Must(w.run.Stop(w, w.now)), false)
	w.limits[0] = 100
	w.pass()
	w.expect(1, stopping, aborted)
	w.removeStopped()
	w.pass()
	w.expect(1, scenario.Canceled, aborted)
	same(t, "generation", w.run.Generation, 2)
}

func TestAPeerThatCannotStartFailsTheRunUnlessItsJoinSaysContinue(t *testing.T) {
	for onError, want := range map[string]struct {
		reserved int
		state    scenario.State
		phase    scenario.PhaseState
	}{"fail": {1, scenario.Failed, aborted}, "continue": {2, running, active}} {
		w := newWorld(t, "- {action: join, count: 2, onError: "+onError+", peer: *p}", 9)
		w.pass()
		w.report(0, peer.Report{State: peer.Removed, Fault: peer.FaultStart})
		if err := w.run.CouldNotStart(w, 0, "no such image", w.now); err != nil {
			t.Fatal(err)
		}
		w.pass()
		w.expect(want.reserved, want.state, want.phase)
	}
}
