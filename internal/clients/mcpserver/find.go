package mcpserver

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// summary is a bead in a list, or after a change.
type summary struct {
	ID         string    `json:"id"`
	Title      string    `json:"title"`
	Type       string    `json:"type"`
	Status     string    `json:"status"`
	Priority   int       `json:"priority"`
	Assignee   string    `json:"assignee,omitempty"`
	Parent     string    `json:"parent,omitempty"`
	Labels     []string  `json:"labels,omitempty"`
	BlockedBy  []string  `json:"blockedBy,omitempty"`
	Hold       string    `json:"hold,omitempty"`
	DeferUntil time.Time `json:"deferUntil,omitzero"`
}

func summaryOf(b client.Bead) summary {
	s := summary{
		ID: b.ID, Title: clip(b.Title, maxTitle), Type: b.Type, Status: b.Status, Priority: b.Priority, Assignee: b.Assignee,
		Parent: b.Parent, Labels: few(b.Labels), BlockedBy: few(b.BlockedBy), DeferUntil: b.DeferUntil,
	}
	if b.Hold != nil {
		s.Hold = b.Hold.Kind
	}
	return s
}

// filter is the arguments that both lists of beads take.
type filter struct {
	Parent   string   `json:"parent,omitempty" jsonschema:"Keep this bead's descendants"`
	Type     string   `json:"type,omitempty"`
	Labels   []string `json:"labels,omitempty" jsonschema:"Keep beads with all of these"`
	Assignee string   `json:"assignee,omitempty"`
	paging
}

func (f filter) params(ctx context.Context, p tracker.Project) (client.ListBeadsParams, error) {
	params := client.ListBeadsParams{
		Ancestor: ptr.NilIfZero(f.Parent), Type: ptr.NilIfZero(f.Type), Assignee: ptr.NilIfZero(f.Assignee),
		Order: new(client.ListBeadsParamsOrder("priority")), Limit: f.pageSize(),
	}
	if len(f.Labels) > 0 {
		params.Label = &f.Labels
	}
	return params, p.Resolve(ctx, params.Ancestor)
}

func ready(ctx context.Context, p tracker.Project, args filter) (listing[summary], error) {
	params, err := args.params(ctx, p)
	if err != nil {
		return listing[summary]{}, err
	}
	params.Ready = new(true)
	beads := p.API.Ready(ctx, p.Name, client.ListReadyParams{
		Parent: params.Ancestor, Type: params.Type, Label: params.Label, Assignee: params.Assignee, Limit: params.Limit,
	})
	// The API's list follows bd, which knows no holds, and so has the follow-ups that a worker filed for a person.
	held := 0
	unheld := func(yield func(client.Bead, error) bool) {
		for b, err := range beads {
			if b.Hold != nil {
				held++
			} else if !yield(b, err) {
				return
			}
		}
	}
	return take(unheld, args.paging, summaryOf, func() (int, error) {
		total, err := countBeads(ctx, p, params)
		return total - held, err // Held beads on later pages count until those are read.
	})
}

type listArgs struct {
	Text      string `json:"text,omitempty" jsonschema:"Search ids, titles, descriptions and notes for this"`
	Status    string `json:"status,omitempty" jsonschema:"open, in_progress, blocked, deferred, closed or all"`
	DependsOn string `json:"dependsOn,omitempty" jsonschema:"Keep beads with an edge to this one"`
	filter
}

func list(ctx context.Context, p tracker.Project, args listArgs) (listing[summary], error) {
	params, err := args.params(ctx, p)
	params.Q, params.DependsOn = ptr.NilIfZero(args.Text), ptr.NilIfZero(args.DependsOn)
	if err == nil {
		err = p.Resolve(ctx, params.DependsOn)
	}
	if err != nil {
		return listing[summary]{}, err
	}
	switch status := string(bead.ParseStatus(args.Status)); {
	case args.Status == "":
		params.Live = new(true)
	case status != "all":
		params.Status = &[]string{status}
	}
	return take(p.API.Beads(ctx, p.Name, params), args.paging, summaryOf, func() (int, error) { return countBeads(ctx, p, params) })
}

func countBeads(ctx context.Context, p tracker.Project, params client.ListBeadsParams) (int, error) {
	params.Limit, params.Count = new(1), new(client.ListBeadsParamsCount("total"))
	reply, err := p.API.ListBeadsWithResponse(ctx, p.Name, &params)
	if err != nil || reply.JSON200.Counts == nil {
		return 0, err
	}
	return reply.JSON200.Counts.Total, nil
}

type idArgs struct {
	ID string `json:"id"`
}

type explanation struct {
	summary
	Obstacles []client.Obstacle `json:"obstacles,omitempty"`
	Note      string            `json:"note,omitempty"`
}

func why(ctx context.Context, p tracker.Project, args idArgs) (e explanation, _ error) {
	b, err := p.Find(ctx, args.ID)
	if err != nil {
		return e, err
	}
	reply, err := p.API.ExplainBeadWithResponse(ctx, p.Name, b.ID)
	if err != nil {
		return e, err
	}
	e.summary = summaryOf(b)
	for _, o := range reply.JSON200.Obstacles {
		e.Obstacles = append(e.Obstacles, client.Obstacle{Code: o.Code, Detail: clip(o.Detail, maxDetail)})
	}
	if len(e.Obstacles) == 0 {
		e.Note = "Nothing is in its way: it can start now."
	}
	return e, nil
}
