package mcpserver

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/clients/usagetext"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

type usageArgs struct {
	ID string `json:"id,omitempty" jsonschema:"Count only this bead, with an epic's descendants"`
	By string `json:"by,omitempty" jsonschema:"Also sum for each bead, epic, worker or day"`
	paging
}

// spending is what some attempts used. CostUSD leaves out the unpriced ones, so Cost then says what is known.
type spending struct {
	Key          string  `json:"key,omitempty"`
	Title        string  `json:"title,omitempty"`
	Cost         string  `json:"cost"`
	CostUSD      float64 `json:"costUsd,omitempty"`
	Attempts     int     `json:"attempts"`
	InputTokens  int64   `json:"inputTokens,omitempty"`
	OutputTokens int64   `json:"outputTokens,omitempty"`
}

func spendingOf(s usagetext.Sum) spending {
	return spending{Cost: s.Cost(), CostUSD: s.CostUSD, Attempts: s.Attempts, InputTokens: s.InputTokens, OutputTokens: s.OutputTokens}
}

type budget struct {
	Name    string `json:"name"`
	Spent   string `json:"spent"`
	Reached bool   `json:"reached,omitempty"`
}

type usageReply struct {
	spending
	Budgets []budget   `json:"budgets,omitempty"`
	Groups  []spending `json:"groups,omitempty"`
	More    string     `json:"more,omitempty"`
}

func usage(ctx context.Context, p tracker.Project, args usageArgs) (u usageReply, _ error) {
	params := client.GetUsageParams{By: ptr.NilIfZero(client.GetUsageParamsBy(args.By))}
	if args.ID != "" {
		b, err := p.Find(ctx, args.ID)
		if err != nil {
			return u, err
		}
		params.Bead = &b.ID
	}
	reply, err := p.API.GetUsageWithResponse(ctx, p.Name, &params)
	if err != nil {
		return u, err
	}
	u.spending = spendingOf(usagetext.Total(*reply.JSON200))
	for _, b := range reply.JSON200.Budgets {
		u.Budgets = append(u.Budgets, budget{b.Name, usagetext.BudgetSpent(b), b.Reached})
	}
	groups, err := takeOf(reply.JSON200.Groups, args.paging, func(g client.UsageGroup) spending {
		s := spendingOf(usagetext.OfGroup(g))
		s.Key, s.Title = usagetext.GroupName(g), clip(g.Title, maxTitle)
		return s
	})
	u.Groups, u.More = groups.Items, groups.More
	return u, err
}

type agent struct {
	ID       string            `json:"id"`
	State    client.AgentState `json:"state"`
	Disabled bool              `json:"disabled,omitempty"`
	Occupied int               `json:"occupied"`
	Capacity int               `json:"capacity"`
	Runtimes []string          `json:"runtimes,omitempty"`
	Labels   []string          `json:"labels,omitempty"`
	Trouble  string            `json:"trouble,omitempty"`
	LastSeen time.Time         `json:"lastSeen,omitzero"`
}

func agents(ctx context.Context, p tracker.Project, args paging) (listing[agent], error) {
	all, err := client.Collect(p.API.Agents(ctx, client.ListAgentsParams{Limit: new(client.MaxLimit)}), 0)
	if err != nil {
		return listing[agent]{}, err
	}
	return takeOf(all, args, func(a client.Agent) agent {
		return agent{a.ID, a.State, !a.Enabled, a.Occupied, a.Capacity, a.Runtimes, few(a.Labels), clip(a.Trouble, maxDetail), a.LastSeen.Truncate(time.Second)}
	})
}
