package watcher

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	// lookTimeout bounds a look at a project that is very large, or whose statements hang.
	lookTimeout = 30 * time.Second
	// maxRaces is how often a look is made again because another was stored first. After that, it is left to the next round.
	maxRaces = 3
)

// look is one comparison of a project, or of the fleet, with what was last seen of it.
type look struct {
	projectID int64 // 0 for the fleet
	project   string
	occasion  occasion
	// stored was read no later than the items. If it is still stored when this look is, no later look has been.
	stored, next     db.Watch
	seen             inbox.Seen
	inDoubt          bool
	ownAgentsStopped bool // The replica is stopping, and its agents and all dispatch end with it.
	now              time.Time
	// added are the items to announce, and finished is the event of the project's work finishing, or nil.
	added    []inbox.Item
	finished *events.Event
}

func (w *Watcher) begin(ctx context.Context, tx *db.Tx, projectID int64, now time.Time, o occasion) (*look, error) {
	l := &look{projectID: projectID, now: now, occasion: o, ownAgentsStopped: o == atShutdown && len(w.triage.Fleet.OwnAgents) > 0}
	row, err := tx.WatchGet(ctx, projectID)
	switch {
	case err == nil:
		l.stored, l.next = *row, *row
	case !errors.Is(err, db.ErrNoRows):
		return nil, err
	}
	l.next.DueAt = time.Time{}
	if l.stored.SeenItems != nil {
		_ = json.Unmarshal(l.stored.SeenItems, &l.seen) // compare encoded it.
	}
	agents, err := tx.WatchAgents(ctx, now.Add(-w.triage.Fleet.OnlineWindow))
	if err != nil {
		return nil, err
	}
	l.inDoubt = agents.AnySilent
	return l, nil
}

func (l *look) compare(items []inbox.Item) (err error) {
	l.added, l.seen = l.seen.Compare(inbox.Look{
		Items: items, Now: l.now, Last: l.occasion != routine, AgentsInDoubt: l.inDoubt, OwnAgentsStopped: l.ownAgentsStopped, NewsFrom: l.stored.UpgradedAt,
	})
	if l.seen.Pending() {
		l.dueBy(l.now.Add(inbox.StuckGrace))
	}
	l.next.SeenItems = nil
	if len(l.seen) > 0 {
		l.next.SeenItems, err = json.Marshal(l.seen)
	}
	return err
}

// dueBy asks for another look no later than a time. It ignores one that is zero or past.
func (l *look) dueBy(at time.Time) {
	if at.After(l.now) && (l.next.DueAt.IsZero() || at.Before(l.next.DueAt)) {
		l.next.DueAt = at
	}
}

// lookAtFleet announces the items of agents and runs. Any event may bear on those, so its position is that of the whole feed.
func (w *Watcher) lookAtFleet(ctx context.Context, position int64, s scope) error {
	return w.lookAndStore(ctx, func(ctx context.Context) (l *look, err error) {
		err = w.db.Read(ctx, func(tx *db.Tx) error {
			now, err := tx.Now(ctx)
			if err != nil {
				return err
			}
			l, err = w.begin(ctx, tx, 0, now, s.occasion)
			return err
		})
		if err != nil {
			return nil, err
		}
		if due := !l.stored.DueAt.IsZero() && !l.stored.DueAt.After(l.now); !s.sweep && !due && l.stored.SeenPosition == position {
			return nil, nil
		}
		l.next.SeenPosition = position
		items, err := w.triage.OfFleet(ctx)
		if err != nil {
			return nil, err
		}
		return l, l.compare(items)
	})
}

func (w *Watcher) lookAtProject(ctx context.Context, p *db.WatchListProjectsRow, o occasion) error {
	err := w.lookAndStore(ctx, func(ctx context.Context) (l *look, err error) {
		read := func(v *graph.View) error {
			l, err = w.begin(ctx, v.Tx, v.Project.ID, v.Now, o)
			if err != nil {
				return err
			}
			l.project, l.next.SeenPosition = p.Name, p.Position
			return w.readProject(ctx, v, l)
		}
		if o == routine {
			err = w.triage.Graph.TryRead(ctx, p.ID, p.Name, read)
		} else {
			err = w.triage.Graph.Read(ctx, p.Name, read)
		}
		return l, err
	})
	switch {
	case errors.Is(err, graph.ErrLocked): // It is left to the next round, so that it holds up no other project.
		w.Wake()
		return nil
	case problem.Code(err) == "project_not_found": // It was deleted meanwhile.
		return nil
	}
	return err
}

func (w *Watcher) readProject(ctx context.Context, v *graph.View, l *look) error {
	items, err := w.triage.OfProject(ctx, v, "")
	if err != nil {
		return err
	}
	if err := l.compare(items); err != nil {
		return err
	}
	due, err := v.Tx.WatchProjectDue(ctx, v.Project.ID, v.Now, w.triage.Fleet.LostAfter.Seconds())
	if err != nil {
		return err
	}
	l.dueBy(due)
	return w.checkFinished(ctx, v, l, items)
}

// lookAndStore stores the look that read gives, unless that is nil.
func (w *Watcher) lookAndStore(ctx context.Context, read func(context.Context) (*look, error)) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	for range maxRaces {
		l, err := read(ctx)
		if err != nil || l == nil || !l.differs() {
			return err
		}
		stored, err := w.store(ctx, l)
		if err != nil || stored {
			return err
		}
	}
	w.Wake()
	return nil
}

func (l *look) differs() bool {
	a, b := l.stored, l.next
	return a.Generation == 0 || a.SeenPosition != b.SeenPosition || !a.DueAt.Equal(b.DueAt) || !bytes.Equal(a.SeenItems, b.SeenItems) || l.finished != nil
}

// store reports false, and writes nothing, if another look was stored first.
func (w *Watcher) store(ctx context.Context, l *look) (stored bool, err error) {
	err = w.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		rows, err := tx.WatchPut(ctx, db.WatchPutParams{
			ProjectID: l.projectID, Generation: l.stored.Generation, SeenPosition: l.next.SeenPosition, SeenItems: l.next.SeenItems, DueAt: l.next.DueAt,
			FinishedAt: l.next.FinishedAt, FinishedWorkAt: l.next.FinishedWorkAt, FinishedCommit: l.next.FinishedCommit,
		})
		stored = rows > 0
		if err != nil || !stored {
			return err
		}
		return l.writeEvents(ctx, tx)
	})
	return stored, err
}

func (l *look) writeEvents(ctx context.Context, tx *db.Tx) error {
	logs := map[string]*events.Log{l.project: {}} // An item that the fleet's look finds may be a project's.
	projects := []string{l.project}
	each, rest := inbox.Limit(l.added, l.now)
	if len(rest) > 0 {
		summary := addedEvent(inbox.Summary(l.project, rest))
		summary.Facts.Item.More = len(rest)
		logs[l.project].Add(summary)
	}
	for _, item := range each {
		if !slices.Contains(projects, item.Project) {
			projects, logs[item.Project] = append(projects, item.Project), &events.Log{}
		}
		logs[item.Project].Add(addedEvent(item))
	}
	if l.finished != nil {
		logs[l.project].Add(*l.finished)
	}
	for _, project := range projects {
		if err := logs[project].Write(ctx, tx, project, l.now); err != nil {
			return err
		}
	}
	return nil
}

func addedEvent(item inbox.Item) events.Event {
	return events.Event{
		Kind: event.InboxAdded, Actor: events.System, Detail: item.Detail, BeadID: item.BeadID, AgentID: item.AgentID, RunID: item.RunID,
		Facts: &event.Facts{
			ChangeID: item.ChangeID, Worker: item.Worker,
			Item: &event.Item{ID: item.ID, Kind: string(item.Kind), Title: item.Title, Commands: db.NotNull(item.Commands)},
		},
	}
}
