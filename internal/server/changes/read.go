package changes

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Filter narrows a list of changes.
type Filter struct {
	Bead        string
	States      string // with commas between
	NewestFirst bool
}

// List gives a page of a project's changes.
func (c *Changes) List(ctx context.Context, project string, f Filter, paging db.Paging) (db.Page[Change], error) {
	return graph.ReadValue(ctx, c.graph, project, func(v *graph.View) (page db.Page[Change], err error) {
		rows, err := listRows(ctx, v, f, paging)
		if err != nil {
			return page, err
		}
		cut := db.PageOf(paging, rows, func(row *db.Change) int64 { return row.ID })
		page.Next = cut.Next
		page.Items, err = present(ctx, v, cut.Items)
		return page, err
	})
}

func listRows(ctx context.Context, v *graph.View, f Filter, paging db.Paging) ([]*db.Change, error) {
	states, err := parseStates(f.States)
	if err != nil {
		return nil, err
	}
	if f.Bead != "" {
		if _, err := v.Get(ctx, f.Bead); err != nil {
			return nil, err
		}
	}
	var from int64
	if f.NewestFirst {
		from = math.MaxInt64
	}
	if err := paging.Position(&from); err != nil {
		return nil, err
	}
	if f.NewestFirst {
		return v.Tx.ChangeListNewestFirst(ctx, db.ChangeListNewestFirstParams{ProjectID: v.Project.ID, BeadID: f.Bead, Before: from, States: states, PageSize: paging.Fetch()})
	}
	return v.Tx.ChangeList(ctx, db.ChangeListParams{ProjectID: v.Project.ID, BeadID: f.Bead, After: from, States: states, PageSize: paging.Fetch()})
}

func parseStates(list string) (states []string, _ error) {
	known := lists.Map(landing.States, func(s landing.State) string { return string(s) })
	for _, state := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(known, state) {
			return nil, problem.Invalidf("%.100q is not a state of a change: use %s", state, strings.Join(known, ", "))
		}
		states = append(states, state)
	}
	return states, nil
}

// present adds what the changes' beads and the branch say of them.
func present(ctx context.Context, v *graph.View, rows []*db.Change) ([]Change, error) {
	beads, err := v.Tx.BeadGetMany(ctx, v.Project.ID, lists.Map(rows, func(row *db.Change) string { return row.BeadID }))
	byID := lists.Index(beads, func(b *db.Bead) string { return b.ID })
	return lists.Map(rows, func(row *db.Change) Change {
		c := changeOf(row)
		if b := byID[c.BeadID]; b != nil {
			c.Bead = graph.Track(b).ChangeFacts()
		}
		return Change{Change: c, Detail: c.Describe(v.Project.Branch), FileCount: row.FileCount, CreatedAt: row.CreatedAt, UpdatedAt: row.UpdatedAt}
	}), err
}

// Get reads one change, with its files.
func (c *Changes) Get(ctx context.Context, project, id string) (Change, error) {
	return graph.ReadValue(ctx, c.graph, project, func(v *graph.View) (Change, error) {
		change, err := getOne(ctx, v, id)
		if err == nil {
			change.Files, err = v.Tx.ChangeGetFiles(ctx, change.ID)
		}
		return change, err
	})
}

func getOne(ctx context.Context, v *graph.View, id string) (Change, error) {
	row, err := getRow(ctx, v, id)
	if err != nil {
		return Change{}, err
	}
	changes, err := present(ctx, v, []*db.Change{row})
	return changes[0], err
}

// Diff reads a change's unified diff.
func (c *Changes) Diff(ctx context.Context, project, id string) ([]byte, error) {
	return graph.ReadValue(ctx, c.graph, project, func(v *graph.View) ([]byte, error) {
		row, err := getRow(ctx, v, id)
		if err != nil {
			return nil, err
		}
		return v.Tx.ChangeGetDiff(ctx, row.ID)
	})
}

// Why says where a bead's change is, and what holds up the branch.
func Why(ctx context.Context, v *graph.View, beadID string, id int64) (found problem.Obstacles, _ error) {
	change, err := getOne(ctx, v, strconv.FormatInt(id, 10))
	if err != nil {
		return nil, err
	}
	switch {
	case change.State == landing.AwaitingApproval:
		found.Add(obstacle.Approval, "%s: %s; see heddle diff, then use heddle approve or heddle reject", beadID, change.Detail)
		return found, nil
	case change.State.InQueue():
		rows, err := activeRows(ctx, v)
		if err != nil {
			return nil, err
		}
		queue := landing.InOrder(lists.Map(rows, changeOf))
		place := 1 + slices.IndexFunc(queue, func(c *landing.Change) bool { return c.ID == id })
		found.Add(obstacle.Landing, "%s is number %d of %d in the queue for %s: %s", beadID, place, len(queue), v.Project.Branch.Name, change.Detail)
	default:
		found.Add(obstacle.Landing, "%s is on its way to %s: %s", beadID, v.Project.Branch.Name, change.Detail)
	}
	return append(found, Obstacles(v)...), nil
}

// Obstacles lists what is wrong with the project's branch or its remote.
func Obstacles(v *graph.View) (found problem.Obstacles) {
	for _, p := range v.Project.Branch.Problems(v.Now) {
		found.Add(p.Code, "%s", p.Detail)
	}
	return found
}

// Activity is what a project's merge queue is doing, apart from its peers.
type Activity struct {
	// Moving is true if it will go on with no peer and no person.
	Moving bool
	// Tidying is true while it has git work that no bead waits for, and that a run should see done: a first look at the remote, or deleting refs.
	Tidying bool
}

// ActivityOf reads the activity of a project's merge queue.
func ActivityOf(ctx context.Context, v *graph.View) (a Activity, _ error) {
	b := v.Project.Branch
	if b == nil {
		return a, nil
	}
	tasks, err := v.Tx.GitTaskList(ctx, v.Project.ID)
	a.Moving = b.Recovering(v.Now)
	for _, t := range tasks {
		switch t.Kind {
		case landing.LandTask:
			a.Moving, a.Tidying = a.Moving || !b.Refusal.Persistent(), a.Tidying || b.AwaitsFirstLook()
		case landing.ProbeTask:
			a.Moving = a.Moving || !b.Unreachable[t.AgentID].Persistent()
		case landing.PruneTask:
			a.Tidying = true
		}
	}
	return a, err
}
