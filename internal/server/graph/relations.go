package graph

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Relations narrows a list to the beads that edges connect with given beads.
type Relations struct {
	Parent, Ancestor        string
	DependsOn, DependencyOf string
	Depth                   int    // how many edges DependsOn and DependencyOf follow; 0 means 1
	NeededBy                string // keeps this bead, and all that must close before it can
}

// listRelated lists the beads that have all of the relations. It returns nil if none is set.
func listRelated(ctx context.Context, v *View, r Relations) (ids []string, err error) {
	if r.Depth != 0 && r.DependsOn == "" && r.DependencyOf == "" {
		return nil, problem.Invalidf("depth= needs dependsOn= or dependencyOf= too")
	}
	for _, relation := range []struct {
		id   string
		list func(id string) ([]string, error)
	}{
		{r.Parent, func(id string) ([]string, error) { return edgeSources(ctx, v, id, bead.ParentChild) }},
		{r.Ancestor, func(id string) ([]string, error) { return descendantIDs(ctx, v, id) }},
		{r.DependsOn, func(id string) ([]string, error) { return dependentIDs(ctx, v, id, r.Depth) }},
		{r.DependencyOf, func(id string) ([]string, error) { return dependencyIDs(ctx, v, id, r.Depth) }},
		{r.NeededBy, func(id string) ([]string, error) { return neededIDs(ctx, v, id) }},
	} {
		if relation.id == "" {
			continue
		}
		passing, err := relation.list(relation.id)
		if err != nil {
			return nil, err
		}
		ids = intersect(ids, db.NotNull(passing))
	}
	return ids, nil
}

// edgeSources lists the beads that have an edge to the target, of one of the types if any are given.
func edgeSources(ctx context.Context, v *View, target string, types ...bead.EdgeType) ([]string, error) {
	edges, err := v.incoming(ctx, []string{target}, types...)
	if err == nil && len(edges) == 0 && !bead.External(target) {
		_, err = v.Get(ctx, target) // A mistyped id must not pass for one that nothing leads to.
	}
	return lists.Map(edges, func(e *db.EdgeListIncomingRow) string { return e.BeadID }), err
}

func descendantIDs(ctx context.Context, v *View, ancestor string) ([]string, error) {
	family, err := v.Family(ctx, ancestor)
	return slices.DeleteFunc(family, func(id string) bool { return id == ancestor }), err
}

func dependentIDs(ctx context.Context, v *View, id string, depth int) ([]string, error) {
	direct, err := edgeSources(ctx, v, id)
	if err != nil || depth <= 1 {
		return direct, err
	}
	return reachableWithin(ctx, v, id, depth, db.SearchReachableParams{Forward: []string{}})
}

func dependencyIDs(ctx context.Context, v *View, id string, depth int) ([]string, error) {
	t, err := v.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if depth <= 1 {
		return lists.Map(t.Edges, func(e bead.Edge) string { return e.Target }), nil
	}
	return reachableWithin(ctx, v, id, depth, db.SearchReachableParams{Backward: []string{}})
}

func neededIDs(ctx context.Context, v *View, id string) ([]string, error) {
	if _, err := v.Get(ctx, id); err != nil {
		return nil, err
	}
	rows, err := v.Tx.SearchReachable(ctx, db.SearchReachableParams{
		ProjectID: v.Project.ID, IDs: []string{id},
		Forward:  []string{string(bead.Blocks), string(bead.ConditionalBlocks), string(bead.WaitsFor)},
		Backward: []string{string(bead.ParentChild)},
	})
	return lists.Map(rows, func(r *db.SearchReachableRow) string { return r.ID }), err
}

// stepsPerStatement bounds one statement of a walk. A statement visits a bead once for each length
// of path that reaches it, so in a cycle its cost grows with the steps that it may take.
const stepsPerStatement = 64

// reachableWithin lists the other beads that are up to depth edges from start, along the edges that walk selects.
func reachableWithin(ctx context.Context, v *View, start string, depth int, walk db.SearchReachableParams) (ids []string, err error) {
	seen := map[string]bool{start: true}
	walk.ProjectID, walk.IDs = v.Project.ID, []string{start}
	for ; depth > 0 && len(walk.IDs) > 0; depth -= stepsPerStatement {
		walk.MaxSteps = min(depth, stepsPerStatement)
		rows, err := v.Tx.SearchReachable(ctx, walk)
		if err != nil {
			return nil, err
		}
		walk.IDs = nil
		for _, r := range rows {
			if seen[r.ID] {
				continue
			}
			seen[r.ID] = true
			ids = append(ids, r.ID)
			if r.Steps == walk.MaxSteps {
				walk.IDs = append(walk.IDs, r.ID)
			}
		}
	}
	return ids, nil
}
