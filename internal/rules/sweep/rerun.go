package sweep

import (
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// StandsForDescendants reports whether naming the bead means its descendants, since no worker runs the bead itself.
func StandsForDescendants(t *bead.Tracked) bool { return t.IsMatrix || !t.Routing.Dispatches(t.Type) }

// Affected chooses, oldest first, the beads that a rerun applies to. roots are the named beads and those that they stand for, and candidates
// are the roots and all their dependents. Unless it is named, a bead is spared if it was rejected or canceled, or has left its plan.
func Affected(waits *bead.WaitGraph, candidates []*bead.Tracked, named, roots []string, unplanned map[string]bool) []*bead.Tracked {
	byID, spared := map[string]*bead.Tracked{}, map[string]bool{}
	for _, t := range candidates {
		byID[t.ID], spared[t.ID] = t, t.Hold.NeedsApproval() || t.Hold.Kind == bead.HoldCanceled || retired(t, unplanned)
	}
	for _, id := range named {
		spared[id] = false
	}
	staysClosed := maps.Clone(spared)
	maps.DeleteFunc(staysClosed, func(id string, _ bool) bool { return byID[id].Status.Live() })
	roots = slices.DeleteFunc(slices.Clone(roots), func(id string) bool { return staysClosed[id] })
	reached := waits.DependentsExcept(roots, staysClosed)
	for _, id := range roots {
		reached[id] = true
	}
	maps.DeleteFunc(byID, func(id string, _ *bead.Tracked) bool { return !reached[id] || spared[id] })
	return slices.SortedFunc(maps.Values(byID), bead.ByCreation)
}

// Rerun has a bead run again with all its attempts, and reports whether that changed it. What waits for a person goes on waiting.
func Rerun(t *bead.Tracked, now time.Time) bool {
	switch {
	case t.Status == bead.Closed, t.Failed():
		t.SetStatus(bead.Open, now)
		if t.Hold.NeedsApproval() {
			t.Status = bead.Blocked
		}
	case t.Busy(): // What it is doing, or has handed in, comes from the old inputs.
		t.Interrupt()
		t.Attempts = 0
	case t.Status == bead.Open && t.Attempts > 0:
		t.Attempts, t.RetryAt = 0, time.Time{}
	default:
		return false
	}
	return true
}
