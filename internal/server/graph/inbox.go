package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Inbox lists what, in the project's beads and their failures, needs a person. An item holds work
// only if that work is in scope; a nil scope is the whole project.
func (v *View) Inbox(ctx context.Context, scope []string) (items []inbox.Item, err error) {
	x := inboxReader{v, scope}
	sources := []func(context.Context) ([]inbox.Item, error){x.heldItems, x.unfinishedItems}
	if v.RunsWork() {
		sources = append(sources, x.unattendedItems, x.abandonedItems, x.cycleItems)
	}
	for _, source := range sources {
		found, err := source(ctx)
		if err != nil {
			return nil, err
		}
		items = append(items, found...)
	}
	return append(items, x.hostItems()...), nil
}

// InboxScope lists a bead, its descendants, and all that their work waits for. For "" it is nil, which is the whole project.
func (v *View) InboxScope(ctx context.Context, root string) ([]string, error) {
	family, err := v.Family(ctx, root)
	if err != nil || family == nil {
		return nil, err
	}
	wanted, err := v.Tx.InboxListWanted(ctx, v.Project.ID, family)
	if err != nil || len(wanted) == 0 {
		return family, err
	}
	waits, _, err := v.WaitGraph(ctx, true)
	return append(family, waits.Upstream(wanted)...), err
}

// RunsWork reports whether the project is more than a tracker, so that a bead which cannot be dispatched is a matter for its inbox.
func (v *View) RunsWork() bool {
	return len(v.Project.Settings.Workers) > 0 || v.Project.Settings.Dispatch.Enabled
}

// Command writes a heddle command on this project, for an item of the inbox.
func (v *View) Command(args ...string) string {
	return inbox.Command(append(args, "--project", v.Project.Name)...)
}

// inboxReader finds the items of one project.
type inboxReader struct {
	view  *View
	scope []string // This is nil for the whole project.
}

func (x inboxReader) beadItem(kind inbox.Kind, cause, id, title string) inbox.Item {
	return inbox.Item{ID: inbox.ID("bead", x.view.Project.Name, id, cause), Kind: kind, Title: title, Project: x.view.Project.Name, BeadID: id}
}

// InScope reports whether a bead is in a scope. A nil scope is the whole project.
func InScope(scope []string, id string) bool { return scope == nil || slices.Contains(scope, id) }

// waiter names a bead in scope that would be dispatched once the given one closed; or "". If that is stranded, its descendants count.
func (x inboxReader) waiter(ctx context.Context, id string, stranded bool) (string, error) {
	ids, err := x.view.Tx.InboxFindWaiter(ctx, db.InboxFindWaiterParams{ProjectID: x.view.Project.ID, BeadID: id, CannotStart: stranded, Scope: x.scope})
	return cmp.Or(ids...), err
}

func describeWaiter(waiter string) string {
	if waiter == "" {
		return ""
	}
	return ". Meanwhile " + waiter + " waits for it"
}

func (x inboxReader) heldItems(ctx context.Context) (items []inbox.Item, err error) {
	v := x.view
	rows, err := v.Tx.InboxListHeld(ctx, x.scope, v.Project.ID)
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		t := &bead.Tracked{
			Bead: bead.Bead{ID: r.ID, Type: r.Type, Status: r.Status, Labels: r.Labels, Template: r.Template, Unlisted: r.Unlisted},
			Hold: bead.Hold{Kind: r.HoldKind, Reason: r.HoldReason, Since: r.HoldSince}, LastAttempt: r.LastAttempt, Routing: v.routing,
		}
		if t.Hold.NeedsApproval() && t.Status == bead.Deferred {
			continue
		}
		item := x.beadItem(inbox.Kind(t.Hold.Kind), string(t.Hold.Kind), t.ID, r.Title)
		item.Detail, item.Since, item.Commands = t.Hold.Reason, t.Hold.Since, x.resolvingCommands(t)
		item.HoldsWork = r.Wanted && !t.IsPlan()
		item.Dated = t.Hold.Kind != bead.HoldStuck // Each import of an unreadable line holds it anew.
		if t.Hold.Kind == bead.HoldFailed {
			rejection, err := rejectionSince(ctx, v, t.ID, t.LastAttempt)
			if err != nil {
				return nil, err
			}
			if rejection != nil && rejection.BlamedBy != 0 { // The gate's or the reviewer's output says more than the worker's.
				item.Commands = slices.Insert(item.Commands, 1, inbox.Command("logs", rejection.BlamedBy.String()))
			}
		}
		if t.Hold.Kind == bead.HoldStuck {
			waiter, err := x.waiter(ctx, t.ID, true)
			if err != nil {
				return nil, err
			}
			item.HoldsWork = v.RunsWork() && r.Wanted && (t.Workable() && t.Status == bead.Open || waiter != "")
		}
		items = append(items, item)
	}
	return items, nil
}

// resolvingCommands lists the commands that end a bead's hold.
func (x inboxReader) resolvingCommands(t *bead.Tracked) []string {
	v := x.view
	retry, reject := v.Command("retry", t.ID), v.Command("reject", t.ID, "--reason", "REASON")
	answer, closeIt := v.Command("answer", t.ID, "ANSWER"), v.Command("close", t.ID, "--reason", "ANSWER")
	switch {
	case t.IsPlan():
		return []string{retry, v.Command("logs", t.ID), reject}
	case t.Hold.NeedsApproval():
		return []string{v.Command("approve", t.ID), reject}
	case t.FiledForPerson() && t.Routing.Dispatches(t.Type):
		return []string{closeIt, answer, reject}
	case t.FiledForPerson():
		return []string{closeIt, reject}
	case t.Hold.Kind == bead.HoldQuestion:
		return []string{answer, reject}
	default:
		return []string{retry, v.Command("logs", t.ID)}
	}
}

// unfinishedItems lists the epics, and other undispatched parents, that no validator will close. One for which no validation
// has started is listed only if work waits for it or a validator could judge it, since a tracker's long history has many.
func (x inboxReader) unfinishedItems(ctx context.Context) (items []inbox.Item, err error) {
	v := x.view
	rows, err := v.Tx.InboxListUnfinished(ctx, v.Project.ID, lists.Map(v.routing.DispatchedTypes(), func(t bead.Type) string { return string(t) }))
	if err != nil {
		return nil, err
	}
	validator := v.Project.Settings.EpicValidation.Worker
	unfinished := slices.DeleteFunc(lists.Map(rows, v.track), func(t *bead.Tracked) bool {
		return epic.SetAside(t, v.Now) != "" || t.Phase == bead.Awaiting && validator != ""
	})
	for _, t := range unfinished {
		waiter, err := x.waiter(ctx, t.ID, false)
		if err != nil {
			return nil, err
		}
		if waiter == "" && t.Phase == bead.Working && validator == "" {
			continue
		}
		complete, err := onlyClosedChildren(ctx, v, t)
		if err != nil {
			return nil, err
		}
		if waiter != "" || t.Phase != bead.Working || t.Type == bead.Epic && complete {
			item := x.unfinishedItem(t, complete)
			item.Detail += describeWaiter(waiter)
			item.HoldsWork = waiter != "" && v.RunsWork()
			items = append(items, item)
		}
	}
	return items, nil
}

func (x inboxReader) unfinishedItem(t *bead.Tracked, complete bool) inbox.Item {
	v := x.view
	item := x.beadItem(inbox.Stuck, "verdict", t.ID, t.Title)
	validate, closeIt := v.Command("epic", "validate", t.ID), v.Command("close", t.ID)
	switch {
	case t.Type != bead.Epic || t.Phase == bead.Working && !complete:
		workType := v.routing.WorkType(bead.Task)
		item.Detail = fmt.Sprintf("this %s has no open child, and no worker is given its type: close it, or make it a %s", t.Type, workType)
		item.Commands = []string{closeIt, v.Command("update", t.ID, "--type", string(workType))}
	case t.Phase == bead.Working:
		item.Detail = "the children of this epic are closed, and no validation has started: validate it, or close it"
		item.Commands = []string{validate, closeIt}
	case t.Phase == bead.Awaiting:
		item.Detail = "the children of this epic are closed, and the project has no validator: give a verdict, close it, or set epicValidation.worker"
		item.Commands = []string{v.Command("epic", "verdict", t.ID, "--met"), v.Command("epic", "verdict", t.ID, "--gap", "TITLE"), closeIt}
	default:
		item = x.beadItem(inbox.Failed, string(t.Phase), t.ID, t.Title)
		item.Detail, item.Commands = fmt.Sprintf("this epic is %s: %s", t.Phase, t.Failure), []string{validate, closeIt}
	}
	item.Since = t.UpdatedAt
	return item
}

// unattendedItems lists the beads that are in progress with no worker and no assignee. A coding agent that crashed leaves such beads in a bd file.
func (x inboxReader) unattendedItems(ctx context.Context) (items []inbox.Item, err error) {
	v := x.view
	rows, err := v.Tx.InboxListUnattended(ctx, v.Project.ID, v.Now)
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		waiter, err := x.waiter(ctx, r.ID, false)
		if err != nil {
			return nil, err
		}
		item := x.beadItem(inbox.Stuck, "unattended", r.ID, r.Title)
		item.Detail = fmt.Sprintf("its status is %.60s, with no worker and no assignee: open it, assign it, or close it%s", r.Status, describeWaiter(waiter))
		item.Since = r.UpdatedAt
		item.HoldsWork = waiter != ""
		item.Commands = []string{v.Command("update", r.ID, "--status", "open"), v.Command("update", r.ID, "--assignee", "NAME"), v.Command("close", r.ID)}
		items = append(items, item)
	}
	return items, nil
}

// abandonedItems lists the beads that wait for one that is absent, deleted, external or rejected, if only that keeps them or their children from going on.
func (x inboxReader) abandonedItems(ctx context.Context) (items []inbox.Item, err error) {
	v := x.view
	rows, err := v.Tx.InboxListAbandoned(ctx, v.Project.ID, v.Now)
	if err != nil {
		return nil, err
	}
	beads, err := v.link(ctx, rows)
	if err != nil {
		return nil, err
	}
	for _, t := range beads {
		i := slices.IndexFunc(t.Links, bead.Link.Abandoned)
		isWork := t.Workable() && t.Assignee == ""
		waitsAnyway := slices.ContainsFunc(t.Links, func(l bead.Link) bool { return l.Blocks() && !l.Abandoned() })
		if i < 0 || waitsAnyway || t.SetAside() != "" || !isWork && t.Type != bead.Epic && t.LiveChild == "" {
			continue
		}
		waiter, err := x.waiter(ctx, t.ID, true)
		if err != nil {
			return nil, err
		}
		item := x.beadItem(inbox.Stuck, "abandoned", t.ID, t.Title)
		item.Detail, item.Since = t.DescribeAbandoned(t.Links[i])+describeWaiter(waiter), t.UpdatedAt
		item.HoldsWork = InScope(x.scope, t.ID) && (isWork || waiter != "" || t.Phase != bead.Working)
		item.Commands = []string{v.Command("dep", "remove", t.ID, t.Links[i].Target)}
		if t.LiveChild == "" {
			item.Commands = append(item.Commands, v.Command("close", t.ID))
		}
		items = append(items, item)
	}
	return items, nil
}

// cycleItems lists the live beads that wait for each other.
func (x inboxReader) cycleItems(ctx context.Context) (items []inbox.Item, err error) {
	v := x.view
	if !v.Project.MayHaveCycles {
		return nil, nil
	}
	waits, _, err := v.WaitGraph(ctx, true)
	if err != nil {
		return nil, err
	}
	for _, cycle := range waits.Cycles() {
		members, err := v.GetMany(ctx, cycle)
		if err != nil {
			return nil, err
		}
		// A cycle may pass through a closed bead, to the children that another waits for.
		members = slices.DeleteFunc(members, func(t *bead.Tracked) bool { return !t.Status.Live() })
		if len(members) == 0 {
			continue
		}
		first := slices.MinFunc(members, func(a, b *bead.Tracked) int { return cmp.Compare(a.ID, b.ID) })
		item := x.beadItem(inbox.Stuck, "cycle", first.ID, first.Title)
		item.Detail, item.Since = "these beads wait for each other, so none can start: "+cycle.String(), first.UpdatedAt
		item.HoldsWork = slices.ContainsFunc(members, func(t *bead.Tracked) bool {
			return InScope(x.scope, t.ID) && t.Status == bead.Open && t.Queueable() && t.Assignee == "" && t.SetAsideBy == ""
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

// hostItems lists the hosts on which one of the project's workers is backed off.
func (x inboxReader) hostItems() (items []inbox.Item) {
	v := x.view
	for _, f := range v.Project.HostFailures {
		if _, defined := v.Project.Settings.Workers[f.Worker]; !f.Faulty() || !defined {
			continue
		}
		id := inbox.ID("host", v.Project.Name, f.Worker, f.AgentID)
		items = append(items, inbox.Item{
			ID: id, Kind: inbox.Stuck, Title: fmt.Sprintf("Worker %s fails on agent %s", f.Worker, f.AgentID), Detail: f.Describe(), Since: f.Since,
			Commands: []string{inbox.Command("inbox", "dismiss", id), inbox.Command("agents", "disable", f.AgentID)},
			Project:  v.Project.Name, AgentID: f.AgentID, Worker: f.Worker, Dismissible: true,
		})
	}
	return items
}

// NoteUnplaceable records which of a project's workers no agent can run, with an event for each that is new.
func (g *Graph) NoteUnplaceable(ctx context.Context, project string, items []inbox.Item) error {
	return g.Edit(ctx, project, func(e *Edit) error {
		for _, item := range items {
			if !slices.Contains(e.Project.Unplaceable, item.Worker) {
				e.NoteEvent(events.Event{Kind: "bead.unplaceable", BeadID: item.BeadID, Detail: item.Detail, Facts: &event.Facts{Worker: item.Worker}})
			}
		}
		e.Project.Unplaceable = lists.Map(items, func(item inbox.Item) string { return item.Worker })
		return nil
	})
}
