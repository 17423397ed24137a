package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Project is a project as the API returns it.
type Project struct {
	db.Project
	Prefix         string
	Paused, Leased bool
}

func presentProject(p *project.Project) Project {
	return Project{Project: p.Project, Prefix: p.Prefix(), Paused: p.Paused(), Leased: p.Leased()}
}

// Project reads one project.
func (g *Graph) Project(ctx context.Context, name string) (Project, error) {
	return ReadValue(ctx, g, name, func(v *View) (Project, error) { return presentProject(v.Project), nil })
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
		projects := lists.Map(rows, func(p *db.Project) Project { return presentProject(project.At(p, now)) })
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
	err = g.transact(ctx, name, db.Short, func(tx *db.Tx) error {
		created, err = project.Ensure(ctx, tx, name)
		if err != nil {
			return err
		}
		return g.editIn(ctx, tx, name, func(e *Edit) error {
			e.Project.Replace(settings, created)
			p = presentProject(e.Project)
			return e.Project.UseUploads(ctx, tx)
		})
	})
	return p, created, err
}

// DeleteProject deletes a project with its beads, peers, usage and history.
func (g *Graph) DeleteProject(ctx context.Context, name string) error {
	return g.transact(ctx, name, db.Long, func(tx *db.Tx) error {
		p, err := project.Lock(ctx, tx, name)
		if err != nil {
			return err
		}
		return DeleteLocked(ctx, tx, p)
	})
}

func checkIdle(ctx context.Context, tx *db.Tx, p *project.Project) error {
	holding, err := tx.PeerCountHoldingOfProject(ctx, p.ID)
	if err == nil && holding > 0 {
		return problem.New(problem.Conflict, "project_busy", "project %s has peers that still hold slots (%d): stop them, and wait for their removal", p.Name, holding)
	}
	return err
}

// DeleteRowAndBeads deletes a locked project's row and its beads. It leaves the peers and the history, so on its own
// it suits only a dry run, which is rolled back.
func DeleteRowAndBeads(ctx context.Context, tx *db.Tx, p *project.Project) error {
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

// DeleteLocked is DeleteProject for a project that the transaction has locked. It refuses one whose peers hold slots.
func DeleteLocked(ctx context.Context, tx *db.Tx, p *project.Project) error {
	if err := checkIdle(ctx, tx, p); err != nil {
		return err
	}
	if err := cmp.Or(tx.PeerDeleteOfProject(ctx, p.ID), tx.UsageDeleteOfProject(ctx, p.ID), tx.EventDeleteOfProject(ctx, p.Name), DeleteRowAndBeads(ctx, tx, p)); err != nil {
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
		return presentProject(e.Project), err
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
		e.NoteEvent(events.Event{Kind: "project.updated", Detail: "it now belongs to " + folder.String()})
		return e.Tx.PlanMoveSources(ctx, folder.Host+":"+folder.Path+"/", stored.Host+":"+stored.Path+"/", e.Project.ID)
	})
}

// UpdateDispatch changes the dispatch section of the settings, and leaves the rest.
func (g *Graph) UpdateDispatch(ctx context.Context, name string, change func(*dispatch.Policy)) (Project, error) {
	return g.editProject(ctx, name, func(e *Edit) error {
		settings := e.Project.Settings
		change(&settings.Dispatch)
		e.Project.Configure(settings, false)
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
		case e.Project.Leased() && p.LeaseOnly != only:
			return problem.New(problem.Conflict, "dispatch_leased", "another run is dispatching %s, until %s unless it renews that",
				cmp.Or(p.LeaseOnly, "all of "+name), problem.Time(p.LeaseUntil))
		case e.Project.Leased():
		case only != "":
			if _, err := e.GetUndeleted(ctx, only); err != nil {
				return err
			}
			e.Project.Announce("project.updated", "dispatching "+only+" for a run")
		default:
			e.Project.Announce("project.updated", "dispatching for a run")
		}
		if !e.Project.Leased() {
			p.LeaseSource = source
		}
		p.LeaseUntil, p.LeaseOnly = e.Now.Add(ttl), only
		return nil
	})
}

// ReleaseDispatch ends the lease. If asked to, it stops the project's peers, whose beads spend no attempt.
func (g *Graph) ReleaseDispatch(ctx context.Context, name string, stopPeers bool) (Project, error) {
	return g.editProject(ctx, name, func(e *Edit) error {
		if e.Project.Leased() {
			e.Project.Announce("project.updated", "no longer dispatching for a run")
		}
		e.Project.LeaseUntil, e.Project.LeaseOnly, e.Project.LeaseSource = time.Time{}, "", ""
		if !stopPeers {
			return nil
		}
		peers, err := e.Tx.PeerListOfProject(ctx, e.Project.ID)
		for _, p := range peers {
			// A planner was started by a request and not by the run. A peer that has exited is storing its work, which a stop would lose.
			if !p.Kind.Rules().OnRequest && p.State != peer.Exited {
				e.stops = append(e.stops, stop{p.ID, "the run that started it was stopped"})
			}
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
		e.Project.Pause(cmp.Or(reason, "paused by "+e.actor), until, false)
		return nil
	})
}

// Resume ends a pause, and the holds of rate limits.
func (g *Graph) Resume(ctx context.Context, name string) (Project, error) {
	return g.editProject(ctx, name, func(e *Edit) error {
		e.Project.Resume()
		return nil
	})
}

// ForgiveHost forgets that a worker has failed on an agent, which then gets its beads again.
func (g *Graph) ForgiveHost(ctx context.Context, project, worker, agentID string) error {
	return g.Edit(ctx, project, func(e *Edit) error {
		e.Project.HostFailures = e.Project.HostFailures.Without(func(f dispatch.HostFailure) bool { return f.Worker == worker && f.AgentID == agentID })
		e.Project.Announce("project.updated", fmt.Sprintf("worker %s is tried on agent %s again", worker, agentID))
		return nil
	})
}

// DismissUnpriced accepts that the budget cannot count some of a worker's past attempts.
func (g *Graph) DismissUnpriced(ctx context.Context, project, worker string) error {
	return g.Edit(ctx, project, func(e *Edit) error {
		e.Project.Announce("project.updated", "the budget goes on without the attempts of worker "+worker+" that have no cost")
		return e.Tx.UsageDismiss(ctx, e.Project.ID, worker)
	})
}
