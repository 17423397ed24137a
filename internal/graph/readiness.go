package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/epic"
)

// ripple is what stored changes may mean for other beads.
type ripple struct {
	stale    map[string]bool     // their own standing must be worked out again
	targets  map[string]bool     // and so must that of the beads with an edge to these
	closed   []string            // those with an edge to these may be released, and nothing else
	children map[string][]string // by parent: those that came, went, closed or reopened
	parents  map[string]bool     // their children's ancestry must be worked out again
	epics    []string            // they were freed after their validation began, and may close now
	imported bool
}

func newRipple() ripple {
	return ripple{stale: map[string]bool{}, targets: map[string]bool{}, children: map[string][]string{}, parents: map[string]bool{}}
}

func (r *ripple) addChild(parent, child string) {
	r.children[parent] = append(r.children[parent], child)
}

func (r *ripple) still() bool {
	return len(r.stale)+len(r.targets)+len(r.closed)+len(r.children)+len(r.parents)+len(r.epics) == 0
}

// add accounts for one change.
func (r *ripple) add(before, after *bead.Tracked, diff bead.Diff) {
	id := after.ID
	turned := before == nil || before.Status != after.Status && (!before.Status.Live() || !after.Status.Live())
	deferred := before != nil && !before.DeferUntil.Equal(after.DeferUntil)
	switch {
	case turned && !deferred && before != nil && before.Status.Live() && after.Status == bead.Closed:
		r.closed = append(r.closed, id)
	case turned || deferred:
		r.targets[id] = true
	}
	relinked := len(diff.Added)+len(diff.Removed) > 0
	stands := after.Status.Live() || !after.Equal(bead.Standing{}) || relinked && after.Parent() != ""
	reread := before != nil && (before.Hold.Kind == bead.HoldStuck) != (after.Hold.Kind == bead.HoldStuck)
	if stands && (turned || deferred || relinked || reread) {
		r.stale[id] = true
	}
	if before != nil && before.StrandedBy != "" && after.Phase != bead.Working { // An import writes its row anew, so restand cannot tell.
		r.epics = append(r.epics, id)
	}
	if before != nil && (before.SetAside() != after.SetAside() || turned && !after.DeferUntil.IsZero()) {
		r.parents[id] = true
	}
	if epic.Excused(after) {
		r.addChild(id, id) // so that it is reviewed
	}
	edges := diff.Added
	if turned {
		edges = after.Edges
	}
	for _, edge := range slices.Concat(edges, diff.Removed) {
		if edge.Type == bead.ParentChild {
			r.addChild(edge.Target, id)
		}
	}
}

// spread brings stored readiness up to date. Only blocking and ancestry pass on, and only
// from parent to child, so it takes one round for each level of parents.
func (e *Edit) spread(ctx context.Context, r *ripple) error {
	if r.still() {
		return nil
	}
	parents := slices.Collect(maps.Keys(r.children))
	for _, id := range parents {
		r.stale[id] = true
	}
	if err := e.markHolders(ctx, r.stale, parents, bead.WaitsFor); err != nil {
		return err
	}
	targets := slices.Collect(maps.Keys(r.targets))
	if err := e.markHolders(ctx, r.stale, targets, bead.Blocks, bead.ConditionalBlocks, bead.WaitsFor, bead.ParentChild); err != nil {
		return err
	}
	if err := e.markHolders(ctx, r.stale, slices.Collect(maps.Keys(r.parents)), bead.ParentChild); err != nil {
		return err
	}
	for chunk := range slices.Chunk(r.closed, chunkSize) {
		if err := e.release(ctx, r.stale, chunk); err != nil {
			return err
		}
	}
	for stale := r.stale; len(stale) > 0; {
		var flipped []string
		for chunk := range slices.Chunk(slices.Sorted(maps.Keys(stale)), chunkSize) {
			ids, err := e.restand(ctx, chunk)
			if err != nil {
				return err
			}
			flipped = append(flipped, ids...)
		}
		stale = map[string]bool{}
		if err := e.markHolders(ctx, stale, flipped, bead.ParentChild); err != nil {
			return err
		}
	}
	return nil
}

// markHolders marks the beads that have an edge of one of the types to one of the targets.
func (e *Edit) markHolders(ctx context.Context, marked map[string]bool, targets []string, types ...bead.EdgeType) error {
	for chunk := range slices.Chunk(targets, chunkSize) {
		edges, err := e.incoming(ctx, chunk, types...)
		if err != nil {
			return err
		}
		for _, edge := range edges {
			marked[edge.BeadID] = true
		}
	}
	return nil
}

// release unblocks the beads that the closed ones were the last to block, and marks
// their children. A close changes nothing else in their standing.
func (e *Edit) release(ctx context.Context, marked map[string]bool, closed []string) error {
	rows, err := e.Tx.EdgeListFreed(ctx, e.Project.ID, closed)
	if err != nil {
		return err
	}
	var free, doubtful []string
	for _, row := range rows {
		if row.Sure {
			free = append(free, row.ID)
		} else {
			doubtful = append(doubtful, row.ID)
		}
	}
	if err := e.markUnlessBlocked(ctx, marked, doubtful); err != nil {
		return err
	}
	if free, err = e.holdReleased(ctx, free); err != nil {
		return err
	}
	return e.unblock(ctx, marked, free)
}

// markUnlessBlocked spares a bead that waits on thousands the reading of its edges at each of their closes.
func (e *Edit) markUnlessBlocked(ctx context.Context, marked map[string]bool, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	rows, err := e.Tx.EdgeListStillBlocked(ctx, e.Project.ID, ids)
	blocked := db.Set(rows)
	for _, id := range ids {
		if !blocked[id] {
			marked[id] = true
		}
	}
	return err
}

// unblock marks the children of the beads that it frees.
func (e *Edit) unblock(ctx context.Context, marked map[string]bool, ids []string) error {
	for chunk := range slices.Chunk(ids, chunkSize) {
		rows, err := e.Tx.BeadUnblock(ctx, e.Project.ID, chunk)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if row.IsChild {
				marked[row.ID] = true
			} else {
				e.ripple.epics = append(e.ripple.epics, row.ID)
			}
		}
	}
	return nil
}

// incoming lists the edges to the targets: those of the given types, or all.
func (v *View) incoming(ctx context.Context, targets []string, types ...bead.EdgeType) ([]*db.EdgeListIncomingRow, error) {
	var names []string
	for _, t := range types {
		names = append(names, string(t))
	}
	return v.Tx.EdgeListIncoming(ctx, v.Project.ID, targets, names)
}

// restand works the beads' standing out again, and returns those whose children it concerns.
func (e *Edit) restand(ctx context.Context, ids []string) (flipped []string, err error) {
	for _, id := range ids {
		delete(e.released, id)
	}
	rows, err := e.Tx.BeadGetStanding(ctx, e.Project.ID, ids)
	if err != nil {
		return nil, err
	}
	links, liveChild, err := e.neighbours(ctx, db.Map(rows, func(r *db.BeadGetStandingRow) string { return r.ID }))
	if err != nil {
		return nil, err
	}
	columns := db.BeadSetStandingParams{ProjectID: e.Project.ID}
	for _, r := range rows {
		t := bead.Tracked{Bead: bead.Bead{ID: r.ID, Status: r.Status, DeferUntil: r.DeferUntil}, Hold: bead.Hold{Kind: r.HoldKind}}
		s := t.Stand(liveChild[r.ID] != "", links[r.ID])
		ancestry := bead.Ancestry{SetAsideBy: r.SetAsideBy, StrandedBy: r.StrandedBy, DeferredBy: r.DeferredBy, AncestorsUntil: r.AncestorsUntil}
		if s.Equal(bead.Standing{Blocked: r.Blocked, Gated: r.Gated, HeldUntil: r.HeldUntil, Ancestry: ancestry}) {
			continue
		}
		columns.IDs, columns.Blocked = append(columns.IDs, r.ID), append(columns.Blocked, s.Blocked)
		columns.Gated, columns.HeldUntil = append(columns.Gated, s.Gated), append(columns.HeldUntil, s.HeldUntil)
		columns.SetAsideBy, columns.DeferredBy = append(columns.SetAsideBy, s.SetAsideBy), append(columns.DeferredBy, s.DeferredBy)
		columns.AncestorsUntil, columns.StrandedBy = append(columns.AncestorsUntil, s.AncestorsUntil), append(columns.StrandedBy, s.StrandedBy)
		if s.Blocked != r.Blocked || !s.Ancestry.Equal(ancestry) {
			flipped = append(flipped, r.ID)
		}
		freed := r.Blocked && !s.Blocked || r.StrandedBy != "" && s.StrandedBy == ""
		if freed && r.Phase != bead.Working {
			e.ripple.epics = append(e.ripple.epics, r.ID)
		}
	}
	if len(columns.IDs) == 0 {
		return nil, nil
	}
	return flipped, e.Tx.BeadSetStanding(ctx, columns)
}
