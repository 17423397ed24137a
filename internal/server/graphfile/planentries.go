package graphfile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/merge"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

type (
	planEntry   = db.PlanEntryGetRow
	plannedBead = db.PlanListBeadsRow
)

func (p *planner) apply(ctx context.Context, entries []bead.Draft) error {
	drafts, err := bead.ResolvePlan(p.edit.Project.Prefix(), entries)
	if err != nil {
		return problem.Under(err, "beads")
	}
	planned, err := p.edit.Tx.PlanListBeads(ctx, p.edit.Project.ID, p.file.Name)
	if err != nil {
		return err
	}
	bead.Rename(drafts, p.newIDs(entries, planned))
	drafts, origins, err := bead.Expand(drafts, bead.MaxExpanded)
	if err != nil {
		return problem.Under(err, "beads")
	}
	ids := lists.Map(drafts, func(d bead.Draft) string { return d.ID })
	if err := p.edit.TakeMany(ctx, ids); err != nil {
		return err
	}
	rows, err := p.edit.Tx.PlanEntryGet(ctx, p.edit.Project.ID, ids, p.file.Source)
	if err != nil {
		return err
	}
	applied := lists.Index(rows, func(r *planEntry) string { return r.BeadID })
	restorable := p.restorable(planned)
	changed := db.PlanEntryPutParams{ProjectID: p.edit.Project.ID, Source: p.file.Source, Now: p.edit.Now}
	for i := range drafts {
		last := applied[ids[i]]
		if err := p.applyDraft(&drafts[i], i, origins[i], last, restorable[ids[i]]); err != nil {
			return problem.Under(err, "beads", origins[i])
		}
		entry, err := json.Marshal(&drafts[i])
		if err != nil {
			return err
		}
		if last == nil || last.Withdrawn || last.Source != p.file.Source || last.AppliedAt.IsZero() || !bytes.Equal(entry, last.Entry) {
			changed.IDs, changed.Entries = append(changed.IDs, ids[i]), append(changed.Entries, entry)
		}
	}
	if err := p.edit.Tx.PlanEntryPut(ctx, changed); err != nil {
		return err
	}
	if err := p.withdrawOthers(ctx, ids, planned); err != nil {
		return err
	}
	p.warnOfUndispatched(ids)
	return cmp.Or(p.saveRecord(ctx), p.edit.Flush(ctx))
}

// newIDs maps an entry's id to its bead's, where the two differ. The bead may have been renamed because an older
// one had its id, or, if the entry is known by its title, it may have been made under another prefix.
func (p *planner) newIDs(entries []bead.Draft, planned []*plannedBead) map[string]string {
	byTitle, titles := map[string]string{}, map[string]string{} // the entries' ids by what follows the prefix, and their titles by id
	for _, entry := range entries {
		titles[entry.ID] = entry.Title
		if entry.ID == "" {
			byTitle[bead.TitleID("", entry.Title)] = bead.TitleID(p.edit.Project.Prefix(), entry.Title)
		}
	}
	byID, newIDs := lists.Index(planned, func(b *plannedBead) string { return b.ID }), map[string]string{}
	for _, b := range planned {
		if id, renamed := merge.FormerID(b.ID, merge.Mark(time.UnixMicro(b.CreatedUs), b.CreatedBy)); renamed {
			// Two clones may each have added an entry with that id. The title tells which of them the file has kept.
			if rival := byID[id]; rival == nil || rival.Title != titles[id] && (b.Title == titles[id] || b.AppliedHere && !rival.AppliedHere) {
				newIDs[id] = b.ID
			}
		} else if id := byTitle[b.ID[max(0, strings.LastIndex(b.ID, "-")):]]; id != "" && newIDs[id] != id {
			newIDs[id] = b.ID
		}
	}
	return newIDs
}

// restorable returns the beads that an entry may restore although this copy of the plan did not withdraw them. If no
// plan withdrew a bead on this controller, the withdrawal came with the repository, and the plan is at least as new.
// That does not hold if the bd file beside the plan is from before the withdrawal.
func (p *planner) restorable(planned []*plannedBead) map[string]bool {
	restorable := map[string]bool{}
	for _, b := range planned {
		restorable[b.ID] = !b.WithdrawnHere
	}
	if p.issues != nil {
		deferred := map[string]bool{}
		for _, b := range planned { // A closed bead's line does not show by its status that it has left a matrix.
			deferred[b.ID] = !b.Live
		}
		for _, line := range p.issues.Beads {
			deferred[line.ID] = deferred[line.ID] || line.Status == bead.Deferred
		}
		maps.DeleteFunc(restorable, func(id string, _ bool) bool { return !deferred[id] })
	}
	return restorable
}

// applyDraft creates the plan's i-th bead, or revises it. entry is the index of the entry that asks for it.
func (p *planner) applyDraft(d *bead.Draft, i, entry int, last *planEntry, restorable bool) error {
	// The creation times are a microsecond apart, so that beads of one priority are dispatched in the plan's order.
	planned, err := p.edit.Project.Settings.BuildPlanned(d, p.edit.Actor(), p.edit.Now.Add(time.Duration(i)*time.Microsecond))
	if err != nil {
		return err
	}
	t := p.edit.Taken(d.ID)
	switch {
	case t == nil:
		p.edit.Add(planned, d, "beads", entry).Plan = p.file.Name
		p.result.Created = append(p.result.Created, d.ID)
		return nil
	case t.Status == bead.Tombstone:
		p.result.Warnings.add("%s was deleted, and a plan brings no bead back: give its entry another id to have it run", d.ID)
		return nil
	}
	return p.revise(p.edit.Revise(d, "beads", entry), &planned, last, restorable)
}

// revise applies to a bead what has changed in its entry since the entry was last applied.
func (p *planner) revise(r graph.Revision, planned *bead.Bead, last *planEntry, restorable bool) error {
	t := r.Bead
	was, since, err := p.earlier(t, last)
	if err != nil {
		return err
	}
	stamped := false
	switch {
	case last != nil && last.AppliedAt.IsZero(): // The entry was stored without stamps.
		stamped = t.StampEditsOf(&was)
	case last == nil && t.Plan == "" && t.EditedBeforeStamps(): // It may have been made from this entry.
		stamped = t.StampEditsOf(planned)
	}
	if stamped {
		r.MarkStampsChanged()
	}
	if kept := t.Revise(&was, planned, since); len(kept) > 0 {
		p.result.Warnings.add("%s keeps its later edits of %s, in which its entry differs", t.ID, strings.Join(kept, ", "))
	}
	adopted := last == nil && !p.owns(t)
	if adopted && r.Before.Title != t.Title {
		p.result.Warnings.add("%s was there already, as %q; if this entry is for other work, give it another id", t.ID, r.Before.Title)
	}
	changed := r.Before.Fields().Differing(t.Fields())
	restored := (adopted || restorable || last != nil && last.Withdrawn) && t.Restore(planned)
	t.FollowKind(r.Before, p.edit.Now)
	if t.IsMatrix || r.Before.IsMatrix {
		p.matrices[t.ID] = true
	}
	if p.owns(t) || adopted && restored {
		t.Plan = p.file.Name
	}
	switch {
	case restored:
		p.result.Restored = append(p.result.Restored, t.ID)
	case len(changed) == 0:
		p.result.Unchanged++
	default:
		p.result.Updated = append(p.result.Updated, t.ID)
		p.result.Changes = append(p.result.Changes, dispatch.Note{ID: t.ID, Title: t.Title, Reason: strings.Join(lists.Map(changed, bead.DescribeField), ", ")})
	}
	return nil
}

// earlier returns the bead's entry as it was last applied, and when that was, as far as either is known.
func (p *planner) earlier(t *bead.Tracked, last *planEntry) (was bead.Bead, since time.Time, err error) {
	draft := bead.Draft{Title: t.Title} // A bead that no plan has named takes all that this one states.
	switch {
	case last != nil:
		since, err = last.AppliedAt, json.Unmarshal(last.Entry, &draft)
	case p.owns(t): // It was made from this file elsewhere, and its stamps show what has been edited since.
		return t.Clone().Bead, since, nil
	}
	was, buildErr := draft.Build(p.edit.Actor(), p.edit.Now)
	return was, since, cmp.Or(err, buildErr)
}

// withdrawOthers withdraws the beads that the plan's file last applied and that are not among ids. It also withdraws
// those that the file planned on another controller: they came with the bd file, which is as old as the plan beside it.
func (p *planner) withdrawOthers(ctx context.Context, ids []string, planned []*plannedBead) error {
	if p.file.Source == "" {
		return nil
	}
	gone, err := p.edit.Tx.PlanEntryWithdraw(ctx, p.edit.Project.ID, p.file.Source, ids)
	if err != nil {
		return err
	}
	accounted := lists.Set(slices.Concat(ids, gone))
	var elsewhere []string
	for _, b := range planned {
		switch {
		case accounted[b.ID] || !b.Live && (b.AppliedHere || !p.mayBeCombination(b.ID)):
		case b.AppliedHere:
			elsewhere = append(elsewhere, b.ID)
		default:
			gone = append(gone, b.ID)
		}
	}
	others, err := p.edit.Tx.PlanEntryListOfBeads(ctx, p.edit.Project.ID, gone)
	if err := cmp.Or(err, p.edit.TakeMany(ctx, slices.Concat(gone, elsewhere))); err != nil {
		return err
	}
	movedTo := map[string]string{} // by id: another plan that has it
	for _, other := range others {
		if other.File != "" && other.File != p.file.Name && other.File != p.formerName {
			movedTo[other.BeadID] = other.File
		}
	}
	slices.Sort(gone)
	for _, id := range gone {
		if t := p.edit.Taken(id); t != nil {
			p.withdraw(t, movedTo[id])
		}
	}
	elsewhere = slices.DeleteFunc(elsewhere, func(id string) bool { return !p.edit.Taken(id).Withdrawable() })
	if len(elsewhere) > 0 {
		p.result.Warnings.add("another copy of %s planned %s, which this one lacks. If they have left the plan, `heddle defer` keeps them from dispatch",
			p.file.Name, problem.Few(elsewhere))
	}
	return nil
}

// mayBeCombination reports whether the id is like those of the children of one of the plan's matrices.
func (p *planner) mayBeCombination(id string) bool {
	for i := range id {
		if id[i] == '.' && p.matrices[id[:i]] {
			return true
		}
	}
	return false
}

func (p *planner) withdraw(t *bead.Tracked, movedTo string) {
	leavesMatrix := movedTo == "" && (t.Plan == "" || p.owns(t)) && p.matrices[t.Parent()]
	if leavesMatrix {
		t.LeaveMatrix(p.edit.Actor(), p.edit.Now)
	}
	switch {
	case movedTo != "":
		if p.owns(t) {
			t.Plan = movedTo
		}
	case leavesMatrix && t.Status == bead.Closed:
		p.result.Updated = append(p.result.Updated, t.ID)
		p.result.Changes = append(p.result.Changes, dispatch.Note{ID: t.ID, Title: t.Title, Reason: "no longer in its matrix"})
	case t.Plan != "" && !p.owns(t), !t.Withdrawable():
	case t.Status == bead.InProgress && t.Assignee != "":
		p.result.Warnings.add("%s has left the plan, and stays with %s, who has claimed it", t.ID, t.Assignee)
	default:
		p.edit.NoteEvent(events.Event{Kind: "bead.withdrawn", BeadID: t.ID, Detail: "it is no longer in " + p.file.Name})
		t.Withdraw(p.edit.Now)
		p.result.Withdrawn = append(p.result.Withdrawn, t.ID)
	}
}

// warnOfUndispatched names the planned beads that no worker would get as they are.
func (p *planner) warnOfUndispatched(ids []string) {
	parents := lists.Set(lists.Map(ids, func(id string) string { return p.edit.Taken(id).Parent() }))
	for _, id := range ids {
		t := p.edit.Taken(id)
		if !t.Status.Live() {
			continue
		}
		if t.Withdrawn() {
			p.result.Warnings.add("%s was withdrawn by a plan that lacks it, so it is not dispatched; `heddle undefer %[1]s` brings it back", id)
		}
		for _, edge := range t.Edges {
			if target := p.edit.Taken(edge.Target); edge.Type.Structural() && target != nil && target.Withdrawn() {
				p.result.Warnings.add("%s is not dispatched while it has an edge to %s, which has left the plan", id, edge.Target)
			}
		}
		if why := p.edit.Project.Settings.NeverDispatched(&t.Bead); why != "" && !parents[id] && t.LiveChild == "" {
			p.result.Warnings.add("%s %s", id, why)
		}
	}
}
