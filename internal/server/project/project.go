// Package project owns a project's own row: its lock, its settings, its pause and its lease. It knows nothing of beads.
package project

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Project is a project at one instant. If its row is locked, it may be changed and then saved.
type Project struct {
	db.Project
	Now time.Time
	// Log gathers the transaction's events, and Actor is who it acts for.
	Log   events.Log
	Actor string

	stored          db.Project
	changed         bool // something changed that a pass or the clock may care about
	replaceSettings bool
}

// At gives a project as its row has it.
func At(row *db.Project, now time.Time) *Project {
	return &Project{Project: *row, Now: now, Actor: events.System, stored: *row}
}

// Get reads a project.
func Get(ctx context.Context, tx *db.Tx, name string) (*Project, error) {
	row, err := tx.ProjectGet(ctx, name)
	if err != nil {
		return nil, orMissing(err, name)
	}
	now, err := tx.Now(ctx)
	return At(row, now), err
}

// Lock locks a project and its queue. Until the transaction ends, nothing else changes the project or starts its attempts.
func Lock(ctx context.Context, tx *db.Tx, name string) (*Project, error) {
	row, err := tx.ProjectLock(ctx, name)
	if err != nil {
		return nil, orMissing(err, name)
	}
	if err := tx.QueueStateLock(ctx, row.ID); err != nil {
		return nil, err
	}
	now, err := tx.Now(ctx)
	return At(row, now), err
}

// TryLock locks a project, but not its queue. It returns nil if the project is locked already, or gone.
func TryLock(ctx context.Context, tx *db.Tx, id int64) (*Project, error) {
	row, err := tx.ProjectTryLock(ctx, id)
	if errors.Is(err, db.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return At(&row.Project, row.Now), nil
}

func orMissing(err error, name string) error {
	if errors.Is(err, db.ErrNoRows) {
		return problem.Missing("project", name)
	}
	return err
}

// Ensure creates a project with the default settings, unless it exists.
func Ensure(ctx context.Context, tx *db.Tx, name string) (created bool, err error) {
	if err := problem.CheckName("project", name); err != nil {
		return false, err
	}
	inserted, err := tx.ProjectInsert(ctx, name, dispatch.Settings{}.WithDefaults())
	return inserted > 0, err
}

// Rules gives the project as the checks of admission see it.
func (p *Project) Rules() admit.Project {
	return admit.Project{
		Name: p.Name, Settings: &p.Settings, HostFailures: p.HostFailures, RateLimits: p.RateLimits, Branch: p.Branch,
		PauseReason: p.PauseReason, PauseUntil: p.PauseUntil, LeaseUntil: p.LeaseUntil, LeaseOnly: p.LeaseOnly, Now: p.Now,
	}
}

// Paused reports whether a pause is in force.
func (p *Project) Paused() bool { return p.Rules().Paused() }

// Leased reports whether a dispatch lease is in force.
func (p *Project) Leased() bool { return p.Rules().Leased() }

// Dispatching reports whether the project starts peers when it is not paused.
func (p *Project) Dispatching() bool { return p.Rules().Dispatching() }

// HasExpired reports whether the lease or the deferral of one of its beads is over, or its merge queue is due.
func (p *Project) HasExpired() bool { return !p.ExpiresAt.IsZero() && !p.ExpiresAt.After(p.Now) }

// Prefix starts the ids of the project's new beads.
func (p *Project) Prefix() string { return cmp.Or(p.Settings.Prefix, p.FilePrefix, p.Name) }

// MarkChanged has the next pass look at the project.
func (p *Project) MarkChanged() { p.changed = true }

// Changed reports whether MarkChanged was called.
func (p *Project) Changed() bool { return p.changed }

// NeedsPass reports whether what has changed may let an attempt start. A planner needs no dispatch.
func (p *Project) NeedsPass() bool {
	return p.changed && (p.Dispatching() || p.Settings.Planner() != "")
}

// Announce records a change to the project itself.
func (p *Project) Announce(kind events.Kind, detail string) {
	p.Log.Add(events.Event{Kind: kind, Actor: p.Actor, Detail: detail})
	p.MarkChanged()
}

// Pause keeps the project from starting peers. fault says that failures caused it.
func (p *Project) Pause(reason string, until time.Time, fault bool) {
	p.PauseReason, p.PauseUntil, p.PauseIsFault, p.PausedAt = reason, until, fault, p.Now
	p.Log.Add(events.Event{Kind: "project.paused", Actor: p.Actor, Detail: reason, Facts: &event.Facts{RetryAt: until}})
	p.MarkChanged()
}

// Resume ends a pause, and the holds of rate limits.
func (p *Project) Resume() {
	if p.Paused() || !p.RateLimits.NextRelease(p.Now).IsZero() {
		p.Announce("project.resumed", "resumed")
	}
	p.RateLimits = p.RateLimits.Released(p.Now)
	p.PauseReason, p.PauseUntil, p.PauseIsFault, p.FailureStreak = "", time.Time{}, false, nil
	// A person has looked into the failures, so those that were never put down to a host count no longer.
	p.HostFailures = p.HostFailures.Without(func(f dispatch.HostFailure) bool { return !f.Faulty() })
}

// Edited reports whether the row differs from the stored one.
func (p *Project) Edited() bool { return !reflect.DeepEqual(p.Project, p.stored) }

// Save stores what has changed, and the events. Its beads must be stored by now.
func (p *Project) Save(ctx context.Context, tx *db.Tx) error {
	if p.Edited() {
		if err := p.saveRow(ctx, tx); err != nil {
			return err
		}
	}
	if p.changed {
		if err := tx.ProjectNoteChange(ctx, p.NeedsPass(), p.Branch.Clone().DueAt, p.ID); err != nil {
			return err
		}
	}
	return p.Log.Write(ctx, tx, p.Name, p.Now)
}

func (p *Project) saveRow(ctx context.Context, tx *db.Tx) error {
	if err := p.saveSettings(ctx, tx); err != nil {
		return err
	}
	hostFailures, err := json.Marshal(db.NotNull(p.HostFailures))
	if err != nil {
		return err
	}
	return tx.ProjectUpdate(ctx, db.ProjectUpdateParams{
		ID: p.ID, FilePrefix: p.FilePrefix, Folder: p.Folder, MayHaveCycles: p.MayHaveCycles, Branch: p.Branch,
		PauseReason: p.PauseReason, PauseUntil: p.PauseUntil, PauseIsFault: p.PauseIsFault, PausedAt: p.PausedAt,
		LeaseUntil: p.LeaseUntil, LeaseOnly: p.LeaseOnly, LeaseSource: p.LeaseSource,
		FailureStreak: p.FailureStreak, HostFailures: hostFailures, RateLimits: p.RateLimits, Unplaceable: p.Unplaceable,
	})
}
