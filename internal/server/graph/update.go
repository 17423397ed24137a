package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Ref names a bead.
type Ref struct{ Project, ID string }

// Change applies fn to a bead on the caller's behalf, and returns the bead as it then stands.
func (g *Graph) Change(ctx context.Context, ref Ref, fn func(e *Edit, t *bead.Tracked) error) (Bead, error) {
	return g.change(ctx, ref, db.Key{}, fn)
}

// change is Change for a request that may carry an idempotency key.
func (g *Graph) change(ctx context.Context, ref Ref, key db.Key, fn func(e *Edit, t *bead.Tracked) error) (Bead, error) {
	return editOnce(ctx, g, ref.Project, key, func(e *Edit) (Bead, error) {
		if err := g.settleEarlyFor(ctx, e, ref.ID); err != nil {
			return Bead{}, err
		}
		t, err := takeAs(ctx, e, ref.ID)
		if err == nil {
			err = fn(e, t)
		}
		if err == nil && auth.From(ctx).Role == auth.Worker {
			err = checkWorkersChange(ctx, e, t)
		}
		if err != nil {
			return Bead{}, err
		}
		return e.FlushAndRead(ctx, ref.ID)
	})
}

// Update is a patch with its conditions.
type Update struct {
	bead.Patch
	IfVersion int64       // 0: any
	Claim     *bead.Claim // The claim is made before the patch.
}

// Update changes the given fields of a bead, and no others.
func (g *Graph) Update(ctx context.Context, ref Ref, u Update, key db.Key) (Bead, error) {
	return g.change(ctx, ref, key, func(e *Edit, t *bead.Tracked) error {
		if u.IfVersion != 0 && u.IfVersion != t.Version {
			return problem.New(problem.Conflict, "version_conflict", "%s has changed: it is at version %d, not %d", t.ID, t.Version, u.IfVersion)
		}
		if u.Claim != nil {
			if err := claim(ctx, e, t, *u.Claim); err != nil {
				return err
			}
			e.taken[t.ID].noted = u.IsZero() // The claim's event does not cover other fields.
		}
		if isOwn(ctx, t) {
			if u.Claim != nil {
				u.Assignee = nil // The name that it claims under is its own.
			}
			return t.ApplyAsWorker(u.Patch, e.actor, e.Now)
		}
		if err := checkAxes(ctx, e.View, t, u.Params); err != nil {
			return err
		}
		return t.Apply(u.Patch, e.actor, e.Now)
	})
}

// Close closes a bead. For its own worker, that only records the reason.
func (g *Graph) Close(ctx context.Context, ref Ref, reason string, force bool) (Bead, error) {
	return g.Change(ctx, ref, func(e *Edit, t *bead.Tracked) error {
		if isOwn(ctx, t) {
			t.CloseReason = cmp.Or(reason, t.CloseReason)
			return nil
		}
		return t.Close(reason, force, e.Now)
	})
}

// Reopen sets a bead back to open, unassigned and with all its attempts.
func (g *Graph) Reopen(ctx context.Context, ref Ref, reason string, key db.Key) (Bead, error) {
	return g.change(ctx, ref, key, func(e *Edit, t *bead.Tracked) error {
		if err := t.CheckReopenable(); err != nil {
			return err
		}
		if t.Status != bead.Open {
			e.note(t, "bead.reopened", reason)
			t.SetStatus(bead.Open, e.Now)
		}
		return nil
	})
}

// Retry gives a taken bead that has failed its attempts back, or ends its wait for the next one.
func Retry(e *Edit, t *bead.Tracked) error {
	if t.Status != bead.Open || !t.RetryAt.IsZero() || t.Hold.Kind != "" {
		e.note(t, "bead.reopened", "to be tried again")
	}
	return t.Retry(e.Now)
}

// RetryFailed retries every failed bead, and ends a pause that failures caused.
func (g *Graph) RetryFailed(ctx context.Context, project string) ([]string, error) {
	return editOnce(ctx, g, project, db.Key{}, func(e *Edit) ([]string, error) {
		failed, err := e.All(ctx, db.BeadListParams{Failed: true})
		if err != nil {
			return nil, err
		}
		failed = slices.DeleteFunc(failed, func(t *bead.Tracked) bool { return t.Peer != 0 || t.Phase != bead.Working })
		for _, t := range failed {
			e.adopt(t)
			if err := Retry(e, t); err != nil {
				return nil, err
			}
		}
		if e.Project.PauseIsFault {
			e.Project.Resume()
		}
		return bead.IDs(failed), nil
	})
}

// Delete leaves a tombstone, so that no file brings the bead back. Deleting one again changes nothing.
func (g *Graph) Delete(ctx context.Context, ref Ref, reason string, force bool) error {
	return g.Edit(ctx, ref.Project, func(e *Edit) error {
		if err := g.settleEarlyFor(ctx, e, ref.ID); err != nil {
			return err
		}
		t, err := e.take(ctx, ref.ID)
		if err != nil || t.Status == bead.Tombstone {
			return err
		}
		if err := t.CheckDeletable(); err != nil {
			return err
		}
		if !force {
			if err := checkUnneeded(ctx, e.View, t.ID); err != nil {
				return err
			}
		}
		e.note(t, "bead.deleted", reason)
		t.Delete(e.actor, reason, e.Now)
		return nil
	})
}

func checkUnneeded(ctx context.Context, v *View, id string) error {
	edges, err := v.incoming(ctx, []string{id}, structuralEdges...)
	if err != nil {
		return err
	}
	holders := lists.Map(edges, func(e *db.EdgeListIncomingRow) string { return e.BeadID })
	statuses, err := v.Statuses(ctx, holders)
	if live := slices.DeleteFunc(holders, func(id string) bool { return !statuses[id].Live() }); err == nil && len(live) > 0 {
		return problem.New(problem.Conflict, "has_dependents", "%s is the parent or a prerequisite of %s: remove those edges, or force it", id, problem.Few(live))
	}
	return err
}

// PutEdge adds an edge, or changes the one to the same target.
func (g *Graph) PutEdge(ctx context.Context, ref Ref, d bead.Dependency) (Bead, error) {
	return g.Change(ctx, ref, func(e *Edit, t *bead.Tracked) error {
		edge, err := d.Edge(e.actor, e.Now)
		if err != nil {
			return err
		}
		return t.Link(edge)
	})
}

// RemoveEdge removes the edge to the target, if there is one.
func (g *Graph) RemoveEdge(ctx context.Context, ref Ref, target string) (Bead, error) {
	return g.Change(ctx, ref, func(e *Edit, t *bead.Tracked) error {
		if t.RemoveEdges(func(edge bead.Edge) bool { return edge.Target == target }) || bead.External(target) {
			return nil
		}
		_, err := e.Get(ctx, target) // A mistyped id must not look like a success.
		return err
	})
}
