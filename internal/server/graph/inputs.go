package graph

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file is how an attempt gets the files of the beads in its results.

// addInputs gives the brief the files of its results. A result's files are those of the attempt that closed it.
func (v *View) addInputs(ctx context.Context, b *Brief) error {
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
		}
	}
	return err
}

// handOverInputs records the files that the calling worker's bead file names. It refuses a start that would lack some.
func (g *Graph) handOverInputs(ctx context.Context, b *Brief) error {
	caller := auth.From(ctx)
	lacksSome := len(b.deletedInputs) > 0 && caller.Kind.Rules().IsWork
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
			refusal, ending = deletedInputsError(caller.BeadID, b.deletedInputs), dispatch.Ending{StartsNowhere: true, Final: true}
		case !placement.KeepsFiles(host.Features):
			ids := db.Map(b.Inputs, func(in peer.Input) string { return in.BeadID })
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

func deletedInputsError(beadID string, ids []string) error {
	const maxNamed = 20
	slices.Sort(ids)
	return problem.New(problem.Conflict, "files_deleted", "retention has deleted the files of %s: `heddle rerun %s` makes them again, and then `%s` goes on",
		problem.Few(ids), strings.Join(ids[:min(len(ids), maxNamed)], " "), inbox.Command("retry", beadID))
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
		_, err = e.Attempts().End(ctx, t, caller.Kind, caller.Peer, &ending)
		return err
	})
	return cmp.Or(err, refusal)
}
