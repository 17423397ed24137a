package graph

import (
	"context"
	"errors"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file applies the start of an attempt, the beads that it files, and its end.

// Start is a peer that was reserved for a request.
type Start struct {
	*attempt.Request
	Peer peer.ID
}

// StartAttempts makes each peer the current attempt at its bead, and notes its inputs. The project's queue must be locked, and
// the project itself need not be: a start changes no other bead, and no edit changes a queued bead without that lock.
// It returns, by bead, the parameters of those that have any.
//
// The pass makes this change. If it were left to the next settling, a bead would for a while be open and have a peer.
func StartAttempts(ctx context.Context, tx *db.Tx, projectID int64, starts []Start, now time.Time) (map[string]param.Set, error) {
	given, err := readGiven(ctx, tx, projectID, starts)
	if err != nil {
		return nil, err
	}
	started, err := tx.BeadStart(ctx, db.BeadStartParams{
		ProjectID:  projectID,
		Now:        now,
		IDs:        lists.Map(starts, func(s Start) string { return s.BeadID }),
		PeerIDS:    lists.Map(starts, func(s Start) int64 { return int64(s.Peer) }),
		Numbers:    lists.Map(starts, func(s Start) int { return s.Number }),
		IsWork:     lists.Map(starts, func(s Start) bool { return s.Kind.Rules().IsWork }),
		UpdatedAts: lists.Map(starts, func(s Start) time.Time { return s.updatedAt(now) }),
		Given:      lists.Map(starts, func(s Start) string { return string(given[s.BeadID]) }),
	})
	if err != nil {
		return nil, err
	}
	if started.Count < len(starts) {
		return nil, errors.New("the queue has a bead that is gone, or that has a peer already")
	}
	params := make(map[string]param.Set, len(started.IDs))
	for i, id := range started.IDs {
		params[id] = param.Set(started.Params[i])
	}
	return params, nil
}

// updatedAt moves on only for work. Any other attempt changes nothing in the bead's line.
func (s Start) updatedAt(now time.Time) time.Time {
	if s.Kind.Rules().IsWork {
		return bead.Touch(s.BeadUpdatedAt, now)
	}
	return s.BeadUpdatedAt
}

// Attempts is the part of an edit that applies the ends of attempts.
type Attempts struct{ edit *Edit }

// Attempts returns the operations that apply the ends of attempts within this edit.
func (e *Edit) Attempts() Attempts { return Attempts{e} }

// Take takes the beads of attempts that have ended.
func (a Attempts) Take(ctx context.Context, beadIDs []string) error {
	return a.edit.takeWith(ctx, beadIDs, a.read)
}

// read reads a bead in full only if it is blocked, gated, being validated or set aside by its worker. For all others it reads just the state,
// and the edges if it has a parent: an ending changes nothing else in such a bead, and it has no open prerequisite to look up.
func (a Attempts) read(ctx context.Context, ids []string) ([]*bead.Tracked, error) {
	v := a.edit.View
	rows, err := v.Tx.BeadStateGetMany(ctx, v.Project.ID, ids)
	if err != nil {
		return nil, err
	}
	var plain, children []*bead.Tracked
	var others []string
	for _, row := range rows {
		t := v.route(trackState(row))
		if t.Blocked() || t.Gated || t.Phase != bead.Working || dispatch.Asks(t) {
			others = append(others, t.ID)
			continue
		}
		plain = append(plain, t)
		if row.HasParent {
			children = append(children, t)
		}
	}
	whole, err := v.GetMany(ctx, others)
	if err != nil {
		return nil, err
	}
	return append(plain, whole...), v.loadEdges(ctx, children)
}

// Ended returns the peer's bead, which must have been taken, if the peer is still its attempt. It notes that the peer needs no stopping.
func (a Attempts) Ended(beadID string, id peer.ID) *bead.Tracked {
	c := a.edit.taken[beadID]
	if c == nil || c.after.Peer != id {
		return nil
	}
	c.peerEnded = true
	return c.after
}

// File applies a peer's filing in its name, if it is still its bead's attempt. If the graph refuses any of it, none is applied.
func (a Attempts) File(ctx context.Context, beadID string, id peer.ID, filing *attempt.Filing) (refusal, err error) {
	return a.edit.try(ctx, func() error { return a.file(ctx, beadID, id, filing) })
}

// FileIfUnfinished is File for an attempt that has more to pass. The filing is kept only if it, or anything else, keeps
// the bead from closing. Otherwise it is only tried, so that a refusal fails the attempt now.
func (a Attempts) FileIfUnfinished(ctx context.Context, beadID string, id peer.ID, filing *attempt.Filing) (refusal, err error) {
	refusal, err = a.edit.try(ctx, func() error {
		if err := a.file(ctx, beadID, id, filing); err != nil {
			return err
		}
		t, err := a.edit.Get(ctx, beadID)
		if err == nil && dispatch.Finished(t, a.edit.Now) {
			return errTrial
		}
		return err
	})
	if errors.Is(refusal, errTrial) {
		refusal = nil
	}
	return refusal, err
}

func (a Attempts) file(ctx context.Context, beadID string, id peer.ID, filing *attempt.Filing) error {
	defer a.edit.ActAs(events.PeerActor(id))()
	t, err := a.edit.take(ctx, beadID)
	if err != nil || a.Ended(beadID, id) == nil {
		return err
	}
	if err := filing.Apply(resultFiler{ctx, a.edit}, t); err != nil {
		return err
	}
	return a.edit.Flush(ctx)
}

// HoldUnfiled puts in the inbox the follow-ups that could not be filed when a bead's change landed, as a question of their own.
// An answer gives it to the bead's worker, which finds the result file in its description.
func (a Attempts) HoldUnfiled(ctx context.Context, of *bead.Tracked, id peer.ID, file []byte, cause string) error {
	e := a.edit
	summary := "The change of " + of.ID + " has landed, but its follow-ups were not filed: " + cause
	text, _ := peer.ResultText(file) // It was read when its worker exited.
	t, err := e.Create(ctx, &bead.Draft{
		Title: "File the follow-ups of " + of.ID, Type: string(e.routing.WorkType(bead.Task)), Priority: &of.Priority,
		Description:  problem.Clean(summary+"\n\nFile those that are still wanted. Its worker's result was:\n\n"+string(text), peer.MaxResultBytes+peer.MaxErrorBytes),
		Dependencies: []bead.Dependency{{ID: of.ID, Type: string(bead.DiscoveredFrom)}},
	})
	if err != nil {
		return err
	}
	if of.Worker() != bead.DefaultWorker {
		t.AddLabels("worker:" + of.Worker())
	}
	t.Lineage, t.Status, t.Hold = of.FollowUpLineage(id), bead.Blocked, bead.NewHold(bead.HoldQuestion, summary, e.Now)
	_, err = e.Comment(ctx, of, "Its change has landed, but its follow-ups were not filed, and are in "+t.ID+": "+cause)
	return err
}

// End has the attempt's kind decide what becomes of its bead, which must have been taken, and records that.
func (a Attempts) End(ctx context.Context, t *bead.Tracked, kind attempt.Kind, id peer.ID, ending *dispatch.Ending) (attempt.Outcome, error) {
	e := a.edit
	ending.Ran = t.EndRecord(ending.Ran, ending.Change != 0)
	outcome := kind.Rules().End(t, ending, &e.Project.Settings.Dispatch, e.Now)
	if outcome.Comment != "" {
		if _, err := e.Comment(ctx, t, outcome.Comment); err != nil {
			return outcome, err
		}
	}
	facts := kind.Facts(ending.Number)
	facts.Outcome, facts.ExitCode, facts.ChangeID = string(ending.Outcome), ending.ExitCode, ending.Change
	if outcome.Fate == dispatch.Again && t.RetryAt.After(e.Now) {
		facts.RetryAt = t.RetryAt
	}
	for _, note := range outcome.Events {
		event := events.Event{Kind: events.Kind(note.Kind), BeadID: t.ID, Detail: note.Detail, Facts: facts}
		if !note.BySystem && id != 0 {
			event.Actor, event.Peer, event.AgentID = events.PeerActor(id), id, ending.AgentID
		}
		e.NoteEvent(event)
	}
	return outcome, nil
}

// resultFiler is the attempt.Graph of one call of File.
type resultFiler struct {
	ctx  context.Context
	edit *Edit
}

func (f resultFiler) FileFollowUps(t *bead.Tracked, drafts []bead.Draft) error {
	if err := bead.ResolveTitles(drafts, func() (string, error) { return f.edit.ids.next(f.ctx, "") }); err != nil {
		return problem.Under(err, "followUps")
	}
	_, err := workerOf(f.edit, t).file(f.ctx, drafts, func(i int) []any { return []any{"followUps", i} })
	return err
}

func (f resultFiler) ApplyVerdict(t *bead.Tracked, verdict *epic.Verdict) error {
	return epics{f.edit}.applyVerdict(f.ctx, t, verdict, validatorOf(f.edit, t))
}

// settleEarlyFor applies any success of the beads' peers that is still to be settled. It may flush.
func (g *Graph) settleEarlyFor(ctx context.Context, e *Edit, ids ...string) error {
	for _, id := range ids {
		if err := e.TakeMany(ctx, []string{id}); err != nil {
			return err
		}
		if t := e.Taken(id); t != nil && t.Peer != 0 && t.Landing.Change == 0 { // What a request does to a bead comes before any verdict on its change.
			if err := g.hooks.SettleEarly(ctx, e, t.Peer); err != nil {
				return err
			}
		}
	}
	return nil
}
