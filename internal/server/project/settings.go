package project

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/ledger"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Configure changes the settings in which the given ones differ. A setting that this replica does not know is kept.
func (p *Project) Configure(settings dispatch.Settings, created bool) {
	settings = settings.WithDefaults()
	switch {
	case created:
		p.Announce("project.updated", "created")
	case !reflect.DeepEqual(settings, p.Settings):
		p.Announce("project.updated", "its settings changed")
	}
	p.Settings = settings
}

// Replace is Configure for a caller who gives all the settings that the project should have.
func (p *Project) Replace(settings dispatch.Settings, created bool) {
	p.Configure(settings, created)
	p.replaceSettings = true
}

// UseUploads refuses settings with an upload that is not stored, and keeps the others from being collected.
func (p *Project) UseUploads(ctx context.Context, tx *db.Tx) error {
	for _, name := range p.Settings.WorkerNames() {
		if err := filestore.UseUpload(ctx, tx, new(p.Settings.Workers[name])); err != nil {
			return problem.Under(err, "workers", name)
		}
	}
	return nil
}

func (p *Project) saveSettings(ctx context.Context, tx *db.Tx) error {
	if reflect.DeepEqual(p.Settings, p.stored.Settings) {
		return nil
	}
	settings, err := json.Marshal(p.Settings)
	if err == nil && !p.replaceSettings {
		settings, err = p.mergeIntoStored(ctx, tx, settings)
	}
	if err != nil {
		return err
	}
	if err := tx.ProjectSettingsSet(ctx, string(settings), p.ID); err != nil {
		return err
	}
	return ledger.Reprice(ctx, tx, &p.Project)
}

// mergeIntoStored applies to the stored JSON only the difference between the settings that were read and the given ones.
func (p *Project) mergeIntoStored(ctx context.Context, tx *db.Tx, settings []byte) ([]byte, error) {
	stored, storedErr := tx.ProjectSettingsGet(ctx, p.ID)
	known, err := json.Marshal(p.stored.Settings)
	if err := cmp.Or(storedErr, err); err != nil {
		return nil, err
	}
	difference, err := jsonpatch.CreateMergePatch(known, settings)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch([]byte(stored), difference)
}
