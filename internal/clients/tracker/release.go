package tracker

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// IDsPerRequest keeps the URL of a list by ids short enough for a proxy.
const IDsPerRequest = 100

// decideClosing is decide for a decision that may close the bead. It also finds the beads that this releases.
func (p Project) decideClosing(ctx context.Context, b client.Bead, change string, send func() (beadReply, error)) (Decision, error) {
	waiters, err := p.waiters(ctx, b)
	if err != nil {
		return Decision{}, err
	}
	d, err := p.decide(ctx, b, change, send)
	if err != nil || isLive(d.After) {
		return d, err
	}
	for ids := range slices.Chunk(waiters, IDsPerRequest) {
		for waiter, err := range p.API.Beads(ctx, p.Name, client.ListBeadsParams{ID: &ids, Live: new(true)}) {
			if err != nil {
				return d, fmt.Errorf("%s is closed, but the beads that waited for it could not be read: %w", b.ID, err)
			}
			if len(waiter.BlockedBy) == 0 && waiter.Hold == nil { // It need not be ready, since a worker may have it by now.
				d.Released = append(d.Released, waiter)
			}
		}
	}
	return d, nil
}

// waiters lists the beads that closing b may release: those that wait for it, or for an ancestor, which may close with it.
// A held bead's children wait for it too. A plan has none, since what needs its beads stays blocked when they are rejected.
func (p Project) waiters(ctx context.Context, b client.Bead) (ids []string, _ error) {
	if !isLive(b) {
		return nil, nil
	}
	ancestors, err := p.ancestors(ctx, b)
	if err != nil {
		return nil, err
	}
	for _, target := range append(ancestors, b.ID) {
		held := b.Hold != nil && target == b.ID
		for holder, err := range p.API.Beads(ctx, p.Name, client.ListBeadsParams{DependsOn: &target, Live: new(true), Limit: new(client.MaxLimit)}) {
			if err != nil {
				return nil, err
			}
			if slices.Contains(holder.BlockedBy, target) || held && holder.Parent == target {
				ids = append(ids, holder.ID)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// ancestors lists a bead's parent, that one's parent, and so on. An import may have made them a cycle.
func (p Project) ancestors(ctx context.Context, b client.Bead) (ids []string, _ error) {
	for b.Parent != "" && !slices.Contains(ids, b.Parent) {
		found, err := client.Collect(p.API.Beads(ctx, p.Name, client.ListBeadsParams{ID: &[]string{b.Parent}}), 0)
		if err != nil || len(found) == 0 {
			return ids, err
		}
		b = found[0]
		ids = append(ids, b.ID)
	}
	return ids, nil
}

func isLive(b client.Bead) bool { return bead.Status(b.Status).Live() }
