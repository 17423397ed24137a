package landing_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

// world plays the controller, the hosts and the remote around one queue, with nothing left to chance but what a test draws.
type world struct {
	t      *testing.T
	q      *landing.Queue
	remote *gitsim.Remote

	lastID  int64
	gates   map[int64]gate // those under way, by change
	started []*started     // the git tasks under way, and those of lost hosts that may yet act
	// passed and failures are the gates' own records, by commit.
	passed   map[string]bool
	failures map[string]int
	gateRuns int
	// reported are the changes that the queue has said have landed, in order.
	reported []*landing.Change
}

type gate struct {
	peer   peer.ID
	commit string
}

type started struct {
	task   *landing.Task
	in     landing.Instructions
	report *landing.Report // nil until its host has done it
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, remote: gitsim.New(gitsim.Files{"README": "hello"}), gates: map[int64]gate{}, passed: map[string]bool{}, failures: map[string]int{}}
	w.q = &landing.Queue{
		Policy: landing.Policy{Settings: landing.Settings{URL: "/r", Branch: "heddle", Gate: "tests"}, GateSpec: "spec", MaxReviews: 3},
		Branch: &landing.Branch{}, Dispatching: true, Now: time.Unix(1e9, 0),
		Hosts: landing.Hosts{"a": {Online: true, Enabled: true}, "b": {Online: true, Enabled: true}},
	}
	w.advance()
	return w
}

// advance is the end of each transaction.
func (w *world) advance() {
	w.q.Now = w.q.Now.Add(time.Millisecond)
	w.q.AdoptSettings()
	w.q.Advance()
	for _, task := range w.q.Tasks {
		if task.ID == 0 {
			task.ID = w.nextID()
		}
	}
	maps.DeleteFunc(w.gates, func(id int64, g gate) bool { return w.q.Change(id).Bead.Running != g.peer })
	w.reported, w.q.Landed, w.q.Events = append(w.reported, w.q.Landed...), nil, nil
}

func (w *world) nextID() int64 {
	w.lastID++
	return w.lastID
}

// submit adds a change that a worker made on the tip.
func (w *world) submit(bead string, edits gitsim.Files) *landing.Change {
	id, base := w.nextID(), w.remote.Tip(w.q.Branch.Remote())
	c := &landing.Change{ID: id, BeadID: bead, Peer: peer.ID(id), Name: fmt.Sprint(id), Location: landing.OnRemote, Bead: landing.BeadFacts{Known: true, Title: bead}}
	c.Work = landing.Work{Commit: w.remote.Edit(base, edits, "work"), Base: base, Ref: landing.WorkRef(c.Name)}
	w.remote.Refs[c.Work.Ref] = c.Work.Commit
	c.Submit("")
	w.q.Changes = append(w.q.Changes, c)
	w.advance()
	return c
}

// wanting lists the changes that wait for a gate to start, in the queue's order.
func (w *world) wanting() []*landing.Change {
	return slices.DeleteFunc(landing.InOrder(w.q.Changes), func(c *landing.Change) bool { return c.Wants.Kind == "" || c.Bead.Running != 0 })
}

func (w *world) startGate(c *landing.Change) {
	c.Bead.Running = peer.ID(w.nextID())
	w.gates[c.ID] = gate{c.Bead.Running, c.Checkout().Commit}
	w.gateRuns++
}

// isRed is the truth about a commit: it has a bad file, or both halves of a clash, or is broken and not fixed.
func (w *world) isRed(commit string) bool {
	files := w.remote.Get(commit).Files
	return files["bad"] != "" || files["left"] != "" && files["right"] != "" || files["broken"] != files["fixed"]
}

// endGate gives the true verdict, unless the gate is flaky or its host is lost.
func (w *world) endGate(id int64, result landing.Result) {
	g := w.gates[id]
	if result == landing.Pass && w.isRed(g.commit) {
		result = landing.Fail
	}
	w.passed[g.commit] = w.passed[g.commit] || result == landing.Pass
	if result == landing.Fail {
		w.failures[g.commit]++
	}
	w.q.Judge(w.q.Change(id), landing.Verdict{Peer: g.peer, AgentID: "a", Commit: g.commit, Result: result, Cause: "exit code 1"})
	w.advance()
}

func (w *world) startTask(task *landing.Task) {
	w.started = append(w.started, &started{task: task, in: w.q.Start(task)})
	w.advance()
}

// stepTask has a task's host do it, or if it has, report it. The report of a task that was taken back is refused.
func (w *world) stepTask(s *started) {
	if s.report == nil {
		s.report = new(w.remote.Run(s.in))
		return
	}
	w.started = slices.DeleteFunc(w.started, func(other *started) bool { return other == s })
	if task := w.q.Task(s.task.AgentID, s.task.ID); task != nil {
		w.q.Finish(task, *s.report)
		w.advance()
	}
}

func (w *world) unstarted() []*landing.Task {
	return slices.DeleteFunc(slices.Clone(w.q.Tasks), func(t *landing.Task) bool { return t.Started })
}

// doGitWork carries out git tasks until there is none.
func (w *world) doGitWork() {
	for len(w.q.Tasks)+len(w.started) > 0 {
		for _, task := range w.unstarted() {
			w.startTask(task)
		}
		for len(w.started) > 0 {
			w.stepTask(w.started[0])
		}
	}
}

// round starts as many gates as there are slots, and ends those that are still wanted. It reports whether there was any.
func (w *world) round(slots int) bool {
	w.doGitWork()
	for _, c := range w.wanting() {
		if len(w.gates) < slots {
			w.startGate(c)
		}
	}
	running := slices.Sorted(maps.Keys(w.gates))
	for _, id := range running {
		if _, wanted := w.gates[id]; wanted {
			w.endGate(id, landing.Pass)
		}
	}
	w.doGitWork()
	return len(running) > 0
}

func (w *world) active() []*landing.Change {
	return slices.DeleteFunc(slices.Clone(w.q.Changes), func(c *landing.Change) bool { return !c.State.Active() })
}

func pick[T any](r *rand.Rand, items []T, do func(T)) {
	if len(items) > 0 {
		do(items[r.IntN(len(items))])
	}
}
