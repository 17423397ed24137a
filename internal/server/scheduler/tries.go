package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/heddle-run/heddle/db"
)

// This file keeps one project's error from failing a pass for all.

// passTries collects the results of the tries at one pass. Nearly always there is one try.
type passTries struct {
	scheduler *Scheduler
	sweep     bool
	leftOut   map[int64]error

	reserved int
	now, due time.Time
}

// place tries a pass for the given projects, or with nil for all that are due, until it commits or no project is to blame.
// An error that names its project leaves that one out. Any other is searched for by halving the projects.
func (t *passTries) place(ctx context.Context, only []int64) error {
	for {
		suspects, err := t.try(ctx, only)
		caused, named := errors.AsType[*ownerError](err)
		switch {
		case err == nil || db.IsTransient(err) || ctx.Err() != nil:
			return err
		case named:
			t.leaveOut(caused.owner, caused.error)
		case len(suspects) == 0:
			return err
		case len(suspects) == 1:
			t.leaveOut(suspects[0], err)
		default:
			if err := t.place(ctx, suspects[:len(suspects)/2]); err != nil {
				return err
			}
			only = suspects[len(suspects)/2:]
		}
	}
}

func (t *passTries) leaveOut(owner int64, cause error) {
	t.leftOut[owner] = cause
	if owner != allRuns {
		t.scheduler.logger.Warn("a pass failed, and is tried again without a project", "project", owner, "error", cause)
	}
}

// try runs one transaction. It returns the projects that took part in it.
func (t *passTries) try(ctx context.Context, only []int64) (projects []int64, err error) {
	s := t.scheduler
	p := &pass{}
	var due time.Time
	err = s.db.WriteWithKeptPlans(ctx, func(tx *db.Tx) (err error) {
		p = &pass{tx: tx, fleet: s.fleet, only: only, leftOut: t.leftOut, leasesOnly: s.LeasesOnly}
		due, err = p.run(ctx, s.hub, t.sweep)
		return err
	})
	if err == nil {
		t.reserved += p.orders.Reserved()
		t.now, t.due = p.now, earliest(t.due, due)
	}
	return p.projects, err
}

// allRuns stands for all runs, where an id would name a project.
const allRuns = 0

// ownerError is an error that one project caused, or the runs.
type ownerError struct {
	owner int64
	error
}

func (e *ownerError) Unwrap() error { return e.error }

func blame(owner int64, err error) error {
	if err == nil {
		return nil
	}
	return &ownerError{owner, err}
}
