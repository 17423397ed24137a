package graph

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/auth"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/problem"
)

// Project is a project as callers are told it.
type Project struct {
	db.Project
	Prefix         string
	Paused, Leased bool
}

func (v *View) project() Project {
	return Project{Project: *v.Project, Prefix: v.Prefix(), Paused: v.Paused(), Leased: v.Leased()}
}

// Project reads one project.
func (g *Graph) Project(ctx context.Context, name string) (Project, error) {
	return read(ctx, g, name, func(v *View) (Project, error) { return v.project(), nil })
}

// Projects lists the projects that the caller may see, by name.
func (g *Graph) Projects(ctx context.Context, paging db.Paging) (page db.Page[Project], err error) {
	var after string
	if err := paging.Position(&after); err != nil {
		return page, err
	}
	err = g.db.Read(ctx, func(tx *db.Tx) error {
		rows, err := tx.ProjectList(ctx, after, auth.From(ctx).Project, paging.Fetch())
		if err != nil {
			return err
		}
		now, err := tx.Now(ctx)
		projects := db.Map(rows, func(p *db.Project) Project { return (&View{Project: p, Now: now}).project() })
		page = db.PageOf(paging, projects, func(p Project) string { return p.Name })
		return err
	})
	return page, err
}

// PutProject creates a project, or replaces its settings.
func (g *Graph) PutProject(ctx context.Context, name string, settings dispatch.Settings) (p Project, created bool, err error) {
	if err := settings.Check(); err != nil {
		return p, false, err
	}
	err = g.transact(ctx, name, db.Brisk, func(tx *db.Tx) error {
		if created, err = ensureProject(ctx, tx, name); err != nil {
			return err
		}
		return g.editIn(ctx, tx, name, func(e *Edit) error {
			e.configure(settings, created)
			p = e.project()
			return nil
		})
	})
	return p, created, err
}

func ensureProject(ctx context.Context, tx *db.Tx, name string) (created bool, err error) {
	if err := problem.CheckName("project", name); err != nil {
		return false, err
	}
	inserted, err := tx.ProjectInsert(ctx, name, dispatch.Settings{}.WithDefaults())
	return inserted > 0, err
}

func (e *Edit) configure(settings dispatch.Settings, created bool) {
	settings = settings.WithDefaults()
	switch {
	case created:
		e.announce("project.updated", "created")
	case !reflect.DeepEqual(settings, e.Project.Settings):
		e.announce("project.updated", "its settings changed")
	}
	e.Project.Settings = settings
}

// announce records a change to the project itself.
func (e *Edit) announce(kind events.Kind, detail string) {
	e.noteEvent(events.Event{Kind: kind, Detail: detail})
	e.stirred = true
}

// DeleteProject deletes a project with its beads, peers and history.
func (g *Graph) DeleteProject(ctx context.Context, name string) error {
	return g.transact(ctx, name, db.Bulk, func(tx *db.Tx) error {
		p, err := tx.ProjectLock(ctx, name)
		if err != nil {
			return orMissing(err, name)
		}
		if err := checkIdle(ctx, tx, p); err != nil {
			return err
		}
		return deleteProject(ctx, tx, p)
	})
}

func checkIdle(ctx context.Context, tx *db.Tx, p *db.Project) error {
	holding, err := tx.PeerCountHoldingOfProject(ctx, p.ID)
	if err == nil && holding > 0 {
		return problem.New(problem.Conflict, "project_busy", "project %s has peers that still hold slots (%d): stop them, and wait for their removal", p.Name, holding)
	}
	return err
}

// deleteGraph deletes a project's row and its beads.
func deleteGraph(ctx context.Context, tx *db.Tx, p *db.Project) error {
	ids, err := tx.BeadListIDs(ctx, p.ID)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(ids, chunkSize) {
		if err := tx.BeadDelete(ctx, p.ID, chunk); err != nil {
			return err
		}
	}
	return tx.ProjectDelete(ctx, p.ID)
}

func deleteProject(ctx context.Context, tx *db.Tx, p *db.Project) error {
	if err := cmp.Or(tx.PeerDeleteOfProject(ctx, p.ID), tx.EventDeleteOfProject(ctx, p.Name), deleteGraph(ctx, tx, p)); err != nil {
		return err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return err
	}
	log := events.Log{{Kind: "project.deleted", Actor: auth.From(ctx).Name, Detail: "deleted"}}
	return log.Write(ctx, tx, p.Name, now)
}

func (g *Graph) editProject(ctx context.Context, name string, fn func(e *Edit) error) (Project, error) {
	return editOnce(ctx, g, name, db.Key{}, func(e *Edit) (Project, error) {
		err := fn(e)
		return e.project(), err
	})
}

// BindFolder records the project's folder. One that it has stays, unless it is to be replaced.
func (g *Graph) BindFolder(ctx context.Context, name string, folder *dispatch.Folder, replace bool) (Project, error) {
	return g.editProject(ctx, name, func(e *Edit) error {
		stored := e.Project.Folder
		if stored == nil || replace {
			e.Project.Folder = folder
		}
		if stored == nil || !replace || stored.String() == folder.String() {
			return nil
		}
		e.noteEvent(events.Event{Kind: "project.updated", Detail: "it now belongs to " + folder.String()})
		return e.Tx.PlanMoveSources(ctx, folder.Host+":"+folder.Path+"/", stored.Host+":"+stored.Path+"/", e.Project.ID)
	})
}

// UpdateDispatch changes the dispatch section of the settings, and leaves the rest.
func (g *Graph) UpdateDispatch(ctx context.Context, name string, change func(*dispatch.Policy)) (Project, error) {
	return g.editProject(ctx, name, func(e *Edit) error {
		settings := e.Project.Settings
		change(&settings.Dispatch)
		e.configure(settings, false)
		return nil
	})
}

// LeaseDispatch has the project dispatch for a while: all its beads, or only one and its descendants.
func (g *Graph) LeaseDispatch(ctx context.Context, name string, ttl time.Duration, only, source string) (Project, error) {
	if ttl == 0 {
		return Project{}, problem.Invalidf("must be above 0s").At("ttl")
	}
	return g.editProject(ctx, name, func(e *Edit) error {
		p := e.Project
		switch {
		case e.Leased() && p.LeaseOnly != only:
			return problem.New(problem.Conflict, "dispatch_leased", "another run is dispatching %s, until %s unless it renews that",
				cmp.Or(p.LeaseOnly, "all of "+name), problem.Time(p.LeaseUntil))
		case e.Leased():
		case only != "":
			if _, err := usable(e.Get(ctx, only)); err != nil {
				return err
			}
			e.announce("project.updated", "dispatching "+only+" for a run")
		default:
			e.announce("project.updated", "dispatching for a run")
		}
		if !e.Leased() {
			p.LeaseSource = source
		}
		p.LeaseUntil, p.LeaseOnly = e.Now.Add(ttl), only
		return nil
	})
}

// ReleaseDispatch ends the lease. If asked to, it stops the project's peers, whose beads spend no attempt.
func (g *Graph) ReleaseDispatch(ctx context.Context, name string, stopPeers bool) (Project, error) {
	return g.editProject(ctx, name, func(e *Edit) error {
		if e.Leased() {
			e.announce("project.updated", "no longer dispatching for a run")
		}
		e.Project.LeaseUntil, e.Project.LeaseOnly, e.Project.LeaseSource = time.Time{}, "", ""
		if !stopPeers {
			return nil
		}
		peers, err := e.Tx.PeerListOfProject(ctx, e.Project.ID)
		for _, p := range peers {
			e.stops = append(e.stops, stop{p.ID, "the run that started it was stopped"})
		}
		return err
	})
}

// Pause keeps the project from starting peers, until it is resumed or the time comes.
func (g *Graph) Pause(ctx context.Context, name, reason string, until time.Time) (Project, error) {
	return g.editProject(ctx, name, func(e *Edit) error {
		if err := bead.CheckTime(until); err != nil {
			return problem.Under(err, "until")
		}
		if !until.IsZero() && !until.After(e.Now) {
			return problem.Invalidf("%s has passed already", problem.Time(until)).At("until")
		}
		e.pause(cmp.Or(reason, "paused by "+e.actor), until, false)
		return nil
	})
}

func (e *Edit) pause(reason string, until time.Time, fault bool) {
	e.Project.PauseReason, e.Project.PauseUntil, e.Project.PauseIsFault = reason, until, fault
	e.Project.PausedAt = e.Now
	e.announce("project.paused", reason)
}

// Resume ends a pause.
func (g *Graph) Resume(ctx context.Context, name string) (Project, error) {
	return g.editProject(ctx, name, func(e *Edit) error {
		e.resume()
		return nil
	})
}

func (e *Edit) resume() {
	if e.Paused() {
		e.announce("project.resumed", "resumed")
	}
	p := e.Project
	p.PauseReason, p.PauseUntil, p.PauseIsFault, p.FailureStreak = "", time.Time{}, false, nil
	// A person has looked into the failures, so those that were never put down to a host count no longer.
	p.HostFailures = p.HostFailures.Without(func(f dispatch.HostFailure) bool { return !f.Faulty() })
}
