package graph

import (
	"cmp"
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Claim takes a bead for an assignee, or renews that assignee's lease.
func (g *Graph) Claim(ctx context.Context, ref Ref, c bead.Claim, key db.Key) (Bead, error) {
	return g.change(ctx, ref, key, func(e *Edit, t *bead.Tracked) error { return claim(ctx, e, t, c) })
}

func claim(ctx context.Context, e *Edit, t *bead.Tracked, c bead.Claim) error {
	if isOwn(ctx, t) { // Coding agents claim their own bead by habit.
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
		rows, err := listReady(ctx, e.View, f, db.Paging{Limit: 1})
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		t := e.track(rows[0])
		e.adopt(t)
		if err := claim(ctx, e, t, c); err != nil {
			return nil, err
		}
		claimed, err := e.FlushAndRead(ctx, t.ID)
		return &claimed, err
	})
}

// Expire opens the beads whose claim's lease is over, and those that were deferred until now.
func (e *Edit) Expire(ctx context.Context) error {
	if !e.Project.HasExpired() {
		return nil
	}
	e.Project.MarkChanged()
	ids, err := e.Tx.BeadListExpired(ctx, e.Project.ID, e.Now)
	if err != nil {
		return err
	}
	if err := e.TakeMany(ctx, ids); err != nil {
		return err
	}
	for _, t := range lists.Map(ids, e.Taken) {
		if t.Status == bead.Deferred {
			e.note(t, "bead.updated", "status deferred → open, since its time has come")
			t.Status = bead.Open
		} else {
			e.note(t, "bead.released", "the lease of "+t.Assignee+" lapsed")
			t.SetStatus(bead.Open, e.Now)
		}
	}
	return e.Flush(ctx)
}
