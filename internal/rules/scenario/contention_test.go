package scenario_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/scenario"
)

// arena is several runs on one fleet. Their ids count from 1.
type arena struct {
	t      *testing.T
	limits []int // of the agents a, b, …
	worlds []*world
	now    time.Time
}

func newArena(t *testing.T, limits ...int) *arena {
	t.Helper()
	return &arena{t: t, limits: limits, now: epoch}
}

// add starts a run, whose phases have " | " between them.
func (a *arena) add(phases string) *world {
	w := newWorld(a.t, "- "+strings.ReplaceAll(phases, " | ", "\n- "))
	a.worlds = append(a.worlds, w)
	return w
}

func (a *arena) contention() *scenario.Contention {
	c := &scenario.Contention{Runs: map[int64]*scenario.Run{}, Now: a.now}
	fleet := &world{limits: a.limits, now: a.now}
	for i, w := range a.worlds {
		id := int64(i + 1)
		c.Runs[id], fleet.peers = w.run, append(fleet.peers, w.peers...)
		for _, m := range w.peers {
			if m.Outcome == "" && m.stop == "" {
				c.Holdings = append(c.Holdings, scenario.Holding{RunID: id, Phase: m.Phase, AgentID: m.AgentID, Peers: 1, Newest: epoch.Add(m.reservedAt)})
			}
		}
	}
	c.Pool = fleet.pool()
	return c
}

func (a *arena) advance(w *world) {
	w.now = a.now
	if err := w.run.Advance(w, a.now); err != nil {
		a.t.Fatal(err)
	}
}

// admit advances every run, and lets those begin that may.
func (a *arena) admit() {
	for _, w := range a.worlds {
		a.advance(w)
	}
	for id, behind := range a.contention().Queue() {
		if w := a.worlds[id-1]; len(behind) == 0 {
			w.run.Admit()
			a.advance(w)
		}
	}
}

// place gives a run one slot, if it can take one, and its peer runs at once.
func (a *arena) place(w *world) bool {
	arrival, ok := w.run.Joiner(a.contention().Pool, a.now).Next()
	if ok {
		w.peers = append(w.peers, &member{Arrival: arrival, reservedAt: a.now.Sub(epoch), generation: w.run.Generation})
		w.start(len(w.peers) - 1)
	}
	return ok
}

// settle deals the slots out in turn until nothing more happens by itself at this instant.
func (a *arena) settle() {
	for idle := 0; idle < 5; idle++ {
		a.admit()
		for _, w := range a.worlds {
			w.removeStopped()
			if a.place(w) {
				idle = 0
			}
		}
	}
}

func joinOf(count int, more ...string) string {
	return fmt.Sprintf("{action: join, count: %d, parallel: true, peer: *p, %s}", count, strings.Join(more, ", "))
}

const (
	thenStop = " | {action: stop-all}"
	thenHold = " | {action: wait, duration: 1h}" + thenStop
	thenExit = " | {action: wait-exit}"
	asJob    = "await: false, job: j"
)

func TestARunWaitsOnlyBehindRunsThatItCouldDeadlockWith(t *testing.T) {
	ten := joinOf(10) + thenStop
	for name, c := range map[string]struct {
		limits []int
		runs   []string
		behind []int64 // of the last
	}{
		"too many together":               {[]int{14}, []string{ten, ten}, []int64{1}},
		"over several agents":             {[]int{7, 7}, []string{ten, ten}, []int64{1}},
		"room for both":                   {[]int{20}, []string{ten, ten}, nil},
		"one of the two is sure to fit":   {[]int{19}, []string{ten, ten}, nil},
		"one slot less":                   {[]int{18}, []string{ten, ten}, []int64{1}},
		"alone and too large":             {[]int{4}, []string{ten}, nil},
		"three, of which any two fit":     {[]int{24}, []string{ten, ten, ten}, []int64{1, 2}},
		"a small one passes the queue":    {[]int{14}, []string{ten, joinOf(14) + thenStop, joinOf(4) + thenStop}, nil},
		"no agent yet":                    {nil, []string{ten, ten}, []int64{1}},
		"a label that no agent has":       {[]int{14}, []string{joinOf(10, "agentLabels: [gpu]") + thenStop, ten}, nil},
		"other agents":                    {[]int{4, 10}, []string{joinOf(10, "agentId: a") + thenStop, joinOf(10, "agentLabels: [is-b]") + thenStop}, nil},
		"the same agent of a large fleet": {[]int{14, 99}, []string{joinOf(10, "agentId: a") + thenStop, joinOf(10, "agentLabels: [is-a]") + thenStop}, []int64{1}},
		"one has room elsewhere":          {[]int{10, 10}, []string{joinOf(10, "agentId: a") + thenStop, ten}, nil},
		"single agents":                   {[]int{14, 14}, []string{joinOf(10, "placement: single-agent") + thenStop, joinOf(10, "placement: single-agent") + thenStop}, []int64{1}},
		"a lifetime":                      {[]int{14}, []string{ten, joinOf(10, "lifetime: 1h") + thenStop}, nil},
		"a time-out":                      {[]int{14}, []string{"{action: join, count: 10, peer: {image: x, timeout: 1h}}" + thenStop, ten}, nil},
		"no phase stops them":             {[]int{14}, []string{ten, joinOf(10)}, nil},
		"a leave stops them":              {[]int{14}, []string{ten, joinOf(10) + " | {action: leave}"}, []int64{1}},
		"a leave of another group":        {[]int{14}, []string{ten, joinOf(10) + " | " + joinOf(2, "group: g") + " | {action: leave, group: g}"}, nil},
		"a wait-exit says that they exit": {[]int{14}, []string{ten, joinOf(10) + thenExit + thenStop}, nil},
		"a wait-exit of another group":    {[]int{14}, []string{ten, joinOf(10, "group: g") + " | " + joinOf(1) + thenExit + thenStop}, []int64{1}},
		"a leave before a wait-exit":      {[]int{14}, []string{ten, joinOf(10) + " | {action: leave, count: 1}" + thenExit}, []int64{1}},
		"a wait-exit between joins":       {[]int{14}, []string{ten, joinOf(4) + " | {action: leave, count: 1}" + thenExit + " | " + joinOf(4) + thenStop}, nil},
		"a wait-ready before a wait-exit": {[]int{14}, []string{ten, joinOf(10) + " | {action: wait-ready}" + thenExit}, []int64{1}},
		"repeats add up":                  {[]int{14}, []string{ten, joinOf(2, "repeat: 5") + thenStop}, []int64{1}},
		"joins add up":                    {[]int{14}, []string{ten, joinOf(4) + " | " + joinOf(4) + thenStop}, []int64{1}},
		"a leave between joins":           {[]int{14}, []string{ten, joinOf(4) + " | {action: leave, count: 3} | " + joinOf(4) + thenStop}, nil},
		"a leave before a job's peers":    {[]int{14}, []string{ten, joinOf(4, asJob) + " | {action: leave} | " + joinOf(4) + thenStop}, []int64{1}},
		"a leave after a job's peers":     {[]int{14}, []string{ten, joinOf(4, asJob) + " | {action: wait-jobs} | {action: leave} | " + joinOf(4) + thenStop}, nil},
		"a stop-all between joins":        {[]int{14}, []string{ten, joinOf(4) + thenStop + " | " + ten}, nil},
		"visitors need one more slot":     {[]int{14}, []string{ten, joinOf(5) + " | " + joinOf(99, "lifetime: 1s") + thenStop}, []int64{1}},
		"the other has not come to joins": {[]int{14}, []string{"{action: wait, duration: 1h} | " + ten, ten}, nil},
	} {
		a := newArena(t, c.limits...)
		for _, phases := range c.runs {
			a.admit()
			a.advance(a.add(phases))
		}
		same(t, name, a.contention().Queue()[int64(len(c.runs))], c.behind)
	}
}

func TestPeersThatARunLeftAreNoRoomForOthers(t *testing.T) {
	a := newArena(t, 14)
	a.add(joinOf(6))
	a.settle()
	a.add(joinOf(6) + thenHold)
	a.add(joinOf(6) + thenHold)
	a.settle()
	same(t, "the queue", a.contention().Queue(), map[int64][]int64{3: {2}})
}

func TestANeedFallsAsPeersLeaveAndTheQueueFollowsCapacity(t *testing.T) {
	a := newArena(t, 14)
	a.add(joinOf(12) + " | {action: wait, duration: 1s} | {action: leave, count: 10}" + thenHold)
	second, third := a.add(joinOf(10)+thenHold), a.add(joinOf(10)+thenHold)
	held := func() []int {
		a.settle()
		return []int{len(second.peers), len(third.peers)}
	}
	same(t, "at first", held(), []int{0, 0})
	a.now = a.now.Add(time.Second)
	same(t, "after the leave", held(), []int{10, 0})
	a.limits[0] = 22
	same(t, "with more slots", held(), []int{10, 10})
}

func TestSmallRunsDoNotStarveALargeOne(t *testing.T) {
	a := newArena(t, 14)
	a.add(joinOf(4) + " | {action: wait, duration: 1s}" + thenStop)
	a.add(joinOf(14) + thenStop)
	a.add(joinOf(4) + thenHold)
	a.settle()
	a.now = a.now.Add(time.Second)
	a.add(joinOf(4) + thenHold)
	a.settle()
	same(t, "the queue", a.contention().Queue(), map[int64][]int64{2: {3}, 4: {2, 3}})
}

// drawScenario draws phases that end in a stop-all, and can be run alone wherever their peers are placed.
func drawScenario(t *rapid.T, limits []int) string {
	var phases []string
	budget, joined := slices.Min(limits), false // the budget is what it may still keep
	for i := range rapid.IntRange(1, 6).Draw(t, "phases") {
		switch action := rapid.SampledFrom([]string{"join", "join", "visit", "leave", "leave all", "wait-jobs", "stop-all"}).Draw(t, "action"); {
		case (action == "join" && budget > 1) || action == "visit":
			fields := []string{rapid.SampledFrom([]string{"group: default", "agentId: a", "agentId: b", "placement: single-agent", "placement: random"}).Draw(t, "where")}
			count := rapid.IntRange(1, max(1, budget-1)).Draw(t, "count")
			if action == "visit" {
				fields = append(fields, "lifetime: 1s")
			} else {
				budget -= count
			}
			if rapid.Bool().Draw(t, "background") {
				fields = append(fields, fmt.Sprint("await: false, job: j", i))
			}
			phases, joined = append(phases, joinOf(count, fields...)), true
		case action == "leave" && joined:
			phases = append(phases, fmt.Sprintf("{action: leave, count: %d}", rapid.IntRange(1, 5).Draw(t, "leavers")))
		case action == "leave all" && joined:
			phases = append(phases, "{action: leave}")
		case action == "stop-all":
			phases, budget, joined = append(phases, "{action: stop-all}"), slices.Min(limits), false
		default:
			phases = append(phases, "{action: wait-jobs}")
		}
	}
	return strings.Join(phases, " | ") + " | {action: wait-jobs}" + thenStop
}

func TestRunsThatEachFitAllCompleteAndNoneIsEverCalledStuck(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		a := newArena(t, rapid.SliceOfN(rapid.IntRange(3, 6), 2, 2).Draw(rt, "limits")...)
		for range rapid.IntRange(2, 6).Draw(rt, "runs") {
			a.add(drawScenario(rt, a.limits))
		}
		for range 300 {
			a.admit()
			if !slices.ContainsFunc(a.worlds, func(w *world) bool { return w.run.State != completed }) {
				return
			}
			if stuck := a.contention().Stuck(); len(stuck) > 0 {
				rt.Fatalf("%+v", stuck)
			}
			for _, w := range rapid.Permutation(a.worlds).Draw(rt, "order") {
				w.removeStopped()
				for i, m := range w.peers {
					if m.Lifetime > 0 && m.State == peer.Running {
						w.exit(i, 0)
					}
				}
				a.place(w)
			}
		}
		rt.Fatalf("the runs do not end; the queue is %v", a.contention().Queue())
	})
}

func TestARunIsStuckOnlyWhenNoSlotFreesByItself(t *testing.T) {
	const full = "every slot on a is held by a peer that nothing stops meanwhile: "
	for name, c := range map[string]struct {
		runs  []string
		after time.Duration
		want  map[int64]string
	}{
		"its own peers":               {runs: []string{joinOf(6) + thenStop}, want: map[int64]string{1: "it has 2 more to start, and " + full + "4 of its own"}},
		"its own earlier join":        {runs: []string{joinOf(4) + " | " + joinOf(1, "lifetime: 1s") + thenStop}, want: map[int64]string{1: "4 of its own"}},
		"its own job":                 {runs: []string{joinOf(6, asJob) + " | {action: wait-jobs}" + thenStop}, want: map[int64]string{1: "4 of its own"}},
		"peers with a lifetime":       {runs: []string{joinOf(6, "lifetime: 1h") + thenStop}, after: time.Hour},
		"one peer with a lifetime":    {runs: []string{joinOf(1, "lifetime: 1h") + " | " + joinOf(6) + thenStop}},
		"jobs that may yet exit":      {runs: []string{joinOf(6)}, after: time.Minute},
		"servers that do not":         {runs: []string{joinOf(6)}, after: time.Hour, want: map[int64]string{1: "4 of its own"}},
		"jobs that are awaited":       {runs: []string{joinOf(6) + thenExit + thenStop}, after: time.Hour},
		"jobs that a leave spared":    {runs: []string{joinOf(6, asJob) + " | {action: leave, count: 1}" + thenExit}, after: time.Hour},
		"awaited jobs with no room":   {runs: []string{joinOf(4, "group: g") + " | " + joinOf(1, asJob) + thenExit + thenStop}, want: map[int64]string{1: "4 of its own"}},
		"jobs that must all be ready": {runs: []string{joinOf(6) + " | {action: wait-ready}" + thenExit}, want: map[int64]string{1: "4 of its own"}},
		"jobs that were ready enough": {runs: []string{joinOf(6, asJob) + " | {action: wait-ready, ratio: 0.5}" + thenExit}, after: time.Hour},
		"a run that will stop":        {runs: []string{joinOf(4) + thenHold, joinOf(1)}},
		"peers that a run left":       {runs: []string{joinOf(3), joinOf(2) + thenStop}, after: startup, want: map[int64]string{2: "3 that run 1 left, 1 of its own"}},
		"left peers with lifetimes":   {runs: []string{joinOf(4, "lifetime: 1h"), joinOf(1)}, after: startup},
		"behind one that is stuck":    {runs: []string{joinOf(6) + thenStop, joinOf(3) + thenStop, joinOf(1)}, want: map[int64]string{1: "4 of its own"}},
		"no such agent":               {runs: []string{joinOf(1, "agentLabels: [gpu]")}, want: map[int64]string{1: "each lacks the label gpu"}},
	} {
		a := newArena(t, 4)
		for _, phases := range c.runs {
			a.add(phases)
			a.settle()
		}
		a.now = a.now.Add(c.after)
		a.settle()
		stuck := a.contention().Stuck()
		if len(stuck) != len(c.want) || slices.ContainsFunc(stuck, func(s scenario.Stuck) bool {
			return c.want[s.RunID] == "" || !strings.HasSuffix(s.Cause, c.want[s.RunID])
		}) {
			t.Errorf("%s: got %+v, want %v", name, stuck, c.want)
		}
	}
}

func TestRunsThatDeadlockAfterCapacityFellAreBothStuck(t *testing.T) {
	a := newArena(t, 20)
	a.add(joinOf(10) + thenStop)
	a.add(joinOf(10) + thenStop)
	a.admit()
	a.limits[0] = 14
	a.settle()
	var holders [][]int64
	for _, s := range a.contention().Stuck() {
		holders = append(holders, s.Holders)
	}
	same(t, "who holds each one's slots", holders, [][]int64{{1, 2}, {1, 2}})
}

func TestARunIsNotStuckWhileItsAgentIsOnlyBackedOff(t *testing.T) {
	a := newArena(t)
	a.add(joinOf(1))
	a.admit()
	agent := &placement.Agent{ID: "a", Online: true, Enabled: true, Limit: 1, Runtimes: []string{"docker"}}
	agent.Health.HostFault("the engine is restarting", a.now)
	c := a.contention()
	c.Pool = placement.NewPool([]*placement.Agent{agent}, a.now)
	same(t, "stuck runs", c.Stuck(), []scenario.Stuck(nil))
}

func TestAStuckRunNamesTheRunsThatOnlyWaitForIt(t *testing.T) {
	onA, onB := func(count int) string { return joinOf(count, "agentId: a") }, func(count int) string { return joinOf(count, "agentId: b") }
	for name, c := range map[string]struct {
		runs    []string // after one that is stuck on a
		waiting []int64
	}{
		"in the queue":                {[]string{onA(3) + thenStop}, []int64{2}},
		"for its slots":               {[]string{onA(1)}, []int64{2}},
		"passing one in the queue":    {[]string{onA(3) + " | " + onB(4) + thenStop, onB(4) + thenStop}, []int64{2}},
		"on other agents":             {[]string{onB(4) + thenHold, onB(4) + thenStop}, nil},
		"behind one that goes on too": {[]string{onB(4) + thenHold, onA(3) + " | " + onB(4) + thenStop}, nil},
	} {
		a := newArena(t, 4, 4)
		for _, phases := range append([]string{onA(6) + thenStop}, c.runs...) {
			a.add(phases)
			a.settle()
		}
		stuck := a.contention().Stuck()
		if len(stuck) != 1 || !slices.Equal(stuck[0].Waiting, c.waiting) {
			t.Errorf("%s: got %+v, want one that names %v", name, stuck, c.waiting)
		}
	}
}

func TestARunWaitsForAStuckOneThroughAnotherInTheQueue(t *testing.T) {
	a := newArena(t, 4, 4)
	a.add("{action: wait, duration: 1s} | " + joinOf(3, "agentId: a") + " | " + joinOf(4, "agentId: b") + thenStop)
	a.add(joinOf(6, "agentId: a") + thenStop)
	a.settle()
	a.now = a.now.Add(time.Second)
	a.add(joinOf(4, "agentId: b") + thenStop)
	a.settle()
	same(t, "the queue", a.contention().Queue(), map[int64][]int64{1: {2}, 3: {1}})
	same(t, "those that wait", a.contention().Stuck()[0].Waiting, []int64{1, 3})
}

func TestARunThatAwaitsTheExitOfJobsWithNoRoomHoldsUpOthersUnlessItTimesOut(t *testing.T) {
	for fields, want := range map[string][]int64{"": {2}, "timeout: 1h": nil} {
		a := newArena(t, 4)
		a.add(joinOf(4, "group: g") + " | " + joinOf(1, asJob) + " | {action: wait-exit, " + fields + "}" + thenStop)
		a.settle()
		a.add(joinOf(1))
		a.settle()
		same(t, "those that wait", a.contention().Stuck()[0].Waiting, want)
	}
}
