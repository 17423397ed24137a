package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/ledger"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file reports budgets, rate limits and refused logins: among a project's obstacles, and in the inbox.

const (
	// maxOverBudgetListed bounds the beads that a project's obstacles name for having reached their own budget.
	maxOverBudgetListed = 5
	// longHold is the length of a rate limit that a person may want to do something about.
	longHold = time.Hour
)

// limits lists the budgets and rate limits that hold the work which is waiting.
func (x *explainer) limits(ctx context.Context, p *Progress, scope []string) (problem.Obstacles, error) {
	gate := x.project.Settings.Repository.GateWorker()
	if p.Dispatchable+p.Retrying == 0 && slices.Equal(p.Workers, []string{gate}) {
		return nil, nil
	}
	found := x.project.OverBudget()
	for _, worker := range x.project.Settings.WorkerNames() {
		if p.Retrying > 0 || slices.Contains(p.Workers, worker) {
			found = append(found, x.checks.Held(worker)...)
		}
	}
	held, err := heldByOwnBudget(ctx, x.view, x.project.Project)
	held = slices.DeleteFunc(held, func(row *db.Queue) bool { return !graph.InScope(scope, row.BeadID) })
	for _, row := range held[:min(len(held), maxOverBudgetListed)] {
		found = append(found, x.project.BeadOverBudget(row.BeadID)...)
	}
	return found, err
}

// heldByOwnBudget lists the requests of the beads that have reached the budget for one.
func heldByOwnBudget(ctx context.Context, v *graph.View, p admit.Project) ([]*db.Queue, error) {
	if len(p.Spending.Beads) == 0 {
		return nil, nil
	}
	rows, err := v.Tx.QueueListOfBeads(ctx, v.Project.ID, slices.Collect(maps.Keys(p.Spending.Beads)))
	return slices.DeleteFunc(rows, func(row *db.Queue) bool {
		return row.Kind.Rules().Exempt || row.DeferredUntil.After(v.Now) || row.Kind.Rules().Worker(p.Settings, row.Worker) == "" || p.BeadOverBudget(row.BeadID) == nil
	}), err
}

func limitItems(ctx context.Context, v *graph.View, scope []string, heads []*queueHead, pool func() (*placement.Pool, error)) ([]inbox.Item, error) {
	waiting := map[string]bool{} // by worker
	for _, head := range heads {
		if !head.Kind.Rules().Exempt {
			waiting[head.Worker] = true
		}
	}
	budgets, err := budgetItems(ctx, v, scope, waiting)
	if err != nil {
		return nil, err
	}
	logins, err := loginItems(v, waiting, pool)
	return slices.Concat(budgets, logins, longHoldItems(v, waiting)), err
}

func budgetItems(ctx context.Context, v *graph.View, scope []string, waiting map[string]bool) (items []inbox.Item, err error) {
	p := v.Project.Rules()
	if p.Spending, err = ledger.Spending(ctx, v.Tx, v.Project.ID, p.Settings.Budget, v.Now); err != nil {
		return nil, err
	}
	const how = ". To go on, raise that in heddle.yaml and apply it"
	for _, use := range p.Settings.Budget.OfProject(p.Spending) {
		if use.Reached() {
			items = append(items, inbox.Item{
				ID: inbox.ID("project", p.Name, "budget", use.Name), Kind: inbox.Budget, Title: fmt.Sprintf("Project %s has reached its %s budget", p.Name, use.Name),
				Detail: use.Describe("project "+p.Name, v.Now) + how, Since: p.Spending.LastAt, Project: p.Name, HoldsWork: len(waiting) > 0,
				Commands: []string{v.Command("apply"), v.Command("usage")},
			})
		}
	}
	for worker, unpriced := range p.Spending.Unpriced {
		id := inbox.ID("worker", p.Name, worker, "unpriced")
		item := inbox.Item{
			ID: id, Kind: inbox.Budget, Title: "The budget cannot count all of worker " + worker, Detail: unpriced.Describe(worker), Since: unpriced.Since,
			Project: p.Name, Worker: worker, HoldsWork: unpriced.Holds() && waiting[worker], Dismissible: true,
			Commands: []string{inbox.Command("inbox", "dismiss", id), v.Command("usage", "--by", "worker")},
		}
		if unpriced.Succeeded && unpriced.HasTokens {
			item.Commands = slices.Insert(item.Commands, 0, v.Command("apply"))
		}
		items = append(items, item)
	}
	held, err := heldByOwnBudget(ctx, v, p)
	if err != nil || len(held) == 0 {
		return items, err
	}
	beads, err := v.Tx.BeadGetMany(ctx, v.Project.ID, lists.Map(held, func(row *db.Queue) string { return row.BeadID }))
	for _, b := range beads {
		items = append(items, inbox.Item{
			ID: inbox.ID("bead", p.Name, b.ID, "budget"), Kind: inbox.Budget, Title: b.Title, Detail: p.BeadOverBudget(b.ID).Details() + how, Since: b.UpdatedAt,
			Project: p.Name, BeadID: b.ID, HoldsWork: graph.InScope(scope, b.ID), Commands: []string{v.Command("apply"), v.Command("cancel", b.ID)},
		})
	}
	return items, err
}

// loginItems has one item for each coder whose login is refused, on however many hosts.
func loginItems(v *graph.View, waiting map[string]bool, pool func() (*placement.Pool, error)) (items []inbox.Item, _ error) {
	for _, worker := range v.Project.Settings.Coders() {
		agents, err := pool()
		if err != nil {
			return nil, err
		}
		needs := v.Project.Rules().Needs(worker)
		refused := agents.RefusedLogins(needs.Spec)
		// Workers that are defined alike share a refusal. It is listed for the one that met it, and for any that it holds up.
		metIt := func(l placement.Login) bool { return l.ProjectID == v.Project.ID && l.Worker == worker }
		if len(refused) == 0 || !waiting[worker] && !slices.ContainsFunc(slices.Collect(maps.Values(refused)), metIt) {
			continue
		}
		hosts := slices.SortedFunc(maps.Keys(refused), func(a, b string) int { return cmp.Or(refused[a].Since.Compare(refused[b].Since), cmp.Compare(a, b)) })
		id := inbox.ID("worker", v.Project.Name, worker, "login")
		item := inbox.Item{
			ID: id, Kind: inbox.Stuck, Title: "Worker " + worker + " cannot log in", Since: refused[hosts[0]].Since, Project: v.Project.Name, Worker: worker,
			Detail: fmt.Sprintf("worker %s is kept off %s: %s. Fix its key, its login or its credit there. It is tried again now and then, and at once when agentd restarts or this is dismissed",
				worker, problem.Few(hosts), refused[hosts[0]].Cause),
			LoginSpec: needs.Spec, HoldsWork: waiting[worker] && len(agents.Limits(needs)) == 0, Dismissible: true,
			Commands: []string{inbox.Command("inbox", "dismiss", id), inbox.Command("doctor")},
		}
		if len(hosts) == 1 {
			item.AgentID = hosts[0]
		}
		items = append(items, item)
	}
	return items, nil
}

// longHoldItems lists the rate limits that last long. The work does not wait for a person, but one may have another key or model to give it.
func longHoldItems(v *graph.View, waiting map[string]bool) (items []inbox.Item) {
	for worker, s := range v.Project.RateLimits {
		if waiting[worker] && s.Holds > 0 && s.Held(v.Now) && s.Until.Sub(s.Since) > longHold {
			items = append(items, inbox.Item{
				ID: inbox.ID("worker", v.Project.Name, worker, "rate-limit"), Kind: inbox.Stuck, Title: "Worker " + worker + " has a long rate limit",
				Detail: s.DescribeHold(worker) + ". It goes on by itself then, or at once when the project is resumed", Since: s.Since,
				Project: v.Project.Name, Worker: worker, Commands: []string{v.Command("resume")},
			})
		}
	}
	return items
}
