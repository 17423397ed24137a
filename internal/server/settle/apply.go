package settle

import (
	"cmp"
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/plans"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// apply ends the attempts, and hands the merge queue what they bring it. The end of one that is no longer its bead's current attempt changes nothing.
func apply(ctx context.Context, e *graph.Edit, lander *changes.Lander, attempts []*ended, pool func() (*placement.Pool, error)) error {
	// Filing comes first: a new child of an epic must keep that epic from completing.
	for _, a := range attempts {
		if err := a.file(ctx, e); err != nil {
			return err
		}
	}
	if err := e.Attempts().Take(ctx, lists.Map(attempts, func(a *ended) string { return a.BeadID })); err != nil {
		return err
	}
	var work []workEnd
	forQueue := changes.Endings{RemoteErrors: map[string]string{}}
	for _, a := range attempts {
		if a.remoteError() != "" {
			forQueue.RemoteErrors[a.AgentID] = a.remoteError()
		}
		t := e.Attempts().Ended(a.BeadID, a.ID)
		if t == nil {
			continue
		}
		if a.Outcome == peer.StartFailed && a.remoteError() == "" && !a.ending.LackedInputs {
			agents, err := pool()
			if err != nil {
				return err
			}
			a.ending.StartsNowhere = startsNowhere(agents, e.Project.Rules(), a.SpecID)
		}
		outcome, err := a.end(ctx, e, t)
		if err != nil {
			return err
		}
		if a.Kind.Rules().IsWork {
			work = append(work, workEnd{t, cmp.Or(a.Worker, t.Worker()), a.ending, outcome.Fate})
		}
		if outcome.Fate == dispatch.Submitted {
			forQueue.Submissions = append(forQueue.Submissions, changes.Submission{Change: a.ChangeID, Peer: a.ID, Reason: a.ending.Result.Reason})
		}
		if outcome.Verdict != nil {
			forQueue.Verdicts = append(forQueue.Verdicts, changes.Verdict{Change: t.Landing.Change, Verdict: *outcome.Verdict})
		}
	}
	if err := countFailures(ctx, e, work, pool); err != nil {
		return err
	}
	return lander.Settle(ctx, e, forQueue)
}

// remoteError says why the peer's host could make no checkout, or "".
func (a *ended) remoteError() string {
	if a.ending.Checkout == nil {
		return ""
	}
	return a.ending.Checkout.RemoteError
}

// file applies the part of a result that adds beads. If any of the file is refused, the attempt has failed, and only its question is applied.
func (a *ended) file(ctx context.Context, e *graph.Edit) (err error) {
	worksInCheckout := a.Checkout && a.Kind.Rules().IsWork
	if worksInCheckout {
		a.ending.TakeCheckout(e.Project.Settings.Repository != nil)
	}
	switch {
	case a.filing == nil || a.ending.Outcome != peer.Succeeded:
	case a.filing.Plan != nil:
		a.refusal, err = e.Attempts().File(ctx, a.BeadID, a.ID, plans.Filing(ctx, e, a.filing.Plan))
	case worksInCheckout && (a.ChangeID != 0 || !a.ending.Result.NoChange):
		a.refusal, err = e.Attempts().FileIfUnfinished(ctx, a.BeadID, a.ID, a.filing)
	default:
		a.refusal, err = e.Attempts().File(ctx, a.BeadID, a.ID, a.filing)
	}
	if a.refusal != nil {
		a.ending.Refuse(a.Kind.Rules().Refusal + a.refusal.Error())
	}
	a.noteRefusal(e)
	if err == nil && a.question != nil && a.ending.Outcome != peer.Succeeded {
		_, err = e.Attempts().File(ctx, a.BeadID, a.ID, a.question) // If it is refused, the attempt's own ending stands.
	}
	return err
}

// noteRefusal has the peer's row say so, if its exit 0 has been made a failure since the last call.
func (a *ended) noteRefusal(e *graph.Edit) {
	if a.Outcome == peer.Succeeded && a.ending.Outcome != peer.Succeeded {
		a.Outcome = a.ending.Outcome
		e.Orders.Refuse(a.ID, a.ending.Cause)
	}
}

// end has the attempt's kind decide what becomes of its bead.
func (a *ended) end(ctx context.Context, e *graph.Edit, t *bead.Tracked) (_ attempt.Outcome, err error) {
	if dispatch.Asks(t) {
		params := db.CommentListLastByParams{ProjectID: e.Project.ID, BeadID: t.ID, Author: events.PeerActor(a.ID), Since: a.ReservedAt}
		if a.ending.Comments, err = e.Tx.CommentListLastBy(ctx, params); err != nil {
			return attempt.Outcome{}, err
		}
	}
	defer a.noteRefusal(e)
	return e.Attempts().End(ctx, t, a.Kind, a.ID, a.ending)
}

// startsNowhere is false of a worker that the project has since changed, because the new one has not been tried.
func startsNowhere(pool *placement.Pool, project admit.Project, spec string) bool {
	for name := range project.Settings.Workers {
		if needs := project.Needs(name); needs.Spec == spec {
			return pool.StartsNowhere(needs)
		}
	}
	return false
}
