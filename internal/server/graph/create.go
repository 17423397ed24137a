package graph

import (
	"context"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Create stores a bead with its edges, or nothing. A worker's is a follow-up of its own bead.
func (g *Graph) Create(ctx context.Context, project string, draft bead.Draft, key db.Key) (Bead, error) {
	return editOnce(ctx, g, project, key, func(e *Edit) (Bead, error) {
		if err := g.settleEarlyFor(ctx, e, draft.Blocks...); err != nil {
			return Bead{}, err
		}
		if err := checkExpansion(ctx, []bead.Draft{draft}); err != nil {
			return Bead{}, withoutIndex(err)
		}
		t, err := createAs(ctx, e, new(draft))
		if err != nil {
			return Bead{}, err
		}
		return e.FlushAndRead(ctx, t.ID)
	})
}

// CreateMany stores beads that may name each other by key, all or none.
func (g *Graph) CreateMany(ctx context.Context, project string, batch []bead.KeyedDraft, dryRun bool, key db.Key) (created []Bead, err error) {
	err = g.Edit(ctx, project, func(e *Edit) error {
		for _, entry := range batch {
			if err := g.settleEarlyFor(ctx, e, entry.Blocks...); err != nil {
				return err
			}
		}
		created, err = db.Once(ctx, e.Tx, key, func() ([]Bead, error) { return createMany(ctx, e, batch) })
		if err == nil && dryRun {
			return ErrDryRun
		}
		return err
	})
	return created, err
}

func createMany(ctx context.Context, e *Edit, batch []bead.KeyedDraft) ([]Bead, error) {
	if err := checkExpansion(ctx, lists.Map(batch, func(k bead.KeyedDraft) bead.Draft { return k.Draft })); err != nil {
		return nil, problem.Under(err, "beads")
	}
	drafts, order, err := bead.ResolveKeys(batch, func(parent string, taken func(string) bool) (string, error) {
		return e.ids.nextExcept(ctx, parent, taken)
	})
	if err != nil {
		return nil, problem.Under(err, "beads")
	}
	for _, i := range order {
		if _, err := createAs(ctx, e, &drafts[i], "beads", i, "bead"); err != nil {
			return nil, err
		}
	}
	created := make([]Bead, len(drafts))
	for i := range drafts {
		created[i], err = e.FlushAndRead(ctx, drafts[i].ID)
		if err != nil {
			return nil, err
		}
	}
	return created, nil
}

// FlushAndRead returns the bead as it stands after the changes so far.
func (e *Edit) FlushAndRead(ctx context.Context, id string) (Bead, error) {
	if err := e.Flush(ctx); err != nil {
		return Bead{}, err
	}
	return e.presentOne(ctx, id)
}

// Create adds a bead to the edit. at says where in the request its draft is.
func (e *Edit) Create(ctx context.Context, d *bead.Draft, at ...any) (t *bead.Tracked, err error) {
	defer func() { err = problem.Under(err, at...) }()
	b, err := d.Build(e.actor, e.Now)
	if err != nil {
		return nil, err
	}
	parent := b.Parent()
	if err := e.TakeMany(ctx, slices.Concat([]string{b.ID, parent}, d.Blocks)); err != nil {
		return nil, err
	}
	if existing := e.Taken(b.ID); existing != nil {
		return nil, existsError(existing).At("id")
	}
	if b.ID == "" {
		b.ID, err = e.ids.next(ctx, parent)
		if err != nil {
			return nil, err
		}
	}
	if p := e.Taken(parent); p != nil && (d.InheritLabels == nil || *d.InheritLabels) {
		// How far the parent's validation has come says nothing of the child.
		b.AddLabels(slices.DeleteFunc(slices.Clone(p.Labels), func(label string) bool {
			return strings.HasPrefix(label, epic.LabelPrefix) || !bead.Inheritable(label)
		})...)
	}
	t = e.Add(b, d, at...)
	if err := createChildren(ctx, e, t, *d, at); err != nil {
		return nil, err
	}
	for i, id := range d.Blocks {
		waiter, err := usable(e.take(ctx, id))
		if err != nil {
			return nil, problem.Under(err, "blocks", i)
		}
		waiter.PutEdge(bead.Edge{Target: t.ID, Type: bead.Blocks, CreatedAt: e.Now, CreatedBy: e.actor})
	}
	return t, nil
}

func existsError(existing *bead.Tracked) *problem.Error {
	if existing.Status == bead.Tombstone {
		return problem.New(problem.Conflict, "bead_exists", "%s was the id of a deleted bead, and cannot be used again", existing.ID)
	}
	return problem.New(problem.Conflict, "bead_exists", "there is a bead %s already", existing.ID)
}
