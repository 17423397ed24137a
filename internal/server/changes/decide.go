package changes

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/plans"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file has what people decide of a bead that may have a change. Where it has none, the rule of plans or the graph's own applies.

// Approve lets a bead's change go on, or the bead if that is what is held.
func (c *Changes) Approve(ctx context.Context, ref graph.Ref) (graph.Bead, error) {
	return c.graph.Change(ctx, ref, func(e *graph.Edit, t *bead.Tracked) error {
		if t.IsPlan() {
			return plans.Approve(ctx, e, t)
		}
		if t.Landing.Change != 0 {
			return c.approve(ctx, e, t.Landing.Change)
		}
		if err := graph.Approve(e, t); err != nil {
			return err
		}
		return plans.Decided(ctx, e, t)
	})
}

func (c *Changes) approve(ctx context.Context, e *graph.Edit, id int64) error {
	return c.lander.edit(ctx, e, nil, func(q *landing.Queue) error {
		return q.Approve(q.Change(id), e.Actor(), auth.From(ctx).Role == auth.Admin)
	})
}

// Reject sends a bead's change back to a worker, or closes a held bead. Repeating it changes nothing.
func (c *Changes) Reject(ctx context.Context, ref graph.Ref, reason string) (graph.Bead, error) {
	return c.graph.Change(ctx, ref, func(e *graph.Edit, t *bead.Tracked) error {
		if t.IsPlan() {
			return plans.Reject(ctx, e, t, reason)
		}
		if t.Landing.Change != 0 {
			return c.reject(ctx, e, t, reason)
		}
		rows, err := e.Tx.ChangeListOfBead(ctx, t.ID, e.Project.ID)
		if err != nil || t.Hold.Kind == "" && len(rows) > 0 && changeOf(rows[len(rows)-1]).RejectedFor(e.Actor(), reason) {
			return err
		}
		if err := t.Reject(reason, e.Now); err != nil {
			return err
		}
		return plans.Decided(ctx, e, t)
	})
}

// reject also leaves the reason as a comment, which outlasts the next attempt's failure.
func (c *Changes) reject(ctx context.Context, e *graph.Edit, t *bead.Tracked, reason string) error {
	if _, err := e.Comment(ctx, t, "Its change was rejected: "+reason); err != nil {
		return err
	}
	id := t.Landing.Change
	return c.lander.edit(ctx, e, nil, func(q *landing.Queue) error {
		q.Change(id).RejectFor(e.Actor(), reason)
		return nil
	})
}

// ApproveChange is Approve for a person who has read one change, and must not approve a later one of its bead by mistake.
func (c *Changes) ApproveChange(ctx context.Context, project, id string) (Change, error) {
	return c.decide(ctx, project, id, func(change *landing.Change) bool { return change.State == landing.Landed },
		func(e *graph.Edit, t *bead.Tracked) error { return c.approve(ctx, e, t.Landing.Change) })
}

// RejectChange is Reject for one change.
func (c *Changes) RejectChange(ctx context.Context, project, id, reason string) (Change, error) {
	return c.decide(ctx, project, id, func(change *landing.Change) bool { return change.RejectedFor(auth.From(ctx).Name, reason) },
		func(e *graph.Edit, t *bead.Tracked) error { return c.reject(ctx, e, t, reason) })
}

// decide applies fn to the bead of a change that is on its way. One that has ended is refused, unless it ended as fn would have had it.
func (c *Changes) decide(ctx context.Context, project, id string, done func(*landing.Change) bool, fn func(*graph.Edit, *bead.Tracked) error) (Change, error) {
	err := c.graph.Edit(ctx, project, func(e *graph.Edit) error {
		row, err := getRow(ctx, e.View, id)
		switch {
		case err != nil || done(changeOf(row)):
			return err
		case !row.State.Active():
			return problem.New(problem.Conflict, "not_held", "change %s of %s is %s, so there is nothing to decide", id, row.BeadID, row.State)
		}
		if err := e.TakeMany(ctx, []string{row.BeadID}); err != nil {
			return err
		}
		return fn(e, e.Taken(row.BeadID))
	})
	if err != nil {
		return Change{}, err
	}
	return c.Get(ctx, project, id)
}

// Retry gives a failed bead its attempts back, or ends its wait: for the next attempt or review, or for a red branch to be tested again.
func (c *Changes) Retry(ctx context.Context, ref graph.Ref) (graph.Bead, error) {
	return c.graph.Change(ctx, ref, func(e *graph.Edit, t *bead.Tracked) error {
		if t.Landing.Change == 0 {
			return graph.Retry(e, t)
		}
		t.RetryAt = time.Time{}
		return c.lander.edit(ctx, e, nil, func(q *landing.Queue) error { return q.Retry(q.Change(t.Landing.Change)) })
	})
}

// RetryClean is Retry without the work that the bead's attempts have saved.
func (c *Changes) RetryClean(ctx context.Context, ref graph.Ref) (graph.Bead, error) {
	return c.graph.Change(ctx, ref, func(e *graph.Edit, t *bead.Tracked) error {
		t.StartAfresh()
		if err := graph.Retry(e, t); err != nil || e.Project.Settings.Repository == nil {
			return err
		}
		e.NoteEvent(events.Event{Kind: "bead.updated", BeadID: t.ID, Detail: "its next attempt starts without the work that was saved"})
		return c.lander.edit(ctx, e, nil, func(q *landing.Queue) error {
			for _, change := range q.Changes {
				if change.BeadID == ref.ID {
					change.StopPublishing()
				}
			}
			return nil
		})
	})
}
