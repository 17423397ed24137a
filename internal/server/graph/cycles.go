package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

func (n newEdge) refuse(p *problem.Error) error {
	if n.where == nil {
		return p
	}
	return p.At(n.where(n.Target)...)
}

// checkEdges refuses an edge to an unknown bead, and one that could never be
// satisfied. The edges are stored by now, and the project's lock keeps out any
// other edge that could close a cycle with them.
func checkEdges(ctx context.Context, v *View, added []newEdge) error {
	statuses, err := v.Statuses(ctx, lists.Map(added, func(n newEdge) string { return n.Target }))
	if err != nil {
		return err
	}
	for _, n := range added {
		switch status := statuses[n.Target]; {
		case n.Target == n.From:
			return n.refuse(cycleError(bead.Cycle{n.From}))
		case bead.External(n.Target) && n.Type != bead.ParentChild:
		case status == "":
			return n.refuse(problem.Missing("bead", n.Target))
		case status == bead.Tombstone:
			return n.refuse(deletedError(n.Target))
		}
	}
	return checkCycles(ctx, v, slices.DeleteFunc(added, func(n newEdge) bool { return !n.Type.Structural() }))
}

// Statuses reads the status of each of the beads that exists. It reorders ids.
// A plan counts as absent, since an edge to it would lead nowhere in the bd file.
func (v *View) Statuses(ctx context.Context, ids []string) (map[string]bead.Status, error) {
	found := map[string]bead.Status{}
	slices.Sort(ids)
	for chunk := range slices.Chunk(slices.Compact(ids), chunkSize) {
		rows, err := v.Tx.BeadGetStatuses(ctx, v.Project.ID, chunk)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			if r.Type != bead.PlanType {
				found[r.ID] = r.Status
			}
		}
	}
	return found, nil
}

func checkCycles(ctx context.Context, v *View, added []newEdge) error {
	seeds := map[string]bool{} // This says, by holder, whether it has a new parent, which then waits for its descendants too.
	for _, n := range added {
		seeds[n.From] = seeds[n.From] || n.Type == bead.ParentChild
	}
	if len(seeds) == 0 {
		return nil
	}
	ids := slices.Collect(maps.Keys(seeds))
	rows, err := v.Tx.EdgeListReachable(ctx, v.Project.ID, ids, lists.Map(ids, func(id string) bool { return seeds[id] }))
	if err != nil {
		return err
	}
	arcs := lists.Map(rows, func(r *db.EdgeListReachableRow) bead.Arc { return arcOf((*db.EdgeListOfProjectRow)(r)) })
	waits := bead.NewWaitGraph(arcs...)
	for _, n := range slices.Backward(added) { // The edge that was written last is the one that closed the cycle.
		if cycle := waits.CycleThrough(n.Arc); cycle != nil {
			return n.refuse(cycleError(cycle))
		}
	}
	if first := slices.IndexFunc(added, func(n newEdge) bool { return n.Type == bead.ParentChild }); first >= 0 {
		if _, tooDeep := bead.CheckParents(arcs); tooDeep != "" {
			return added[first].refuse(DepthError(tooDeep))
		}
	}
	return nil
}

func arcOf(r *db.EdgeListOfProjectRow) bead.Arc {
	return bead.Arc{From: r.BeadID, Edge: bead.Edge{Target: r.TargetID, Type: r.Type, Metadata: r.Metadata}}
}

func cycleError(cycle bead.Cycle) *problem.Error {
	return problem.New(problem.Conflict, "cycle", "that would make a cycle, in which each bead waits for the next: %s", cycle)
}

// DepthError refuses a bead that has too many ancestors.
func DepthError(id string) *problem.Error {
	return problem.New(problem.Invalid, "too_deep", "%s would be more than %d parents deep, which is the limit", id, bead.MaxDepth)
}

// Cycles finds beads that wait on each other, which only an import can store.
func (g *Graph) Cycles(ctx context.Context, project string) ([]bead.Cycle, error) {
	return ReadValue(ctx, g, project, func(v *View) ([]bead.Cycle, error) {
		waits, _, err := v.WaitGraph(ctx, false)
		return waits.Cycles(), err
	})
}

// WaitGraph reads the edges that can make a bead wait, of all beads or of the live ones, and lists those to parents.
func (v *View) WaitGraph(ctx context.Context, liveOnly bool) (waits *bead.WaitGraph, toParents []bead.Arc, err error) {
	waits = bead.NewWaitGraph()
	for after := ""; ; {
		rows, err := v.Tx.EdgeListOfProject(ctx, db.EdgeListOfProjectParams{ProjectID: v.Project.ID, After: after, LiveOnly: liveOnly, PageSize: chunkSize})
		for _, row := range rows {
			waits.Add(arcOf(row))
			if row.Type == bead.ParentChild {
				toParents = append(toParents, arcOf(row))
			}
			after = row.BeadID
		}
		if err != nil || len(rows) < chunkSize {
			return waits, toParents, err
		}
	}
}
