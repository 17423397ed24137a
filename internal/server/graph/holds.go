package graph

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Approve releases a taken bead that is held for approval.
func Approve(e *Edit, t *bead.Tracked) error {
	if t.Hold.NeedsApproval() {
		e.note(t, "bead.approved", "it was held: "+t.Hold.Reason)
	}
	return t.Approve()
}

// Cancel stops the peers of a bead and its descendants, and keeps them from others until the bead is retried.
func (g *Graph) Cancel(ctx context.Context, ref Ref, reason string) (Bead, error) {
	return g.Change(ctx, ref, func(e *Edit, t *bead.Tracked) error {
		cause := "canceled by " + e.actor
		if reason != "" {
			cause += ": " + reason
		}
		if t.Type == bead.Epic && t.Phase == bead.Awaiting {
			epic.Degrade(t, "its validation was "+cause)
			e.note(t, "epic.degraded", t.Failure)
			t.Hold = bead.NewHold(bead.HoldCanceled, t.Failure, e.Now)
			return nil
		}
		if t.Hold.Kind != bead.HoldCanceled {
			e.note(t, "bead.canceled", cause)
		}
		if err := t.Cancel(cause, e.Now); err != nil || t.LiveChild == "" {
			return err
		}
		return g.interruptDescendants(ctx, e, t.ID, cause)
	})
}

// interruptDescendants stops the attempts at a bead's descendants, without counting those attempts as spent.
func (g *Graph) interruptDescendants(ctx context.Context, e *Edit, id, cause string) error {
	family, err := e.Tx.EdgeListFamily(ctx, id, e.Project.ID)
	if err != nil {
		return err
	}
	peers, err := e.Tx.PeerListOfProject(ctx, e.Project.ID)
	if err != nil {
		return err
	}
	below := lists.Set(family)
	for _, p := range slices.DeleteFunc(peers, func(p *db.PeerListOfProjectRow) bool { return !below[p.BeadID] }) {
		if err := g.settleEarlyFor(ctx, e, p.BeadID); err != nil {
			return err
		}
		t, err := e.take(ctx, p.BeadID)
		if err != nil {
			return err
		}
		if t.Peer != 0 {
			e.NoteEvent(events.Event{
				Kind: "attempt.ended", BeadID: t.ID, Detail: "stopped, since its ancestor " + id + " was " + cause + "; no attempt spent",
				Facts: &event.Facts{Outcome: string(peer.Stopped), Attempt: t.LastAttempt},
			})
			t.Interrupt()
		}
	}
	return nil
}
