package graph

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/problem"
)

// chunkSize bounds the beads in one statement, and so what a large change holds in memory twice.
const chunkSize = 5000

// View is a project inside a transaction.
type View struct {
	Tx      *db.Tx
	Project *db.Project
	Now     time.Time
}

// Bead is a bead as callers are told it.
type Bead struct {
	*bead.Tracked
	IsReady      bool
	Dependents   int
	CommentCount int
}

// Prefix starts the ids of the project's new beads.
func (v *View) Prefix() string {
	switch p := v.Project; {
	case p.Settings.Prefix != "":
		return p.Settings.Prefix
	case p.FilePrefix != "":
		return p.FilePrefix
	default:
		return p.Name
	}
}

// Paused reports whether a pause is in force.
func (v *View) Paused() bool {
	return v.Project.PauseReason != "" && (v.Project.PauseUntil.IsZero() || v.Project.PauseUntil.After(v.Now))
}

// Leased reports whether a dispatch lease is in force.
func (v *View) Leased() bool { return v.Project.LeaseUntil.After(v.Now) }

// Dispatching reports whether the project starts peers when it is not paused.
func (v *View) Dispatching() bool { return v.Project.Settings.Dispatch.Enabled || v.Leased() }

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
	beads := db.Map(rows, Track)
	links, liveChild, err := v.neighbours(ctx, idsOf(beads))
	for _, t := range beads {
		t.Links, t.LiveChild = links[t.ID], liveChild[t.ID]
		for _, l := range t.Links {
			t.Edges = append(t.Edges, l.Edge)
		}
	}
	return beads, err
}

func (v *View) neighbours(ctx context.Context, ids []string) (links map[string][]bead.Link, liveChild map[string]string, err error) {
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

// present adds what callers are told beside the beads' own fields.
func (v *View) present(ctx context.Context, beads []*bead.Tracked) ([]Bead, error) {
	rows, err := v.Tx.BeadGetCounts(ctx, v.Project.ID, idsOf(beads))
	if err != nil {
		return nil, err
	}
	counts := db.Index(rows, func(r *db.BeadGetCountsRow) string { return r.ID })
	return db.Map(beads, func(t *bead.Tracked) Bead {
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

func idsOf(beads []*bead.Tracked) []string {
	return db.Map(beads, func(t *bead.Tracked) string { return t.ID })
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
