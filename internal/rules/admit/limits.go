package admit

import (
	"slices"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/ratelimit"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// OverBudget lists the limits on the whole project that are reached.
func (p Project) OverBudget() problem.Obstacles {
	return p.reached(p.Settings.Budget.OfProject(p.Spending), "project "+p.Name)
}

// BeadOverBudget says whether the bead has reached its own limit.
func (p Project) BeadOverBudget(id string) problem.Obstacles {
	return p.reached(p.Settings.Budget.OfBead(p.Spending.Beads[id]), id)
}

func (p Project) reached(uses []usage.Use, subject string) (found problem.Obstacles) {
	for _, use := range uses {
		if use.Reached() {
			found.Add(obstacle.BudgetReached, "%s", use.Describe(subject, p.Now))
		}
	}
	return found
}

// Allowance says how many attempts the worker's rate limit allows.
func (c *Checks) Allowance(worker string) ratelimit.Allowance {
	return c.project.RateLimits[worker].Allow(c.began[worker], c.project.Now)
}

// Held says why the worker starts nothing but exempt attempts: for a rate limit, or because the budget could not count them.
func (c *Checks) Held(worker string) (found problem.Obstacles) {
	if allowance := c.Allowance(worker); allowance.Room() == 0 {
		found.Add(obstacle.RateLimited, "%s", allowance.Describe(worker))
	}
	if unpriced := c.project.Spending.Unpriced[worker]; unpriced.Holds() {
		found.Add(obstacle.BudgetUnenforceable, "%s", unpriced.Describe(worker))
	}
	return found
}

// Barred lists what keeps the worker from starting any attempt of the kind, for whichever bead.
func (c *Checks) Barred(kind attempt.Kind, worker string) problem.Obstacles {
	if kind.Rules().Exempt {
		return nil
	}
	found := slices.Concat(c.unsavedWork(kind, worker), c.project.OverBudget(), c.Held(worker))
	if c.uncounted || c.postponed[worker] {
		found.Add(obstacle.Settling, "an attempt has just ended, and may have reached a budget or met a rate limit")
	}
	return found
}
