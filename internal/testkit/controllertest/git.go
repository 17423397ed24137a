package controllertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

// GitAgent is a simulated agentd with git. Its Until and Next do the git tasks that it is given, on a remote in memory.
type GitAgent struct {
	*Agent
	Remote *gitsim.Remote
	// Idle keeps it from starting git tasks.
	Idle bool

	offered []Checkout
}

// Checkout is a running peer, and what it was given.
type Checkout struct {
	Peer
	Kind string
	// Commit is what is checked out, and Files is that with any saved work applied.
	Commit    string
	Files     gitsim.Files
	Conflicts []string
	BeadFile  *Reply

	spec struct {
		Remote  landing.Remote
		At      *landing.Commit
		Resume  *landing.Work
		SaveRef string
	}
}

// GitAgent registers an agent that may use any repository.
func (c *Cluster) GitAgent(id string, capacity int, remote *gitsim.Remote) *GitAgent {
	c.tb.Helper()
	return &GitAgent{Remote: remote, Agent: c.Agent(id, capacity, func(r *client.Registration) {
		r.Features, r.Repositories = append(r.Features, string(placement.Checkouts)), []string{placement.AnyRepository}
	})}
}

// Step syncs once. It does its git tasks, checks out for its new peers, and ends those that are to stop.
func (a *GitAgent) Step() {
	a.cluster.tb.Helper()
	for _, p := range a.Sync() {
		switch {
		case p.Desired == client.DesiredStop && p.State != client.PeerStateRemoved:
			a.offered = slices.DeleteFunc(a.offered, func(c Checkout) bool { return c.ID == p.ID })
			a.Sync(p.Exit(143))
		case p.State == client.PeerStateReserved:
			a.checkOut(p)
		}
	}
	for _, id := range a.GitTasks {
		if !a.Idle {
			a.doTask(id)
		}
	}
}

// doTask skips a task that was taken back since the assignment, as agentd does.
func (a *GitAgent) doTask(id string) {
	var in landing.Instructions
	if reply := a.cluster.Post("/agents/"+a.ID+"/git-tasks/"+id+"/start", nil); reply.Status != http.StatusNotFound {
		reply.Is(http.StatusOK).decode(&in)
		a.FinishTask(id, a.Remote.Run(in))
	}
}

// StartTask asks what a git task is to do.
func (a *GitAgent) StartTask(id string) (in landing.Instructions) {
	a.cluster.tb.Helper()
	a.cluster.Post("/agents/"+a.ID+"/git-tasks/"+id+"/start", nil).Is(http.StatusOK).decode(&in)
	return in
}

// AwaitPush starts the git task that pushes to the branch, and leaves the agent idle with that task undone.
func (a *GitAgent) AwaitPush() (task string, in landing.Instructions) {
	a.cluster.tb.Helper()
	a.Idle = true
	a.Until(func() error {
		for _, task = range a.GitTasks {
			if in = a.StartTask(task); in.Advance != nil {
				return nil
			}
		}
		return errors.New("no push is ordered")
	})
	return task, in
}

func (r *Reply) decode(value any) {
	r.tb.Helper()
	if err := json.Unmarshal([]byte(r.Body), value); err != nil {
		r.tb.Fatalf("%s: %v", r.request, err)
	}
}

// FinishTask reports on a git task.
func (a *GitAgent) FinishTask(id string, report landing.Report) {
	a.cluster.tb.Helper()
	a.cluster.Post("/agents/"+a.ID+"/git-tasks/"+id+"/finish", report).Is(http.StatusNoContent)
}

func (a *GitAgent) checkOut(p Peer) {
	c := Checkout{Peer: p, Kind: a.cluster.Get("/peers/" + p.ID).Get("kind").String()}
	worker := a.cluster.As(p.Spec.Token)
	if p.Spec.Checkout {
		reply := worker.Get("/checkout")
		if reply.Get("code").String() == "superseded" {
			return
		}
		reply.Is(http.StatusOK).decode(&c.spec)
		if cause := a.Remote.Unreachable; cause != "" {
			report := p.Fault(client.FaultStart, cause)
			report.Checkout = &client.CheckoutReport{RemoteError: cause}
			a.Sync(report)
			return
		}
		c.fill(a.Remote)
	}
	c.BeadFile = worker.Get("/bead-file").Is(http.StatusOK)
	a.Sync(p.Running())
	a.offered = append(a.offered, c)
}

func (c *Checkout) fill(remote *gitsim.Remote) {
	c.Commit = remote.Tip(c.spec.Remote)
	if c.spec.At != nil {
		c.Commit = c.spec.At.Commit
	}
	c.Files = maps.Clone(remote.Get(c.Commit).Files)
	if c.spec.Resume != nil {
		var edits gitsim.Files
		edits, c.Conflicts = remote.Apply(*c.spec.Resume, c.Commit)
		maps.Copy(c.Files, edits)
	}
}

// Until steps until the check passes.
func (a *GitAgent) Until(check func() error) {
	a.cluster.tb.Helper()
	testkit.Eventually(a.cluster.tb, func() error {
		a.Step()
		return check()
	})
}

// Next steps until a peer of the kind (work, review, gate or validate) runs for the bead, and returns it, once.
func (a *GitAgent) Next(beadID, kind string) (found Checkout) {
	a.cluster.tb.Helper()
	a.Until(func() error {
		i := slices.IndexFunc(a.offered, func(c Checkout) bool { return c.BeadID == beadID && c.Kind == kind })
		if i < 0 {
			return fmt.Errorf("%s has no %s of %s", a.ID, kind, beadID)
		}
		found = a.offered[i]
		a.offered = slices.Delete(a.offered, i, i+1)
		return nil
	})
	return found
}

// End saves a peer's checkout with the edits, as agentd would, and sends the report of its end.
func (a *GitAgent) End(c Checkout, edits gitsim.Files, report client.PeerReport) {
	a.cluster.tb.Helper()
	report.Checkout = &client.CheckoutReport{Commit: c.Commit}
	files := maps.Clone(c.Files)
	maps.Copy(files, edits)
	maps.DeleteFunc(files, func(name, text string) bool { return a.Remote.Get(c.Commit).Files[name] == text })
	if c.spec.SaveRef != "" && len(files) > 0 {
		saved := client.SavedWork{PeerID: c.ID, URL: c.spec.Remote.URL, Files: slices.Sorted(maps.Keys(files)), PushError: a.Remote.Unreachable}
		saved.Work = client.GitWork{Commit: a.Remote.Edit(c.Commit, files, "work"), Base: c.Commit, Ref: c.spec.SaveRef}
		if c.spec.Resume != nil {
			saved.Work.Merges = c.spec.Resume.Merges
		}
		for _, name := range saved.Files {
			saved.Diff = fmt.Appendf(saved.Diff, "diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%s\n", name, files[name])
		}
		if saved.PushError == "" {
			a.Remote.Refs[saved.Work.Ref] = saved.Work.Commit
		}
		a.cluster.Post("/agents/"+a.ID+"/work", saved).Is(http.StatusNoContent)
		report.Checkout.Saved = saved.Work.Commit
	}
	a.Sync(report)
}

// Submit has the bead's next worker make the edits and exit 0.
func (a *GitAgent) Submit(beadID string, edits gitsim.Files) Checkout {
	a.cluster.tb.Helper()
	c := a.Next(beadID, "work")
	a.End(c, edits, c.Exit(0))
	return c
}

// Gate has the bead's next gate exit with the code.
func (a *GitAgent) Gate(beadID string, code int) Checkout {
	a.cluster.tb.Helper()
	c := a.Next(beadID, "gate")
	a.End(c, nil, c.Exit(code))
	return c
}
