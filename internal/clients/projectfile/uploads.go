package projectfile

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/upload"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// uploadReport describes the uploads that an apply changes.
type uploadReport struct{ changes, warnings []string }

// addUploads gives the plan's workers their uploadIds, and stores the files unless the plan is a dry run.
// stored has the project's workers as they are, whose uploads the controller has already.
func (p *Project) addUploads(ctx context.Context, api *client.Client, plan *client.Plan, stored map[string]client.Worker) (report uploadReport, err error) {
	names := uploaders(plan.Settings)
	if len(names) == 0 {
		return report, nil
	}
	// Only an admin's settings are applied, and anyone else's clone may lack the files.
	if caller, err := api.GetCallerWithResponse(ctx); err != nil || caller.JSON200.Role != client.RoleAdmin {
		return report, err
	}
	packed, err := p.packAll(ctx, names, plan.Settings.Workers)
	if err != nil {
		return report, err
	}
	plan.Settings = new(*plan.Settings)
	plan.Settings.Workers = maps.Clone(plan.Settings.Workers)
	for _, name := range names {
		worker, u := plan.Settings.Workers[name], packed[name]
		worker.UploadID = string(u.ID)
		plan.Settings.Workers[name] = worker
		if worker.UploadID == stored[name].UploadID {
			continue
		}
		report.changes = append(report.changes, "workers."+name+".upload: "+u.Changes(ctx, api, files.SetID(stored[name].UploadID)))
		if u.Warning() != "" {
			report.warnings = append(report.warnings, "the upload of worker "+name+" "+u.Warning())
		}
		if plan.DryRun {
			continue
		}
		if err := u.Store(ctx, api); err != nil {
			return report, fmt.Errorf("storing the upload of worker %s: %w", name, err)
		}
	}
	return report, nil
}

// packAll reads the named workers' uploads. It reports the mistakes in all of them at once, each with its line.
func (p *Project) packAll(ctx context.Context, names []string, workers map[string]client.Worker) (map[string]*upload.Upload, error) {
	if p.packer == nil {
		p.packer = upload.NewPacker(p.Dir, filepath.Base(p.Path))
	}
	packed := map[string]*upload.Upload{}
	mistakes := p.doc.Mistakes()
	for _, name := range names {
		u, err := p.packer.Pack(ctx, workers[name].Upload)
		if err != nil && problem.Code(err) == "" {
			return nil, err
		}
		mistakes.Add(err, "workers", name)
		packed[name] = u
	}
	return packed, mistakes.Err()
}

// uploaders lists, in order, the workers that have an upload.
func uploaders(settings *client.Settings) []string {
	if settings == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(settings.Workers)), func(name string) bool { return len(settings.Workers[name].Upload) == 0 })
}
