package graph

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file gives an attempt the results of the beads that it has edges to, and their files.

// readClosedTargets reads the closed beads that the bead has an edge to. A matrix that it waits for gives its children in its place.
func readClosedTargets(ctx context.Context, v *View, t *bead.Tracked) ([]*bead.Tracked, error) {
	var closed []string
	awaited := map[string]bool{}
	for _, l := range t.Links {
		if l.Status == bead.Closed {
			closed, awaited[l.Target] = append(closed, l.Target), l.Type.Waits()
		}
	}
	targets, err := v.GetMany(ctx, closed)
	if err != nil {
		return nil, err
	}
	var matrices []string
	for _, target := range targets {
		if target.IsMatrix && awaited[target.ID] {
			matrices = append(matrices, target.ID)
		}
	}
	childIDs, err := closedChildren(ctx, v, matrices, lists.Set(closed))
	if err != nil {
		return nil, err
	}
	var results []*bead.Tracked
	for _, target := range targets {
		if !target.IsMatrix || !awaited[target.ID] {
			results = append(results, target)
			continue
		}
		children, err := v.GetMany(ctx, childIDs[target.ID])
		if err != nil {
			return nil, err
		}
		slices.SortFunc(children, bead.ByCreation)
		results = append(results, children...)
	}
	for _, result := range results { // These are never stored.
		result.Params = result.ResultParams()
	}
	return results, nil
}

const (
	// maxMatrixResultBytes bounds what matrices add to a bead's results, which are held in memory whole.
	maxMatrixResultBytes = 64 << 20
	codeResultsTooLarge  = "results_too_large"
)

// closedChildren lists, by matrix, the closed children that are not listed yet. It refuses those that are too large to read together.
func closedChildren(ctx context.Context, v *View, matrices []string, listed map[string]bool) (map[string][]string, error) {
	children := map[string][]string{}
	var bytes int64
	for _, matrix := range matrices {
		ids, err := edgeSources(ctx, v, matrix, bead.ParentChild)
		if err != nil {
			return nil, err
		}
		rows, err := v.Tx.SweepListSizes(ctx, v.Project.ID, ids)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if row.Status == bead.Closed && !listed[row.ID] {
				children[matrix], listed[row.ID] = append(children[matrix], row.ID), true
				bytes += row.Bytes
			}
		}
	}
	if bytes > maxMatrixResultBytes {
		return nil, problem.New(problem.Conflict, codeResultsTooLarge,
			"the outputs, parameters and texts of the children of %s come to %s, and the limit is %s: have them leave large results as files, in HEDDLE_OUTPUT_DIR",
			problem.Few(matrices), files.Size(bytes), files.Size(maxMatrixResultBytes))
	}
	return children, nil
}

// addInputs gives the brief the files of its results. A result's files are those of the attempt that closed it.
func addInputs(ctx context.Context, v *View, b *Brief) error {
	var closers []peer.ID
	for _, result := range b.Results {
		if result.ClosedBy != 0 {
			closers = append(closers, result.ClosedBy)
		}
	}
	left, err := fleet.ReadLeft(ctx, v.Tx, closers)
	for _, result := range b.Results {
		switch l := left[result.ClosedBy]; {
		case l.Files != nil:
			b.Inputs = append(b.Inputs, peer.Input{BeadID: result.ID, Summary: *l.Files})
		case !l.DeletedAt.IsZero() && b.Needs(result):
			b.deletedInputs = append(b.deletedInputs, result.ID)
		case result.Record.Ran.Files != "" && b.Needs(result):
			b.absentInputs = append(b.absentInputs, result.ID)
		}
	}
	return err
}

// handOverInputs records the files that the calling worker's bead file names. It refuses a start that would lack some.
// The refusal comes here because a pass plans without reading beads. An older agentd also takes it for a failed start.
func (g *Graph) handOverInputs(ctx context.Context, b *Brief) error {
	caller := auth.From(ctx)
	lacksSome := len(b.deletedInputs)+len(b.absentInputs) > 0 && caller.Kind.Rules().IsWork
	if len(b.Inputs) == 0 && !lacksSome {
		return nil
	}
	var refusal error
	var ending dispatch.Ending
	err := g.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		refusal = nil
		host, err := tx.PeerFilesGetHost(ctx, caller.Peer)
		switch {
		case err != nil:
			return err
		case !host.State.Before(peer.Running): // The worker itself is asking, and has its inputs already.
		case lacksSome:
			refusal, ending = b.lackingInputsError(), dispatch.Ending{StartsNowhere: true, Final: true}
		case !placement.KeepsFiles(host.Features):
			ids := lists.Map(b.Inputs, func(in peer.Input) string { return in.BeadID })
			refusal = problem.New(problem.Conflict, "files_unsupported", "it needs the files of %s, and the agentd of %s is too old to fetch them", problem.Few(ids), host.AgentID)
			ending = dispatch.Ending{AgentID: host.AgentID, LackedInputs: true}
		default:
			return tx.PeerFilesSetInputs(ctx, caller.Peer, b.Inputs)
		}
		return nil
	})
	if err != nil || refusal == nil {
		return err
	}
	return g.refuseStart(ctx, refusal, ending)
}

func (b *Brief) lackingInputsError() error {
	code, causes := "files_deleted", []string{}
	if len(b.deletedInputs) > 0 {
		causes = append(causes, "retention has deleted the files of "+problem.Few(slices.Sorted(slices.Values(b.deletedInputs))))
	}
	if len(b.absentInputs) > 0 {
		code, causes = files.CodeElsewhere, append(causes, describeElsewhere(slices.Sorted(slices.Values(b.absentInputs))))
	}
	return problem.New(problem.Conflict, code, "%s: %s, and then `%s` goes on",
		strings.Join(causes, ", and "), remake(slices.Concat(b.deletedInputs, b.absentInputs)), inbox.Command("retry", b.ID))
}

// FilesElsewhere is the refusal to list the files of beads that left some, and that no attempt on this controller closed.
func FilesElsewhere(ids []string) error {
	return problem.New(problem.Conflict, files.CodeElsewhere, "%s: download them there, or %s here", describeElsewhere(ids), remake(ids))
}

func describeElsewhere(ids []string) string {
	return "the files of " + problem.Few(ids) + " are on the controller where they were made, since the bd file carries no files"
}

func remake(ids []string) string {
	const maxNamed = 20
	return "`heddle rerun " + strings.Join(slices.Sorted(slices.Values(ids))[:min(len(ids), maxNamed)], " ") + "` makes them again"
}

// refuseStart ends the calling peer's attempt, if that is work and is yet to start, and returns the refusal. Left to
// fail as a start does, it would keep other beads with its worker off each agent that it was tried on.
func (g *Graph) refuseStart(ctx context.Context, refusal error, ending dispatch.Ending) error {
	caller := auth.From(ctx)
	if !caller.Kind.Rules().IsWork {
		return refusal
	}
	ending.Outcome, ending.Cause, ending.Number = peer.StartFailed, refusal.Error(), caller.Attempt
	err := g.Edit(ctx, caller.Project, func(e *Edit) error {
		host, err := e.Tx.PeerFilesGetHost(ctx, caller.Peer)
		if err != nil || !host.State.Before(peer.Running) {
			return err
		}
		t, err := e.take(ctx, caller.BeadID)
		if err != nil || t.Peer != caller.Peer {
			return err
		}
		e.taken[t.ID].whyStopped = "its worker cannot be started"
		_, err = e.Attempts().End(ctx, t, caller.Kind, caller.Peer, &ending)
		return err
	})
	return cmp.Or(err, refusal)
}
