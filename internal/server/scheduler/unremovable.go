package scheduler

import (
	"context"
	"fmt"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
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

// explainUnremovable names the first peer that cannot be removed, of those that hold what the bead was found to wait for.
func (x *explainer) explainUnremovable(ctx context.Context, t *bead.Tracked, found problem.Obstacles) (problem.Obstacles, error) {
	wantsSlot, wantsWidth := found.Has("agents_full"), found.Has("width", "wave")
	if !wantsSlot && !wantsWidth && !found.Has("peer_leaving", "footprint_held", "resource_held") {
		return found, nil
	}
	peers, err := x.Tx.PeerListUnremovable(ctx)
	if err != nil {
		return nil, err
	}
	limits := x.pool.Limits(x.project.NeedsAfter(t.NextWorker(), attempt.Failures{On: t.Hosts.Failed}))
	for _, p := range peers {
		_, usable := limits[p.AgentID]
		own := p.ProjectID == x.Project.ID && !p.WrittenOff
		if wantsSlot && usable || own && (wantsWidth || p.BeadID == t.ID || x.locksOut(p, t)) {
			found.Add("unremovable", "%s", describeUnremovable(p))
			break
		}
	}
	return found, nil
}

// locksOut reports whether the peer's footprint alone would keep the bead from starting.
func (x *explainer) locksOut(p *unremovablePeer, t *bead.Tracked) bool {
	if p.Footprint == nil {
		return false
	}
	policy := &x.Project.Settings.Dispatch
	return admit.Conflict(policy, *p.Footprint, policy.Footprint(t.Labels))
}
