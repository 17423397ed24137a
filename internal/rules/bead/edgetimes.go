package bead

import (
	"slices"
	"time"
)

// This file says which edges a bead had at an earlier time. Its times are all this controller's own: what an
// attempt here was given depends on when an edge arrived, and not on when a clone made it.

// Unlinked is an edge that a bead once had: a dependency whose result an attempt was given, or a combination's place in its matrix.
type Unlinked struct {
	ID string `json:"id"`
	Period
	Matrix bool `json:"matrix,omitempty"`
}

// Period is the time from Since up to, but not including, Until.
type Period struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// Contains reports whether the instant lies in the period.
func (p Period) Contains(instant time.Time) bool {
	return !p.Since.After(instant) && p.Until.After(instant)
}

// DateEdges sets the LinkedAt of the bead's edges, and records those that it has lost. before is nil for a new bead.
func (t *Tracked) DateEdges(before *Tracked, now time.Time) {
	unmatched := map[string]Edge{} // It holds the earlier edges, by target, until they are found again.
	if before != nil {
		for _, e := range before.Edges {
			unmatched[e.Target] = e
		}
	}
	t.Edges = slices.Clone(t.Edges)
	for i, e := range t.Edges {
		t.Edges[i].LinkedAt = now
		if earlier := unmatched[e.Target]; earlier.Same(e) {
			t.Edges[i].LinkedAt = earlier.LinkedAt
			delete(unmatched, e.Target)
		}
	}
	if len(unmatched) > 0 {
		t.noteUnlinked(before, unmatched, now)
	}
}

// noteUnlinked records the removed edges that a result may have come through. A dependency replaces an earlier record
// of the same target. Every period in a matrix is kept, since each may have fed a different dependent.
func (t *Tracked) noteUnlinked(before *Tracked, removed map[string]Edge, now time.Time) {
	var unlinked []Unlinked
	replaced := map[string]bool{}
	for _, edge := range before.Edges {
		had := Period{Since: edge.LinkedAt, Until: now}
		switch _, isRemoved := removed[edge.Target]; {
		case !isRemoved:
		case edge.Type.Waits() && before.ranWith(edge):
			unlinked = append(unlinked, Unlinked{ID: edge.Target, Period: had})
			replaced[edge.Target] = true
		case edge.Type == ParentChild && t.LeftMatrix():
			unlinked = append(unlinked, Unlinked{ID: edge.Target, Period: had, Matrix: true})
		}
	}
	if len(unlinked) > 0 {
		earlier := slices.DeleteFunc(slices.Clone(t.Record.Unlinked), func(u Unlinked) bool { return replaced[u.ID] })
		t.Record.Unlinked = slices.Concat(earlier, unlinked)
	}
}

// ranWith reports whether the edge was there for the bead's running attempt, or for its last success.
func (t *Tracked) ranWith(e Edge) bool {
	s := t.lastSuccess()
	return t.Peer != 0 || s != nil && (s.ClosedAt.IsZero() || !e.LinkedAt.After(s.ClosedAt))
}

// DependenciesSince lists the beads that it has come to wait for since the given time, and those that it no longer waits for.
// One that was removed and put back is in neither list.
func (t *Tracked) DependenciesSince(then time.Time) (gained []string, lost []Unlinked) {
	had := map[string]bool{}
	for _, u := range t.Record.Unlinked {
		had[u.ID] = !u.Matrix && u.Contains(then)
	}
	for _, e := range t.Edges {
		if !e.Type.Waits() {
			continue
		}
		if e.LinkedAt.After(then) && !had[e.Target] {
			gained = append(gained, e.Target)
		}
		delete(had, e.Target)
	}
	for _, u := range t.Record.Unlinked {
		if had[u.ID] {
			lost = append(lost, u)
		}
	}
	return gained, lost
}

// Memberships lists the periods in which a combination was in the matrix before it left it, earliest first.
func (t *Tracked) Memberships(matrix string) (periods []Period) {
	for _, u := range t.Record.Unlinked {
		if u.Matrix && u.ID == matrix {
			periods = append(periods, u.Period)
		}
	}
	return periods
}
