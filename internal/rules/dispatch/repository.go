package dispatch

import (
	"cmp"
	"path"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Checkouts reports whether the named worker starts in a checkout.
func (s *Settings) Checkouts(worker string) bool {
	w := s.Workers[worker]
	return w.ChecksOut(s.Repository != nil)
}

func (s *Settings) checkRepository() error {
	r := s.Repository
	if r == nil {
		return nil
	}
	if _, ambiguous := s.Workers[landing.NoGate]; ambiguous && r.Gate == landing.NoGate {
		return problem.Invalidf("%s means no gate, and is also the name of a worker: rename that worker", landing.NoGate).At("gate")
	}
	if s.Workers[r.GateWorker()].Coder != "" {
		return problem.Invalidf("worker %s is a coder, which exits 0 whatever it thinks of a change: make it the review, and give the gate a command that runs the tests", r.Gate).At("gate")
	}
	return cmp.Or(r.Check(), problem.Under(s.checkJudge(r.GateWorker()), "gate"), problem.Under(s.checkJudge(r.Review), "review"))
}

// checkJudge refuses a gate or a reviewer that could not see the commit that it is to judge.
func (s *Settings) checkJudge(worker string) error {
	switch {
	case worker == "":
		return nil
	case !s.Checkouts(worker):
		return problem.Invalidf("worker %s has checkout: false, so it would never see a change", worker)
	}
	return s.CheckWorker(worker)
}

// Landing gives what the merge queue needs of the settings. The project must have a repository.
func (s *Settings) Landing() landing.Policy {
	r := s.Repository
	gate, reviewer := s.Workers[r.GateWorker()], s.Workers[r.Review]
	return landing.Policy{Settings: *r, GateSpec: gate.Spec().ID, Protection: landing.NewProtection(r, gate, reviewer), MaxReviews: s.Dispatch.MaxAttempts}
}

// TakeCheckout applies what a host has said of a worker's checkout. A tree that cannot land makes an exit 0 a failure.
func (e *Ending) TakeCheckout(hasRepository bool) {
	report, succeeded := e.Checkout, e.Outcome == peer.Succeeded
	refusal := "its work cannot land: " + report.Refusal
	if report.Saved == "" {
		refusal = "its work cannot land, and the next attempt starts without it: " + report.Refusal
	}
	switch {
	case report.Refusal != "" && succeeded:
		e.Refuse(refusal)
	case report.Refusal != "":
		e.Cause += "; and " + refusal
	case !succeeded:
	case report.Commit == "" || report.Saved != "" && e.Change == 0:
		e.Refuse("its host left no record of its work")
	case !hasRepository:
		e.Refuse("its work cannot land, since the project no longer has a repository")
	}
}

// freeConflicts is how often a bead's change may come back for a conflict before that counts as an attempt.
const freeConflicts = 3

// SendBack returns a bead to the workers because its change was rejected, and describes what follows.
func (p *Policy) SendBack(t *bead.Tracked, c *landing.Change, now time.Time) (Fate, string) {
	t.GiveUpChange()
	cause := problem.Clean(c.Cause, peer.MaxErrorBytes)
	if c.Blame == landing.Conflict {
		t.Landing.Conflicts++
	}
	if c.Peer != 0 && (c.Blame == landing.Fault || c.Blame == landing.Conflict && t.Landing.Conflicts > freeConflicts) {
		return p.Fail(t, &Ending{Outcome: peer.Failed, Cause: cause}, now)
	}
	t.Failure = cause
	return Again, cause + "; no attempt spent"
}

// MustNotLand says why the bead's change is to be withdrawn although the bead still has it, or "".
func MustNotLand(t *bead.Tracked, now time.Time) string {
	switch {
	case t.Status != bead.InProgress:
		return "it is " + string(t.Status)
	case t.SetAside() != "":
		return "it " + t.SetAside()
	case t.SetAsideBy != "":
		return "it is under " + t.SetAsideBy + ", which is set aside"
	}
	return unfinished(t, now)
}

// GateFolder is the folder of the checkout that the gate starts in, or "" for its top. An absolute workdir is where a container has the checkout.
func (s *Settings) GateFolder() string {
	if workdir := path.Clean(s.Workers[s.Repository.GateWorker()].Workdir); !path.IsAbs(workdir) && workdir != "." {
		return workdir
	}
	return ""
}
