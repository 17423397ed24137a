package landing_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

// game is a world in which things happen at random.
type game struct {
	*world
	r *rand.Rand
	// people are the commits that people pushed and have not rewritten.
	people []string
	// mustNotLand are the changes that were withdrawn before any push of theirs was ordered.
	mustNotLand map[int64]bool
	// rewritten counts, by bead, its commits that a person took off the branch.
	rewritten map[string]int
	flaked    map[string]bool // by commit
	judged    map[int64]bool  // the rejections that were checked
}

func TestWhateverHappensOnlyTestedCommitsLandAndEachChangeGetsItsDue(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(400) {
		g := &game{
			world: newWorld(t), r: rand.New(rand.NewPCG(seed, 17)),
			mustNotLand: map[int64]bool{}, rewritten: map[string]int{}, flaked: map[string]bool{}, judged: map[int64]bool{},
		}
		for range 400 {
			g.move()
			g.check(seed)
		}
		g.calmDown(seed)
		for _, c := range g.q.Changes {
			seen[string(c.State)+" "+string(c.Blame)]++
		}
	}
	for _, ending := range []string{"landed ", "withdrawn ", "rejected fault", "rejected conflict"} {
		if seen[ending] < 100 {
			t.Errorf("only %d changes ended as %q, so the games say little of that", seen[ending], ending)
		}
	}
}

func (g *game) move() {
	switch n := g.r.IntN(200); {
	case n < 16:
		g.submitSome()
	case n < 60:
		pick(g.r, g.wanting(), g.startGate)
	case n < 105:
		pick(g.r, slices.Sorted(maps.Keys(g.gates)), g.endSomehow)
	case n < 130:
		pick(g.r, g.unstarted(), g.startTask)
	case n < 185:
		// The task of a host that has gone is slow to act, so that it acts late.
		pick(g.r, g.started, func(s *started) {
			if slices.Contains(g.q.Tasks, s.task) || g.r.IntN(10) == 0 {
				g.stepTask(s)
			}
		})
	case n < 188:
		pick(g.r, g.active(), g.cancel)
	case n < 191:
		g.pushFromOutside()
	case n < 195:
		host := []string{"a", "b"}[g.r.IntN(2)]
		g.q.Hosts["a"], g.q.Hosts["b"] = landing.Host{Online: true, Enabled: true}, landing.Host{Online: true, Enabled: true}
		g.q.Hosts[host] = landing.Host{Enabled: true}
		g.advance()
	case n < 197:
		g.remote.Unreachable, g.remote.Refusal = []string{"", "", "", "down"}[g.r.IntN(4)], []string{"", "", "", "no"}[g.r.IntN(4)]
	default:
		g.q.Now = g.q.Now.Add(time.Minute)
		g.advance()
	}
}

func (g *game) submitSome() {
	bead := fmt.Sprint("b", g.lastID)
	edits := gitsim.Files{bead: "x"}
	if n := g.r.IntN(12); n < 4 {
		edits[[]string{"bad", "left", "right", "shared"}[n]] = bead
	} else if n == 4 {
		edits["fixed"] = g.remote.Get(g.remote.Tip(g.q.Branch.Remote())).Files["broken"]
	}
	g.submit(bead, edits)
}

// endSomehow lets the gate flake at most once on a commit.
func (g *game) endSomehow(id int64) {
	commit, result := g.gates[id].commit, landing.Pass
	switch n := g.r.IntN(12); {
	case n == 0:
		result = landing.NoVerdict
	case n == 1 && !g.flaked[commit]:
		result, g.flaked[commit] = landing.Fail, true
	}
	g.endGate(id, result)
}

func (g *game) cancel(c *landing.Change) {
	g.mustNotLand[c.ID] = !slices.ContainsFunc(g.q.Branch.Orders, func(o landing.Order) bool { return o.Change == c.ID })
	g.q.Withdraw(c, "canceled")
	g.advance()
}

// pushFromOutside adds a commit, which may break the branch, or takes the last one off.
func (g *game) pushFromOutside() {
	tip := g.remote.Get(g.remote.Tip(g.q.Branch.Remote()))
	edits := gitsim.Files{fmt.Sprint("p", g.nextID()): "x"}
	switch g.r.IntN(5) {
	case 0:
		edits["broken"] = fmt.Sprint(g.lastID)
	case 1:
		if tip.Parent == "" {
			return
		}
		g.people = slices.DeleteFunc(g.people, func(id string) bool { return id == tip.ID })
		g.rewritten[beadOf(tip)]++
		tip = g.remote.Get(tip.Parent)
	}
	g.remote.Branch = g.remote.Edit(tip.ID, edits, "by a person")
	g.people = append(g.people, g.remote.Branch)
}

func beadOf(c *gitsim.Commit) string {
	_, bead, _ := strings.Cut(c.Message, "\nBead: ")
	return strings.TrimSpace(bead)
}

// check holds after every move.
func (g *game) check(seed uint64) {
	fail := func(format string, args ...any) { g.t.Fatalf("seed %d: %s", seed, fmt.Sprintf(format, args...)) }
	onBranch, people := map[string]int{}, 0
	for _, c := range g.remote.Log() {
		bead := beadOf(c)
		onBranch[bead]++
		switch {
		case slices.Contains(g.people, c.ID):
			people++
		case bead != "" && (!g.passed[c.ID] || onBranch[bead] > 1 || c.Files[bead] == ""):
			fail("%s is on the branch untested, twice, or without its work: %+v", bead, c)
		}
	}
	if people < len(g.people) {
		fail("a person's commit is gone")
	}
	for _, c := range g.q.Changes {
		switch {
		case c.State == landing.Landed && onBranch[c.BeadID]+g.rewritten[c.BeadID] == 0:
			fail("%s is said to have landed, and never did", c.BeadID)
		case g.mustNotLand[c.ID] && onBranch[c.BeadID] > 0:
			fail("%s landed after it was withdrawn", c.BeadID)
		case c.State != landing.Landed && c.Location != landing.OnRemote:
			fail("the work of %s is %s, and it has not landed", c.BeadID, c.Location)
		case c.Blame == landing.Fault && (!g.isRed(c.Build.Commit) || g.isRed(c.Build.Parent) || g.failures[c.Build.Commit] < 2):
			fail("%s is blamed for what is not its fault, or with no rerun", c.BeadID)
		case c.Blame == landing.Conflict && g.remote.Get(c.Build.Parent).Files[c.Build.Conflicts[0]] == "":
			fail("%s is sent back for a conflict with nothing", c.BeadID)
		}
		if c.State == landing.Rejected && !g.judged[c.ID] && !c.Build.OnBranch {
			fail("%s is sent back because of a change that has not landed", c.BeadID)
		}
		g.judged[c.ID] = c.State == landing.Rejected
	}
	if reported := slices.Compact(slices.SortedFunc(slices.Values(g.reported), func(a, b *landing.Change) int { return int(a.ID - b.ID) })); len(reported) < len(g.reported) {
		fail("a change was reported as landed twice")
	}
}

// calmDown ends all faults, and checks that the queue then empties and agrees with the remote.
func (g *game) calmDown(seed uint64) {
	g.remote.Unreachable, g.remote.Refusal = "", ""
	g.q.Hosts["a"], g.q.Hosts["b"] = landing.Host{Online: true, Enabled: true}, landing.Host{Online: true, Enabled: true}
	g.doGitWork()
	if tip := g.remote.Tip(g.q.Branch.Remote()); g.isRed(tip) {
		g.remote.Branch = g.remote.Edit(tip, gitsim.Files{"fixed": g.remote.Get(tip).Files["broken"]}, "by a person")
	}
	for rounds := 0; rounds < 2 || len(g.active()) > 0; rounds++ {
		if rounds > 500 {
			g.t.Fatalf("seed %d: the queue does not empty: %+v", seed, g.active()[0])
		}
		if !g.round(4) { // Nothing may wait for longer than the queue itself has asked.
			g.q.Now = g.q.Branch.DueAt
			g.advance()
		}
		g.check(seed)
	}
	g.q.Now = g.q.Now.Add(2 * time.Hour)
	g.advance()
	g.doGitWork()
	for _, commit := range g.remote.Log() {
		i := slices.IndexFunc(g.q.Changes, func(c *landing.Change) bool { return c.BeadID == beadOf(commit) })
		if i >= 0 && (g.q.Changes[i].State != landing.Landed || g.q.Changes[i].Location != landing.Deleted) {
			g.t.Fatalf("seed %d: %s is on the branch, and its change is %+v", seed, beadOf(commit), g.q.Changes[i])
		}
	}
}

func TestIndependentChangesAreEachTestedOnceAndSideBySide(t *testing.T) {
	w := newWorld(t)
	for i := range 32 {
		w.submit(fmt.Sprint(i), gitsim.Files{fmt.Sprint(i): "x"})
	}
	rounds := 0
	for w.round(16) {
		rounds++
	}
	if len(w.reported) != 32 || w.gateRuns != 32 || rounds != 2 {
		t.Errorf("%d changes landed, with %d gate runs in %d rounds", len(w.reported), w.gateRuns, rounds)
	}
}

func TestTheWindowIsHalvedByAFailureAndGrowsWithEachLanding(t *testing.T) {
	w := newWorld(t)
	w.submit("bad", gitsim.Files{"bad": "x"})
	for i := range 30 {
		w.submit(fmt.Sprint(i), gitsim.Files{fmt.Sprint(i): "x"})
	}
	w.doGitWork()
	if wanting := w.wanting(); len(wanting) != 20 {
		t.Fatalf("%d changes are tested at first", len(wanting))
	}
	w.round(1)
	if wanting := w.wanting(); len(wanting) != 1+10 {
		t.Fatalf("%d changes are tested after a failure, with its rerun", len(wanting))
	}
	w.round(100)
	if wanting := w.wanting(); len(w.reported) != 10 || len(wanting) != 1+20 {
		t.Errorf("after %d landings, %d changes are tested, with the baseline", len(w.reported), len(wanting))
	}
}

func TestAPassOnAnotherCommitIsNoVerdict(t *testing.T) {
	w := newWorld(t)
	c := w.submit("a", gitsim.Files{"a": "x"})
	w.doGitWork()
	w.q.Judge(c, landing.Verdict{Peer: 1, Commit: c.Work.Commit, Result: landing.Pass})
	w.advance()
	w.doGitWork()
	if c.State != landing.Testing {
		t.Errorf("it is %s", c.State)
	}
}

func TestAPushThatALostHostMakesLateIsNoticed(t *testing.T) {
	w := newWorld(t)
	c := w.submit("a", gitsim.Files{"a": "x"})
	w.doGitWork()
	w.startGate(c)
	w.endGate(c.ID, landing.Pass)
	w.startTask(w.unstarted()[0])
	late := w.started[0]
	w.started = nil

	w.q.Withdraw(c, "canceled")
	w.q.Hosts[late.task.AgentID] = landing.Host{Enabled: true}
	w.advance()
	w.doGitWork()
	again := w.submit("a", gitsim.Files{"a": "y"})
	w.remote.Run(late.in)
	w.doGitWork()
	if c.State != landing.Landed || again.State != landing.Withdrawn {
		t.Errorf("the change that was pushed is %s, and its successor %s", c.State, again.State)
	}
}

func TestAMergeOfACommitThatIsGoneMergesTheNewHead(t *testing.T) {
	w := newWorld(t)
	first := w.remote.Head
	w.remote.Branch, w.remote.Head = w.remote.Edit(first, gitsim.Files{"a": "x"}, "ours"), w.remote.Edit(first, gitsim.Files{"b": "x"}, "theirs")
	c := &landing.Change{ID: 1, BeadID: "merge", Name: "merge", Location: landing.OnRemote}
	w.q.Changes = append(w.q.Changes, c)
	w.q.SubmitMerge(c)
	w.advance()
	w.startTask(w.unstarted()[0])
	w.stepTask(w.started[0])
	w.stepTask(w.started[0])

	gone := w.remote.Head
	w.remote.Head = w.remote.Edit(first, gitsim.Files{"b": "y"}, "amended")
	w.startTask(w.unstarted()[0])
	w.started[0].report = new(w.remote.Run(landing.Instructions{Remote: w.q.Branch.Remote()}))
	w.started[0].report.Missing = []string{gone}
	w.round(1)
	if merge := w.remote.Get(w.remote.Branch); c.State != landing.Landed || merge.Merges != w.remote.Head {
		t.Errorf("it is %s, and the branch is at %+v", c.State, merge)
	}
}
