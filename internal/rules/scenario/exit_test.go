package scenario_test

import (
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestWaitExitWaitsWithNoDeadlineForEveryPeerOfItsGroupHoweverItEnds(t *testing.T) {
	w := newWorld(t, `
- {action: join, group: servers, peer: *p}
- {action: join, count: 4, parallel: true, peer: *p}
- {action: wait-exit}
- {action: wait, duration: 1s}`, 9)
	for range 3 {
		w.pass()
		w.startAll()
	}
	w.exit(1, 0)
	w.exit(2, 3)
	w.peers[3].Outcome = peer.Lost
	w.Stop(4, "its lifetime is over")
	w.passAfter(1000 * time.Hour)
	w.expect(5, running, done, done, active, pending)
	waitsFor, _ := w.run.WaitingFor(2, nil, nil, w.now)
	same(t, "it waits for", waitsFor, "1 more to end")

	w.removeStopped()
	w.pass()
	w.expect(5, running, done, done, done, active)
	w.passAfter(time.Second)
	same(t, "the end", w.run.Error, "phase 2 (join 4 to default): 2 of the run's 5 peers ended badly (1 failed, 1 lost); peer 2: exit code 3")
}

func TestWaitExitWaitsForThePeersThatABackgroundJoinHasYetToStart(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 2, interval: 1m, await: false, job: j, peer: *p}\n- {action: wait-exit}", 9)
	w.pass()
	w.exit(0, 0)
	w.pass()
	w.expect(1, running, active, active)
	w.passAfter(time.Minute)
	w.exit(1, 0)
	w.pass()
	w.expect(2, completed, done, done)
}

func TestAWaitExitThatTimesOutFailsTheRunAndStopsItsPeers(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 2, parallel: true, peer: *p}\n- {action: wait-exit, name: results, timeout: 1m}", 9)
	w.pass()
	w.startAll()
	w.exit(0, 0)
	w.pass()
	same(t, "due", w.run.Due(w.now), epoch.Add(time.Minute))
	w.passAfter(time.Minute)
	w.expect(2, scenario.Stopping, done, scenario.Aborted)
	same(t, "stopped", w.stopped(), []int{1})
	same(t, "the error", w.run.Error, `phase 2 "results" (wait until all of default have ended): timed out after 1m with 1 of 2 peers yet to end`)
}

func TestAKillChoosesAsAGracefulLeaveDoesAndOnlyThenTakesPeersThatAreStopping(t *testing.T) {
	leave := func(fields string) *world {
		w := newWorld(t, "- {action: join, count: 10, parallel: true, peer: *p}\n- {action: leave, "+fields+"}", 10)
		w.pass()
		w.startAll()
		w.Stop(0, "its lifetime is over")
		w.pass()
		return w
	}
	killed := func(w *world) []int {
		return slices.DeleteFunc(w.stopped(), func(i int) bool { return !w.peers[i].killed })
	}
	graceful := leave("count: 3")
	same(t, "killed by a graceful leave", len(killed(graceful)), 0)
	same(t, "killed of 3", killed(leave("count: 3, kill: true")), graceful.stopped()[1:])
	same(t, "killed of 9", killed(leave("count: 9, kill: true")), []int{1, 2, 3, 4, 5, 6, 7, 8, 9})

	w := leave("kill: true")
	same(t, "killed of all", len(killed(w)), 10)
	for i := 1; i < 10; i++ {
		w.exit(i, 137)
	}
	w.pass()
	w.expect(10, running, done, active)
	w.exit(0, 137)
	w.pass()
	w.expect(10, completed, done, done)
}

func TestEachPhaseKeepsWhenItBeganAndEnded(t *testing.T) {
	w := newWorld(t, `
- {action: join, await: false, job: j, peer: *p}
- {action: wait, duration: 1m}
- {action: wait, duration: 1h}
- {action: stop-all}`)
	w.pass()
	w.passAfter(time.Minute)
	testkit.Must(w.run.Stop(w, epoch.Add(2*time.Minute)))
	at := func(minutes int) time.Time { return epoch.Add(time.Duration(minutes) * time.Minute) }
	for i, want := range [][]time.Time{{at(0), at(2)}, {at(0), at(1)}, {at(1), at(2)}, {{}, {}}} {
		started, ended := w.run.PhaseTimes(i)
		same(t, w.run.Scenario.PhaseTitle(i), []time.Time{started, ended}, want)
	}
}
