package watcher

import (
	"cmp"
	"context"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// checkFinished gives the look an event if the project has started an attempt or landed a change since its work last finished,
// and has now come to rest. Both leave a mark in rows that are written anyway.
func (w *Watcher) checkFinished(ctx context.Context, v *graph.View, l *look, items []inbox.Item) error {
	state, err := v.Tx.QueueStateGet(ctx, v.Project.ID)
	if err != nil {
		return err
	}
	branch := v.Project.Branch.Clone()
	landedSince := branch.LastLanded != "" && branch.LastLanded != l.stored.FinishedCommit
	if state.LastWorkAt.Equal(l.stored.FinishedWorkAt) && !landedSince {
		return nil
	}
	dispatching := v.Project.Dispatching() && !l.ownAgentsStopped
	if busy, err := isClearlyBusy(ctx, v, items, dispatching); err != nil || busy {
		return err
	}
	work, err := w.readWork(ctx, v, l, items, dispatching)
	if err != nil {
		return err
	}
	if outcome, _ := work.Finish(); outcome == "" {
		if !work.Held { // With no agent, nothing else would have the merge queue find that it has no host.
			l.dueBy(branch.DueAt)
		}
		return nil
	}
	ended, err := countEnded(ctx, v, l)
	if err != nil {
		return err
	}
	quietAt := cmp.Or(ended.LastAt, state.LastWorkAt).Add(event.QuietTime)
	if dispatching && !v.Project.Leased() && l.occasion == routine && quietAt.After(l.now) {
		l.dueBy(quietAt)
		return nil
	}
	work.Counts.NewlyClosed, work.Counts.NewlyFailed = ended.Closed, ended.Failed
	outcome, detail := work.Finish()
	l.next.FinishedAt, l.next.FinishedWorkAt, l.next.FinishedCommit = l.now, state.LastWorkAt, branch.LastLanded
	l.finished = &events.Event{Kind: event.ProjectFinished, Actor: events.System, Detail: detail, Facts: &event.Facts{Outcome: outcome, Counts: &work.Counts}}
	return nil
}

// countEnded counts what has ended since the project's work last finished, in the part of it that is being dispatched.
func countEnded(ctx context.Context, v *graph.View, l *look) (*db.WatchCountEndedRow, error) {
	family, err := v.Family(ctx, v.Project.Rules().Only())
	if err != nil {
		return nil, err
	}
	return v.Tx.WatchCountEnded(ctx, db.WatchCountEndedParams{ProjectID: v.Project.ID, Scope: family, Since: cmp.Or(l.stored.FinishedAt, v.Project.CreatedAt), Now: l.now})
}

// isClearlyBusy spares most looks the count of the project's beads: it has an attempt, or is between two.
func isClearlyBusy(ctx context.Context, v *graph.View, items []inbox.Item, dispatching bool) (bool, error) {
	running, err := v.Tx.WatchAnyAttempt(ctx, v.Project.ID, attempt.OnRequestKinds())
	if err != nil || running {
		return running, err
	}
	if !dispatching || v.Project.Rules().Only() != "" || slices.ContainsFunc(items, func(item inbox.Item) bool { return item.HoldsWork }) {
		return false, nil
	}
	return v.Tx.WatchAnyWorkQueued(ctx, v.Project.ID, v.Now)
}

// readWork reads the part of the project that is being dispatched, which is all of it unless a lease names a bead.
func (w *Watcher) readWork(ctx context.Context, v *graph.View, l *look, items []inbox.Item, dispatching bool) (work event.Work, err error) {
	only := v.Project.Rules().Only()
	p, err := w.triage.Scheduler.ProgressOf(ctx, v, only)
	switch {
	case only != "" && problem.Code(err) == "bead_not_found": // It was deleted under the lease, whose end brings another look.
		return event.Work{Dispatching: true}, nil
	case err == nil && only != "":
		items, err = w.triage.OfProject(ctx, v, only)
	}
	if err != nil {
		return work, err
	}
	holding := slices.DeleteFunc(slices.Clone(items), func(item inbox.Item) bool { return !item.HoldsWork })
	announced := func(item inbox.Item) bool { return l.seen[item.ID].PendingSince.IsZero() }
	if len(holding) > 0 && !slices.ContainsFunc(holding, announced) { // The look that is due will know whether it is really held.
		return event.Work{Dispatching: true}, nil
	}
	return event.Work{
		Counts:   event.Counts{Closed: p.Done, Failed: p.Failed, Open: p.Running + p.Dispatchable + p.Retrying + p.Waiting, Inbox: len(items)},
		UnderWay: p.UnderWay(), Settled: p.Settled, Stalled: p.Stalled, Dispatching: dispatching, Held: len(holding) > 0,
	}, nil
}
