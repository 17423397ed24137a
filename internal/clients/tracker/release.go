package tracker

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// idsPerRequest keeps the URL of a list by ids short.
const idsPerRequest = 100

// decideClosing is decide for a ruling that may close the bead. It also finds the beads that this releases.
func (p Project) decideClosing(ctx context.Context, b client.Bead, change string, rule func() (beadReply, error)) (Decision, error) {
	waiters, err := p.waiters(ctx, b)
	if err != nil {
		return Decision{}, err
	}
	d, err := p.decide(ctx, b, change, rule)
	if err != nil || isLive(d.After) {
		return d, err
	}
	for ids := range slices.Chunk(waiters, idsPerRequest) {
		for waiter, err := range p.API.Beads(ctx, p.Name, client.ListBeadsParams{ID: &ids, Live: new(true)}) {
			if err != nil {
				return d, fmt.Errorf("%s is closed, but the beads that waited for it could not be read: %w", b.ID, err)
			}
			if len(waiter.BlockedBy) == 0 { // It need not be ready, since a worker may have it by now.
				d.Released = append(d.Released, waiter)
			}
		}
	}
	return d, nil
}

// waiters lists the beads that closing b may release: those that wait for it, for a bead that it holds as a plan, or for
// an ancestor, which may close with it. A held bead's children wait for it too.
func (p Project) waiters(ctx context.Context, b client.Bead) (ids []string, _ error) {
	if !isLive(b) {
		return nil, nil
	}
	closing := []string{b.ID}
	plan, err := p.PlanOf(ctx, b)
	if err != nil {
		return nil, err
	}
	if plan != nil {
		closing = plan.Held
	}
	ancestors, err := p.ancestors(ctx, b)
	if err != nil {
		return nil, err
	}
	for i, target := range slices.Concat(closing, ancestors) {
		held := b.Hold != nil && i < len(closing)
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
