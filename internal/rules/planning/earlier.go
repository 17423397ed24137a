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

// LeftBehind says which held beads of earlier plans the entries leave out, or gives "".
func (p Project) LeftBehind(entries []Entry) string {
	var ids []string
	for _, id := range slices.Sorted(maps.Keys(p.Earlier)) {
		if t := p.Beads[id]; t != nil && t.Status.Live() && p.unapproved(t) && !slices.ContainsFunc(entries, func(e Entry) bool { return e.ID == id }) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	return "An earlier plan still holds what this one leaves out: " + problem.Few(ids) + ". Reject that if it is no longer wanted"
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
		if whole.NewType != "" || len(whole.AddLabels) > 0 {
			ignored = append(ignored, "type and footprint")
		}
		if len(ignored) > 0 {
			notes = append(notes, fmt.Sprintf("%s is there already, and keeps its %s, where the planner's differ. Use heddle update to change that", t.ID, strings.Join(ignored, ", ")))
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
