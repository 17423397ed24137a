package scheduler

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/graph"
	"github.com/heddle-run/heddle/internal/inbox"
	"github.com/heddle-run/heddle/internal/placement"
	"github.com/heddle-run/heddle/internal/problem"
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

// fillingEverySlot returns the peers that are on the agents in limits, or nil if they leave one of those agents a slot.
func fillingEverySlot(peers []*unremovablePeer, limits map[string]int) (filling []*unremovablePeer) {
	held := map[string]int{}
	for _, p := range peers {
		if _, usable := limits[p.AgentID]; usable {
			held[p.AgentID]++
			filling = append(filling, p)
		}
	}
	for agent, limit := range limits {
		if held[agent] < limit {
			return nil
		}
	}
	return filling
}

// unremovableInEverySlot is for a worker whose agents are full. It returns nil if one of their slots will become free.
func unremovableInEverySlot(ctx context.Context, v *graph.View, pool *placement.Pool, worker string) ([]*unremovablePeer, error) {
	peers, err := v.Tx.PeerListUnremovable(ctx)
	return fillingEverySlot(peers, pool.Limits(needs(v, worker, nil))), err
}

// explainUnremovable names the first peer that cannot be removed, of those that hold what the bead was found to wait for.
func (x *explainer) explainUnremovable(ctx context.Context, t *bead.Tracked, found problem.Obstacles) (problem.Obstacles, error) {
	wantsSlot, wantsWidth := hasCode(found, "agents_full"), hasCode(found, "width", "wave")
	if !wantsSlot && !wantsWidth && !hasCode(found, "peer_leaving", "footprint_held", "resource_held") {
		return found, nil
	}
	peers, err := x.Tx.PeerListUnremovable(ctx)
	if err != nil {
		return nil, err
	}
	limits := x.pool.Limits(needs(x.View, t.Worker(), t.Hosts.Failed))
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
	locks := dispatch.NewLocks(x.policy)
	locks.Hold(p.BeadID, *p.Footprint)
	return len(locks.Explain(t.ID, x.policy.Footprint(t.Labels))) > 0
}

// noSlotItems lists the workers whose every slot is kept by unremovable peers of runs and other projects.
// The project's own such peers have items already.
func noSlotItems(ctx context.Context, v *graph.View, pool *placement.Pool, heads []*queueHead) (items []inbox.Item, _ error) {
	for _, head := range heads {
		if !hasCode(unplaced(v, pool, head.Worker, nil), "agents_full") {
			continue
		}
		peers, err := unremovableInEverySlot(ctx, v, pool, head.Worker)
		if err != nil {
			return nil, err
		}
		if len(peers) == 0 || slices.ContainsFunc(peers, func(p *unremovablePeer) bool { return p.ProjectID == v.Project.ID }) {
			continue
		}
		first := peers[0]
		items = append(items, inbox.Item{
			ID: inbox.ID("worker", v.Project.Name, head.Worker, "unplaceable"), Kind: inbox.Stuck, Title: head.Title, Since: first.ExitedAt,
			Detail: fmt.Sprintf("%s cannot start, nor can any other bead of worker %s, since peers that cannot be removed keep every slot: %s",
				head.ID, head.Worker, describeUnremovable(first)),
			Commands: []string{inbox.Command("peers", "show", first.ID.String()), inbox.Command("agents", "capacity", first.AgentID, "NUMBER")},
			Project:  v.Project.Name, BeadID: head.ID, Worker: head.Worker, HoldsWork: true,
		})
	}
	return items, nil
}
