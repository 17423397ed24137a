package board

import (
	"cmp"
	"context"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Focus picks part of a graph: a bead's family, its neighbourhood, or with neither, the first beads by id.
type Focus struct {
	Family, Around string
	Depth          int // of the neighbourhood
	Limit          int
}

// Part is some beads, with the edges between them.
type Part struct {
	Cards     []Card
	Edges     []*db.EdgeListRow
	Beyond    map[string]int // by bead, its edges to beads that are left out
	Truncated bool
}

// Part reads part of a project's graph. It costs what it returns and the edges of that, not what the project holds.
func (r *Reader) Part(ctx context.Context, project string, f Focus) (Part, error) {
	return graph.ReadValue(ctx, r.graph, project, func(v *graph.View) (p Part, err error) {
		ids, err := gather(ctx, v, f)
		if err != nil {
			return p, err
		}
		p.Truncated = len(ids) > f.Limit
		ids = ids[:min(len(ids), f.Limit)]
		slices.Sort(ids)
		p.Cards, err = readCards(ctx, v, ids)
		if err != nil {
			return p, err
		}
		edges, err := v.Tx.EdgeList(ctx, v.Project.ID, ids)
		if err != nil {
			return p, err
		}
		shown := lists.Set(ids)
		p.Edges = slices.DeleteFunc(edges, func(e *db.EdgeListRow) bool { return !shown[e.TargetID] })
		slices.SortFunc(p.Edges, func(a, b *db.EdgeListRow) int {
			return cmp.Or(cmp.Compare(a.BeadID, b.BeadID), cmp.Compare(a.Position, b.Position))
		})
		beyond, err := v.Tx.CardCountBeyond(ctx, ids, v.Project.ID)
		p.Beyond = map[string]int{}
		for _, b := range beyond {
			if b.Count > 0 {
				p.Beyond[b.ID] = b.Count
			}
		}
		return p, err
	})
}

// The types of edge that a step of a walk may follow.
var (
	anyEdge     []string
	noEdge      = []string{}
	parentEdges = []string{string(bead.ParentChild)}
	waitEdges   = []string{string(bead.Blocks), string(bead.ConditionalBlocks), string(bead.WaitsFor)}
)

// gather lists the beads in focus, nearest first. One more than the limit shows that there are more.
func gather(ctx context.Context, v *graph.View, f Focus) ([]string, error) {
	switch {
	case f.Family != "" && f.Around != "":
		return nil, problem.Invalidf("give family or around, not both")
	case f.Family == "" && f.Around == "":
		return v.Tx.CardListFirst(ctx, v.Project.ID, f.Limit+1)
	}
	seen := []string{f.Family + f.Around}
	_, err := v.GetUndeleted(ctx, seen[0])
	step := func(from, outward, inward []string) (found []string) {
		if room := f.Limit + 1 - len(seen); err == nil && room > 0 && len(from) > 0 {
			found, err = v.Tx.CardListNeighbours(ctx, db.CardListNeighboursParams{
				ProjectID: v.Project.ID, IDs: from, Outward: outward, Inward: inward, Seen: seen, PageSize: room,
			})
			seen = append(seen, found...)
		}
		return found
	}
	ring := slices.Clone(seen)
	if f.Family != "" {
		for len(ring) > 0 {
			ring = step(ring, noEdge, parentEdges)
		}
		step(seen, waitEdges, waitEdges)
		return seen, err
	}
	// Its own edges go first, so that a crowd of dependents cannot push its parent out.
	ring = slices.Concat(step(ring, anyEdge, noEdge), step(ring, noEdge, anyEdge))
	for range f.Depth - 1 {
		ring = step(ring, waitEdges, waitEdges)
	}
	return seen, err
}
