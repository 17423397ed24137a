package graph

import (
	"cmp"
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/events"
)

// Claim takes a bead for an assignee, or renews that assignee's lease.
func (g *Graph) Claim(ctx context.Context, ref Ref, c bead.Claim, key db.Key) (Bead, error) {
	return g.change(ctx, ref, key, func(e *Edit, t *bead.Tracked) error { return e.claim(ctx, t, c) })
}

func (e *Edit) claim(ctx context.Context, t *bead.Tracked, c bead.Claim) error {
	if isOwn(ctx, t) { // coding agents claim by habit
		return nil
	}
	c.Assignee = cmp.Or(c.Assignee, e.actor)
	if t.Status != bead.InProgress {
		e.note(t, "bead.claimed", "claimed for "+c.Assignee)
	}
	return t.Claim(c, e.Now)
}

// ClaimNext claims the first ready, unassigned bead that passes the filter. It returns nil if there is none.
func (g *Graph) ClaimNext(ctx context.Context, project string, f ReadyFilter, c bead.Claim, key db.Key) (*Bead, error) {
	f.Assignee, f.unattended = new(""), true
	return editOnce(ctx, g, project, key, func(e *Edit) (*Bead, error) {
		rows, err := e.ready(ctx, f, db.Paging{Limit: 1})
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		t := Track(rows[0])
		e.hold(t)
		if err := e.claim(ctx, t, c); err != nil {
			return nil, err
		}
		claimed, err := e.flushed(ctx, t.ID)
		return &claimed, err
	})
}

// ReleaseLapsed opens the beads whose claim's lease is over, and those that were deferred until now.
func (e *Edit) ReleaseLapsed(ctx context.Context) error {
	rows, err := e.Tx.BeadListLapsed(ctx, e.Project.ID, e.Now)
	if err != nil {
		return err
	}
	for _, t := range db.Map(rows, Track) {
		e.hold(t)
		e.noteEvent(events.Event{Kind: "bead.released", Actor: events.System, BeadID: t.ID, Detail: "the lease of " + t.Assignee + " lapsed"})
		t.SetStatus(bead.Open, e.Now)
	}
	if rows, err = e.Tx.BeadListWaking(ctx, e.Project.ID, e.Now); err != nil {
		return err
	}
	waking, err := e.link(ctx, rows)
	if err != nil {
		return err
	}
	for _, t := range waking {
		e.hold(t)
		e.noteEvent(events.Event{Kind: "bead.updated", Actor: events.System, BeadID: t.ID, Detail: "status deferred → open, since its time has come"})
		t.Status = bead.Open
	}
	return e.Flush(ctx)
}
