package changes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// storedQueue is a queue as it was loaded, so that only what has changed is written.
type storedQueue struct {
	changes map[int64]storedChange
	tasks   map[int64]landing.Task
}

type storedChange struct {
	row  *db.Change
	json []byte
}

// encode is for comparing. The values came from JSON or hold only what encodes.
func encode(values ...any) []byte {
	text, _ := json.Marshal(values)
	return text
}

func encodeChange(c *landing.Change) []byte { return encode(c.State, c.Location, c.Work, c.Progress) }

func (l *Lander) load(ctx context.Context, e *graph.Edit, also []int64) (*landing.Queue, storedQueue, error) {
	p := e.Project
	q := &landing.Queue{Policy: p.Settings.Landing(), Branch: p.Branch.Clone(), Dispatching: p.Dispatching(), Now: e.Now}
	stored := storedQueue{changes: map[int64]storedChange{}, tasks: map[int64]landing.Task{}}
	rows, err := e.Tx.ChangeListOpen(ctx, p.ID, slices.Concat(also, lists.Map(q.Branch.Orders, func(o landing.Order) int64 { return o.Change })))
	if err != nil {
		return nil, stored, err
	}
	for _, row := range rows {
		c := changeOf(row)
		q.Changes, stored.changes[c.ID] = append(q.Changes, c), storedChange{row, encodeChange(c)}
	}
	tasks, err := e.Tx.GitTaskList(ctx, p.ID)
	if err != nil {
		return nil, stored, err
	}
	for _, row := range tasks {
		task := landing.Task{ID: row.ID, AgentID: row.AgentID, Kind: row.Kind, Started: row.Started, Writes: row.Writes}
		q.Tasks, stored.tasks[task.ID] = append(q.Tasks, &task), task
	}
	q.Hosts, err = l.hosts(ctx, e.View)
	if err != nil {
		return nil, stored, err
	}
	return q, stored, readBeads(ctx, e, q)
}

// hosts lists the agents whose git may be used for the project's repository.
func (l *Lander) hosts(ctx context.Context, v *graph.View) (landing.Hosts, error) {
	rows, err := v.Tx.AgentListWithRepositories(ctx, l.fleet.LostAfter.Seconds())
	hosts := landing.Hosts{}
	for _, row := range rows {
		a := &row.Agent
		if slices.Contains(a.Features, string(placement.Checkouts)) && placement.AllowsRepository(a.Repositories, v.Project.Settings.Repository.URL) {
			hosts[a.ID] = landing.Host{Online: l.fleet.Online(a, v.Now), Enabled: a.Enabled, Lost: row.Lost}
		}
	}
	return hosts, err
}

func (l *Lander) store(ctx context.Context, e *graph.Edit, q *landing.Queue, stored storedQueue) error {
	for _, c := range q.Changes {
		was := stored.changes[c.ID]
		if bytes.Equal(was.json, encodeChange(c)) {
			continue
		}
		e.Project.MarkChanged() // It may have freed a footprint.
		params := db.ChangeUpdateParams{ID: c.ID, Work: c.Work, Location: c.Location, State: c.State, Progress: c.Progress, Open: c.Open(), UpdatedAt: updatedAt(q, c, was.row)}
		if err := e.Tx.ChangeUpdate(ctx, params); err != nil {
			return err
		}
	}
	if !bytes.Equal(encode(e.Project.Branch), encode(q.Branch)) {
		e.Project.Branch = q.Branch
		e.Project.MarkChanged()
	}
	return l.storeTasks(ctx, e, q.Tasks, stored.tasks)
}

// updatedAt moves on only when a person would see a difference. The changes of one push get times in the order of their commits.
func updatedAt(q *landing.Queue, c *landing.Change, was *db.Change) time.Time {
	if c.State == was.State && c.Wants == was.Progress.Wants {
		return was.UpdatedAt
	}
	return q.Now.Add(time.Duration(max(0, slices.Index(q.Landed, c))) * time.Microsecond)
}

func (l *Lander) storeTasks(ctx context.Context, e *graph.Edit, tasks []*landing.Task, stored map[int64]landing.Task) error {
	for _, t := range tasks {
		var err error
		switch {
		case t.ID == 0:
			err = e.Tx.GitTaskInsert(ctx, e.Project.ID, t.AgentID, t.Kind)
			e.Tx.AfterCommit(func() { l.hub.Agents(t.AgentID) })
		case *t != stored[t.ID]:
			err = e.Tx.GitTaskSetStarted(ctx, t.Writes, t.ID)
		}
		if err != nil {
			return err
		}
		delete(stored, t.ID)
	}
	for id := range stored {
		if err := e.Tx.GitTaskDelete(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// noteEvents writes what the queue has done in the history.
func noteEvents(e *graph.Edit, q *landing.Queue) {
	for _, event := range q.Events {
		e.NoteEvent(events.Event{
			Kind: event.Kind, Actor: cmp.Or(event.Actor, events.System), BeadID: event.BeadID, AgentID: event.AgentID, Peer: event.Peer, Detail: event.Detail,
			Facts: &event.Facts,
		})
	}
	q.Events = nil
}
