// Package triage assembles the inbox into one list. It stores nothing: the package that owns a cause derives its item
// from stored state, so the item disappears when the cause does.
package triage

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/webhook"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/plans"
	"github.com/heddle-run/heddle/internal/server/runs"
	"github.com/heddle-run/heddle/internal/server/scheduler"
	"github.com/heddle-run/heddle/internal/server/webhooks"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Triage gathers the inbox from the parts that know its causes.
type Triage struct {
	Changes   *changes.Changes
	Fleet     *fleet.Fleet
	Graph     *graph.Graph
	Runs      *runs.Runs
	Scheduler *scheduler.Scheduler
	Webhooks  *webhooks.Webhooks
}

// Filter narrows the inbox. Only and WithAgents apply only when Project is set.
type Filter struct {
	Project, Only string
	WithAgents    bool

	withoutProjects bool
}

// position is an item's place in the list.
type position struct {
	Since time.Time
	ID    string
}

func positionOf(item inbox.Item) position { return position{item.Since, item.ID} }

func (p position) compare(other position) int {
	return cmp.Or(p.Since.Compare(other.Since), cmp.Compare(p.ID, other.ID))
}

// List gives a page of the items that the caller may see, oldest first, and how many there are in all.
func (t *Triage) List(ctx context.Context, f Filter, paging db.Paging) (page db.Page[inbox.Item], total int, err error) {
	var after position
	if err := paging.Position(&after); err != nil {
		return page, 0, err
	}
	items, err := t.gather(ctx, f)
	total = len(items)
	items = slices.DeleteFunc(items, func(item inbox.Item) bool { return positionOf(item).compare(after) <= 0 })
	return db.PageOf(paging, items, positionOf), total, err
}

func (t *Triage) gather(ctx context.Context, f Filter) (items []inbox.Item, err error) {
	f.Project, err = auth.From(ctx).Narrow(f.Project)
	if err != nil {
		return nil, err
	}
	if f.Project == "" && f.Only != "" {
		return nil, problem.Invalidf("the parameter only needs a project")
	}
	sources := []func(context.Context) ([]inbox.Item, error){
		func(ctx context.Context) ([]inbox.Item, error) { return t.ofProjects(ctx, f) },
		func(ctx context.Context) ([]inbox.Item, error) { return t.Webhooks.Inbox(ctx, f.Project) },
	}
	if f.Project == "" || f.WithAgents {
		sources = append(sources, t.Fleet.Inbox)
	}
	if f.Project == "" {
		sources = append(sources, t.Runs.Inbox)
	}
	replaced := map[string]bool{}
	for _, source := range sources {
		found, err := source(ctx)
		if err != nil {
			return nil, err
		}
		for _, item := range found {
			replaced[item.Replaces] = true
		}
		items = append(items, found...)
	}
	items = slices.DeleteFunc(items, func(item inbox.Item) bool { return replaced[item.ID] || f.Project != "" && item.RunID != 0 })
	slices.SortFunc(items, func(a, b inbox.Item) int { return positionOf(a).compare(positionOf(b)) })
	return items, nil
}

// OfFleet lists the items that no project's own state gives, even one that a project's item replaces.
func (t *Triage) OfFleet(ctx context.Context) ([]inbox.Item, error) {
	return t.gather(ctx, Filter{withoutProjects: true})
}

// OfProject lists the items that a project's own state gives, on the caller's snapshot and in no order.
func (t *Triage) OfProject(ctx context.Context, v *graph.View, only string) ([]inbox.Item, error) {
	return t.ofProject(ctx, v, only, sync.OnceValues(func() (*placement.Pool, error) { return t.Fleet.Pool(ctx, v.Tx, v.Now) }))
}

// ofProjects reads each project on a snapshot of its own, and the agents at most once.
func (t *Triage) ofProjects(ctx context.Context, f Filter) (items []inbox.Item, err error) {
	if f.withoutProjects {
		return nil, nil
	}
	names := []string{f.Project}
	if f.Project == "" {
		all, err := t.Graph.Projects(ctx, db.Paging{Limit: math.MaxInt32 - 1})
		if err != nil {
			return nil, err
		}
		names = lists.Map(all.Items, func(p graph.Project) string { return p.Name })
	}
	var pool *placement.Pool
	for _, name := range names {
		var found []inbox.Item
		err := t.Graph.Read(ctx, name, func(v *graph.View) (err error) {
			found, err = t.ofProject(ctx, v, f.Only, func() (_ *placement.Pool, err error) {
				if pool == nil {
					pool, err = t.Fleet.Pool(ctx, v.Tx, v.Now)
				}
				return pool, err
			})
			for i := range found {
				// An imported bead may be older than its project, but has not waited here for that long.
				if found[i].Since.Before(v.Project.CreatedAt) {
					found[i].Since = v.Project.CreatedAt
				}
			}
			return err
		})
		if deletedMeanwhile := f.Project == "" && problem.Code(err) == "project_not_found"; err != nil && !deletedMeanwhile {
			return nil, err
		}
		items = append(items, found...)
	}
	return items, nil
}

func (t *Triage) ofProject(ctx context.Context, v *graph.View, only string, pool func() (*placement.Pool, error)) ([]inbox.Item, error) {
	scope, err := v.InboxScope(ctx, only)
	if err != nil {
		return nil, err
	}
	beads, err := v.Inbox(ctx, scope)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(beads, isAboutHost) {
		agents, err := pool()
		if err != nil {
			return nil, err
		}
		beads = slices.DeleteFunc(beads, func(item inbox.Item) bool { return isAboutHost(item) && !agents.Enabled(item.AgentID) })
	}
	proposed, err := plans.Inbox(ctx, v, scope)
	if err != nil {
		return nil, err
	}
	dispatch, err := t.Scheduler.Inbox(ctx, v, scope, pool)
	items := slices.Concat(beads, proposed, dispatch)
	for i := range items {
		items[i].Since = cmp.Or(items[i].Since, v.Project.CreatedAt) // An imported bead may have no times.
	}
	return items, err
}

// isAboutHost reports whether an item of a project's own is about a host, which a person may have disabled or forgotten since.
func isAboutHost(item inbox.Item) bool { return item.AgentID != "" }

// Dismiss clears the named items, or with no ids all that can be, and returns them.
func (t *Triage) Dismiss(ctx context.Context, project string, ids []string) ([]inbox.Item, error) {
	items, err := t.gather(ctx, Filter{Project: project})
	if err != nil {
		return nil, err
	}
	items = slices.DeleteFunc(items, func(item inbox.Item) bool {
		if len(ids) == 0 {
			return !item.Dismissible
		}
		return !slices.Contains(ids, item.ID)
	})
	if i := slices.IndexFunc(items, func(item inbox.Item) bool { return !item.Dismissible }); i >= 0 {
		return nil, problem.New(problem.Conflict, "not_ended", "%s cannot be dismissed: it leaves the inbox when its cause does", items[i].ID)
	}
	for _, item := range items {
		switch {
		case item.RunID != 0:
			err = t.Runs.Dismiss(ctx, []int64{item.RunID})
		case webhook.OfItem(item.ID) != "":
			err = t.Webhooks.DismissDropped(ctx, webhook.OfItem(item.ID))
		case item.Kind == inbox.Budget:
			err = t.Graph.DismissUnpriced(ctx, item.Project, item.Worker)
		case item.LoginSpec != "":
			err = t.Fleet.ForgiveLogins(ctx, item.LoginSpec)
		case item.Project != "" && !isAboutHost(item):
			err = t.Changes.DismissDrop(ctx, item.Project)
		case item.Project != "":
			err = t.Graph.ForgiveHost(ctx, item.Project, item.Worker, item.AgentID)
		default:
			err = t.Fleet.ForgiveFaults(ctx, item.AgentID)
		}
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}
