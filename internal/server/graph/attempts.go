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
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file is all that the graph knows of attempts: one begins, files beads, and ends.

// Start is a peer that was reserved for a request.
type Start struct {
	*attempt.Request
	Peer peer.ID
}

// StartAttempts makes each peer the current attempt at its bead. The project's queue must be locked, and
// the project itself need not be: a start changes no other bead, and no edit changes a queued bead without that lock.
func StartAttempts(ctx context.Context, tx *db.Tx, projectID int64, starts []Start, now time.Time) error {
	started, err := tx.BeadStart(ctx, db.BeadStartParams{
		ProjectID:  projectID,
		Now:        now,
		IDs:        db.Map(starts, func(s Start) string { return s.BeadID }),
		PeerIDS:    db.Map(starts, func(s Start) int64 { return int64(s.Peer) }),
		Numbers:    db.Map(starts, func(s Start) int { return s.Number }),
		IsWork:     db.Map(starts, func(s Start) bool { return s.Kind.Rules().IsWork }),
		UpdatedAts: db.Map(starts, func(s Start) time.Time { return s.updatedAt(now) }),
	})
	if err == nil && int(started) < len(starts) {
		return errors.New("the queue has a bead that is gone, or that has a peer already")
	}
	return err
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

// read reads the whole of a bead that anything holds, or that is not plainly at work. Of the others, which are nearly all, it reads the
// state, and the edges if one leads to a parent: an ending changes nothing else in them, and they have no open prerequisite to look up.
func (a Attempts) read(ctx context.Context, ids []string) ([]*bead.Tracked, error) {
	v := a.edit.View
	rows, err := v.Tx.BeadStateGetMany(ctx, v.Project.ID, ids)
	if err != nil {
		return nil, err
	}
	var plain, children []*bead.Tracked
	var others []string
	for _, row := range rows {
		t := trackState(row)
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
	return a.edit.try(ctx, func() error {
		defer a.edit.ActAs(events.PeerActor(id))()
		t, err := a.edit.take(ctx, beadID)
		if err != nil || a.Ended(beadID, id) == nil {
			return err
		}
		if err := filing.Apply(resultFiler{ctx, a.edit}, t); err != nil {
			return err
		}
		return a.edit.Flush(ctx)
	})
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
		if t := e.Taken(id); t != nil && t.Peer != 0 {
			if err := g.settleEarly(ctx, e, t.Peer); err != nil {
				return err
			}
		}
	}
	return nil
}
