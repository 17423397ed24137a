// Package graph owns projects and their beads in the database. Every change is
// an Edit: it holds the project's row, lets the rules in bead, dispatch and epic
// decide, and keeps readiness, epics and the history up in the same transaction.
// It does not choose what runs, or where; the scheduler does.
package graph

import (
	"context"
	"errors"
	"sync"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/auth"
	"github.com/heddle-run/heddle/internal/fleet"
	"github.com/heddle-run/heddle/internal/problem"
	"github.com/heddle-run/heddle/internal/wake"
)

// Graph is the projects of one database.
type Graph struct {
	db  *db.DB
	hub *wake.Hub

	mu    sync.Mutex
	lines map[string]*line
}

// New makes a graph.
func New(database *db.DB, hub *wake.Hub) *Graph {
	return &Graph{db: database, hub: hub, lines: map[string]*line{}}
}

// edit runs fn as one change to a project. fn may be run again.
func (g *Graph) edit(ctx context.Context, project string, fn func(e *Edit) error) error {
	return g.transact(ctx, project, db.Brisk, func(tx *db.Tx) error { return g.editIn(ctx, tx, project, fn) })
}

func (g *Graph) transact(ctx context.Context, project string, patience db.Patience, fn func(tx *db.Tx) error) error {
	leave, err := g.queue(ctx, project)
	if err != nil {
		return err
	}
	defer leave()
	return g.db.Write(ctx, patience, fn)
}

func (g *Graph) editIn(ctx context.Context, tx *db.Tx, project string, fn func(e *Edit) error) error {
	row, err := tx.ProjectLock(ctx, project)
	if err != nil {
		return orMissing(err, project)
	}
	clock, err := tx.ProjectClock(ctx, row.ID)
	if err != nil {
		return err
	}
	orders := fleet.NewOrders(clock.Now, g.hub)
	e := NewEdit(tx, *row, clock.Now, orders)
	if clock.Lapsed {
		if err := e.ReleaseLapsed(ctx); err != nil {
			return err
		}
	}
	e.actor = auth.From(ctx).Name
	if err := fn(e); err != nil {
		return err
	}
	if err := e.Flush(ctx); err != nil {
		return err
	}
	if e.stirred && (e.Dispatching() || e.Project.Hungry) {
		e.Project.DueAt = e.Now
		tx.AfterCommit(g.hub.Kick)
	}
	if err := e.Finish(ctx); err != nil || orders.Empty() {
		return err
	}
	if err := tx.Hurry(ctx); err != nil {
		return err
	}
	return orders.Apply(ctx, tx)
}

// editOnce is edit for a request that may carry an idempotency key.
func editOnce[T any](ctx context.Context, g *Graph, project string, key db.Key, fn func(e *Edit) (T, error)) (result T, err error) {
	err = g.edit(ctx, project, func(e *Edit) error {
		result, err = db.Once(ctx, e.Tx, key, func() (T, error) { return fn(e) })
		return err
	})
	return result, err
}

// Read runs fn on one snapshot of a project. A claim whose lease is over is
// released first, so that it is over for every reader, with no timer.
func (g *Graph) Read(ctx context.Context, project string, fn func(v *View) error) error {
	for swept := false; ; swept = true {
		lapsed := false
		err := g.db.Read(ctx, func(tx *db.Tx) error {
			row, err := tx.ProjectGet(ctx, project)
			if err != nil {
				return orMissing(err, project)
			}
			clock, err := tx.ProjectClock(ctx, row.ID)
			if lapsed = clock.Lapsed && !swept; err != nil || lapsed {
				return err
			}
			return fn(&View{Tx: tx, Project: row, Now: clock.Now})
		})
		if err != nil || !lapsed {
			return err
		}
		if err := g.edit(ctx, project, func(*Edit) error { return nil }); err != nil {
			return err
		}
	}
}

// read is Read for a function with a result.
func read[T any](ctx context.Context, g *Graph, project string, fn func(v *View) (T, error)) (result T, err error) {
	err = g.Read(ctx, project, func(v *View) error {
		result, err = fn(v)
		return err
	})
	return result, err
}

func orMissing(err error, project string) error {
	if errors.Is(err, db.ErrNoRows) {
		return problem.Missing("project", project)
	}
	return err
}

// line is this replica's writers to one project.
type line struct {
	turn    chan struct{}
	writers int
}

// queue waits for this replica's earlier writers to the project. The row lock
// would order them too, but each would hold a connection that heartbeats need.
func (g *Graph) queue(ctx context.Context, project string) (leave func(), err error) {
	g.mu.Lock()
	l := g.lines[project]
	if l == nil {
		l = &line{turn: make(chan struct{}, 1)}
		g.lines[project] = l
	}
	l.writers++
	g.mu.Unlock()
	forget := func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if l.writers--; l.writers == 0 {
			delete(g.lines, project)
		}
	}
	select {
	case l.turn <- struct{}{}:
		return func() { <-l.turn; forget() }, nil
	case <-ctx.Done():
		forget()
		return nil, ctx.Err()
	}
}
