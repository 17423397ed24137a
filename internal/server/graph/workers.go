package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file bounds what a worker may file and touch.

// filer is a peer that files beads.
type filer struct {
	edit *Edit
	peer peer.ID
	bead *bead.Tracked
	// workers are those that it may give work to with no approval. Its own is the first.
	workers []string
}

func workerOf(e *Edit, t *bead.Tracked) *filer {
	return &filer{edit: e, peer: t.Peer, bead: t, workers: []string{t.Worker()}}
}

// validatorOf may also give work to the workers that gaps and findings get by default.
func validatorOf(e *Edit, t *bead.Tracked) *filer {
	return &filer{edit: e, peer: t.Peer, bead: t, workers: []string{e.Project.Settings.EpicValidation.Worker, t.Worker(), bead.DefaultWorker}}
}

// takeAs takes a bead for the caller to change. A worker may change its own
// and the follow-ups that it filed, for as long as its attempt is the current one.
func takeAs(ctx context.Context, e *Edit, id string) (*bead.Tracked, error) {
	caller := auth.From(ctx)
	if why := caller.Kind.Rules().ReadOnly; why != "" {
		return nil, auth.Forbid("%s", why)
	}
	return takeFenced(ctx, e, caller, id)
}

func takeFenced(ctx context.Context, e *Edit, caller *auth.Caller, id string) (*bead.Tracked, error) {
	t, err := usable(e.take(ctx, id))
	if err != nil || caller.Role != auth.Worker {
		return t, err
	}
	if id != caller.BeadID && t.FiledBy != caller.Peer {
		return nil, auth.Forbid("a worker can change only its own bead, %s, and those that it filed", caller.BeadID)
	}
	own, err := e.take(ctx, caller.BeadID)
	switch {
	case err != nil:
		return nil, err
	case own.Peer != caller.Peer:
		return nil, own.SupersededError()
	case t != own && !t.Hold.NeedsApproval() && workerOf(e, own).escalation(t) != "":
		return nil, auth.Forbid("%s was approved as it was, so the worker that filed it can no longer change it", t.ID)
	}
	return t, nil
}

// isOwn reports whether the caller is the bead's worker, whose exit alone closes it.
func isOwn(ctx context.Context, t *bead.Tracked) bool {
	return t.Peer != 0 && t.Peer == auth.From(ctx).Peer
}

// checkWorkersChange checks a change by the calling worker against the rules for filing beads.
func checkWorkersChange(ctx context.Context, e *Edit, t *bead.Tracked) error {
	before, own := e.taken[t.ID].before, e.Taken(auth.From(ctx).BeadID)
	added, _ := bead.DiffEdges(before.Edges, t.Edges)
	if err := workerOf(e, own).askAboutAwaited(ctx, added); err != nil {
		return err
	}
	if t == own {
		return bead.CheckOwnChange(before, t, e.actor)
	}
	if err := workerOf(e, own).checkParents(ctx, added); err != nil {
		return err
	}
	switch reason := workerOf(e, own).escalation(t); {
	case t.Hold.Kind == bead.HoldApproval:
	case reason != "":
		t.HoldForApproval(reason, e.Now)
	case t.LeftToPerson() != before.LeftToPerson(), t.Needed(own) && !before.Needed(own):
		t.AskAbout(own.ID, e.Now)
	}
	return nil
}

// askAboutAwaited holds as questions the follow-ups that their filer left to a person, and now makes a bead wait for.
func (by *filer) askAboutAwaited(ctx context.Context, edges []bead.Edge) error {
	e := by.edit
	for _, edge := range edges {
		if !edge.Type.Waits() {
			continue
		}
		if err := e.TakeMany(ctx, []string{edge.Target}); err != nil {
			return err
		}
		if t := e.Taken(edge.Target); t != nil && t.FiledBy == by.peer {
			t.AskAbout(by.bead.ID, e.Now)
		}
	}
	return nil
}

// createAs is Edit.Create for the caller. A worker's bead is a follow-up of its own.
func createAs(ctx context.Context, e *Edit, d *bead.Draft, at ...any) (*bead.Tracked, error) {
	caller := auth.From(ctx)
	if caller.Role != auth.Worker {
		return e.Create(ctx, d, at...)
	}
	own, err := takeAs(ctx, e, caller.BeadID)
	if err != nil {
		return nil, err
	}
	filed, err := workerOf(e, own).file(ctx, []bead.Draft{*d}, func(int) []any { return at })
	if err != nil {
		return nil, err
	}
	return filed[0], nil
}

// file creates beads in a worker's name. at says where each draft is in what it sent.
func (by *filer) file(ctx context.Context, drafts []bead.Draft, at func(i int) []any) (filed []*bead.Tracked, err error) {
	e := by.edit
	first := len(e.changes)
	for i, d := range drafts {
		if err := d.FollowUp(by.bead.ID); err != nil {
			return nil, problem.Under(err, at(i)...)
		}
		t, err := e.Create(ctx, &d, at(i)...)
		if err != nil {
			return nil, err
		}
		filed = append(filed, t)
	}
	if err := by.limit(ctx, createdSince(e, first)); err != nil { // The combinations of a matrix count too.
		return nil, err
	}
	for i, t := range filed {
		if err := by.checkParents(ctx, t.Edges); err != nil {
			return nil, problem.Under(err, at(i)...)
		}
		if err := by.askAboutAwaited(ctx, t.Edges); err != nil {
			return nil, err
		}
	}
	return filed, nil
}

// limit gives new beads their lineage, and holds those that their filer may not file by itself, or left to a person.
func (by *filer) limit(ctx context.Context, filed []*bead.Tracked) error {
	e := by.edit
	if len(filed) == 0 {
		return nil
	}
	lineage := by.bead.FollowUpLineage(by.peer)
	earlier, err := e.Tx.BeadCountFollowUps(ctx, lineage.Origin, e.Project.ID)
	if err != nil {
		return err
	}
	for _, c := range e.changes { // These are not stored yet.
		if c.before == nil && c.after.Origin == lineage.Origin {
			earlier++
		}
	}
	for i, t := range filed {
		t.Lineage = lineage
		reason := cmp.Or(by.escalation(t), e.Project.Settings.Dispatch.FollowUps.Exceeded(lineage, earlier+i))
		if reason != "" && t.ID != by.bead.DocsBead { // Heddle, and no worker, asks for the docs bead.
			t.HoldForApproval(reason, e.Now)
		}
		if t.Needed(by.bead) {
			t.AskAbout(by.bead.ID, e.Now)
		}
	}
	return nil
}

func (by *filer) escalation(t *bead.Tracked) string {
	return by.edit.Project.Settings.Escalation(t.Worker(), by.workers)
}

// checkParents refuses a parent that is not the filer's bead, one of that bead's ancestors, or another bead that it filed.
func (by *filer) checkParents(ctx context.Context, edges []bead.Edge) error {
	e := by.edit
	for _, edge := range edges {
		if edge.Type != bead.ParentChild || edge.Target == by.bead.ID {
			continue
		}
		parent, err := e.take(ctx, edge.Target)
		if err != nil {
			return err
		}
		ancestors, err := e.Tx.EdgeListAncestry(ctx, by.bead.ID, e.Project.ID)
		if err != nil {
			return err
		}
		if parent.FiledBy != by.peer && !slices.Contains(ancestors, parent.ID) {
			return auth.Forbid("a worker can file only under its own bead, %s, under that bead's ancestors, and under beads that it filed; %s is none of those",
				by.bead.ID, parent.ID)
		}
	}
	return nil
}
