package changes

import (
	"context"
	"slices"
	"strconv"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Inbox lists the changes that await approval, and what is wrong with the branch or its remote. A nil scope is the whole project.
// checkoutsWait says whether an attempt in scope waits for a checkout.
func Inbox(ctx context.Context, v *graph.View, scope []string, checkoutsWait bool) (items []inbox.Item, err error) {
	if v.Project.Branch == nil {
		return nil, nil
	}
	rows, err := v.Tx.ChangeListOpen(ctx, v.Project.ID, nil)
	if err != nil {
		return nil, err
	}
	awaiting, err := present(ctx, v, slices.DeleteFunc(slices.Clone(rows), func(row *db.Change) bool { return row.State != landing.AwaitingApproval }))
	for _, c := range awaiting {
		items = append(items, inbox.Item{
			ID: inbox.ID("bead", v.Project.Name, c.BeadID, "change"), Kind: inbox.Approval, Title: c.Bead.Title, Detail: c.Detail, Since: c.UpdatedAt,
			Project: v.Project.Name, BeadID: c.BeadID, ChangeID: c.ID, HoldsWork: graph.InScope(scope, c.BeadID),
			Commands: approvalCommands(v, c),
		})
	}
	changesWait := slices.ContainsFunc(rows, func(row *db.Change) bool {
		return row.State.Active() && row.State != landing.AwaitingApproval && graph.InScope(scope, row.BeadID)
	})
	for _, p := range v.Project.Branch.Problems(v.Now) {
		items = append(items, inbox.Item{
			ID: inbox.ID("project", v.Project.Name, p.Code), Kind: inbox.Stuck, Title: p.Title, Detail: p.Detail, Since: p.Since, Project: v.Project.Name,
			HoldsWork: changesWait || checkoutsWait && p.Code == obstacle.RepositoryUnreachable, Commands: commandsFor(v, p, rows),
		})
	}
	if b := v.Project.Branch; b.Dropped.Commit != "" {
		p := b.DescribeDrop()
		id := inbox.ID("project", v.Project.Name, p.Code)
		items = append(items, inbox.Item{
			ID: id, Kind: inbox.Stuck, Title: p.Title, Detail: p.Detail, Since: p.Since, Project: v.Project.Name, Dismissible: true,
			Commands: []string{v.Command("changes", "--state", string(landing.Landed)), inbox.Command("inbox", "dismiss", id)},
		})
	}
	return items, err
}

// DismissDrop clears the item about landed work that was taken off the project's branch.
func (c *Changes) DismissDrop(ctx context.Context, project string) error {
	return c.editQueue(ctx, project, func(_ *graph.Edit, q *landing.Queue) error {
		q.Branch.Dropped = landing.Drop{}
		return nil
	})
}

// approvalCommands name the change, so that a person approves what they have read and no later one.
func approvalCommands(v *graph.View, c Change) []string {
	id := strconv.FormatInt(c.ID, 10)
	commands := []string{
		v.Command("diff", c.BeadID, "--change", id), v.Command("approve", c.BeadID, "--change", id),
		v.Command("reject", c.BeadID, "--change", id, "--reason", "REASON"),
	}
	if c.LacksReview() {
		commands = append(commands, v.Command("logs", c.BeadID, "--review"), v.Command("retry", c.BeadID))
	}
	return commands
}

func commandsFor(v *graph.View, p landing.Problem, open []*db.Change) []string {
	switch p.Code {
	case obstacle.BranchRed:
		commands := []string{inbox.Command("logs", v.Project.Branch.RedPeer.String()), v.Command("create", "FIX")}
		if queue := landing.InOrder(lists.Map(open, changeOf)); len(queue) > 0 {
			commands = append(commands, v.Command("retry", queue[0].BeadID))
		}
		return commands
	case obstacle.NoGitHost:
		return []string{inbox.Command("agents")}
	}
	return []string{v.Command("status")}
}
