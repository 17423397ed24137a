// Package admit owns the checks that a project puts an attempt through before it gets a slot: pause, scope,
// width, budgets, rate limits and footprints. Each gives an obstacle. Placing, why, a dry run and the counts all ask
// these checks, so they cannot disagree. The package knows no SQL, HTTP or clock.
package admit

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/ratelimit"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Project is what the checks read of a project, at one instant.
type Project struct {
	Name         string
	Settings     *dispatch.Settings
	HostFailures dispatch.HostFailures
	RateLimits   ratelimit.Workers
	Spending     usage.Spending  // read only for a project that has a budget
	Branch       *landing.Branch // nil without a repository
	PauseReason  string          // "" if it is not paused
	PauseUntil   time.Time       // zero for a pause with no end
	LeaseUntil   time.Time
	LeaseOnly    string // the bead that the lease narrows dispatch to, with its descendants
	Now          time.Time
}

// Paused reports whether a pause is in force.
func (p Project) Paused() bool {
	return p.PauseReason != "" && (p.PauseUntil.IsZero() || p.PauseUntil.After(p.Now))
}

// Leased reports whether a dispatch lease is in force.
func (p Project) Leased() bool { return p.LeaseUntil.After(p.Now) }

// Dispatching reports whether the project starts peers when it is not paused.
func (p Project) Dispatching() bool { return p.Settings.Dispatch.Enabled || p.Leased() }

// Only names the bead that dispatch is narrowed to now, or "".
func (p Project) Only() string {
	if !p.Leased() {
		return ""
	}
	return p.LeaseOnly
}

// Halted says why the project starts nothing but what a person has just asked for.
func (p Project) Halted() (found problem.Obstacles) {
	if !p.Dispatching() {
		found.Add(obstacle.DispatchDisabled, "dispatch is off for project %s: enable it, or use heddle run", p.Name)
	}
	switch {
	case !p.Paused():
	case p.PauseUntil.IsZero():
		found.Add(obstacle.Paused, "project %s is paused: %s", p.Name, p.PauseReason)
	default:
		found.Add(obstacle.Paused, "project %s is paused until %s: %s", p.Name, problem.Time(p.PauseUntil), p.PauseReason)
	}
	return found
}

// NextChange is when the clock alone may let the project start more, by ending its pause, its narrowed lease,
// a worker's hold or its budget's day. It is zero if it never will.
func (p Project) NextChange() time.Time {
	times := []time.Time{p.RateLimits.NextRelease(p.Now)}
	if p.Dispatching() && p.Paused() {
		times = append(times, p.PauseUntil)
	}
	if p.Only() != "" {
		times = append(times, p.LeaseUntil)
	}
	if p.Settings.Budget.PerDay != nil {
		_, tomorrow := usage.Day(p.Now)
		times = append(times, tomorrow)
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// Needs says which agents can run one of the project's workers.
func (p Project) Needs(worker string) placement.Needs {
	return p.NeedsAfter(worker, attempt.Failures{})
}

// NeedsAfter is Needs for a bead with the given failures.
func (p Project) NeedsAfter(worker string, failures attempt.Failures) placement.Needs {
	w := p.Settings.Workers[worker]
	needs := w.Needs()
	needs.Project = p.Name
	needs.Avoid = p.HostFailures.Avoid(worker, failures.On, p.Now)
	if len(failures.NoInputsOn) > 0 { // The bead is now known to have input files.
		needs.Avoid = slices.Concat(needs.Avoid, failures.NoInputsOn)
		needs.Features = append(needs.Features, placement.Files)
	}
	if p.Settings.Checkouts(worker) {
		needs.Features = append(needs.Features, placement.Checkouts)
		needs.Repository, needs.Unreachable = p.Settings.Repository.URL, p.Branch.UnreachableFrom()
	}
	if worker == p.Settings.Repository.GateWorker() { // A fault of one host must not fail the gate twice, since that blames a change.
		needs.Avoid = slices.Concat(needs.Avoid, failures.On)
	}
	return needs
}

// Unplaceable says why no agent would take the worker now, for a bead with the given failures.
func (p Project) Unplaceable(pool *placement.Pool, worker string, failures attempt.Failures) problem.Obstacles {
	if err := p.Settings.CheckWorker(worker); err != nil {
		return problem.Obstacles{{Code: problem.Code(err), Detail: err.Error()}}
	}
	return pool.Explain(p.NeedsAfter(worker, failures))
}
