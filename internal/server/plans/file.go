package plans

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Filing takes a planner's answer within the edit that settles its attempt. If any of it is refused, that edit undoes all of it.
func Filing(ctx context.Context, e *graph.Edit, answer *dispatch.PlanAnswer) *attempt.Filing {
	return &attempt.Filing{Apply: func(_ attempt.Graph, t *bead.Tracked) error {
		if err := e.Tx.LengthenIdleLimit(ctx); err != nil { // An audit of a large graph takes a while.
			return err
		}
		plan, err := read(ctx, e.View, t.ID)
		if err != nil {
			return err
		}
		plan.Bead, plan.Approved, plan.Proposal = t, false, &planning.Proposal{Summary: answer.Summary}
		file := fileBeads
		if plan.Request.Replan {
			file = proposeChanges
		}
		if err := file(ctx, e, plan, answer.Entries); err != nil {
			return err
		}
		if err := plan.save(ctx, e); err != nil {
			return err
		}
		e.NoteEvent(events.Event{Kind: "plan.proposed", BeadID: t.ID, Detail: plan.Proposal.Describe(len(plan.Members))})
		return nil
	}}
}

// filer stores the beads of one answer.
type filer struct {
	edit *graph.Edit
	plan *Plan
	mark json.RawMessage
	// earlier has, by id, the entry of each bead that an earlier plan on this controller filed.
	earlier map[string]*db.PlannedBead
}

// fileBeads stores the plan's beads, each held for approval.
func fileBeads(ctx context.Context, e *graph.Edit, plan *Plan, answer []bead.Draft) error {
	answer, err := planning.Expand(e.Project.Prefix(), answer)
	if err != nil {
		return problem.Under(err, "beads")
	}
	project, err := loadProject(ctx, e.View, plan.Request, planning.IDs(e.Project.Prefix(), answer))
	if err != nil {
		return err
	}
	entries, err := project.Match(plan.Bead.ID, answer)
	if err != nil {
		return problem.Under(err, "beads")
	}
	proposal := plan.Proposal
	proposal.Beads = lists.Map(entries, func(entry planning.Entry) planning.Listed {
		return planning.Listed{ID: entry.ID, Existing: entry.Action == planning.Keep}
	})
	proposal.Changes, proposal.Notes = project.Additions(entries)
	proposal.Notes = append(proposal.Notes, project.LeftBehind(entries)...)
	rows, err := e.Tx.PlannedBeadGetMany(ctx, e.Project.ID, proposal.IDs())
	if err != nil {
		return err
	}
	f := &filer{edit: e, plan: plan, mark: plan.Request.Mark(), earlier: lists.Index(rows, func(r *db.PlannedBead) string { return r.BeadID })}
	if err := f.noteSameTitles(ctx, entries); err != nil {
		return err
	}
	if err := f.store(ctx, entries); err != nil {
		return err
	}
	if err := f.closeEmptied(ctx); err != nil {
		return err
	}
	members := lists.Set(bead.IDs(plan.Members))
	return e.Rehearse(ctx, func() error { return applyChanges(ctx, e, proposal.Changes) }, func() error {
		if err := plan.audit(ctx, e.View); err != nil {
			return err
		}
		return planning.CheckFindings(proposal.Findings, func(id string) bool { return members[id] })
	})
}

// noteSameTitles points out the new beads that have another's title.
func (f *filer) noteSameTitles(ctx context.Context, entries []planning.Entry) error {
	twins, err := f.edit.Tx.PlanningListTitled(ctx, f.edit.Project.ID, lists.Map(entries, func(entry planning.Entry) string { return entry.Title }))
	listed := lists.Set(f.plan.Proposal.IDs())
	for _, entry := range entries {
		i := slices.IndexFunc(twins, func(twin *db.PlanningListTitledRow) bool {
			return !listed[twin.ID] && strings.EqualFold(twin.Title, entry.Title)
		})
		if entry.Action == planning.Create && i >= 0 {
			f.plan.Proposal.Notes = append(f.plan.Proposal.Notes, planning.TwinNote(entry.ID, twins[i].ID, twins[i].Status))
		}
	}
	return err
}

// store holds the plan and its beads. It refuses with the faults of all entries, since the planner has few attempts to learn of them.
func (f *filer) store(ctx context.Context, entries []planning.Entry) error {
	e, plan := f.edit, f.plan
	if err := e.TakeMany(ctx, plan.Proposal.IDs()); err != nil {
		return err
	}
	plan.Members = nil
	var faults []string
	record := db.PlannedBeadPutParams{ProjectID: e.Project.ID, PlanID: plan.Bead.ID, Now: e.Now}
	for i := range entries {
		entry := &entries[i]
		if entry.Action == planning.Keep {
			continue
		}
		t, err := f.take(entry, i)
		if err == nil {
			err = t.EditMetadata(f.mark, nil)
		}
		if err != nil {
			faults = append(faults, problem.Under(err, "beads", i).Error())
			continue
		}
		t.HoldForApproval(planning.HoldReason(plan.Bead.ID), e.Now)
		text, _ := json.Marshal(entry.Draft) // It was read from JSON.
		plan.Members, record.IDs, record.Entries = append(plan.Members, t), append(record.IDs, t.ID), append(record.Entries, text)
	}
	if len(faults) > 0 {
		return problem.Invalidf("%s", strings.Join(faults, "; "))
	}
	planning.Conclude(plan.Bead, plan.Proposal.IsEmpty(), e.Now)
	if err := e.Flush(ctx); err != nil {
		return err
	}
	return e.Tx.PlannedBeadPut(ctx, record)
}

// take creates or revises the bead of the answer's i-th entry, in the name of whoever asked for the plan.
func (f *filer) take(entry *planning.Entry, i int) (*bead.Tracked, error) {
	e, by, earlier := f.edit, f.plan.Bead.CreatedBy, f.earlier[entry.ID]
	if entry.Action == planning.Adopt {
		if earlier != nil {
			entry.Draft = earlier.Entry
		}
		return e.Taken(entry.ID), nil
	}
	// The creation times are a microsecond apart, so that beads of one priority are dispatched in the plan's order.
	planned, err := e.Project.Settings.BuildPlanned(&entry.Draft, by, e.Now.Add(time.Duration(i)*time.Microsecond))
	if err != nil {
		return nil, err
	}
	if entry.Action == planning.Create {
		return e.Add(planned, &entry.Draft, "beads", i), nil
	}
	t := e.Revise(&entry.Draft, "beads", i).Bead
	was, since := t.Clone().Bead, time.Time{} // If another controller planned it, its stamps show what has been edited since.
	if earlier != nil {
		since = earlier.PlannedAt
		was, err = earlier.Entry.Build(by, e.Now)
		if err != nil {
			return nil, err
		}
	}
	t.Revise(&was, &planned, since)
	if t.Status.Live() {
		return t, nil
	}
	t.SetStatus(bead.Blocked, e.Now) // It was rejected, which may have taken it from its parent.
	return t, t.Apply(bead.Patch{Parent: new(planned.Parent())}, by, e.Now)
}

// closeEmptied closes the earlier plans that the new one has taken all held beads from.
func (f *filer) closeEmptied(ctx context.Context) error {
	ids := map[string]bool{}
	for _, was := range f.earlier {
		ids[was.PlanID] = true
	}
	donors, err := readMany(ctx, f.edit.View, slices.Sorted(maps.Keys(ids)))
	if err != nil {
		return err
	}
	return replace(ctx, f.edit, donors, planning.Rejected, f.plan)
}
