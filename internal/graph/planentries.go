package graph

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/problem"
)

// planner applies the entries of one plan. Each file has its own record of the entries that it
// last applied, so that a clone which is behind, or another plan, undoes nothing.
type planner struct {
	*Edit
	source bead.PlanSource
	result *Applied
}

type planEntry = db.PlanEntryGetRow

func (p *planner) apply(ctx context.Context, drafts []bead.Draft) error {
	ids := db.Map(drafts, func(d bead.Draft) string { return d.ID })
	if err := p.takeMany(ctx, ids); err != nil {
		return err
	}
	rows, err := p.Tx.PlanEntryGet(ctx, p.Project.ID, ids, string(p.source))
	if err != nil {
		return err
	}
	applied := db.Index(rows, func(r *planEntry) string { return r.BeadID })
	changed := db.PlanEntryPutParams{ProjectID: p.Project.ID, Source: string(p.source), Now: p.Now}
	for i := range drafts {
		last := applied[ids[i]]
		if err := p.applyDraft(&drafts[i], i, last); err != nil {
			return problem.Under(err, "beads", i)
		}
		entry, err := json.Marshal(&drafts[i])
		if err != nil {
			return err
		}
		if last == nil || last.Withdrawn || last.Source != string(p.source) || last.AppliedAt.IsZero() || !bytes.Equal(entry, last.Entry) {
			changed.IDs, changed.Entries = append(changed.IDs, ids[i]), append(changed.Entries, entry)
		}
	}
	if err := p.Tx.PlanEntryPut(ctx, changed); err != nil {
		return err
	}
	if err := p.withdrawOthers(ctx, ids); err != nil {
		return err
	}
	p.warnOfUndispatched(ids)
	return p.Flush(ctx)
}

// applyDraft creates the plan's i-th bead, or gives it what changed in its entry since the last.
func (p *planner) applyDraft(d *bead.Draft, i int, last *planEntry) error {
	// A microsecond apart, so that beads of one priority are dispatched in the plan's order.
	planned, err := d.Build(p.actor, p.Now.Add(time.Duration(i)*time.Microsecond))
	if err != nil {
		return err
	}
	if name := planned.Worker(); name != bead.DefaultWorker {
		if err := p.Project.Settings.CheckWorker(name); err != nil {
			return problem.Under(err, "labels")
		}
	}
	c := p.taken[d.ID]
	switch {
	case c == nil:
		p.add(planned, d, "beads", i).Plan = p.source.File()
		p.result.Created = append(p.result.Created, d.ID)
		return nil
	case c.after.Status == bead.Tombstone:
		p.result.Warnings.add("%s was deleted, and a plan brings no bead back", d.ID)
		return nil
	}
	was, since, err := p.earlier(c.after, last)
	if err != nil {
		return err
	}
	if last != nil && last.AppliedAt.IsZero() { // The entry is older than stamps.
		c.touched = c.after.StampEditsOf(&was)
	}
	if kept := c.after.Revise(&was, &planned, since); len(kept) > 0 {
		p.result.Warnings.add("%s keeps its later edits of %s, in which its entry differs", d.ID, strings.Join(kept, ", "))
	}
	c.where = func(target string) []any { return slices.Concat([]any{"beads", i}, d.Where(target)) }
	switch {
	case last != nil && last.Withdrawn && c.after.Restore(&planned):
		p.result.Restored = append(p.result.Restored, d.ID)
	case bead.Compare(c.before, c.after).None():
		p.result.Unchanged++
	default:
		p.result.Updated = append(p.result.Updated, d.ID)
	}
	return nil
}

// earlier gives what the bead's entry was when it was last applied, and when that was, as far as either is known.
func (p *planner) earlier(t *bead.Tracked, last *planEntry) (was bead.Bead, since time.Time, err error) {
	draft := bead.Draft{Title: t.Title} // A bead that no plan has named takes all that this one states.
	switch {
	case last != nil:
		since, err = last.AppliedAt, json.Unmarshal(last.Entry, &draft)
	case t.Plan == p.source.File(): // It was made from this file elsewhere, and its stamps show what has been edited since.
		return t.Clone().Bead, since, nil
	}
	was, buildErr := draft.Build(p.actor, p.Now)
	return was, since, cmp.Or(err, buildErr)
}

// withdrawOthers withdraws the beads that the plan's file last applied, and that are not among ids.
func (p *planner) withdrawOthers(ctx context.Context, ids []string) error {
	if p.source == "" {
		return nil
	}
	gone, err := p.Tx.PlanEntryWithdraw(ctx, p.Project.ID, string(p.source), ids)
	if err != nil || len(gone) == 0 {
		return err
	}
	others, err := p.Tx.PlanEntryListSources(ctx, p.Project.ID, gone)
	if err != nil {
		return err
	}
	moved := map[string]bool{} // to another plan
	for _, other := range others {
		moved[other.BeadID] = moved[other.BeadID] || other.Source != "" && bead.PlanSource(other.Source).File() != p.source.File()
	}
	slices.Sort(gone)
	gone = slices.DeleteFunc(gone, func(id string) bool { return moved[id] })
	if err := p.takeMany(ctx, gone); err != nil {
		return err
	}
	for _, id := range gone {
		switch t := p.get(id); {
		case t == nil || !t.Status.Live() || t.Withdrawn():
		case t.Status == bead.InProgress && t.Assignee != "":
			p.result.Warnings.add("%s has left the plan, and stays with %s, who has claimed it", id, t.Assignee)
		default:
			p.note(t, "bead.withdrawn", "it is no longer in "+p.source.File())
			t.Withdraw(p.Now)
			p.result.Withdrawn = append(p.result.Withdrawn, id)
		}
	}
	return nil
}

// warnOfUndispatched names the planned beads that no worker would get as they are.
func (p *planner) warnOfUndispatched(ids []string) {
	parents := db.Set(db.Map(ids, func(id string) string { return p.get(id).Parent() }))
	for _, id := range ids {
		t := p.get(id)
		if !t.Status.Live() {
			continue
		}
		if t.Withdrawn() {
			p.result.Warnings.add("%s was withdrawn by a plan that lacks it, so it is not dispatched; `heddle undefer %[1]s` brings it back", id)
		}
		for _, edge := range t.Edges {
			if target := p.get(edge.Target); edge.Type.Structural() && target != nil && target.Withdrawn() {
				p.result.Warnings.add("%s is not dispatched while it has an edge to %s, which has left the plan", id, edge.Target)
			}
		}
		if why := p.Project.Settings.NeverDispatched(&t.Bead); why != "" && !parents[id] && t.LiveChild == "" {
			p.result.Warnings.add("%s %s", id, why)
		}
	}
}
