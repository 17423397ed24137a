package changes

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// This file is where changes and beads meet: a bead that has moved on withdraws its change, and a change that ends moves its bead.

// readBeads gives each active change that has none yet the facts of its bead, or withdraws it.
func readBeads(ctx context.Context, e *graph.Edit, q *landing.Queue) error {
	unread := slices.DeleteFunc(slices.Clone(q.Changes), func(c *landing.Change) bool { return !c.State.Active() || c.Bead.Known })
	if len(unread) == 0 {
		return nil
	}
	if err := e.TakeMany(ctx, lists.Map(unread, func(c *landing.Change) string { return c.BeadID })); err != nil {
		return err
	}
	scope, err := runScope(ctx, e.View)
	if err != nil {
		return err
	}
	for _, c := range unread {
		switch t := e.Taken(c.BeadID); {
		case t == nil:
			q.Withdraw(c, "its bead is gone")
		case t.Landing.Change != c.ID:
			q.Withdraw(c, "its bead was "+describeMove(t))
		case dispatch.MustNotLand(t, e.Now) != "":
			q.Withdraw(c, "its bead cannot close, since "+dispatch.MustNotLand(t, e.Now))
			t.GiveUpChange()
		default:
			c.Bead = t.ChangeFacts()
			c.Bead.OutOfScope = !graph.InScope(scope, t.ID)
		}
	}
	return nil
}

// describeMove says what was done to a bead that no longer has its change.
func describeMove(t *bead.Tracked) string {
	switch {
	case t.Hold.Kind == bead.HoldCanceled:
		return "canceled"
	case t.Status == bead.Tombstone:
		return "deleted"
	case t.Status == bead.Open:
		return "opened again"
	}
	return "set to " + string(t.Status)
}

// runScope lists the beads that a narrowed run dispatches, or is nil.
func runScope(ctx context.Context, v *graph.View) ([]string, error) {
	if only := v.Project.Rules().Only(); only != "" {
		return v.Tx.EdgeListFamily(ctx, only, v.Project.ID)
	}
	return nil, nil
}

// updateBeads brings each bead up to date with what has become of its change.
func updateBeads(ctx context.Context, e *graph.Edit, q *landing.Queue, stored storedQueue) error {
	defer e.ActAs(events.System)()
	noteEvents(e, q)
	for _, c := range q.Changes {
		switch t := e.Taken(c.BeadID); {
		case t == nil || t.Landing.Change != c.ID || c.State == landing.Landed:
		case c.State.Active():
			t.Follow(c)
		case c.State == landing.Rejected:
			sendBack(e, t, c)
		case c.NothingToMerge():
			t.SetStatus(bead.Closed, e.Now)
			t.CloseReason = c.Cause
		default:
			t.GiveUpChange()
		}
	}
	for _, c := range q.Landed {
		if err := closeBead(ctx, e, c); err != nil {
			return err
		}
		if err := expireEarlier(ctx, e, q, c, stored); err != nil {
			return err
		}
	}
	return nil
}

func sendBack(e *graph.Edit, t *bead.Tracked, c *landing.Change) {
	fate, words := e.Project.Settings.Dispatch.SendBack(t, c, e.Now)
	facts := &event.Facts{ChangeID: c.ID, Attempt: c.Attempt, RetryAt: t.RetryAt}
	e.NoteEvent(events.Event{Kind: "change.rejected", BeadID: t.ID, Peer: c.BlamedBy, Detail: words, Facts: facts})
	if fate == dispatch.GivenUp {
		e.NoteEvent(events.Event{Kind: "bead.failed", BeadID: t.ID, Peer: c.BlamedBy, Detail: words, Facts: facts})
	}
}

// closeBead finishes the attempt whose change has landed: its result is applied now, as it would have been at its exit with no repository.
func closeBead(ctx context.Context, e *graph.Edit, c *landing.Change) error {
	made, err := e.Tx.ChangeGetResult(ctx, int64(c.Peer), c.ID)
	if err != nil {
		return err
	}
	if err := e.TakeMany(ctx, []string{c.BeadID}); err != nil {
		return err
	}
	t := e.Taken(c.BeadID)
	ending := &dispatch.Ending{Outcome: peer.Succeeded, AgentID: c.AgentID, Number: c.Attempt, Checkout: &peer.CheckoutReport{}}
	ending.Ran = bead.Ran{Params: param.Set(made.RanParams), Files: files.SetID(made.SetID)}
	file := made.Result
	filing, refusal := attempt.Work.Rules().Read(file, ending)
	ending.Ran.Landed = ending.Ran != bead.Ran{} || len(ending.Result.Output) > 0
	switch {
	case t != nil && t.Status == bead.Closed && filing != nil:
		return e.Attempts().HoldUnfiled(ctx, t, c.Peer, file, "it was closed while that change was being pushed")
	case t == nil || !t.Status.Live():
		return nil
	}
	t.ResumeAttempt(c.Peer, e.Now)
	if filing != nil {
		if refusal, err = e.Attempts().File(ctx, c.BeadID, c.Peer, filing); err != nil {
			return err
		}
		if err := e.TakeMany(ctx, []string{c.BeadID}); err != nil {
			return err
		}
		t = e.Taken(c.BeadID)
	}
	if refusal != nil { // The graph took them at the attempt's exit, and has changed since. The code is on the branch, so that cannot fail the attempt.
		if err := e.Attempts().HoldUnfiled(ctx, t, c.Peer, file, refusal.Error()); err != nil {
			return err
		}
	}
	ending.Result.Reason, ending.Result.NoChange = c.CloseReason(), true
	_, err = e.Attempts().End(ctx, t, attempt.Work, c.Peer, ending)
	return err
}

// expireEarlier has the work of the bead's earlier attempts pruned, which the change that landed includes or replaces.
func expireEarlier(ctx context.Context, e *graph.Edit, q *landing.Queue, landed *landing.Change, stored storedQueue) error {
	if landed.Attempt <= 1 {
		return nil
	}
	all, err := changesOfBead(ctx, e, q, landed.BeadID, stored)
	for _, c := range all {
		if c.Attempt < landed.Attempt {
			c.Expire()
		}
	}
	return err
}

// changesOfBead adds all of a bead's changes to the queue, so that what is done to them is stored.
func changesOfBead(ctx context.Context, e *graph.Edit, q *landing.Queue, beadID string, stored storedQueue) (all []*landing.Change, _ error) {
	rows, err := e.Tx.ChangeListOfBead(ctx, beadID, e.Project.ID)
	for _, row := range rows {
		c := q.Change(row.ID)
		if c == nil {
			c = changeOf(row)
			q.Changes, stored.changes[c.ID] = append(q.Changes, c), storedChange{row, encodeChange(c)}
		}
		all = append(all, c)
	}
	return all, err
}
