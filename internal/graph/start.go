package graph

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/peer"
)

// Queued is what it takes to dispatch a bead.
type Queued = db.BeadListQueuedRow

// RankOf gives a queued bead's place in dispatch order.
func RankOf(q *Queued) dispatch.Rank {
	return dispatch.Rank{Priority: q.Priority, CreatedUs: q.CreatedUs, ID: q.ID}
}

// Released lists, in dispatch order, the beads that Settle made dispatchable. Their rows
// still say that they are blocked: most start in the same pass, and are then written only once.
func (e *Edit) Released() []*Queued {
	return slices.SortedFunc(maps.Values(e.released), func(a, b *Queued) int { return RankOf(a).Compare(RankOf(b)) })
}

// releasedKept is about as many as a pass can start.
const releasedKept = 4000

// holdReleased keeps the free beads that a pass could start, and returns the others. Those that it
// keeps have no live child, so no other bead's standing depends on their rows.
func (e *Edit) holdReleased(ctx context.Context, free []string) ([]string, error) {
	if e.released == nil {
		return free, nil
	}
	if n := min(len(free), releasedKept-len(e.released)); n > 0 {
		rows, err := e.Tx.BeadGetReleased(ctx, e.Project.ID, free[:n], e.Now)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			e.released[row.ID] = (*Queued)(row)
		}
	}
	return slices.DeleteFunc(free, func(id string) bool { return e.released[id] != nil }), nil
}

// storeReleased puts those that did not start in the queue.
func (e *Edit) storeReleased(ctx context.Context) error {
	ids := slices.Sorted(maps.Keys(e.released))
	e.released = nil
	return e.unblock(ctx, map[string]bool{}, ids) // they have no child to mark
}

// Start is a peer that was reserved for a queued or released bead.
type Start struct {
	Bead    *Queued
	Peer    peer.ID
	AgentID string
}

// Start makes each peer the current attempt at its bead, which must have been
// read since the last Flush. That changes no other bead's standing.
func (e *Edit) Start(ctx context.Context, starts []Start) error {
	if len(starts) == 0 {
		return nil
	}
	for _, s := range starts {
		delete(e.released, s.Bead.ID)
		e.noteStart("attempt", s.Bead.ID, s.Bead.LastAttempt+1, s.Peer, s.AgentID)
	}
	return e.Tx.BeadStart(ctx, db.BeadStartParams{
		ProjectID:  e.Project.ID,
		Now:        e.Now,
		IDs:        db.Map(starts, func(s Start) string { return s.Bead.ID }),
		PeerIDS:    db.Map(starts, func(s Start) int64 { return int64(s.Peer) }),
		UpdatedAts: db.Map(starts, func(s Start) time.Time { return bead.Touch(s.Bead.UpdatedAt, e.Now) }),
	})
}

// StartValidator is Start for an epic that awaits its verdict.
func (e *Edit) StartValidator(t *bead.Tracked, id peer.ID, agentID string) {
	e.hold(t)
	t.Peer, t.RetryAt = id, time.Time{}
	t.LastAttempt++
	e.noteStart("validation attempt", t.ID, t.LastAttempt, id, agentID)
}

func (e *Edit) noteStart(what, beadID string, number int, id peer.ID, agentID string) {
	e.noteEvent(events.Event{
		Kind: "attempt.started", BeadID: beadID, Peer: id, AgentID: agentID, Detail: what + " " + strconv.Itoa(number) + " on " + agentID,
	})
}
