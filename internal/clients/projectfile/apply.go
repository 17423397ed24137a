package projectfile

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/gitrepo"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Plan returns all that the folder holds: its settings, its bd file if it has
// one (Issues is empty otherwise), and its planned beads.
func (p *Project) Plan() (client.Plan, error) {
	issues, err := ReadIssues(p.IssuesPath())
	if err != nil {
		return client.Plan{}, err
	}
	return client.Plan{Settings: new(p.Settings), Issues: issues.forController(), Beads: p.Beads}, nil
}

// Source returns an id for the plan's file that differs from every other file's, even the same file's in another clone.
func (p *Project) Source() string {
	host, _ := os.Hostname() // Without a host name, the path alone is used.
	dir, err := filepath.EvalSymlinks(p.Dir)
	if err != nil {
		dir = p.Dir
	}
	return host + ":" + filepath.Join(dir, filepath.Base(p.Path))
}

// planFile returns the name that the plan's file has in every clone, and its versions in git. Whatever git cannot
// supply is left empty, and the controller then knows only what this copy has applied.
func (p *Project) planFile(ctx context.Context) (file client.PlanFile) {
	const commits = 1000
	name := filepath.Base(p.Path)
	if repo, _ := gitrepo.Open(ctx, p.Dir); repo != nil {
		file.Name = path.Join(repo.Subfolder, name)
		file.Version, _ = repo.Version(ctx, name)
		file.Earlier, _ = repo.Versions(ctx, name, commits)
	} else if folder, err := NearestFolder(); err == nil && name != Name {
		if within, inside := strings.CutPrefix(filepath.Join(p.Dir, name), folder+string(filepath.Separator)); inside {
			file.Name = filepath.ToSlash(within)
		}
	}
	return file
}

// Apply stores a plan that came from Plan under p.Name, all or nothing, and
// creates the project if need be. It stores the workers' uploads first. A refusal names the file and the line.
//
// In a project that exists, dispatch stays on or off unless the file sets it. If the token may not change settings,
// Apply applies the rest and adds a warning.
func (p *Project) Apply(ctx context.Context, api *client.Client, plan client.Plan) (client.PlanResult, error) {
	plan.Source, plan.File = p.Source(), p.planFile(ctx)
	current, err := api.GetProjectWithResponse(ctx, p.Name)
	if err != nil && client.Code(err) != "project_not_found" {
		return client.PlanResult{}, err
	}
	isStored := err == nil
	updatesSettings := isStored && !plan.Fresh && plan.Settings != nil
	if updatesSettings && !p.setsEnabled {
		plan.Settings = new(*plan.Settings)
		plan.Settings.Dispatch.Enabled = current.JSON200.Dispatch.Enabled
	}
	var stored map[string]client.Worker
	if isStored {
		stored = current.JSON200.Workers
	}
	uploads, err := p.addUploads(ctx, api, &plan, stored)
	if err != nil {
		return client.PlanResult{}, err
	}
	warnings := uploads.warnings
	reply, err := api.ApplyPlanWithResponse(ctx, p.Name, plan)
	if refusal, ok := errors.AsType[*client.Problem](err); ok && updatesSettings && refusal.Status == http.StatusForbidden {
		plan.Settings = nil
		if p.setsEnabled || !reflect.ValueOf(p.Settings).IsZero() {
			warnings = []string{"the settings were left as they are: only an admin's token may apply them"}
		}
		reply, err = api.ApplyPlanWithResponse(ctx, p.Name, plan)
	}
	if err != nil {
		return client.PlanResult{}, p.Explain(err)
	}
	reply.JSON200.Settings = append(reply.JSON200.Settings, uploads.changes...)
	reply.JSON200.Warnings = append(reply.JSON200.Warnings, warnings...)
	return *reply.JSON200, nil
}

// ChangesWork reports whether an apply changes a bead or a worker, and not only such settings as how many run at once.
func ChangesWork(result client.PlanResult) bool {
	return len(result.Created)+len(result.Updated)+len(result.Withdrawn)+len(result.Restored) > 0 ||
		slices.ContainsFunc(result.Settings, func(change string) bool { return strings.HasPrefix(change, "workers.") })
}

// Explain puts the file and the line into the controller's refusal of a plan.
// Any other error passes through.
func (p *Project) Explain(err error) error {
	refusal, ok := errors.AsType[*client.Problem](err)
	if !ok || len(refusal.Field) == 0 {
		return err
	}
	located, field := *refusal, problem.Path(refusal.Field)
	cause := strings.TrimPrefix(refusal.Detail, field.String()+": ")
	switch field[0] {
	case "issues":
		located.Detail = fmt.Sprintf("%s: %s", Display(p.IssuesPath()), cause)
	case "settings":
		field = field[1:] // they are at the top of the file
		fallthrough
	case "beads":
		located.Detail = p.doc.Locate(&problem.Error{Detail: cause, Field: field}).Error()
	}
	return &located
}
