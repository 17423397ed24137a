package plans

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/server/audits"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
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

// fileBeads stores the plan's beads, each held for approval.
func fileBeads(ctx context.Context, e *graph.Edit, plan *Plan, answer []bead.Draft) error {
	project, earlier, err := loadProject(ctx, e.View, plan.Request, planning.IDs(e.Project.Prefix(), answer))
	if err != nil {
		return err
	}
	entries, err := project.Match(plan.Bead.ID, answer)
	if err != nil {
		return problem.Under(err, "beads")
	}
	if err := e.TakeMany(ctx, db.Map(entries, func(entry planning.Entry) string { return entry.ID })); err != nil {
		return err
	}
	plan.Members = nil
	record := db.PlannedBeadPutParams{ProjectID: e.Project.ID, PlanID: plan.Bead.ID, Now: e.Now}
	for i := range entries {
		entry := &entries[i]
		t, err := takeEntry(e, plan.Bead, entry, i, earlier[entry.ID])
		if err != nil {
			return problem.Under(err, "beads", i)
		}
		plan.Proposal.Beads = append(plan.Proposal.Beads, planning.PlannedBeadOf(t, entry.Action))
		if entry.Action == planning.Keep {
			continue
		}
		text, err := json.Marshal(entry.Draft)
		if err != nil {
			return err
		}
		plan.Members, record.IDs, record.Entries = append(plan.Members, t), append(record.IDs, t.ID), append(record.Entries, text)
	}
	planning.Conclude(plan.Bead, plan.Proposal.IsEmpty(), e.Now)
	if err := e.Flush(ctx); err != nil {
		return err
	}
	if err := e.Tx.PlannedBeadPut(ctx, record); err != nil {
		return err
	}
	if err := closeEmptied(ctx, e, plan, earlier); err != nil {
		return err
	}
	return auditBeads(ctx, e.View, plan)
}

// closeEmptied closes the earlier plans that the new one has taken all held beads from.
func closeEmptied(ctx context.Context, e *graph.Edit, plan *Plan, earlier map[string]*db.PlannedBead) error {
	var ids []string
	for _, t := range plan.Members {
		if was := earlier[t.ID]; was != nil && !slices.Contains(ids, was.PlanID) {
			ids = append(ids, was.PlanID)
		}
	}
	donors, err := readMany(ctx, e.View, ids)
	if err != nil {
		return err
	}
	return replace(ctx, e, donors, planning.Rejected, plan.Bead.ID)
}

// takeEntry creates or revises the bead of the answer's i-th entry, in the name of whoever asked for the plan.
func takeEntry(e *graph.Edit, plan *bead.Tracked, entry *planning.Entry, i int, earlier *db.PlannedBead) (t *bead.Tracked, err error) {
	// The creation times are a microsecond apart, so that beads of one priority are dispatched in the plan's order.
	planned, err := e.Project.Settings.BuildPlanned(&entry.Draft, plan.CreatedBy, e.Now.Add(time.Duration(i)*time.Microsecond))
	if err != nil {
		return nil, err
	}
	switch entry.Action {
	case planning.Keep:
		return e.Taken(entry.ID), nil
	case planning.Create:
		t = e.Add(planned, &entry.Draft, "beads", i)
	case planning.Revise:
		was, err := earlier.Entry.Build(plan.CreatedBy, e.Now)
		if err != nil {
			return nil, err
		}
		t = e.Revise(&entry.Draft, "beads", i).Bead
		t.Revise(&was, &planned, earlier.PlannedAt)
		if !t.Status.Live() { // It was rejected, which may have taken it from its parent.
			t.SetStatus(bead.Blocked, e.Now)
			err = t.Apply(bead.Patch{Parent: new(planned.Parent())}, plan.CreatedBy, e.Now)
		}
		if err != nil {
			return nil, err
		}
	}
	t.HoldForApproval(planning.HoldReason(plan.ID), e.Now)
	return t, nil
}

// auditBeads audits the plan's beads as they would be once it was approved.
func auditBeads(ctx context.Context, v *graph.View, plan *Plan) error {
	input, err := audits.Load(ctx, v, db.NotNull(db.Map(plan.Proposal.Beads, func(b planning.PlannedBead) string { return b.ID })))
	if err != nil {
		return err
	}
	members := db.Set(db.Map(plan.Members, idOf))
	report := audit.Run(input)
	plan.Proposal.Shape, plan.Proposal.Findings = report.Shape, report.Findings
	return planning.CheckFindings(report.Findings, func(id string) bool { return members[id] })
}

// proposeChanges tries a replan's changes, and stores them only as a proposal.
func proposeChanges(ctx context.Context, e *graph.Edit, plan *Plan, answer []bead.Draft) error {
	backlog, err := loadBacklog(ctx, e.View, plan.Request, db.Map(answer, func(d bead.Draft) string { return d.ID }))
	if err != nil {
		return err
	}
	proposal := plan.Proposal
	if proposal.Changes, proposal.Notes, err = backlog.Changes(answer); err != nil {
		return problem.Under(err, "beads")
	}
	before, err := auditScope(ctx, e.View, plan.Request)
	if err != nil {
		return err
	}
	planning.Conclude(plan.Bead, proposal.IsEmpty(), e.Now)
	err = e.Rehearse(ctx, func() error { return applyChanges(ctx, e, proposal.Changes) }, func() error {
		after, err := auditScope(ctx, e.View, plan.Request)
		if err != nil {
			return err
		}
		proposal.Before, proposal.Shape, proposal.Findings = &before.Shape, after.Shape, after.Findings
		return planning.CheckFindings(after.Findings, func(id string) bool {
			return !slices.ContainsFunc(before.Findings, func(f audit.Finding) bool { return f.Never && slices.Contains(f.BeadIDs(), id) })
		})
	})
	if err != nil {
		return err
	}
	same, err := listSame(ctx, e.View, plan.Request)
	if err != nil {
		return err
	}
	return replace(ctx, e, same, planning.AwaitingApproval, plan.Bead.ID)
}

func loadBacklog(ctx context.Context, v *graph.View, request planning.Request, named []string) (*planning.Backlog, error) {
	project, _, err := loadProject(ctx, v, request, named)
	if err != nil {
		return nil, err
	}
	scope, err := scopeOf(ctx, v, request)
	return planning.NewBacklog(project.Beads, scope), err
}

func auditScope(ctx context.Context, v *graph.View, request planning.Request) (audit.Report, error) {
	input, err := audits.LoadFamily(ctx, v, request.Epic)
	if err != nil {
		return audit.Report{}, err
	}
	return audit.Run(input), nil
}

// applyChanges makes those of the changes that are not skipped.
func applyChanges(ctx context.Context, e *graph.Edit, changes []planning.Change) error {
	if err := e.TakeMany(ctx, db.Map(changes, func(c planning.Change) string { return c.ID })); err != nil {
		return err
	}
	for _, c := range changes {
		if c.Skipped != "" {
			continue
		}
		if err := c.Apply(e.Taken(c.ID), e.Actor(), e.Now); err != nil {
			return problem.Under(err, c.ID)
		}
	}
	return nil
}
