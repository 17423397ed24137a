package scheduler

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/runs"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// keptSlots are the slots whose peers stay until a person acts.
type keptSlots struct {
	unremovable []*unremovablePeer
	ofRuns      []scenario.Holding
	onlyGPUs    bool // An agent has a slot left, but too few GPUs.
}

func (k keptSlots) none() bool { return len(k.unremovable)+len(k.ofRuns) == 0 }

// blocking returns the kept slots of the agents that could run a worker, or none if one of those agents has another slot and enough GPUs.
func (k keptSlots) blocking(pool *placement.Pool, needs placement.Needs) (blocking keptSlots) {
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
			return keptSlots{}
		}
		blocking.onlyGPUs = blocking.onlyGPUs || held[agent] < limit
	}
	inTheWay := func(agent string, gpus int) bool {
		limit, usable := limits[agent]
		return usable && (held[agent] >= limit || gpus > 0)
	}
	for _, p := range k.unremovable {
		if inTheWay(p.AgentID, len(p.GPUs)) {
			blocking.unremovable = append(blocking.unremovable, p)
		}
	}
	for _, h := range k.ofRuns {
		if inTheWay(h.AgentID, h.GPUs) {
			blocking.ofRuns = append(blocking.ofRuns, h)
		}
	}
	return blocking
}

// noun names what the worker lacks.
func (k keptSlots) noun() string {
	if k.onlyGPUs {
		return "GPU"
	}
	return "slot"
}

// runIDs lists the runs that keep slots, oldest first.
func (k keptSlots) runIDs() []string {
	ids := lists.Map(k.ofRuns, func(h scenario.Holding) int64 { return h.RunID })
	slices.Sort(ids)
	return lists.Map(slices.Compact(ids), func(id int64) string { return strconv.FormatInt(id, 10) })
}

// obstacles names the runs that keep slots, if there are any.
func (k keptSlots) obstacles() (found problem.Obstacles) {
	if len(k.ofRuns) > 0 {
		names := lists.Map(k.runIDs(), func(id string) string { return "run " + id })
		found.Add(obstacle.SlotsKept, "no %s will become free: nothing stops the peers of %s", k.noun(), problem.Few(names))
	}
	return found
}

// keptSlotsFinder returns a look-up for workers whose agents are full, which finds nothing if one of
// their slots will become free. It reads the fleet's peers at most once, however many workers it is asked about.
func keptSlotsFinder(ctx context.Context, v *graph.View, pool *placement.Pool) func(worker string) (keptSlots, error) {
	all := sync.OnceValues(func() (k keptSlots, err error) {
		k.unremovable, err = v.Tx.PeerListUnremovable(ctx)
		if err != nil {
			return k, err
		}
		k.ofRuns, err = runs.LongLivedHoldings(ctx, v.Tx, pool, v.Now)
		return k, err
	})
	return func(worker string) (keptSlots, error) {
		k, err := all()
		return k.blocking(pool, v.Project.Rules().Needs(worker)), err
	}
}

// noSlotItems lists the workers whose every slot is kept by peers of runs and other projects.
// The project's own unremovable peers have items already.
func noSlotItems(ctx context.Context, v *graph.View, pool *placement.Pool, heads []*queueHead) (items []inbox.Item, _ error) {
	keptFor := keptSlotsFinder(ctx, v, pool)
	for _, head := range heads {
		if !v.Project.Rules().Unplaceable(pool, head.Worker, attempt.Failures{}).Has(obstacle.AgentsFull) {
			continue
		}
		k, err := keptFor(head.Worker)
		if err != nil {
			return nil, err
		}
		if !k.none() && !slices.ContainsFunc(k.unremovable, func(p *unremovablePeer) bool { return p.ProjectID == v.Project.ID }) {
			items = append(items, noSlotItem(v, head, k))
		}
	}
	return items, nil
}

func noSlotItem(v *graph.View, head *queueHead, k keptSlots) inbox.Item {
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
	item.Detail, item.Since = item.Detail+", since peers that cannot be removed keep every "+k.noun()+": "+describeUnremovable(first), first.ExitedAt
	item.Commands = []string{inbox.Command("peers", "show", first.ID.String()), makeRoom(first.AgentID)}
	return item
}
