package graph

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/auth"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/beadsfile"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/problem"
)

// Plan is all that a project's folder holds.
type Plan struct {
	Settings *dispatch.Settings
	Issues   *beadsfile.Skimmed
	Beads    []bead.Draft
	Source   string // names the plan's file, if it has one
	Folder   *dispatch.Folder
	Fresh    bool   // delete the project first
	DryRun   bool   // store nothing, and preview
	Only     string // narrows the preview
}

// Applied says what a plan did.
type Applied struct {
	Created, Updated    []string
	Withdrawn, Restored []string
	Settings            []string        // each that changed, in words
	Lost                []dispatch.Note // the first of what a fresh start deleted for good
	LostCount           int
	Unchanged           int
	Warnings            Warnings
	Import              *Imported
	Preview             *dispatch.Preview
}

var errDryRun = errors.New("a dry run is rolled back")

// Apply stores a plan, all or nothing. Applying it again changes nothing.
func (g *Graph) Apply(ctx context.Context, project string, plan *Plan) (result *Applied, err error) {
	defines := plan.Settings != nil || plan.Fresh
	if defines && auth.From(ctx).Role != auth.Admin {
		return nil, auth.Forbid("only an admin may apply settings, or start a project afresh")
	}
	if plan.Settings != nil {
		if err := plan.Settings.Check(); err != nil {
			return nil, problem.Under(err, "settings")
		}
	}
	err = g.transact(ctx, project, db.Bulk, func(tx *db.Tx) error {
		var old *oldProject
		if plan.Fresh {
			if old, err = startOver(ctx, tx, project, plan); err != nil {
				return err
			}
		}
		created := false
		if defines {
			if created, err = ensureProject(ctx, tx, project); err != nil {
				return err
			}
		}
		return g.editIn(ctx, tx, project, func(e *Edit) error {
			if err := e.admit(plan); err != nil {
				return err
			}
			e.Project.Folder = cmp.Or(e.Project.Folder, plan.Folder)
			if plan.Settings != nil {
				if err := e.applySettings(plan, created); err != nil {
					return err
				}
			}
			result, err = e.apply(ctx, plan)
			if err == nil && old != nil {
				err = e.replace(ctx, old, result)
			}
			if err == nil && plan.DryRun {
				err = errDryRun
			}
			return err
		})
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return result, err
}

// admit refuses a plan from a folder that the project does not belong to.
func (v *View) admit(plan *Plan) error {
	if stored := v.Project.Folder; stored != nil && plan.Folder != nil && !stored.Equal(plan.Folder) {
		return problem.New(problem.Conflict, "other_folder", "project %s belongs to %s", v.Project.Name, stored)
	}
	return nil
}

// refuseDuringOthersRun keeps one clone from changing what another's run is using.
func (v *View) refuseDuringOthersRun(plan *Plan, what string) error {
	if p := v.Project; v.Leased() && p.LeaseSource != "" && plan.Source != "" && plan.Source != p.LeaseSource {
		return problem.New(problem.Conflict, "dispatch_leased", "project %s is being run from %s, and this would %s: wait until that run has ended", p.Name, p.LeaseSource, what)
	}
	return nil
}

func (e *Edit) applySettings(plan *Plan, created bool) error {
	if !reflect.DeepEqual(plan.Settings.Workers, e.Project.Settings.Workers) {
		if err := e.refuseDuringOthersRun(plan, "change its workers"); err != nil {
			return err
		}
	}
	e.configure(*plan.Settings, created)
	return nil
}

func (e *Edit) apply(ctx context.Context, plan *Plan) (result *Applied, err error) {
	result = &Applied{}
	if plan.Issues != nil {
		if result.Import, err = e.importFile(ctx, plan.Issues); err != nil {
			return nil, problem.Under(err, "issues")
		}
	}
	drafts, err := bead.ResolvePlan(e.Prefix(), plan.Beads)
	if err != nil {
		return nil, problem.Under(err, "beads")
	}
	if err := e.applyDrafts(ctx, drafts, result); err != nil || !plan.DryRun {
		return result, err
	}
	family, err := e.Family(ctx, plan.Only)
	if err != nil {
		return nil, err
	}
	live, err := e.all(ctx, db.BeadListParams{Live: true})
	scope := db.Set(family)
	result.Preview = new(e.Project.Settings.Rehearse(live, func(id string) bool { return family == nil || scope[id] }, e.Now))
	return result, err
}

func (e *Edit) applyDrafts(ctx context.Context, drafts []bead.Draft, result *Applied) error {
	ids := db.Map(drafts, func(d bead.Draft) string { return d.ID })
	if err := e.takeMany(ctx, ids); err != nil {
		return err
	}
	rows, err := e.Tx.PlanEntryGet(ctx, e.Project.ID, ids)
	if err != nil {
		return err
	}
	applied := db.Index(rows, func(r *db.PlanEntryGetRow) string { return r.BeadID })
	parents := map[string]bool{}
	var changed []string
	var entries [][]byte
	for i := range drafts {
		var last []byte
		if row := applied[ids[i]]; row != nil {
			last = row.Entry
		}
		if err := e.applyDraft(&drafts[i], i, last, result); err != nil {
			return problem.Under(err, "beads", i)
		}
		entry, err := json.Marshal(&drafts[i])
		if err != nil {
			return err
		}
		if !bytes.Equal(entry, last) {
			changed, entries = append(changed, ids[i]), append(entries, entry)
		}
		parents[e.get(ids[i]).Parent()] = true
	}
	for _, id := range ids {
		if t := e.get(id); t.Status.Live() && !parents[id] && t.LiveChild == "" {
			if why := e.Project.Settings.NeverDispatched(&t.Bead); why != "" {
				result.Warnings.add("%s %s", id, why)
			}
		}
	}
	if err := e.Tx.PlanEntryPut(ctx, e.Project.ID, changed, entries); err != nil {
		return err
	}
	return e.Flush(ctx)
}

// applyDraft creates the plan's i-th bead, or gives it what changed in its entry since the last.
func (e *Edit) applyDraft(d *bead.Draft, i int, last []byte, result *Applied) error {
	// A microsecond apart, so that beads of one priority are dispatched in the plan's order.
	planned, err := d.Build(e.actor, e.Now.Add(time.Duration(i)*time.Microsecond))
	if err != nil {
		return err
	}
	if name := planned.Worker(); name != bead.DefaultWorker {
		if err := e.Project.Settings.CheckWorker(name); err != nil {
			return problem.Under(err, "labels")
		}
	}
	c := e.taken[d.ID]
	switch {
	case c == nil:
		e.add(planned, d, "beads", i)
		result.Created = append(result.Created, d.ID)
		return nil
	case c.after.Status == bead.Tombstone:
		result.Warnings.add("%s was deleted, and a plan brings no bead back", d.ID)
		return nil
	}
	earlier := bead.Draft{Title: c.after.Title} // a bead that no plan has named takes all that this one states
	if last != nil {
		if err := json.Unmarshal(last, &earlier); err != nil {
			return err
		}
	}
	was, err := earlier.Build(e.actor, e.Now)
	if err != nil {
		return err
	}
	c.after.Revise(&was, &planned)
	c.where = func(target string) []any { return slices.Concat([]any{"beads", i}, d.Where(target)) }
	if bead.Compare(c.before, c.after).None() {
		result.Unchanged++
	} else {
		result.Updated = append(result.Updated, d.ID)
	}
	return nil
}
