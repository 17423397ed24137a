package scheduler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/queue"
	"github.com/heddle-run/heddle/internal/server/settle"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Inbox lists what keeps a project's work from starting or ending, and needs a person.
// pool gives the fleet, which is read only if it matters. A nil scope is the whole project.
func (s *Scheduler) Inbox(ctx context.Context, v *graph.View, scope []string, pool func() (*placement.Pool, error)) ([]inbox.Item, error) {
	heads, err := queueHeads(ctx, v, scope)
	if err != nil {
		return nil, err
	}
	items, err := s.peerItems(ctx, v, scope, len(heads) > 0)
	if err != nil {
		return nil, err
	}
	failures, err := failureItems(ctx, v, scope)
	if err != nil {
		return nil, err
	}
	landing, err := changes.Inbox(ctx, v, scope, slices.ContainsFunc(heads, func(h *queueHead) bool { return v.Project.Settings.Checkouts(h.Worker) }))
	if err != nil {
		return nil, err
	}
	limits, err := limitItems(ctx, v, scope, heads, pool)
	if err != nil {
		return nil, err
	}
	items = slices.Concat(items, failures, landing, limits)
	workWaits := slices.ContainsFunc(heads, func(h *queueHead) bool { return h.NeedsDispatch })
	if p := v.Project; v.Project.Paused() && p.PauseUntil.IsZero() && (p.PauseIsFault || workWaits) {
		items = append(items, pauseItem(v, workWaits))
	}
	if len(heads) == 0 || !v.RunsWork() {
		return items, nil
	}
	agents, err := pool()
	if err != nil {
		return nil, err
	}
	noSlot, err := noSlotItems(ctx, v, agents, heads)
	return slices.Concat(items, unplaceableItems(v, agents, heads), noSlot), err
}

func pauseItem(v *graph.View, holdsWork bool) inbox.Item {
	p := v.Project
	item := inbox.Item{
		ID: inbox.ID("project", p.Name, "paused"), Kind: inbox.Stuck, Title: "Project " + p.Name + " is paused", Detail: p.PauseReason, Since: p.PausedAt,
		Commands: []string{v.Command("resume")}, Project: p.Name, HoldsWork: holdsWork, Dated: true,
	}
	if p.PauseIsFault {
		item.Commands = []string{v.Command("retry", "--failed"), v.Command("resume")}
	}
	return item
}

// queueHead is the first bead that waits for a worker.
type queueHead struct {
	ID, Title, Worker string
	Kind              attempt.Kind
	UpdatedAt         time.Time
	NeedsDispatch     bool     // Some attempt that waits for the worker is one that a pause holds.
	NoInputsOn        []string // These agents could not give the bead its inputs.
}

// unplaceable says why no agent would take the bead now. forInputs is true if only its inputs are the cause, so that the worker's other beads can start.
func (h *queueHead) unplaceable(project admit.Project, pool *placement.Pool) (obstacles problem.Obstacles, forInputs bool) {
	obstacles = project.Unplaceable(pool, h.Worker, attempt.Failures{})
	if len(obstacles) > 0 || len(h.NoInputsOn) == 0 {
		return obstacles, false
	}
	return project.Unplaceable(pool, h.Worker, attempt.Failures{NoInputsOn: h.NoInputsOn}), true
}

// waitingLanes reads the start of each of a project's lanes, with the requests that wait out a retry's delay.
func waitingLanes(ctx context.Context, v *graph.View, scope []string) ([]*schedule.Lane, error) {
	lanes, err := queue.Heads{ProjectIDs: []int64{v.Project.ID}, Scope: scope, Now: v.Now, WithRetries: true, PerLane: firstPage}.Read(ctx, v.Tx)
	return lanes[v.Project.ID], err
}

// queueHeads gives one for each worker that has an attempt waiting, in the order of their names.
func queueHeads(ctx context.Context, v *graph.View, scope []string) ([]*queueHead, error) {
	lanes, err := waitingLanes(ctx, v, scope)
	if err != nil {
		return nil, err
	}
	first := map[string]*attempt.Request{} // by worker
	needsDispatch := map[string]bool{}
	for _, lane := range lanes {
		rules, worker, head := lane.Kind.Rules(), lane.RunBy(&v.Project.Settings), lane.Requests[0]
		needsDispatch[worker] = needsDispatch[worker] || !rules.OnRequest
		leftToPeople := worker == "" && !rules.IsWork && !rules.OnRequest
		if !leftToPeople && (first[worker] == nil || head.Compare(first[worker].Rank) < 0) {
			first[worker] = head
		}
	}
	var heads []*queueHead
	for _, worker := range slices.Sorted(maps.Keys(first)) {
		t, err := v.Get(ctx, first[worker].BeadID)
		if err != nil {
			return nil, err
		}
		heads = append(heads, &queueHead{
			ID: t.ID, Title: t.Title, Worker: worker, Kind: first[worker].Kind, UpdatedAt: t.UpdatedAt,
			NeedsDispatch: needsDispatch[worker], NoInputsOn: first[worker].Failures.NoInputsOn,
		})
	}
	return heads, nil
}

// failureItems lists the errors that keep the project's results from being applied, or its work from being placed.
func failureItems(ctx context.Context, v *graph.View, scope []string) ([]inbox.Item, error) {
	items, err := settle.Inbox(ctx, v, scope)
	if err != nil {
		return nil, err
	}
	state, err := v.Tx.QueueStateGet(ctx, v.Project.ID)
	if err != nil || state.Error == "" {
		return items, err
	}
	name := v.Project.Name
	return append(items, inbox.Item{
		ID: inbox.ID("project", name, "placing"), Kind: inbox.Stuck, Title: "The work of project " + name + " cannot be placed",
		Detail: describePassFailure(name, state), Since: state.FailingSince, Project: name, HoldsWork: true, Commands: []string{inbox.Command("doctor")},
	}), nil
}

func describePassFailure(project string, state *db.QueueState) string {
	return fmt.Sprintf("the controller fails when it places the work of project %s: %s. It tries again every %s", project, state.Error, retryFailedAfter)
}

// cannotStartItem begins the item about a worker that gets no slot. Its caller adds the cause and the commands.
func cannotStartItem(v *graph.View, head *queueHead) inbox.Item {
	detail := fmt.Sprintf("%s cannot start, nor can any other bead of worker %s", head.ID, head.Worker)
	if head.Kind.Rules().Judges {
		detail = fmt.Sprintf("the %s of %s cannot start, nor can anything else that worker %s runs", head.Kind, head.ID, head.Worker)
	}
	return inbox.Item{
		ID: inbox.ID("worker", v.Project.Name, head.Worker, "unplaceable"), Kind: inbox.Stuck, Title: head.Title, Since: head.UpdatedAt,
		Detail:  detail,
		Project: v.Project.Name, BeadID: head.ID, Worker: head.Worker, HoldsWork: head.NeedsDispatch,
	}
}

// unplaceableItems lists the workers that no agent can run. A full fleet needs nobody, and
// while dispatch is off, neither does one whose agents are only away.
func unplaceableItems(v *graph.View, pool *placement.Pool, heads []*queueHead) (items []inbox.Item) {
	for _, head := range heads {
		obstacles, forInputs := head.unplaceable(v.Project.Rules(), pool)
		needsChange := obstacles.Has(obstacle.UnknownWorker, obstacle.NoMatchingAgent)
		wantsAgent := v.Project.Dispatching() || head.Kind.Rules().OnRequest
		if len(obstacles) == 0 || obstacles.Has(obstacle.AgentsFull, obstacle.RepositoryUnreachable, obstacle.LoginRefused) || !needsChange && !wantsAgent {
			continue
		}
		item := cannotStartItem(v, head)
		if forInputs {
			item.Detail = head.ID + " has input files, and cannot start"
		}
		item.Detail += ": " + obstacles.Details()
		item.AgentsAway = !needsChange
		item.Commands = []string{inbox.Command("agents"), v.Command("why", head.ID)}
		switch {
		case obstacles.Has(obstacle.UnknownWorker) && head.Kind == attempt.Plan:
			item.Detail = fmt.Sprintf("%s cannot start: %v", head.ID, planning.CheckPlanner(&v.Project.Settings))
			item.Commands = []string{v.Command("apply"), v.Command("reject", head.ID, "--reason", "REASON")}
		case obstacles.Has(obstacle.UnknownWorker):
			item.Detail += ". Define it in heddle.yaml, or give its beads the label of another"
			item.Commands = []string{v.Command("apply"), v.Command("label", "add", head.ID, "no-dispatch")}
		case obstacles.Has(obstacle.AgentsDisabled):
			item.Commands = []string{inbox.Command("agents", "enable", "AGENT"), inbox.Command("agents")}
		}
		items = append(items, item)
	}
	return items
}

// peerItems lists, once for each agent and cause, the project's peers that cannot be removed or whose host has gone silent.
func (s *Scheduler) peerItems(ctx context.Context, v *graph.View, scope []string, workWaits bool) (items []inbox.Item, err error) {
	peers, err := v.Tx.InboxListStuckPeers(ctx, v.Project.ID, v.Now.Add(-s.fleet.LostAfter))
	if err != nil {
		return nil, err
	}
	queuedLabels := sync.OnceValues(func() ([]string, error) { return v.Tx.QueueListLabels(ctx, v.Project.ID, scope) })
	first := map[string]int{} // by agent and cause: the place of its item
	for _, p := range peers {
		cause, item := peerItem(v, p)
		if cause == "" {
			continue
		}
		item.Project, item.BeadID = v.Project.Name, p.BeadID
		switch {
		case p.RemovalError != "": // Its attempt is over, so it holds up only other work.
			item.HoldsWork = workWaits
		case !p.WrittenOff:
			item.HoldsWork = graph.InScope(scope, p.BeadID)
		case p.Footprint != nil:
			labels, err := queuedLabels()
			if err != nil {
				return nil, err
			}
			wanted := v.Project.Settings.Dispatch.Footprint(labels).Resources
			item.HoldsWork = slices.ContainsFunc(p.Footprint.Resources, func(resource string) bool { return slices.Contains(wanted, resource) })
		}
		key := inbox.ID(p.AgentID, cause)
		if i, listed := first[key]; listed {
			items[i].HoldsWork = items[i].HoldsWork || item.HoldsWork
			continue
		}
		first[key] = len(items)
		items = append(items, item)
	}
	return items, nil
}

// peerItem gives no cause for a lost peer that nothing waits for.
func peerItem(v *graph.View, p *db.InboxListStuckPeersRow) (cause string, _ inbox.Item) {
	silent := func(cause, title, detail string, since time.Time) (string, inbox.Item) {
		return cause, inbox.Item{
			ID: inbox.ID("agent", p.AgentID, v.Project.Name, cause), Kind: inbox.Stuck, Title: title, Detail: detail, Since: since, AgentID: p.AgentID,
			Commands: []string{inbox.Command("agents", "forget", p.AgentID)}, Replaces: fleet.OfflineID(p.AgentID),
		}
	}
	switch {
	case p.RemovalError != "":
		return "unremovable", fleet.UnremovableItem(p.AgentID, p.ID, p.RemovalError, p.ExitedAt)
	case !p.WrittenOff:
		return silent("silent", "Agent "+p.AgentID+" is offline, with work on it", fmt.Sprintf(
			"agent %s has the attempt at %s, and has been offline since %s. The bead waits until its agentd is started again, or the agent is forgotten",
			p.AgentID, p.BeadID, problem.Time(p.LastSeen)), p.LastSeen)
	case p.Footprint != nil && len(p.Footprint.Resources) > 0:
		return silent("res:"+strings.Join(p.Footprint.Resources, ","), "Agent "+p.AgentID+" was lost while it held a resource",
			describeLost(p.AgentID, p.BeadID, p.Footprint.Resources), p.LastSeen)
	}
	return "", inbox.Item{}
}

func describeLost(agentID, beadID string, resources []string) string {
	return fmt.Sprintf("agent %s went offline while the worker of %s held the resource %s, and that worker may still run. "+
		"The resource stays held until the agent returns, or is forgotten", agentID, beadID, strings.Join(resources, ", "))
}
