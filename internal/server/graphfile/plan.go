package graphfile

import (
	"cmp"
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/rules/sweep"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/ledger"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Plan is all that a project's folder holds.
type Plan struct {
	Settings *dispatch.Settings
	Issues   *beadsfile.Skimmed
	Beads    []bead.Draft
	File     bead.PlanFile
	Folder   *dispatch.Folder
	Fresh    bool   // delete the project first
	DryRun   bool   // store nothing, and preview
	Only     string // narrows the preview
}

// Applied says what a plan did.
type Applied struct {
	Created, Updated    []string
	Withdrawn, Restored []string
	Changes             []dispatch.Note // the fields of each that was updated
	Unchanged           int
	Settings            []string        // each that changed, in words
	Lost                []dispatch.Note // the first of what a fresh start deleted for good
	LostCount           int
	Warnings            Warnings
	Import              *Imported
	Preview             *dispatch.Preview
	Stale               *sweep.Report // for a dry run that finds any
}

// Apply stores a plan, all or nothing. Applying it again changes nothing.
func (f *Files) Apply(ctx context.Context, name string, plan *Plan) (result *Applied, err error) {
	defines := plan.Settings != nil || plan.Fresh
	if defines && auth.From(ctx).Role != auth.Admin {
		return nil, auth.Forbid("only an admin may apply settings, or start a project afresh")
	}
	var old *oldProject
	var created bool
	prepare := func(tx *db.Tx) (err error) {
		if plan.Fresh {
			old, err = startOver(ctx, tx, name, plan)
			if err != nil {
				return err
			}
		}
		if defines {
			created, err = project.Ensure(ctx, tx, name)
		}
		return err
	}
	err = f.graph.BulkEdit(ctx, name, prepare, func(e *graph.Edit) error {
		result, err = f.applyPlan(ctx, e, plan, created)
		if err == nil && old != nil {
			err = old.handOver(ctx, e, result)
		}
		if err == nil && plan.DryRun {
			err = graph.ErrDryRun
		}
		return err
	})
	return result, err
}

func (f *Files) applyPlan(ctx context.Context, e *graph.Edit, plan *Plan, created bool) (result *Applied, err error) {
	if err := checkFolder(e.View, plan); err != nil {
		return nil, err
	}
	e.Project.Folder = cmp.Or(e.Project.Folder, plan.Folder)
	result = &Applied{}
	p := &planner{edit: e, file: plan.File.Named(), issues: plan.Issues, result: result, matrices: map[string]bool{}}
	if err := p.loadRecord(ctx); err != nil {
		return nil, err
	}
	if plan.Settings != nil {
		result.Settings, err = p.applySettings(plan, created)
		if err == nil && !plan.DryRun { // The files of a dry run are not sent.
			err = problem.Under(e.Project.UseUploads(ctx, e.Tx), "settings")
		}
		if err != nil {
			return nil, err
		}
	}
	if plan.Issues != nil {
		result.Import, err = importFile(ctx, e, plan.Issues)
		if err != nil {
			return nil, problem.Under(err, "issues")
		}
	}
	if err := p.apply(ctx, plan.Beads); err != nil || !plan.DryRun {
		return result, err
	}
	return result, f.preview(ctx, e, plan.Only, result)
}

// preview adds to a dry run's result what is stale and what would run, of a bead's family or, for "", of the whole project.
func (f *Files) preview(ctx context.Context, e *graph.Edit, only string, result *Applied) error {
	family, err := e.Family(ctx, only)
	if err != nil {
		return err
	}
	stale, err := graph.FindStale(ctx, e.View, family)
	if err != nil {
		return err
	}
	if stale.Count > 0 {
		result.Stale = &stale
	}
	live, err := e.All(ctx, db.BeadListParams{Live: true})
	if err != nil {
		return err
	}
	spending, err := ledger.Spending(ctx, e.Tx, e.Project.ID, e.Project.Settings.Budget, e.Now)
	if err != nil {
		return err
	}
	for _, o := range e.Project.Rules().Halted() {
		if o.Code == obstacle.Paused { // A run turns dispatch on by itself, but ends no pause.
			result.Warnings.add("%s; nothing starts until that ends", o.Detail)
		}
	}
	var pool *placement.Pool
	if e.Project.Settings.UsesGPUs() {
		pool, err = f.pool(ctx, e.Tx, e.Now)
		if err != nil {
			return err
		}
	}
	scope := lists.Set(family)
	unpaused := admit.Project{Name: e.Project.Name, Settings: &e.Project.Settings, Spending: spending, Now: e.Now}
	result.Preview = new(schedule.Rehearse(unpaused, live, func(id string) bool { return family == nil || scope[id] }, pool))
	return nil
}

// checkFolder refuses a plan from a folder that the project does not belong to.
func checkFolder(v *graph.View, plan *Plan) error {
	if stored := v.Project.Folder; stored != nil && plan.Folder != nil && !stored.Equal(plan.Folder) {
		return problem.New(problem.Conflict, "other_folder", "project %s belongs to %s", v.Project.Name, stored)
	}
	return nil
}

// refuseDuringOthersRun keeps one clone from changing what another's run is using.
func refuseDuringOthersRun(v *graph.View, plan *Plan, what string) error {
	if p := v.Project; v.Project.Leased() && p.LeaseSource != "" && plan.File.Source != "" && plan.File.Source != p.LeaseSource {
		return problem.New(problem.Conflict, "dispatch_leased",
			"project %s is being run from %s, and this would %s: wait until that run has ended", p.Name, p.LeaseSource, what)
	}
	return nil
}
