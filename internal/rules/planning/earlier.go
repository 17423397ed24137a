package planning

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file has what a plan does about beads that were there before it.

// adoptNeeded adds the unapproved beads of earlier plans that the entries are under or wait for, so that one approval lets all go that belongs together.
func (p Project) adoptNeeded(entries []Entry) ([]Entry, error) {
	listed := map[string]bool{}
	for _, entry := range entries {
		listed[entry.ID] = true
	}
	for i := 0; i < len(entries); i++ {
		parent, waits := linksOf(&entries[i].Draft)
		for _, id := range append(waits, parent) {
			switch t := p.Beads[id]; {
			case t == nil || listed[id] || !p.unapproved(t):
			case t.Status.Live():
				listed[id] = true
				entries = append(entries, Entry{bead.Draft{ID: id, Title: t.Title, Parent: t.Parent(), DependsOn: waitsFor(t)}, Adopt})
			case entries[i].Action != Adopt:
				return nil, problem.Invalidf("it needs %s, which was rejected: list that again, or leave it out", id).At(i)
			}
		}
	}
	return entries, nil
}

// LeftBehind names the live beads of earlier plans that the entries leave out.
func (p Project) LeftBehind(entries []Entry) (notes []string) {
	var held, open []string
	for _, id := range slices.Sorted(maps.Keys(p.Earlier)) {
		switch t := p.Beads[id]; {
		case t == nil || !t.Status.Live() || slices.ContainsFunc(entries, func(e Entry) bool { return e.ID == id }):
		case p.unapproved(t):
			held = append(held, id)
		default:
			open = append(open, id)
		}
	}
	if len(held) > 0 {
		notes = append(notes, "An earlier plan still holds what this one leaves out: "+problem.Few(held)+". Reject that if it is no longer wanted")
	}
	if len(open) > 0 {
		notes = append(notes, "Still open from an earlier plan, and not listed in this one: "+problem.Few(open)+". Close what is no longer wanted")
	}
	return notes
}

// Additions gives the prerequisites that the entries add to beads which are there already. The notes name what else they say of those, which is not applied.
func (p Project) Additions(entries []Entry) (changes []Change, notes []string) {
	backlog := NewBacklog(p.Beads, nil)
	for _, entry := range entries {
		t := p.Beads[entry.ID]
		if entry.Action != Keep || !t.Status.Live() {
			continue
		}
		whole, ignored := changeOf(t, &entry.Draft, func(id string) string { return id })
		if whole.NewType != "" {
			ignored = append(ignored, "type")
		}
		if len(whole.AddLabels)+len(whole.RemoveLabels) > 0 {
			ignored = append(ignored, "footprint")
		}
		if len(whole.RemoveDependsOn) > 0 {
			ignored = append(ignored, "edge to "+problem.Few(whole.RemoveDependsOn))
		}
		if len(ignored) > 0 {
			notes = append(notes, fmt.Sprintf("%s is there already, and keeps its %s, in which its entry differs", t.ID, strings.Join(ignored, ", ")))
		}
		switch why := backlog.Fixed(t.ID); {
		case len(whole.AddDependsOn) == 0:
		case why != "":
			notes = append(notes, fmt.Sprintf("%s %s, so it will not wait for %s", t.ID, why, problem.Few(whole.AddDependsOn)))
		default:
			changes = append(changes, Change{ID: t.ID, Title: t.Title, AddDependsOn: whole.AddDependsOn})
		}
	}
	return changes, notes
}

// TwinNote says that a new bead has the title of another, which did not match it.
func TwinNote(id, twin string, status bead.Status) string {
	return fmt.Sprintf("%s has the title of %s, which is %s. Reject it if it is the same work", id, twin, status)
}
