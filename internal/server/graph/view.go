package graph

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// chunkSize bounds the beads in one statement, and so what a large change holds in memory twice.
const chunkSize = 5000

// View is a project inside a transaction.
type View struct {
	Tx      *db.Tx
	Project *project.Project
	Now     time.Time

	routing *bead.Routing // This follows a change of the settings only at the next Flush.
}

// NewView shows a project at the instant when it was read.
func NewView(tx *db.Tx, p *project.Project) *View {
	return &View{Tx: tx, Project: p, Now: p.Now, routing: p.Settings.Routing()}
}

// Bead is a bead as the API returns it.
type Bead struct {
	*bead.Tracked
	IsReady      bool
	Dependents   int
	CommentCount int
}

// Family lists a bead and its descendants. For "" it is nil, which narrows no query.
func (v *View) Family(ctx context.Context, root string) ([]string, error) {
	if root == "" {
		return nil, nil
	}
	if _, err := v.Get(ctx, root); err != nil {
		return nil, err
	}
	return v.Tx.EdgeListFamily(ctx, root, v.Project.ID)
}

// Get reads one bead with its links. It may be a tombstone.
func (v *View) Get(ctx context.Context, id string) (*bead.Tracked, error) {
	beads, err := v.GetMany(ctx, []string{id})
	if err == nil && len(beads) == 0 {
		err = problem.Missing("bead", id)
	}
	if err != nil {
		return nil, err
	}
	return beads[0], nil
}

// GetUndeleted is Get, except that it refuses a tombstone.
func (v *View) GetUndeleted(ctx context.Context, id string) (*bead.Tracked, error) {
	return usable(v.Get(ctx, id))
}

// GetMany reads those of the beads that exist, with their links.
func (v *View) GetMany(ctx context.Context, ids []string) ([]*bead.Tracked, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := v.Tx.BeadGetMany(ctx, v.Project.ID, ids)
	if err != nil {
		return nil, err
	}
	return v.link(ctx, rows)
}

// link turns rows into beads, with their edges and what the ready rule asks of their neighbours.
func (v *View) link(ctx context.Context, rows []*db.Bead) ([]*bead.Tracked, error) {
	beads := lists.Map(rows, v.track)
	links, liveChild, err := v.Neighbours(ctx, bead.IDs(beads))
	for _, t := range beads {
		t.Links, t.LiveChild = links[t.ID], liveChild[t.ID]
		for _, l := range t.Links {
			t.Edges = append(t.Edges, l.Edge)
		}
	}
	return beads, err
}

// loadEdges gives the beads their edges, and looks up nothing about the targets.
func (v *View) loadEdges(ctx context.Context, beads []*bead.Tracked) error {
	if len(beads) == 0 {
		return nil
	}
	rows, err := v.Tx.EdgeList(ctx, v.Project.ID, bead.IDs(beads))
	slices.SortStableFunc(rows, func(a, b *db.EdgeListRow) int { return cmp.Compare(a.Position, b.Position) })
	byID := lists.Index(beads, func(t *bead.Tracked) string { return t.ID })
	for _, r := range rows {
		t := byID[r.BeadID]
		t.Edges = append(t.Edges, bead.Edge{Target: r.TargetID, Type: r.Type, Metadata: r.Metadata, CreatedAt: r.CreatedAt, CreatedBy: r.CreatedBy})
	}
	return err
}

// structuralEdges are the types of edge for which bead.EdgeType.Structural is true.
var structuralEdges = []bead.EdgeType{bead.Blocks, bead.ConditionalBlocks, bead.WaitsFor, bead.ParentChild}

// incoming lists the edges to the targets: those of the given types, or all.
func (v *View) incoming(ctx context.Context, targets []string, types ...bead.EdgeType) ([]*db.EdgeListIncomingRow, error) {
	var names []string
	for _, t := range types {
		names = append(names, string(t))
	}
	return v.Tx.EdgeListIncoming(ctx, v.Project.ID, targets, names)
}

// Neighbours reads, by id, each bead's links and one of its live children.
func (v *View) Neighbours(ctx context.Context, ids []string) (links map[string][]bead.Link, liveChild map[string]string, err error) {
	if len(ids) == 0 {
		return nil, nil, nil
	}
	edges, err := v.Tx.EdgeListLinks(ctx, v.Project.ID, ids)
	if err != nil {
		return nil, nil, err
	}
	links, liveChild = make(map[string][]bead.Link, len(ids)), map[string]string{}
	for _, e := range edges {
		links[e.BeadID] = append(links[e.BeadID], linkOf(e))
	}
	children, err := v.Tx.EdgeListLiveChildren(ctx, v.Project.ID, ids)
	for _, c := range children {
		liveChild[c.ParentID] = c.ChildID
	}
	return links, liveChild, err
}

// present adds the readiness and the counts that the API returns with the beads' own fields.
func (v *View) present(ctx context.Context, beads []*bead.Tracked) ([]Bead, error) {
	rows, err := v.Tx.BeadGetCounts(ctx, v.Project.ID, bead.IDs(beads))
	if err != nil {
		return nil, err
	}
	counts := lists.Index(rows, func(r *db.BeadGetCountsRow) string { return r.ID })
	return lists.Map(beads, func(t *bead.Tracked) Bead {
		return Bead{Tracked: t, IsReady: t.Ready(v.Now), Dependents: counts[t.ID].Dependents, CommentCount: counts[t.ID].Comments}
	}), nil
}

func (v *View) presentOne(ctx context.Context, id string) (Bead, error) {
	t, err := v.Get(ctx, id)
	if err != nil {
		return Bead{}, err
	}
	beads, err := v.present(ctx, []*bead.Tracked{t})
	if err != nil {
		return Bead{}, err
	}
	return beads[0], nil
}

// usable refuses a bead that was deleted.
func usable(t *bead.Tracked, err error) (*bead.Tracked, error) {
	if err == nil && t.Status == bead.Tombstone {
		return nil, deletedError(t.ID)
	}
	return t, err
}

func deletedError(id string) *problem.Error {
	return problem.New(problem.NotFound, "bead_not_found", "bead %q was deleted", id)
}
