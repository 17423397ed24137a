package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/sweep"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Rerun asks for beads to run again.
type Rerun struct {
	IDs    []string
	Stale  bool // Every stale bead counts as named.
	DryRun bool
}

// Rerun reopens beads and all that depends on them, and lists those that changed, oldest first.
func (g *Graph) Rerun(ctx context.Context, project string, r Rerun, key db.Key) (changed []string, err error) {
	if len(r.IDs) == 0 && !r.Stale {
		return nil, problem.Invalidf("name the beads to rerun, or ask for the stale ones").At("ids")
	}
	err = g.BulkEdit(ctx, project, nil, func(e *Edit) error {
		changed, err = db.Once(ctx, e.Tx, key, func() ([]string, error) { return g.rerun(ctx, e, r) })
		if err == nil && r.DryRun {
			return ErrDryRun
		}
		return err
	})
	return changed, err
}

func (g *Graph) rerun(ctx context.Context, e *Edit, r Rerun) (changed []string, err error) {
	ids := r.IDs
	if r.Stale {
		stale, err := FindStale(ctx, e.View, nil)
		if err != nil {
			return nil, err
		}
		ids = slices.Concat(ids, stale.Rerun)
	}
	// A success that is reported and not yet settled needs no settling first: its bead is restarted either way.
	beads, err := takeAffected(ctx, e, ids)
	if err != nil {
		return nil, err
	}
	reason := "to run again, for the rerun of " + problem.Few(ids)
	for _, t := range beads {
		if sweep.Rerun(t, e.Now) {
			e.taken[t.ID].whyStopped = e.actor + " reran " + problem.Few(ids)
			e.note(t, "bead.reopened", reason)
			changed = append(changed, t.ID)
		}
	}
	return changed, nil
}

// takeAffected takes the named beads, and all that a rerun of them reaches, oldest first.
func takeAffected(ctx context.Context, e *Edit, ids []string) ([]*bead.Tracked, error) {
	roots, err := listRoots(ctx, e.View, ids)
	if err != nil {
		return nil, err
	}
	waits, _, err := e.WaitGraph(ctx, false)
	if err != nil {
		return nil, err
	}
	waits.WaitForAllChildren()
	reached := slices.AppendSeq(slices.Clone(roots), maps.Keys(waits.Dependents(roots)))
	unplanned, err := e.Tx.SweepListUnplanned(ctx, e.Project.ID, reached)
	if err != nil {
		return nil, err
	}
	if err := e.TakeMany(ctx, reached); err != nil {
		return nil, err
	}
	candidates := slices.DeleteFunc(lists.Map(reached, e.Taken), func(t *bead.Tracked) bool { return t == nil })
	return sweep.Affected(waits, candidates, ids, roots, lists.Set(unplanned)), nil
}

// listRoots lists the named beads, with the descendants of those that stand for theirs.
func listRoots(ctx context.Context, v *View, ids []string) ([]string, error) {
	named, err := v.GetMany(ctx, ids)
	if err != nil {
		return nil, err
	}
	byID := lists.Index(named, func(t *bead.Tracked) string { return t.ID })
	var roots []string
	for _, id := range ids {
		family := []string{id}
		switch t := byID[id]; {
		case t == nil || t.IsPlan():
			err = problem.Missing("bead", id)
		case t.Status == bead.Tombstone:
			err = deletedError(id)
		case sweep.StandsForDescendants(t):
			family, err = v.Tx.EdgeListFamily(ctx, id, v.Project.ID)
		}
		if err != nil {
			return nil, err
		}
		roots = append(roots, family...)
	}
	return roots, nil
}
