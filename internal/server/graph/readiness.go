package graph

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/server/queue"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// dirty lists the beads whose readiness or validation the stored changes may affect.
type dirty struct {
	beads    map[string]bool        // These beads' own standing must be recomputed.
	targets  map[string]bool        // The standing of every bead with an edge to one of these must be recomputed.
	parents  map[string]bool        // The standing of these beads' children must be recomputed.
	closed   map[string]bead.Status // These have closed, from the given status. Their dependents only lose a blocker.
	children map[string][]string    // This lists, by parent, the children that were added, removed, closed or reopened.
	epics    []string               // These were unblocked after their validation began, and may close now.
	imported bool                   // Some of the changes came from an import.
}

func newDirty() dirty {
	return dirty{beads: map[string]bool{}, targets: map[string]bool{}, parents: map[string]bool{}, closed: map[string]bead.Status{}, children: map[string][]string{}}
}

func (d *dirty) empty() bool {
	return len(d.beads)+len(d.targets)+len(d.closed)+len(d.children)+len(d.parents)+len(d.epics) == 0
}

// add accounts for one change.
func (d *dirty) add(before, after *bead.Tracked, diff bead.Diff) {
	id := after.ID
	livenessChanged := before == nil || before.Status != after.Status && (!before.Status.Live() || !after.Status.Live())
	deferralChanged := before != nil && !before.DeferUntil.Equal(after.DeferUntil)
	switch {
	case after.WasRejected() || before != nil && before.WasRejected():
		d.targets[id] = true
	case livenessChanged && !deferralChanged && before != nil && before.Status.Live() && after.Status == bead.Closed:
		d.closed[id] = before.Status
	case livenessChanged || deferralChanged:
		d.targets[id] = true
	}
	edgesChanged := len(diff.Added)+len(diff.Removed) > 0
	mayHaveStanding := after.Status.Live() || !after.Equal(bead.Standing{}) || edgesChanged && after.Parent() != ""
	stuckChanged := before != nil && (before.Hold.Kind == bead.HoldStuck) != (after.Hold.Kind == bead.HoldStuck)
	if mayHaveStanding && (livenessChanged || deferralChanged || edgesChanged || stuckChanged) {
		d.beads[id] = true
	}
	// An import writes the row anew with a guessed standing, so recomputing it cannot tell that the epic was freed.
	if before != nil && before.StrandedBy != "" && after.Phase != bead.Working {
		d.epics = append(d.epics, id)
	}
	if before != nil && (before.SetAside() != after.SetAside() || livenessChanged && !after.DeferUntil.IsZero()) {
		d.parents[id] = true
	}
	if epic.Excused(after) || after.IsMatrix { // Listing the bead as its own child makes Flush review it.
		d.children[id] = append(d.children[id], id)
	}
	edges := diff.Added
	if livenessChanged {
		edges = after.Edges
	}
	for _, edge := range slices.Concat(edges, diff.Removed) {
		if edge.Type == bead.ParentChild {
			d.children[edge.Target] = append(d.children[edge.Target], id)
		}
	}
}

// readiness brings the stored standing of beads, and their entries in the queue, up to date.
type readiness struct {
	view  *View
	queue *queue.Writer
	dirty *dirty
}

// propagate works out what follows from the dirty changes. Only blocking and ancestry pass on, and only
// from parent to child, so it takes one round for each level of parents.
func (r readiness) propagate(ctx context.Context) error {
	d := r.dirty
	parents := slices.Collect(maps.Keys(d.children))
	for _, id := range parents {
		d.beads[id] = true
	}
	if err := r.markDependents(ctx, parents, bead.WaitsFor); err != nil {
		return err
	}
	if err := r.markDependents(ctx, slices.Collect(maps.Keys(d.targets)), structuralEdges...); err != nil {
		return err
	}
	if err := r.markDependents(ctx, slices.Collect(maps.Keys(d.parents)), bead.ParentChild); err != nil {
		return err
	}
	if err := r.release(ctx); err != nil {
		return err
	}
	for len(d.beads) > 0 {
		ids := slices.Sorted(maps.Keys(d.beads))
		clear(d.beads)
		for chunk := range slices.Chunk(ids, chunkSize) {
			if err := r.recompute(ctx, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

// markDependents marks as dirty the beads that have an edge of one of the types to one of the targets.
func (r readiness) markDependents(ctx context.Context, targets []string, types ...bead.EdgeType) error {
	for chunk := range slices.Chunk(targets, chunkSize) {
		edges, err := r.view.incoming(ctx, chunk, types...)
		if err != nil {
			return err
		}
		for _, edge := range edges {
			r.dirty.beads[edge.BeadID] = true
		}
	}
	return nil
}

// release subtracts the closed beads from their dependents' counts of blockers.
// It reads none of a dependent's other edges, so a bead that waits on thousands costs no more than any other.
func (r readiness) release(ctx context.Context) error {
	lifted := map[string]int{} // by dependent
	for chunk := range slices.Chunk(slices.Sorted(maps.Keys(r.dirty.closed)), chunkSize) {
		edges, err := r.view.incoming(ctx, chunk)
		if err != nil {
			return err
		}
		for _, edge := range edges {
			// A dirty bead is counted afresh instead. This link has only its target's status, so only blocks and conditional-blocks
			// edges count here. Edges to parents and waits-for edges are recomputed when a parent or a child changes.
			was := bead.Link{Edge: bead.Edge{Target: edge.TargetID, Type: edge.Type}, Exists: true, Status: r.dirty.closed[edge.TargetID]}
			if was.Blocks() && !r.dirty.beads[edge.BeadID] {
				lifted[edge.BeadID]++
			}
		}
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(lifted)), chunkSize) {
		dependents, err := r.readOutlines(ctx, ids)
		if err != nil {
			return err
		}
		if err := r.setStanding(ctx, dependents, func(t *bead.Tracked) bead.Standing {
			standing := t.Standing
			standing.Blockers = max(0, t.Blockers-lifted[t.ID]) // One that is closed counts none.
			return standing
		}); err != nil {
			return err
		}
	}
	return nil
}

// recompute works the beads' standing out again from their links.
func (r readiness) recompute(ctx context.Context, ids []string) error {
	beads, err := r.readOutlines(ctx, ids)
	if err != nil {
		return err
	}
	links, liveChild, err := r.view.Neighbours(ctx, bead.IDs(beads))
	if err != nil {
		return err
	}
	return r.setStanding(ctx, beads, func(t *bead.Tracked) bead.Standing { return t.Stand(liveChild[t.ID] != "", links[t.ID]) })
}

// setStanding stores each standing that has changed, with what follows from it, and marks the children that it concerns.
func (r readiness) setStanding(ctx context.Context, beads []*bead.Tracked, standing func(*bead.Tracked) bead.Standing) error {
	var changed []*bead.Tracked
	var parents []string
	for _, t := range beads {
		was, is := t.Standing, standing(t)
		if is.Equal(was) {
			continue
		}
		wanted := attempt.Next(t)
		t.Standing = is
		r.queue.Replace(wanted, attempt.Next(t))
		changed = append(changed, t)
		mayHaveLiveChild := is.Gated || !t.Status.Live()
		if is.Blocked() != was.Blocked() && mayHaveLiveChild || !is.Ancestry.Equal(was.Ancestry) {
			parents = append(parents, t.ID)
		}
		freed := was.Blocked() && !is.Blocked() || was.StrandedBy != "" && is.StrandedBy == ""
		if freed && t.Phase != bead.Working {
			r.dirty.epics = append(r.dirty.epics, t.ID)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	if err := r.view.Tx.BeadSetStanding(ctx, standingColumns(r.view.Project.ID, changed)); err != nil {
		return err
	}
	return r.markDependents(ctx, parents, bead.ParentChild)
}

// readOutlines reads, of each bead, only what the rules of readiness and of the queue do. Nothing but the standing may be stored from it.
func (r readiness) readOutlines(ctx context.Context, ids []string) ([]*bead.Tracked, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return readToChange(ctx, r.queue, func() ([]*bead.Tracked, error) {
		rows, err := r.view.Tx.BeadGetOutlines(ctx, r.view.Project.ID, ids)
		return lists.Map(rows, func(row *db.BeadGetOutlinesRow) *bead.Tracked { return r.view.route(outlineOf(row)) }), err
	})
}

func outlineOf(r *db.BeadGetOutlinesRow) *bead.Tracked {
	return &bead.Tracked{
		Bead: bead.Bead{
			ID: r.ID, Status: r.Status, Type: r.Type, Priority: r.Priority, Labels: r.Labels, Unlisted: r.Unlisted, Template: r.Template,
			Assignee: r.Assignee, CreatedAt: time.UnixMicro(r.CreatedUs), UpdatedAt: r.UpdatedAt, DeferUntil: r.DeferUntil, IsMatrix: r.IsMatrix,
		},
		Progress: bead.Progress{Peer: r.PeerID, Attempts: r.Attempts, RetryAt: r.RetryAt, Hosts: ptr.OrZero(r.Hosts), Phase: r.Phase},
		Standing: bead.Standing{
			Blockers: r.Blockers, Gated: r.Gated, HeldUntil: r.HeldUntil,
			Ancestry: bead.Ancestry{SetAsideBy: r.SetAsideBy, StrandedBy: r.StrandedBy, DeferredBy: r.DeferredBy, AncestorsUntil: r.AncestorsUntil},
		},
		Hold:        bead.Hold{Kind: r.HoldKind},
		Landing:     ptr.OrZero(r.Landing),
		LastAttempt: r.LastAttempt,
	}
}
