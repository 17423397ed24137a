package dispatch

import (
	"cmp"

	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Cost gives what an attempt of the named worker cost, or nil if that is unknown.
func (s *Settings) Cost(worker string, r usage.Reported) *float64 {
	if tool := s.Workers[worker].Coder.Tool(); tool != nil && tool.ReportsCost { // Without its cost it was cut short, and its tokens are only a part.
		return r.CostUSD
	}
	return s.Prices.Cost(r, s.Workers[worker].Model, worker)
}

// checkMoney also refuses a budget that is known not to be enforceable, since a coder reports only tokens and they have no price.
func (s *Settings) checkMoney() error {
	if err := cmp.Or(problem.Under(s.Budget.Check(), "budget"), problem.Under(s.Prices.Check(), "prices")); err != nil || !s.Budget.IsSet() {
		return err
	}
	for _, name := range s.WorkerNames() {
		w := s.Workers[name]
		_, priced := s.Prices.Find(w.Model, name)
		if tool := w.Coder.Tool(); tool != nil && tool.NeedsPrice && !priced {
			return problem.Invalidf("it cannot be enforced: worker %s runs %s, which reports tokens and no cost. Add prices.%s: {input: ..., output: ...}, in US dollars for a million tokens, or give the worker a model that has a price",
				name, w.Coder, cmp.Or(w.Model, name)).At("budget")
		}
	}
	return nil
}
