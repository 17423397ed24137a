// Package graph owns a project's beads in the database. Every change is an Edit: it holds the
// project's row, lets the rules in bead and epic decide, and keeps readiness, the queue, epics and the
// history up to date in the same transaction. It does not choose what runs, or where; the scheduler does.
package graph

import (
	"cmp"
	"context"
	"errors"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/server/wake"
)

// Graph is the projects of one database.
type Graph struct {
	db      *db.DB
	hub     *wake.Hub
	writers writerLocks
	hooks   Hooks
}

// Hooks are the parts of a request's edit that packages above the graph own.
type Hooks struct {
	// SettleEarly applies a peer's success to its bead, if that is reported and not settled yet. It is called before a request changes
	// a bead that it names and that has a peer, so that the change comes after a success that was acknowledged, and cannot undo it.
	SettleEarly func(ctx context.Context, e *Edit, id peer.ID) error
	// Land brings the project's merge queue up to date. It is called last, if anything has changed.
	Land func(ctx context.Context, e *Edit) error
}

// New makes a graph.
func New(database *db.DB, hub *wake.Hub, hooks Hooks) *Graph {
	return &Graph{db: database, hub: hub, hooks: hooks}
}

// ErrDryRun is what the function of an edit returns to have it rolled back. Edit and BulkEdit then return nil.
var ErrDryRun = errors.New("a dry run is rolled back")

// Edit runs fn as one change to a project. fn may be run again.
func (g *Graph) Edit(ctx context.Context, name string, fn func(e *Edit) error) error {
	return g.transact(ctx, name, db.Short, func(tx *db.Tx) error { return g.editIn(ctx, tx, name, fn) })
}

// BulkEdit is Edit for a change that may take long. If prepare is not nil, it runs first in the same transaction,
// before the project is locked, so it may create or delete the project.
func (g *Graph) BulkEdit(ctx context.Context, name string, prepare func(tx *db.Tx) error, fn func(e *Edit) error) error {
	return g.transact(ctx, name, db.Long, func(tx *db.Tx) error {
		if prepare != nil {
			if err := prepare(tx); err != nil {
				return err
			}
		}
		return g.editIn(ctx, tx, name, fn)
	})
}

func (g *Graph) transact(ctx context.Context, name string, limit db.IdleLimit, fn func(tx *db.Tx) error) error {
	unlock, err := g.writers.lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	if err := g.db.Write(ctx, limit, fn); !errors.Is(err, ErrDryRun) {
		return err
	}
	return nil
}

func (g *Graph) editIn(ctx context.Context, tx *db.Tx, name string, fn func(e *Edit) error) error {
	p, err := project.Lock(ctx, tx, name)
	if err != nil {
		return err
	}
	e := newEdit(tx, p, g.hub, true)
	if err := e.Expire(ctx); err != nil {
		return err
	}
	p.Actor = auth.From(ctx).Name
	e.actor = p.Actor
	if err := fn(e); err != nil {
		return err
	}
	if err := e.Flush(ctx); err != nil {
		return err
	}
	if p.Changed() {
		if err := g.hooks.Land(ctx, e); err != nil {
			return err
		}
	}
	if err := e.Save(ctx); err != nil {
		return err
	}
	if p.NeedsPass() {
		tx.AfterCommit(g.hub.Kick)
	}
	return nil
}

// editOnce is Edit for a request that may carry an idempotency key.
func editOnce[T any](ctx context.Context, g *Graph, name string, key db.Key, fn func(e *Edit) (T, error)) (result T, err error) {
	err = g.Edit(ctx, name, func(e *Edit) error {
		result, err = db.Once(ctx, e.Tx, key, func() (T, error) { return fn(e) })
		return err
	})
	return result, err
}

// Read runs fn on one snapshot of a project. A lease or a deferral that is over is
// ended first, so that it is over for every reader, with no timer.
func (g *Graph) Read(ctx context.Context, name string, fn func(v *View) error) error {
	return g.read(ctx, name, fn, func() error { return g.Edit(ctx, name, changeNothing) })
}

// ErrLocked says that TryRead would have had to wait for a project's lock.
var ErrLocked = errors.New("the project is locked")

// TryRead is Read for a job that goes through many projects, and must not wait for one of them.
func (g *Graph) TryRead(ctx context.Context, id int64, name string, fn func(v *View) error) error {
	return g.read(ctx, name, fn, func() error {
		return g.db.Write(ctx, db.Short, func(tx *db.Tx) error {
			if locked, err := project.TryLock(ctx, tx, id); locked == nil {
				return cmp.Or(err, ErrLocked)
			}
			return g.editIn(ctx, tx, name, changeNothing)
		})
	})
}

// changeNothing makes an edit that only ends what has expired, as every edit does first.
func changeNothing(*Edit) error { return nil }

func (g *Graph) read(ctx context.Context, name string, fn func(v *View) error, expire func() error) error {
	for firstTry := true; ; firstTry = false {
		expired := false
		err := g.db.Read(ctx, func(tx *db.Tx) error {
			p, err := project.Get(ctx, tx, name)
			if err != nil {
				return err
			}
			expired = firstTry && p.HasExpired()
			if expired {
				return nil
			}
			return fn(NewView(tx, p))
		})
		if err != nil || !expired {
			return err
		}
		if err := expire(); err != nil {
			return err
		}
	}
}

// ReadValue is Read for a function with a result.
func ReadValue[T any](ctx context.Context, g *Graph, name string, fn func(v *View) (T, error)) (result T, err error) {
	err = g.Read(ctx, name, func(v *View) error {
		result, err = fn(v)
		return err
	})
	return result, err
}
