package scheduler

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/runs"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// keepers are the peers that hold their slots until a person acts.
type keepers struct {
	unremovable []*unremovablePeer
	ofRuns      []scenario.Holding
	onlyGPUs    bool // An agent has a slot left, but too few GPUs.
}

func (k keepers) none() bool { return len(k.unremovable)+len(k.ofRuns) == 0 }

// filling returns those that are on the agents which could run a worker, or none if they leave one of those agents a slot and enough GPUs.
func (k keepers) filling(pool *placement.Pool, needs placement.Needs) (filling keepers) {
	limits, gpuLimits := pool.Limits(needs), pool.GPULimits(needs)
	held, heldGPUs := map[string]int{}, map[string]int{}
	for _, p := range k.unremovable {
		held[p.AgentID]++
		heldGPUs[p.AgentID] += len(p.GPUs)
	}
	for _, h := range k.ofRuns {
		held[h.AgentID] += h.Peers
		heldGPUs[h.AgentID] += h.GPUs
	}
	for agent, limit := range limits {
		if held[agent] < limit && (needs.GPUs == 0 || heldGPUs[agent]+needs.GPUs <= gpuLimits[agent]) {
			return keepers{}
		}
		filling.onlyGPUs = filling.onlyGPUs || held[agent] < limit
	}
	inTheWay := func(agent string, gpus int) bool {
		limit, usable := limits[agent]
		return usable && (held[agent] >= limit || gpus > 0)
	}
	for _, p := range k.unremovable {
		if inTheWay(p.AgentID, len(p.GPUs)) {
			filling.unremovable = append(filling.unremovable, p)
		}
	}
	for _, h := range k.ofRuns {
		if inTheWay(h.AgentID, h.GPUs) {
			filling.ofRuns = append(filling.ofRuns, h)
		}
	}
	return filling
}

// what names the thing that they keep.
func (k keepers) what() string {
	if k.onlyGPUs {
		return "GPU"
	}
	return "slot"
}

// runIDs gives the runs whose peers are among them, oldest first.
func (k keepers) runIDs() []string {
	ids := db.Map(k.ofRuns, func(h scenario.Holding) int64 { return h.RunID })
	slices.Sort(ids)
	return db.Map(slices.Compact(ids), func(id int64) string { return strconv.FormatInt(id, 10) })
}

// obstacles tells of the runs among them, if there are any.
func (k keepers) obstacles() (found problem.Obstacles) {
	if len(k.ofRuns) > 0 {
		names := db.Map(k.runIDs(), func(id string) string { return "run " + id })
		found.Add("slots_kept", "no %s will become free: nothing stops the peers of %s", k.what(), problem.Few(names))
	}
	return found
}

// keepersOfEverySlot returns a lookup for workers whose agents are full, which finds none if one of
// their slots will become free. It reads the fleet's peers at most once, however many workers it is asked about.
func keepersOfEverySlot(ctx context.Context, v *graph.View, pool *placement.Pool) func(worker string) (keepers, error) {
	all := sync.OnceValues(func() (k keepers, err error) {
		k.unremovable, err = v.Tx.PeerListUnremovable(ctx)
		if err != nil {
			return k, err
		}
		k.ofRuns, err = runs.LongLivedHoldings(ctx, v.Tx, pool, v.Now)
		return k, err
	})
	return func(worker string) (keepers, error) {
		k, err := all()
		return k.filling(pool, v.Project.Rules().Needs(worker)), err
	}
}

// noSlotItems lists the workers whose every slot is kept by peers of runs and other projects.
// The project's own unremovable peers have items already.
func noSlotItems(ctx context.Context, v *graph.View, pool *placement.Pool, heads []*queueHead) (items []inbox.Item, _ error) {
	keepersOf := keepersOfEverySlot(ctx, v, pool)
	for _, head := range heads {
		if !v.Project.Rules().Unplaceable(pool, head.Worker, attempt.Failures{}).Has("agents_full") {
			continue
		}
		k, err := keepersOf(head.Worker)
		if err != nil {
			return nil, err
		}
		if !k.none() && !slices.ContainsFunc(k.unremovable, func(p *unremovablePeer) bool { return p.ProjectID == v.Project.ID }) {
			items = append(items, noSlotItem(v, head, k))
		}
	}
	return items, nil
}

func noSlotItem(v *graph.View, head *queueHead, k keepers) inbox.Item {
	item := cannotStartItem(v, head)
	makeRoom := func(agentID string) string {
		if k.onlyGPUs {
			return inbox.Command("agents")
		}
		return inbox.Command("agents", "capacity", agentID, "NUMBER")
	}
	if len(k.ofRuns) > 0 {
		item.Detail += ", since " + k.obstacles()[0].Detail
		item.Commands = []string{inbox.Command("runs", "stop", k.runIDs()[0]), makeRoom(k.ofRuns[0].AgentID)}
		return item
	}
	first := k.unremovable[0]
	item.Detail, item.Since = item.Detail+", since peers that cannot be removed keep every "+k.what()+": "+describeUnremovable(first), first.ExitedAt
	item.Commands = []string{inbox.Command("peers", "show", first.ID.String()), makeRoom(first.AgentID)}
	return item
}
