package scenario_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
)

const (
	running, stopping, completed   = scenario.Running, scenario.Stopping, scenario.Completed
	pending, active, done, aborted = scenario.Pending, scenario.Active, scenario.Done, scenario.Aborted
)

func reservedAt(w *world) string {
	return fmt.Sprint(column(w, func(m *member) time.Duration { return m.reservedAt }))
}

func TestASerialJoinReservesTheNextOnceTheLastRunsEndsOrIsLost(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 4, peer: *p}", 10)
	w.pass()
	w.report(0, peer.Report{State: peer.Starting})
	w.pass()
	w.expect(1, running, active)
	w.start(0)
	w.pass()
	w.expect(2, running, active)
	w.exit(1, 3)
	w.pass()
	w.expect(3, running, active)
	w.peers[2].Outcome = peer.Lost
	w.pass()
	w.expect(4, running, active)
	w.start(3)
	w.pass()
	w.passAfter(startup)
	w.expect(4, scenario.Failed, done)
	same(t, "peers told to stop", w.count(func(m *member) bool { return m.stop != "" }), 0)
}

func TestParallelismBoundsThePeersThatAreNotYetRunning(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 7, parallel: true, parallelism: 3, peer: *p}", 10)
	w.pass()
	w.pass()
	w.expect(3, running, active)
	w.start(0)
	w.start(2)
	w.pass()
	w.expect(5, running, active)
}

func TestAJoinWaitsForRoomAndSaysWhy(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 3, parallel: true, peer: *p}", 2)
	w.pass()
	w.expect(2, running, active)
	why, obstacles := w.run.WaitingFor(0, w.pool(), nil, w.now)
	same(t, "reason", []string{why, obstacles[0].Code}, []string{"a slot: there is no free slot on a (2 of 2)", "agents_full"})
	w.exit(0, 0)
	w.pass()
	w.expect(3, running, active)
}

func TestExecutionsOfAJoinComeOneAfterAnother(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 2, repeat: 2, parallel: true, peer: *p}", 10)
	w.pass()
	w.start(0)
	w.pass()
	w.expect(2, running, active)
	w.start(1)
	w.pass()
	w.expect(4, running, active)
}

func TestASingleAgentIsChosenForEachExecutionAndNeverSwitched(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 3, repeat: 2, parallel: true, placement: single-agent, peer: *p}", 2, 2)
	w.pass()
	w.limits[1] = 50
	w.startAll()
	w.pass()
	same(t, "agents while the first is full", w.agents(), "aa")
	w.exit(0, 0)
	w.pass()
	w.startAll()
	w.pass()
	same(t, "agents", w.agents(), "aaabbb")
}

func TestAJoinKeepsToItsAgentOrLabels(t *testing.T) {
	for _, fields := range []string{"agentId: b, peer: *p", "agentLabels: [is-b], peer: *p", "peer: {image: x, agentId: b}", "placement: random, agentId: b, peer: *p"} {
		w := newWorld(t, "- {action: join, count: 3, parallel: true, "+fields+"}", 9, 2)
		w.pass()
		same(t, fields, w.agents(), "bb")
	}
}

func TestJoinsTakeScarceSlotsInTurnAndOneThatIsStuckHidesNone(t *testing.T) {
	w := newWorld(t, `
- {action: join, group: stuck, count: 9, parallel: true, agentLabels: [gpu], await: false, job: stuck, peer: *p}
- {action: join, group: x, count: 9, parallel: true, await: false, job: x, peer: *p}
- {action: join, group: y, count: 9, parallel: true, peer: *p}`, 1)
	for i := range 4 {
		w.pass()
		w.exit(i, 0)
	}
	same(t, "groups", column(w, func(m *member) string { return m.Group }), []string{"x", "y", "x", "y"})
}

func TestIndexesFollowTheScenarioHoweverJoinsInterleave(t *testing.T) {
	w := newWorld(t, `
- {action: join, count: 2, parallel: true, await: false, job: j, peer: *p}
- {action: join, count: 2, parallel: true, peer: *p}`, 9)
	w.pass()
	same(t, "phases and indexes", column(w, func(m *member) [2]int { return [2]int{m.Phase, m.Index} }), [][2]int{{0, 0}, {1, 2}, {0, 1}, {1, 3}})
}

func TestASerialJoinLeavesAtLeastItsIntervalBetweenPeers(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 3, interval: 1s, peer: *p}", 9)
	w.pass()
	same(t, "due", w.run.Due(w.now), epoch.Add(time.Second))
	for range 6 {
		w.startAll()
		w.passAfter(400 * time.Millisecond)
	}
	same(t, "arrivals", reservedAt(w), "[0s 1.2s 2.4s]")
}

func TestAParallelJoinKeepsItsRateHoweverLateThePassesCome(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 1000, parallel: true, interval: 10ms, peer: *p}", 1000)
	w.pass()
	for range 4 {
		w.passAfter(333 * time.Millisecond)
	}
	w.expect(1+1332/10, running, active)
}

func TestArrivalsDoNotBurstAfterAWaitForRoomOrAnOutage(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 100, parallel: true, interval: 1s, peer: *p}", 1)
	w.pass()
	w.passAfter(time.Second)
	w.limits[0] = 100
	w.passAfter(3 * time.Second)
	w.passAfter(time.Minute)
	w.passAfter(time.Second)
	same(t, "arrivals", reservedAt(w), "[0s 4s 1m4s 1m5s]")
}

func TestASeedFixesPlacementAndLifetimesHoweverTheRunIsCutIntoPasses(t *testing.T) {
	arrivals := func(seed int64, parallelism int) []scenario.Arrival {
		w := newWorld(t, fmt.Sprintf(`- {action: join, count: 30, parallel: true, parallelism: %d, placement: random,
   lifetime: {distribution: exponential, mean: 1m}, peer: *p}`, parallelism), 30, 30, 30)
		w.run.Scenario.Seed = &seed
		for w.run.State == running {
			w.passAfter(time.Second)
			w.startAll()
		}
		return column(w, func(m *member) scenario.Arrival { return m.Arrival })
	}
	first, other := arrivals(7, 30), arrivals(8, 30)
	same(t, "arrivals one at a time", arrivals(7, 1), first)
	if slices.EqualFunc(first, other, func(a, b scenario.Arrival) bool { return a.AgentID == b.AgentID }) ||
		first[0].Lifetime == other[0].Lifetime || first[0].Lifetime == first[1].Lifetime {
		t.Errorf("draws do not differ by seed and by peer:\n%v\n%v", first, other)
	}
}

func TestALifetimeThatIsDrawnAsZeroStillEnds(t *testing.T) {
	w := newWorld(t, "- {action: join, count: 20, parallel: true, lifetime: {distribution: poisson, mean: 100ms}, peer: *p}", 20)
	w.pass()
	same(t, "the shortest lifetime", slices.Min(column(w, func(m *member) time.Duration { return m.Lifetime })), time.Millisecond)
}
