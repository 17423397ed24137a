package bead

import (
	"slices"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Routing is the part of a project's settings that says which beads go to which worker. The stored
// answers of the rules depend on it, so they are worked out again when it changes. nil stands for the defaults.
type Routing struct {
	Types []Type // Those that are dispatched, or nil for the defaults.
	// RetryWorkers has, by worker, the one that takes over a bead that has spent RetryAfter attempts.
	RetryWorkers map[string]string
	RetryAfter   int
}

var defaultTypes = []Type{Task, Bug, Chore}

// DispatchedTypes lists the types that are work to do, and not a way to organise it.
func (r *Routing) DispatchedTypes() []Type {
	if r == nil || len(r.Types) == 0 {
		return defaultTypes
	}
	return r.Types
}

// Dispatches reports whether beads of the type go to workers.
func (r *Routing) Dispatches(t Type) bool { return slices.Contains(r.DispatchedTypes(), t) }

// WorkType gives the type of a bead that Heddle files for a worker: the wanted one if that is dispatched, or else one that is.
func (r *Routing) WorkType(wanted Type) Type {
	switch {
	case r.Dispatches(wanted):
		return wanted
	case r.Dispatches(Task):
		return Task
	}
	return r.Types[0]
}

// CheckDispatchable refuses a type that no project may dispatch.
func (t Type) CheckDispatchable() error {
	switch parsed := ParseType(string(t)); {
	case fold(string(t)) == "":
		return problem.Invalidf("it is blank: name a type such as task or feature")
	case parsed == Epic:
		return problem.Invalidf("an epic is validated, and never given to a worker: see epicValidation")
	case slices.Contains(unlistedTypes, parsed) || parsed == PlanType:
		return problem.Invalidf("a bead of the type %s is never ready, so it cannot be dispatched", parsed)
	case !parsed.Known(): // A project may have types of its own, but a misspelt one would dispatch nothing and say nothing.
		for _, known := range slices.Concat(defaultTypes, otherTypes) {
			if problem.Resembles(string(parsed), string(known)) {
				return problem.Invalidf("there is no type %q: did you mean %s?", t, known)
			}
		}
	}
	return nil
}

// NextWorker names the worker of the bead's next attempt at its work.
func (t *Tracked) NextWorker() string {
	if r := t.Routing; r != nil && t.Attempts >= r.RetryAfter && r.RetryWorkers[t.Worker()] != "" {
		return r.RetryWorkers[t.Worker()]
	}
	return t.Worker()
}
