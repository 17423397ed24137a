package graph

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/fleet"
	"github.com/heddle-run/heddle/internal/peer"
	"github.com/heddle-run/heddle/internal/problem"
)

// Edit is a change to a project whose row is locked. Beads are taken, changed in
// memory by the rules, and flushed; Flush works out what follows from the changes.
type Edit struct {
	View
	actor  string
	orders *fleet.Orders
	stored db.Project

	taken    map[string]*change
	changes  []*change // the same, in order
	ripple   ripple
	released map[string]*Queued // nil outside a pass
	log      events.Log
	stops    []stop
	stirred  bool // something changed that dispatch may care about
}

// change is a bead as it was taken, and as it is now.
type change struct {
	before, after *bead.Tracked // before is nil for a new bead
	noted         bool          // its event is written already
	touched       bool          // its line differs in what Compare does not see, such as a comment
	dismissed     bool          // its peer has ended by itself
	// where places a refusal of its edge to a target in the request.
	where func(target string) []any
}

type stop struct {
	peer   peer.ID
	reason string
}

// NewEdit begins a change that Heddle itself makes to a project that tx has locked.
// The caller ends it with Finish, and then applies the orders.
func NewEdit(tx *db.Tx, project db.Project, now time.Time, orders *fleet.Orders) *Edit {
	return &Edit{View: View{Tx: tx, Project: &project, Now: now}, actor: events.System, orders: orders, stored: project, taken: map[string]*change{}, ripple: newRipple()}
}

// take loads a bead to change it. What is changed after the next Flush is not stored.
func (e *Edit) take(ctx context.Context, id string) (*bead.Tracked, error) {
	if err := e.takeMany(ctx, []string{id}); err != nil {
		return nil, err
	}
	if c := e.taken[id]; c != nil {
		return c.after, nil
	}
	return nil, problem.Missing("bead", id)
}

// takeMany takes those of the beads that exist; get then gives each.
func (e *Edit) takeMany(ctx context.Context, ids []string) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return e.taken[id] != nil })
	slices.Sort(ids)
	for chunk := range slices.Chunk(slices.Compact(ids), chunkSize) {
		beads, err := e.GetMany(ctx, chunk)
		if err != nil {
			return err
		}
		for _, t := range beads {
			e.hold(t)
		}
	}
	return nil
}

// get returns a bead that was taken, or nil.
func (e *Edit) get(id string) *bead.Tracked {
	if c := e.taken[id]; c != nil {
		return c.after
	}
	return nil
}

// hold takes a bead that was already read.
func (e *Edit) hold(t *bead.Tracked) { e.track(&change{before: t.Clone(), after: t}) }

func (e *Edit) track(c *change) {
	e.taken[c.after.ID], e.changes = c, append(e.changes, c)
}

// note says in the bead's history what is being done to it. A change with no note describes itself.
func (e *Edit) note(t *bead.Tracked, kind events.Kind, detail string) {
	e.noteEvent(events.Event{Kind: kind, BeadID: t.ID, Detail: detail})
}

func (e *Edit) noteEvent(event events.Event) {
	if event.Actor == "" {
		event.Actor = e.actor
	}
	if c := e.taken[event.BeadID]; c != nil {
		c.noted = true
	}
	e.log.Add(event)
}

// Flush stores the beads that changed, refuses edges that could never be
// satisfied, and brings readiness up to date. Epics whose children changed then
// move on, which is a change like any other, so it goes round until nothing moves.
func (e *Edit) Flush(ctx context.Context) error {
	actor := e.actor
	defer func() { e.actor = actor }()
	for len(e.changes) > 0 || !e.ripple.still() {
		changes := e.changes
		e.taken, e.changes = map[string]*change{}, nil
		added, err := e.store(ctx, changes)
		if err != nil {
			return err
		}
		if err := e.checkEdges(ctx, added); err != nil {
			return err
		}
		r := e.ripple
		e.ripple = newRipple()
		if err := e.spread(ctx, &r); err != nil {
			return err
		}
		e.actor = events.System
		if err := e.reviewEpics(ctx, &r); err != nil {
			return err
		}
	}
	return nil
}

// Finish flushes, and stores the project's row and the history.
func (e *Edit) Finish(ctx context.Context) error {
	if err := e.Flush(ctx); err != nil {
		return err
	}
	if err := e.storeReleased(ctx); err != nil {
		return err
	}
	for _, s := range e.stops {
		e.orders.Stop(s.peer, s.reason)
	}
	if p := e.Project; !reflect.DeepEqual(*p, e.stored) {
		hostFailures, err := json.Marshal(db.NotNull(p.HostFailures))
		if err != nil {
			return err
		}
		if err := e.Tx.ProjectUpdate(ctx, db.ProjectUpdateParams{
			ID: p.ID, Settings: p.Settings, FilePrefix: p.FilePrefix, PauseReason: p.PauseReason, PauseUntil: p.PauseUntil, PauseIsFault: p.PauseIsFault,
			LeaseUntil: p.LeaseUntil, LeaseOnly: p.LeaseOnly, LeaseSource: p.LeaseSource, Folder: p.Folder,
			FailureStreak: p.FailureStreak, DueAt: p.DueAt, Hungry: p.Hungry, ServedAt: p.ServedAt,
			PausedAt: p.PausedAt, MayHaveCycles: p.MayHaveCycles, HostFailures: hostFailures, Unplaceable: p.Unplaceable,
		}); err != nil {
			return err
		}
	}
	return e.log.Write(ctx, e.Tx, e.Project.Name, e.Now)
}

// try makes a change on a worker's word. If that is refused, all of it is
// undone and the edit goes on: one worker's bad result must not stop a pass.
func (e *Edit) try(ctx context.Context, actor string, fn func() error) (refusal, err error) {
	if err := e.Flush(ctx); err != nil {
		return nil, err
	}
	logged, stopped := len(e.log), len(e.stops)
	e.actor, actor = actor, e.actor
	err = e.Tx.Savepoint(ctx, func() error {
		if err := fn(); err != nil {
			return err
		}
		return e.Flush(ctx)
	})
	e.actor = actor
	if problem.Code(err) == "" || db.IsTrouble(err) {
		return nil, err
	}
	e.taken, e.changes, e.ripple, e.log, e.stops = map[string]*change{}, nil, newRipple(), e.log[:logged], e.stops[:stopped]
	return err, nil
}
