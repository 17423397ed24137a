package changes

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	queueShown = 200
	// defaultFetchWait is for up to two git tasks, since one that has begun already may have missed a push.
	defaultFetchWait = 10 * time.Second
	fetchPoll        = 25 * time.Millisecond
)

// Branch is a project's branch as the API returns it.
type Branch struct {
	*landing.Branch
	// Queue has the changes on their way: those in the queue in order, then the others.
	Queue     []Change
	Obstacles problem.Obstacles
	// Stale is true if a look was asked for, and no host made it in time.
	Stale bool
}

// Branch reads a project's branch.
func (c *Changes) Branch(ctx context.Context, project string) (Branch, error) {
	return graph.ReadValue(ctx, c.graph, project, func(v *graph.View) (Branch, error) {
		if err := checkRepository(v); err != nil {
			return Branch{}, err
		}
		rows, err := activeRows(ctx, v)
		if err != nil {
			return Branch{}, err
		}
		slices.SortStableFunc(rows, func(a, b *db.Change) int { return landing.CompareOrder(changeOf(a), changeOf(b)) })
		b := Branch{Branch: v.Project.Branch, Obstacles: Obstacles(v)}
		if len(rows) > 0 {
			b.Obstacles = append(v.Project.Rules().Halted(), b.Obstacles...)
		}
		b.Queue, err = present(ctx, v, rows[:min(len(rows), queueShown)])
		return b, err
	})
}

func activeRows(ctx context.Context, v *graph.View) ([]*db.Change, error) {
	rows, err := v.Tx.ChangeListOpen(ctx, v.Project.ID, nil)
	return slices.DeleteFunc(rows, func(row *db.Change) bool { return !row.State.Active() }), err
}

// Fetch has a host look at the remote, waits a little for that, and reads the branch.
func (c *Changes) Fetch(ctx context.Context, project string) (Branch, error) {
	fresh, err := c.fetch(ctx, project)
	if err != nil {
		return Branch{}, err
	}
	b, err := c.Branch(ctx, project)
	b.Stale = !fresh
	return b, err
}

// fetch reports whether a host has looked at the remote since it was called.
func (c *Changes) fetch(ctx context.Context, project string) (fresh bool, err error) {
	var asked time.Time
	err = c.editQueue(ctx, project, func(_ *graph.Edit, q *landing.Queue) error {
		asked = q.Now
		q.Branch.TryNow(q.Now)
		return nil
	})
	for deadline, looking := time.Now().Add(cmp.Or(c.FetchWait, defaultFetchWait)), true; err == nil && looking && !fresh && time.Now().Before(deadline); {
		err = c.graph.Read(ctx, project, func(v *graph.View) error {
			tasks, err := v.Tx.GitTaskList(ctx, v.Project.ID)
			looking, fresh = len(tasks) > 0, v.Project.Branch.LookedSince(asked)
			return err
		})
		if looking && !fresh {
			time.Sleep(fetchPoll)
		}
	}
	return fresh, err
}

// CatchUp files a chore whose change is the merge of the remote's HEAD, unless one is under way. If no host can look now, the queue finds out what to merge.
// As a bead, the merge needs no states of its own: it can be canceled, explained, and given to a worker if it conflicts.
func (c *Changes) CatchUp(ctx context.Context, project string) (chore graph.Bead, err error) {
	fresh, err := c.fetch(ctx, project)
	if err != nil {
		return chore, err
	}
	err = c.graph.Edit(ctx, project, func(e *graph.Edit) error {
		if err := checkRepository(e.View); err != nil {
			return err
		}
		b := e.Project.Branch
		if err := e.TakeMany(ctx, []string{b.CatchUp}); err != nil {
			return err
		}
		t := e.Taken(b.CatchUp)
		if t == nil || !t.Status.Live() {
			if fresh && b.Seen.Behind == 0 {
				return problem.New(problem.Conflict, "not_behind", "%s", b.DescribeNothingToMerge())
			}
			if t, err = c.fileMerge(ctx, e); err != nil {
				return err
			}
		}
		chore, err = e.FlushAndRead(ctx, t.ID)
		return err
	})
	return chore, err
}

func (c *Changes) fileMerge(ctx context.Context, e *graph.Edit) (*bead.Tracked, error) {
	title, description := e.Project.Branch.DescribeMerge()
	kind := e.Project.Settings.Routing().WorkType(bead.Chore) // A worker gets it if it conflicts.
	t, err := e.Create(ctx, &bead.Draft{Title: title, Description: description, Type: string(kind), Priority: new(0)})
	if err != nil {
		return nil, err
	}
	ids, err := e.Tx.ChangeInsert(ctx, db.ChangeInsertParams{
		ProjectID: e.Project.ID, BeadID: t.ID, URL: e.Project.Branch.URL, Name: "merge-" + strings.ToLower(rand.Text()[:16]),
		Location: landing.OnRemote, State: landing.Saved, Files: []string{}, Diff: []byte{},
	})
	if err != nil {
		return nil, err
	}
	t.SetStatus(bead.InProgress, e.Now)
	t.Landing.Change = ids[0]
	return t, c.lander.edit(ctx, e, ids, func(q *landing.Queue) error {
		q.SubmitMerge(q.Change(ids[0]))
		return nil
	})
}
