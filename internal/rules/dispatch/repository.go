package dispatch

import (
	"cmp"

	"github.com/heddle-run/heddle/internal/rules/landing"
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
