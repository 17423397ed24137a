package graphfile

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// planner applies one plan. Each copy of a plan's file has its own record of what it last applied, so that neither an
// out-of-date clone nor another plan can undo changes.
type planner struct {
	edit   *graph.Edit
	file   bead.PlanFile
	issues *beadsfile.Skimmed // the bd file beside it, or nil
	result *Applied
	// matrices has the plan's stored beads that have a matrix, or had one until now.
	matrices map[string]bool

	formerName string // the file's name when it was last applied
	// since is when the file's version was first applied. It is zero if this copy may be behind all the others, which
	// must then not take over its record.
	since  time.Time
	stated []string // the settings that the file last stated; applySettings updates it
}

// copiesKept bounds the records of one file, since CI may apply each time from another place.
const copiesKept = 20

// loadRecord loads the record of what the file last applied. If another copy has since applied a version that this one
// descends from, it takes over that copy's record.
func (p *planner) loadRecord(ctx context.Context) error {
	if p.file.Source == "" {
		return nil
	}
	copies, err := p.edit.Tx.PlanFileList(ctx, p.edit.Project.ID, p.file.Name, p.file.Source)
	if err != nil {
		return err
	}
	isOwn := func(f *db.PlanFile) bool { return f.Source == p.file.Source }
	switch i := slices.IndexFunc(copies, func(f *db.PlanFile) bool { return isOwn(f) || p.file.Follows(f.Version) }); {
	case len(copies) == 0:
		p.since = p.edit.Now
	case i >= 0:
		last := copies[i]
		p.formerName, p.stated, p.since = last.Name, last.Settings, p.edit.Now
		if last.Version != "" && last.Version == p.file.Version {
			p.since = last.Since
		}
		if !isOwn(last) {
			err = p.edit.Tx.PlanEntryCopy(ctx, p.file.Source, p.edit.Project.ID, last.Source)
		}
	}
	if others := slices.DeleteFunc(copies, isOwn); err == nil && len(others) >= copiesKept {
		err = p.edit.Tx.PlanFileDelete(ctx, p.edit.Project.ID, lists.Map(others[copiesKept-1:], func(f *db.PlanFile) string { return f.Source }))
	}
	return err
}

// saveRecord stores what the next loadRecord reads.
func (p *planner) saveRecord(ctx context.Context) error {
	if p.file.Source == "" {
		return nil
	}
	return p.edit.Tx.PlanFilePut(ctx, db.PlanFilePutParams{
		ProjectID: p.edit.Project.ID, Source: p.file.Source, Name: p.file.Name, Version: p.file.Version, Settings: db.NotNull(p.stated), Since: p.since,
	})
}

// owns reports whether the bead was planned by this file, under its current name or its former one. The name changes
// when its folder becomes part of a repository.
func (p *planner) owns(t *bead.Tracked) bool {
	return t.Plan == p.file.Name || t.Plan != "" && t.Plan == p.formerName
}

// applySettings returns, in words, the changes to a project that was there already.
func (p *planner) applySettings(plan *Plan, created bool) (changes []string, err error) {
	before, settings := p.edit.Project.Settings, *plan.Settings
	if p.file.Source != "" {
		settings, p.stated = before.Amended(settings, p.stated), settings.Stated()
	}
	if err := settings.Check(); err != nil {
		return nil, problem.Under(err, "settings")
	}
	p.edit.Project.Configure(settings, created)
	if created {
		return nil, nil
	}
	if !reflect.DeepEqual(before.Workers, p.edit.Project.Settings.Workers) {
		err = refuseDuringOthersRun(p.edit.View, plan, "change its workers")
	}
	return before.Changes(p.edit.Project.Settings), err
}
