package graph

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// checkExpansion bounds what a request's matrices come to. A worker may file no more through the API than in its result.
func checkExpansion(ctx context.Context, drafts []bead.Draft) error {
	if auth.From(ctx).Role == auth.Worker {
		return bead.CheckExpansion(drafts, dispatch.MaxFollowUps)
	}
	return bead.CheckExpansion(drafts, bead.MaxExpanded)
}

// withoutIndex takes the index out of a refusal of a list that has one draft.
func withoutIndex(err error) error {
	if p, ok := errors.AsType[*problem.Error](err); ok && len(p.Field) > 0 {
		p.Field = p.Field[1:]
	}
	return err
}

// createChildren adds the combinations of a new bead's matrix, if it has one. at says where in the request its draft is.
func createChildren(ctx context.Context, e *Edit, matrix *bead.Tracked, d bead.Draft, at []any) error {
	d.ID = matrix.ID
	children, err := d.Children()
	if err != nil {
		return err
	}
	if err := e.TakeMany(ctx, lists.Map(children, func(child bead.Draft) string { return child.ID })); err != nil {
		return err
	}
	for i := range children {
		if existing := e.Taken(children[i].ID); existing != nil {
			return existsError(existing).At("matrix")
		}
		// The creation times are a microsecond apart, so that they are dispatched and listed in the matrix's order.
		b, err := children[i].Build(e.actor, e.Now.Add(time.Duration(i+1)*time.Microsecond))
		if err != nil {
			return err
		}
		b.Labels = slices.Clone(matrix.Labels) // These include what it took from its own parent.
		e.Add(b, &children[i], at...)
	}
	return nil
}

// checkAxes refuses parameters that would have a combination run under the id of another. nil asks for no change.
func checkAxes(ctx context.Context, v *View, t *bead.Tracked, values param.Values) error {
	id := t.FormerOrPresentMatrix()
	if values == nil || id == "" {
		return nil
	}
	found, err := v.GetMany(ctx, []string{id})
	if err != nil || len(found) == 0 {
		return err
	}
	return t.CheckAxes(&found[0].Bead, values)
}

// createdSince lists the new beads among the edit's changes, from the given one on.
func createdSince(e *Edit, first int) (created []*bead.Tracked) {
	for _, c := range e.changes[first:] {
		if c.before == nil {
			created = append(created, c.after)
		}
	}
	return created
}
