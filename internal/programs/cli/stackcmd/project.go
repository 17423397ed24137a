package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/filecmd"
)

// projectRun is a command that applies a project's folder, and has its work or its planner run.
type projectRun struct {
	conn    *connection
	con     *console.Console
	api     *client.Client
	options runOptions

	file *projectfile.Project
	name string
	// exists and wasPaused say how the run found the project.
	exists, wasPaused bool
	// dispatches is the project's own setting, which a run leaves as it found it.
	dispatches bool
	// hasIssues is false for a folder with no bd file, which a run does not give one.
	hasIssues bool
	wrote     bool // It is true once the run has written to that file.
	// unlanded is the work that --fresh loses.
	unlanded filecmd.Unlanded
}

// newProjectRun needs a connection that is made. Only a planner's run may have no file.
func newProjectRun(conn *connection, file *projectfile.Project, options runOptions) *projectRun {
	p := &projectRun{conn: conn, con: conn.con, api: conn.api, options: options, file: file}
	if file != nil {
		_, err := os.Stat(file.IssuesPath())
		p.hasIssues = err == nil
	}
	return p
}

func runProject(ctx context.Context, conn *connection, options runOptions) error {
	file, err := projectfile.Load(options.path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no %s; `heddle init` there writes one", options.path, projectfile.Name)
	} else if err != nil {
		return err
	}
	plan, err := file.Plan()
	if err != nil {
		return err
	}
	ctx, cancel, err := conn.connect(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	p := newProjectRun(conn, file, options)
	adapted, err := p.adapt(ctx, plan)
	if err != nil {
		return err
	}
	if err := p.refuseEmpty(ctx, adapted); err != nil {
		return err
	}
	if options.dryRun {
		return p.preview(ctx, adapted)
	}
	err = p.store(ctx, adapted)
	if client.Code(err) == "other_folder" { // Another folder, which may be a clone, was bound meanwhile.
		adapted, err = p.adapt(ctx, plan)
		if err == nil {
			err = p.store(ctx, adapted)
		}
	}
	if err != nil {
		return err
	}
	if err := p.sync(ctx); err != nil {
		return err
	}
	return p.drive(ctx)
}

// adapt finds the folder's project, and fits its plan to the flags and to that project as it is stored.
func (p *projectRun) adapt(ctx context.Context, plan client.Plan) (client.Plan, error) {
	plan.Fresh, plan.DryRun, plan.Settings = p.options.fresh, p.options.dryRun, new(*plan.Settings)
	if err := p.con.AddressPlan(ctx, p.api, p.file, &plan); err != nil {
		return plan, err
	}
	p.name = p.file.Name
	stored, err := p.api.GetProjectWithResponse(ctx, p.name)
	if client.Code(err) == "project_not_found" {
		plan.Settings.Dispatch.Enabled = false
		return plan, nil
	} else if err != nil {
		return plan, err
	}
	p.exists, p.wasPaused = true, stored.JSON200.Pause != nil
	p.dispatches = stored.JSON200.Dispatch.Enabled
	plan.Settings.Dispatch.Enabled = p.dispatches
	if p.conn.ownsStack() && stored.JSON200.Lease != nil && !p.options.dryRun { // The lease's holder was killed with the last stack.
		_, err = p.api.ReleaseDispatchWithResponse(ctx, p.name, nil)
	}
	return plan, err
}

// refuseEmpty fails a run with no beads if bd has a tracker in the folder, whose beads the run would miss.
func (p *projectRun) refuseEmpty(ctx context.Context, plan client.Plan) error {
	if len(plan.Beads) > 0 {
		return nil
	}
	if p.exists {
		stats, err := p.api.GetStatsWithResponse(ctx, p.name)
		if err != nil || stats.JSON200.Total > 0 {
			return err
		}
	}
	return filecmd.RefuseEmptyRun(p.file.Dir)
}

func (p *projectRun) dryRunPlan(ctx context.Context, plan client.Plan) (client.PlanResult, error) {
	plan.DryRun, plan.Only = true, p.options.only
	result, err := p.file.Apply(ctx, p.api, plan)
	if client.Code(err) != "bead_not_found" || p.options.only == "" {
		return result, err
	}
	// The plan's own beads come first. A stored bead may also be named without the project's prefix.
	if p.exists {
		err = tracker.Project{API: p.api, Name: p.name, Writes: true}.Resolve(ctx, &plan.Only)
	}
	if err == nil {
		p.options.only = plan.Only
		result, err = p.file.Apply(ctx, p.api, plan)
	}
	if err != nil {
		err = fmt.Errorf("--only: %w", err)
	}
	return result, err
}

func (p *projectRun) preview(ctx context.Context, plan client.Plan) error {
	result, err := p.dryRunPlan(ctx, plan)
	if err != nil {
		return err
	}
	if err := p.readUnlanded(ctx); err != nil {
		return err
	}
	result = p.unlanded.AddTo(result)
	return p.con.Result(result, func() {
		p.warn(result)
		p.conn.heading("Project", p.name+describeChanges(result))
		filecmd.PrintChanges(p.con, result)
		p.printLost(result)
		p.conn.printBlankLine()
		filecmd.PrintPreview(p.con, *result.Preview)
		beadview.StaleIfApplied(p.con, result, p.projectFlag())
		beads := 0
		for _, wave := range result.Preview.Waves {
			beads += len(wave)
		}
		p.con.Printf("\n%s would run in %s, leaving %d. Nothing was changed.\n",
			console.Count(beads, "bead"), console.Count(len(result.Preview.Waves), "wave"), len(result.Preview.Left))
	})
}

// store applies the plan, all or nothing.
func (p *projectRun) store(ctx context.Context, plan client.Plan) error {
	if err := p.confirmFresh(ctx, plan); err != nil {
		return err
	}
	if p.options.only != "" { // A dry run comes first, so that a misspelt id stores nothing.
		if _, err := p.dryRunPlan(ctx, plan); err != nil && client.Code(err) != "project_busy" {
			return err
		}
	}
	result, err := p.file.Apply(ctx, p.api, plan)
	if client.Code(err) == "project_busy" {
		err = p.clear(ctx, plan)
		if err == nil {
			result, err = p.file.Apply(ctx, p.api, plan)
		}
	}
	if err != nil {
		return err
	}
	p.warn(result)
	about := p.name
	if p.options.fresh {
		about += ", started over"
	}
	about += describeChanges(result)
	if p.options.only != "" {
		about += "; running only " + p.options.only
	}
	p.conn.heading("Project", about)
	filecmd.PrintChanges(p.con, result)
	p.printLost(p.unlanded.AddTo(result))
	return nil
}

func (p *projectRun) warn(result client.PlanResult) {
	const maxShown = 10
	warnings := result.Warnings
	if result.Import != nil {
		warnings = append(warnings, result.Import.Warnings...)
		filecmd.PrintMerges(p.con, *result.Import)
	}
	for _, warning := range warnings[:min(len(warnings), maxShown)] {
		p.con.Warnf("%s", warning)
	}
	if rest := len(warnings) - maxShown; rest > 0 {
		p.con.Notef("And %s; --dry-run --json lists them.\n", console.Count(rest, "more warning"))
	}
}

// describeChanges says, as the rest of a heading, what a plan changed.
func describeChanges(result client.PlanResult) string {
	created, updated := len(result.Created), len(result.Updated)
	if result.Import != nil {
		created, updated = created+result.Import.Created, updated+result.Import.Updated
	}
	var changes []string
	if created > 0 {
		changes = append(changes, console.Count(created, "new bead"))
	}
	if updated > 0 {
		changes = append(changes, console.Count(updated, "changed bead"))
	}
	if len(changes) == 0 {
		return ""
	}
	return ", with " + strings.Join(changes, " and ")
}

// sync keeps the folder's bd file, if it has one, in step with the graph.
func (p *projectRun) sync(ctx context.Context) error {
	if !p.hasIssues {
		return nil
	}
	synced, err := projectfile.Sync(ctx, p.api, p.name, p.file.IssuesPath())
	p.wrote = p.wrote || synced.Written
	filecmd.PrintMerges(p.con, synced.Import)
	return err
}
