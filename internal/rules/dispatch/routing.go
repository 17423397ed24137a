package dispatch

import (
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Routing gives what the rules of a bead read of the settings. It is nil if they have the defaults.
func (s *Settings) Routing() *bead.Routing {
	var r bead.Routing
	for _, t := range s.Dispatch.Types {
		r.Types = append(r.Types, bead.ParseType(string(t)))
	}
	for name, w := range s.Workers {
		if w.RetryWorker == "" || s.Dispatch.MaxAttempts <= 1 { // An only attempt is no retry.
			continue
		}
		if r.RetryWorkers == nil {
			r.RetryWorkers, r.RetryAfter = map[string]string{}, s.Dispatch.MaxAttempts-1
		}
		r.RetryWorkers[name] = w.RetryWorker
	}
	if r.Types == nil && r.RetryWorkers == nil {
		return nil
	}
	return &r
}

func (s *Settings) checkRouting() error {
	for i, t := range s.Dispatch.Types {
		if err := t.CheckDispatchable(); err != nil {
			return problem.Under(err, "dispatch", "types", i)
		}
	}
	for _, name := range s.WorkerNames() {
		if err := s.checkRetryWorker(name); err != nil {
			return problem.Under(err, "workers", name, "retryWorker")
		}
	}
	return nil
}

func (s *Settings) checkRetryWorker(name string) error {
	switch retry := s.Workers[name].RetryWorker; {
	case retry == "":
		return nil
	case retry == name:
		return problem.Invalidf("it names this worker itself: name another, or leave it out")
	case s.CheckWorker(retry) != nil:
		return s.CheckWorker(retry)
	case s.Checkouts(retry) != s.Checkouts(name):
		return problem.Invalidf("only one of %s and %s starts in a checkout, so the last attempt could not go on from the others' work", name, retry)
	}
	return nil
}
