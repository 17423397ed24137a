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

// Approve lets a plan's beads go, and applies its changes. t is the plan's taken bead. Approving twice changes nothing.
func Approve(ctx context.Context, e *graph.Edit, t *bead.Tracked) error {
	plan, err := read(ctx, e.View, t.ID)
	if err != nil {
		return err
	}
	switch state := plan.State(); state {
	case planning.Approved, planning.Empty:
		return closeDecided(ctx, e, plan)
	case planning.Rejected:
		return problem.New(problem.Conflict, "not_held", "the plan %s was closed without approval: %s", t.ID, cmp.Or(t.CloseReason, "each of its beads was rejected"))
	case planning.Planning, planning.Failed:
		return problem.New(problem.Conflict, "not_held", "the state of the plan %s is %s, so there is nothing to approve", t.ID, state)
	case planning.AwaitingApproval:
	}
	released, err := release(ctx, e, plan)
	if err != nil {
		return err
	}
	changed, err := applyProposed(ctx, e, plan.Proposal.Changes)
	if err != nil {
		return err
	}
	if err := closeApproved(ctx, e, plan, strings.Join(append(released, changed...), "; ")); err != nil {
		return err
	}
	err = e.Flush(ctx)
	if problem.Code(err) == "" || db.IsTrouble(err) {
		return err
	}
	return problem.New(problem.Conflict, "plan_stale", "the beads have changed since %s was made, so none of it was applied: %s. Reject it, and plan again", t.ID, err)
}

// release approves the plan's held beads, and says what it did.
func release(ctx context.Context, e *graph.Edit, plan *Plan) (outcome []string, err error) {
	held := plan.Held()
	if err := e.TakeMany(ctx, bead.IDs(held)); err != nil || len(held) == 0 {
		return nil, err
	}
	outcome = []string{"let go: " + problem.Few(bead.IDs(held))}
	for _, t := range held {
		if i := slices.IndexFunc(t.Links, bead.Link.Abandoned); i >= 0 {
			outcome = append(outcome, t.DescribeAbandoned(t.Links[i]))
		}
		if err := graph.Approve(e, e.Taken(t.ID)); err != nil {
			return nil, err
		}
	}
	return outcome, nil
}

// applyProposed applies a plan's changes, and says what it did. It skips the beads that have started, closed or been reshaped since the planner answered.
func applyProposed(ctx context.Context, e *graph.Edit, changes []planning.Change) (outcome []string, err error) {
	if len(changes) == 0 {
		return nil, nil
	}
	var named []string
	for _, c := range changes {
		named = append(append(named, c.ID), c.AddDependsOn...)
	}
	backlog, err := loadBacklog(ctx, e.View, planning.Request{Replan: true}, named)
	if err != nil {
		return nil, err
	}
	var applied []string
	for i := range changes {
		c := &changes[i]
		c.Skipped = backlog.Obstacle(c)
		if c.Skipped != "" {
			outcome = append(outcome, c.ID+" "+c.Skipped+", and was left alone")
			continue
		}
		applied = append(applied, c.ID)
		if rivals := backlog.Rivals(c, changes, &e.Project.Settings.Dispatch); len(rivals) > 0 {
			c.AddDependsOn = append(c.AddDependsOn, rivals...)
			outcome = append(outcome, c.ID+" waits for "+problem.Few(rivals)+", which is under way and must not run beside it")
		}
	}
	return slices.Insert(outcome, 0, "changed: "+cmp.Or(problem.Few(applied), "none")), applyChanges(ctx, e, changes)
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
	ids := bead.IDs(plan.Held())
	if err := e.TakeMany(ctx, ids); err != nil {
		return err
	}
	for _, id := range ids {
		member := e.Taken(id)
		// An open epic whose children are all closed counts as finished, so a rejected bead leaves a parent that stays open.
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

// Decided follows the approval or rejection of a taken bead by itself. If a planner filed it,
// its plan is closed once that has nothing left to decide. It may flush.
func Decided(ctx context.Context, e *graph.Edit, t *bead.Tracked) error {
	if !t.IsPlanned() {
		return nil
	}
	rows, err := e.Tx.PlannedBeadGetMany(ctx, e.Project.ID, []string{t.ID})
	if err != nil || len(rows) == 0 {
		return err
	}
	plan, err := flushAndRead(ctx, e, rows[0].PlanID)
	if err != nil {
		return err
	}
	return closeDecided(ctx, e, plan)
}

// closeDecided closes a plan that is open although all of its beads have been decided.
func closeDecided(ctx context.Context, e *graph.Edit, plan *Plan) error {
	const reason = "its beads were decided one by one"
	state := plan.State()
	if !plan.Bead.Status.Live() || state != planning.Approved && state != planning.Rejected {
		return nil
	}
	if err := e.TakeMany(ctx, []string{plan.Bead.ID}); err != nil {
		return err
	}
	if state == planning.Rejected {
		closeRejected(e, e.Taken(plan.Bead.ID), reason)
		return nil
	}
	return closeApproved(ctx, e, plan, reason)
}

func closeApproved(ctx context.Context, e *graph.Edit, plan *Plan, outcome string) error {
	t := e.Taken(plan.Bead.ID)
	t.Hold = bead.Hold{}
	t.SetStatus(bead.Closed, e.Now)
	t.CloseReason, plan.Approved = outcome, true
	e.NoteEvent(events.Event{Kind: "plan.approved", BeadID: t.ID, Detail: outcome})
	return plan.save(ctx, e)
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
