package plans

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/server/audits"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// proposeChanges tries a replan's changes, and stores them only as a proposal.
func proposeChanges(ctx context.Context, e *graph.Edit, plan *Plan, answer []bead.Draft) error {
	backlog, err := loadBacklog(ctx, e.View, plan.Request, lists.Map(answer, func(d bead.Draft) string { return d.ID }))
	if err != nil {
		return err
	}
	proposal := plan.Proposal
	proposal.Changes, proposal.Notes, err = backlog.Changes(answer)
	if err != nil {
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
	if err != nil || proposal.IsEmpty() {
		return err
	}
	return replace(ctx, e, same, planning.AwaitingApproval, plan)
}

func loadBacklog(ctx context.Context, v *graph.View, request planning.Request, named []string) (*planning.Backlog, error) {
	project, err := loadProject(ctx, v, request, named)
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
	if err := e.TakeMany(ctx, lists.Map(changes, func(c planning.Change) string { return c.ID })); err != nil {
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
