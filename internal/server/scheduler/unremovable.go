package scheduler

import (
	"context"
	"fmt"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file finds the work that waits on peers which their agents cannot remove.

type unremovablePeer = db.PeerListUnremovableRow

func describeUnremovable(p *unremovablePeer) string {
	name := "peer " + p.ID.String()
	if p.BeadID != "" {
		name += ", of " + p.BeadID
	}
	return fmt.Sprintf("agent %s cannot remove %s: %s", p.AgentID, name, p.RemovalError)
}

// withUnremovable adds the first peer that cannot be removed, of those that hold what the request was found to wait for.
func (x *explainer) withUnremovable(ctx context.Context, r *attempt.Request, found problem.Obstacles) (problem.Obstacles, error) {
	wantsSlot, wantsWidth := found.Has(obstacle.AgentsFull), found.Has(obstacle.Width, obstacle.Wave)
	if !wantsSlot && !wantsWidth && !found.Has(obstacle.PeerLeaving, obstacle.FootprintHeld, obstacle.ResourceHeld) {
		return found, nil
	}
	peers, err := x.view.Tx.PeerListUnremovable(ctx)
	if err != nil {
		return nil, err
	}
	limits := x.pool.Limits(x.project.NeedsAfter(r.RunBy(x.project.Settings), attempt.Failures{On: r.Failures.On}))
	for _, p := range peers {
		_, usable := limits[p.AgentID]
		own := p.ProjectID == x.project.ID && !p.WrittenOff
		if wantsSlot && usable || own && (wantsWidth || p.BeadID == r.BeadID || x.locksOut(p, r)) {
			found.Add(obstacle.Unremovable, "%s", describeUnremovable(p))
			break
		}
	}
	return found, nil
}

// locksOut reports whether the peer's footprint alone would keep the request from starting.
func (x *explainer) locksOut(p *unremovablePeer, r *attempt.Request) bool {
	return p.Footprint != nil && admit.Conflict(&x.project.Settings.Dispatch, *p.Footprint, x.checks.Footprint(r))
}
