package plans

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Approve lets all of a plan's beads go, or applies a replan. t is the plan's taken bead. Approving twice changes nothing.
func Approve(ctx context.Context, e *graph.Edit, t *bead.Tracked) error {
	plan, err := read(ctx, e.View, t.ID)
	if err != nil {
		return err
	}
	switch state := plan.State(); state {
	case planning.Approved, planning.Empty:
		return nil
	case planning.Planning, planning.Failed, planning.Rejected:
		return problem.New(problem.Conflict, "not_held", "the state of the plan %s is %s, so there is nothing to approve", t.ID, state)
	case planning.AwaitingApproval:
	}
	approve := release
	if plan.Request.Replan {
		approve = applyReplan
	}
	outcome, err := approve(ctx, e, plan)
	if err != nil {
		return err
	}
	t.Hold = bead.Hold{}
	t.SetStatus(bead.Closed, e.Now)
	t.CloseReason, plan.Approved = outcome, true
	e.NoteEvent(events.Event{Kind: "plan.approved", BeadID: t.ID, Detail: outcome})
	if err := plan.save(ctx, e); err != nil {
		return err
	}
	err = e.Flush(ctx)
	if problem.Code(err) == "" || db.IsTrouble(err) {
		return err
	}
	return problem.New(problem.Conflict, "plan_stale", "the beads have changed since %s was made, so none of it was applied: %s. Use heddle replan for a new one", t.ID, err)
}

func release(ctx context.Context, e *graph.Edit, plan *Plan) (outcome string, err error) {
	ids := db.Map(plan.Held(), idOf)
	if err := e.TakeMany(ctx, ids); err != nil {
		return "", err
	}
	for _, id := range ids {
		if err := graph.Approve(e, e.Taken(id)); err != nil {
			return "", err
		}
	}
	return "let go: " + problem.Few(ids), nil
}

// applyReplan skips the beads that have started or closed since the planner answered.
func applyReplan(ctx context.Context, e *graph.Edit, plan *Plan) (outcome string, err error) {
	changes := plan.Proposal.Changes
	backlog, err := loadBacklog(ctx, e.View, planning.Request{Replan: true}, db.Map(changes, func(c planning.Change) string { return c.ID }))
	if err != nil {
		return "", err
	}
	var applied, skipped []string
	for i := range changes {
		c := &changes[i]
		if c.Skipped = backlog.Obstacle(c); c.Skipped == "" {
			applied = append(applied, c.ID)
		} else {
			skipped = append(skipped, c.ID+" "+c.Skipped)
		}
	}
	outcome = "changed: " + cmp.Or(problem.Few(applied), "none")
	if len(skipped) > 0 {
		outcome += "; left alone, since " + strings.Join(skipped, ", ")
	}
	return outcome, applyChanges(ctx, e, changes)
}

// Reject closes a plan, with those of its beads that are still held. If its planner is at work, that stops it. t is the plan's taken bead.
func Reject(ctx context.Context, e *graph.Edit, t *bead.Tracked, reason string) error {
	plan, err := read(ctx, e.View, t.ID)
	if err != nil {
		return err
	}
	switch state := plan.State(); state {
	case planning.Approved, planning.Empty:
		return problem.New(problem.Conflict, "not_held", "the state of the plan %s is %s, so there is nothing to reject", t.ID, state)
	case planning.Planning, planning.Failed, planning.AwaitingApproval, planning.Rejected:
	}
	ids := db.Map(plan.Held(), idOf)
	if err := e.TakeMany(ctx, ids); err != nil {
		return err
	}
	for _, id := range ids {
		member := e.Taken(id)
		// A closed child would have an epic that stays open taken for finished.
		member.RemoveEdges(func(edge bead.Edge) bool { return edge.Type == bead.ParentChild && !slices.Contains(ids, edge.Target) })
		if err := member.Reject(reason, e.Now); err != nil {
			return err
		}
	}
	if t.Status.Live() {
		closeRejected(e, t, reason)
	}
	return nil
}

func closeRejected(e *graph.Edit, t *bead.Tracked, reason string) {
	t.SetStatus(bead.Closed, e.Now)
	t.CloseReason = reason
	e.NoteEvent(events.Event{Kind: "plan.rejected", BeadID: t.ID, Detail: reason})
}

// Inbox lists the plans that await approval. A nil scope is the whole project.
func Inbox(ctx context.Context, v *graph.View, scope []string) (items []inbox.Item, err error) {
	ids, err := v.Tx.PlanningListHeld(ctx, v.Project.ID)
	if err != nil {
		return nil, err
	}
	plans, err := readMany(ctx, v, ids)
	for _, plan := range plans {
		if plan.State() != planning.AwaitingApproval {
			continue
		}
		t, held := plan.Bead, plan.Held()
		items = append(items, inbox.Item{
			ID: inbox.ID("plan", v.Project.Name, t.ID), Kind: inbox.Approval, Title: t.Title, Detail: plan.Proposal.Describe(len(held)), Since: t.Hold.Since, Dated: true,
			Commands: []string{v.Command("approve", t.ID), v.Command("show", t.ID), v.Command("reject", t.ID, "--reason", "REASON")},
			Project:  v.Project.Name, BeadID: t.ID,
			HoldsWork: slices.ContainsFunc(held, func(member *bead.Tracked) bool { return graph.InScope(scope, member.ID) }),
		})
	}
	return items, err
}
