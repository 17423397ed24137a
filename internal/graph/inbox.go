package graph

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/epic"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/inbox"
)

// Inbox lists what, in the project's beads and their failures, needs a person. An item holds work
// only if that work is in scope; a nil scope is the whole project.
func (v *View) Inbox(ctx context.Context, scope []string) (items []inbox.Item, err error) {
	sources := []func(context.Context, []string) ([]inbox.Item, error){v.heldItems, v.unfinishedItems}
	if v.RunsWork() {
		sources = append(sources, v.unattendedItems, v.abandonedItems, v.cycleItems)
	}
	for _, source := range sources {
		found, err := source(ctx, scope)
		if err != nil {
			return nil, err
		}
		items = append(items, found...)
	}
	return append(items, v.hostItems()...), nil
}

// RunsWork reports whether the project is more than a tracker, so that a bead which cannot be dispatched is a matter for its inbox.
func (v *View) RunsWork() bool {
	return len(v.Project.Settings.Workers) > 0 || v.Project.Settings.Dispatch.Enabled
}

// Command writes a heddle command on this project, for an item of the inbox.
func (v *View) Command(args ...string) string {
	return inbox.Command(append(args, "--project", v.Project.Name)...)
}

func (v *View) beadItem(kind inbox.Kind, cause, id, title string) inbox.Item {
	return inbox.Item{ID: inbox.ID("bead", v.Project.Name, id, cause), Kind: kind, Title: title, Project: v.Project.Name, BeadID: id}
}

func inScope(scope []string, id string) bool { return scope == nil || slices.Contains(scope, id) }

func (v *View) heldItems(ctx context.Context, scope []string) (items []inbox.Item, err error) {
	rows, err := v.Tx.InboxListHeld(ctx, scope, v.Project.ID)
	for _, r := range rows {
		b := bead.Bead{ID: r.ID, Type: r.Type, Status: r.Status, Labels: r.Labels, Template: r.Template, Unlisted: r.Unlisted}
		hold := bead.Hold{Kind: r.HoldKind, Reason: r.HoldReason, Since: r.HoldSince}
		if hold.NeedsApproval() && b.Status == bead.Deferred {
			continue
		}
		item := v.beadItem(inbox.Kind(hold.Kind), string(hold.Kind), r.ID, r.Title)
		item.Detail, item.Since, item.Commands = hold.Reason, hold.Since, v.waysOn(r.ID, hold)
		item.HoldsWork = r.Wanted && (hold.Kind != bead.HoldStuck || b.Workable() && b.Status == bead.Open && v.RunsWork())
		items = append(items, item)
	}
	return items, err
}

// waysOn lists the commands that end a hold.
func (v *View) waysOn(id string, hold bead.Hold) []string {
	retry, reject := v.Command("retry", id), v.Command("reject", id, "--reason", "REASON")
	switch {
	case hold.NeedsApproval():
		return []string{v.Command("approve", id), reject}
	case hold.Kind == bead.HoldQuestion:
		return []string{v.Command("comment", id, "ANSWER") + " && " + retry, reject}
	default:
		return []string{retry, v.Command("logs", id)}
	}
}

// unfinishedItems lists the epics that no validator will move on, and the like of other types. One for
// which no validation has started is listed only if work waits for it, since a long history has many.
func (v *View) unfinishedItems(ctx context.Context, scope []string) (items []inbox.Item, err error) {
	rows, err := v.Tx.InboxListUnfinished(ctx, v.Project.ID)
	if err != nil {
		return nil, err
	}
	validator := v.Project.Settings.EpicValidation.Worker
	unfinished := slices.DeleteFunc(db.Map(rows, Track), func(t *bead.Tracked) bool {
		return epic.SetAside(t, v.Now) != "" || t.Phase == bead.Awaiting && validator != ""
	})
	for _, t := range unfinished {
		waiters, err := v.Tx.InboxFindWaiter(ctx, scope, t.ID, v.Project.ID)
		if err != nil {
			return nil, err
		}
		item := v.unfinishedItem(t)
		if len(waiters) > 0 {
			item.Detail += ". Meanwhile " + waiters[0] + " waits for it"
			item.HoldsWork = v.RunsWork() && inScope(scope, t.ID)
		}
		if len(waiters) > 0 || t.Phase != bead.Working {
			items = append(items, item)
		}
	}
	return items, nil
}

func (v *View) unfinishedItem(t *bead.Tracked) inbox.Item {
	item := v.beadItem(inbox.Stuck, "verdict", t.ID, t.Title)
	validate, closeIt := v.Command("epic", "validate", t.ID), v.Command("close", t.ID)
	switch {
	case t.Type != bead.Epic || t.Phase == bead.Working && t.Origin != "":
		item.Detail = fmt.Sprintf("this %s has no open child, and no worker is given its type: close it, or make it a task", t.Type)
		item.Commands = []string{closeIt, v.Command("update", t.ID, "--type", "task")}
	case t.Phase == bead.Working:
		item.Detail = "the children of this epic are closed, and no validation has started: validate it, or close it"
		item.Commands = []string{validate, closeIt}
	case t.Phase == bead.Awaiting:
		item.Detail = "the children of this epic are closed, and the project has no validator: give a verdict, close it, or set epicValidation.worker"
		item.Commands = []string{v.Command("epic", "verdict", t.ID, "--met"), v.Command("epic", "verdict", t.ID, "--gap", "TITLE"), closeIt}
	default:
		item = v.beadItem(inbox.Failed, string(t.Phase), t.ID, t.Title)
		item.Detail, item.Commands = fmt.Sprintf("this epic is %s: %s", t.Phase, t.Failure), []string{validate, closeIt}
	}
	item.Since = t.UpdatedAt
	return item
}

// unattendedItems lists the beads that are in progress with nobody, if work waits for them. A coding agent that crashed leaves such beads in a bd file.
func (v *View) unattendedItems(ctx context.Context, scope []string) (items []inbox.Item, err error) {
	rows, err := v.Tx.InboxListUnattended(ctx, v.Project.ID, v.Now)
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		waiters, err := v.Tx.InboxFindWaiter(ctx, scope, r.ID, v.Project.ID)
		if err != nil {
			return nil, err
		}
		if len(waiters) == 0 {
			continue
		}
		item := v.beadItem(inbox.Stuck, "unattended", r.ID, r.Title)
		item.Detail = "it is in progress, with no worker and no assignee: open it, assign it, or close it. Meanwhile " + waiters[0] + " waits for it"
		item.Since, item.HoldsWork = r.UpdatedAt, inScope(scope, r.ID)
		item.Commands = []string{v.Command("update", r.ID, "--status", "open"), v.Command("update", r.ID, "--assignee", "NAME"), v.Command("close", r.ID)}
		items = append(items, item)
	}
	return items, nil
}

// abandonedItems lists the beads that wait for one that is absent, deleted or external.
func (v *View) abandonedItems(ctx context.Context, scope []string) (items []inbox.Item, err error) {
	rows, err := v.Tx.InboxListGated(ctx, v.Project.ID, v.Now)
	if err != nil {
		return nil, err
	}
	beads, err := v.link(ctx, rows)
	for _, t := range beads {
		i := slices.IndexFunc(t.Links, bead.Link.Abandoned)
		if i < 0 {
			continue
		}
		item := v.beadItem(inbox.Stuck, "abandoned", t.ID, t.Title)
		item.Detail, item.Since, item.HoldsWork = t.DescribeAbandoned(t.Links[i]), t.UpdatedAt, inScope(scope, t.ID)
		item.Commands = []string{v.Command("dep", "remove", t.ID, t.Links[i].Target), v.Command("close", t.ID)}
		items = append(items, item)
	}
	return items, err
}

// cycleItems lists the live beads that wait for each other.
func (v *View) cycleItems(ctx context.Context, scope []string) (items []inbox.Item, err error) {
	if !v.Project.MayHaveCycles {
		return nil, nil
	}
	web, _, err := v.web(ctx, true)
	if err != nil {
		return nil, err
	}
	for _, cycle := range web.Cycles() {
		members, err := v.GetMany(ctx, cycle)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(members, func(t *bead.Tracked) bool { return t.ID == slices.Min(cycle) })
		if i < 0 || len(members) < len(slices.Compact(slices.Sorted(slices.Values(cycle)))) || slices.ContainsFunc(members, isNotLive) {
			continue
		}
		item := v.beadItem(inbox.Stuck, "cycle", members[i].ID, members[i].Title)
		item.Detail, item.Since = "these beads wait for each other, so none can start: "+cycle.String(), members[i].UpdatedAt
		item.HoldsWork = slices.ContainsFunc(members, func(t *bead.Tracked) bool {
			return inScope(scope, t.ID) && t.Status == bead.Open && t.Queueable() && t.Assignee == "" && t.SetAsideBy == ""
		})
		for _, t := range members {
			if j := slices.IndexFunc(t.Edges, func(e bead.Edge) bool { return e.Type.Waits() && slices.Contains(cycle, e.Target) }); j >= 0 {
				item.Commands = []string{v.Command("dep", "remove", t.ID, t.Edges[j].Target)}
			}
		}
		item.Commands = append(item.Commands, v.Command("dep", "cycles"))
		items = append(items, item)
	}
	return items, nil
}

func isNotLive(t *bead.Tracked) bool { return !t.Status.Live() }

// hostItems lists the hosts on which one of the project's workers is backed off.
func (v *View) hostItems() (items []inbox.Item) {
	for _, f := range v.Project.HostFailures {
		if _, defined := v.Project.Settings.Workers[f.Worker]; !f.Faulty() || !defined {
			continue
		}
		id := inbox.ID("host", v.Project.Name, f.Worker, f.AgentID)
		items = append(items, inbox.Item{
			ID: id, Kind: inbox.Stuck, Title: fmt.Sprintf("Worker %s fails on agent %s", f.Worker, f.AgentID), Detail: describeHost(f), Since: f.Since,
			Commands: []string{inbox.Command("inbox", "dismiss", id), inbox.Command("agents", "disable", f.AgentID)},
			Project:  v.Project.Name, AgentID: f.AgentID, Worker: f.Worker, Dismissible: true,
		})
	}
	return items
}

// NoteUnplaceable records which of a project's workers no agent can run, with an event for each that is new.
func (g *Graph) NoteUnplaceable(ctx context.Context, project string, items []inbox.Item) error {
	return g.edit(ctx, project, func(e *Edit) error {
		for _, item := range items {
			if !slices.Contains(e.Project.Unplaceable, item.Worker) {
				e.noteEvent(events.Event{Kind: "bead.unplaceable", BeadID: item.BeadID, Detail: item.Detail})
			}
		}
		e.Project.Unplaceable = db.Map(items, func(item inbox.Item) string { return item.Worker })
		return nil
	})
}
