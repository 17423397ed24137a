package api

import (
	"context"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/server/graphfile"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

func (s *Server) ImportBeads(ctx context.Context, req ImportBeadsRequestObject) (ImportBeadsResponseObject, error) {
	file, err := beadsfile.Skim(req.Body)
	if err != nil {
		return nil, bodyReadError(err)
	}
	result, err := s.Files.Import(ctx, req.Project, file)
	if err != nil {
		return nil, err
	}
	return ImportBeads200JSONResponse(*importResultOf(result)), nil
}

func (s *Server) ExportBeads(ctx context.Context, req ExportBeadsRequestObject) (ExportBeadsResponseObject, error) {
	file, err := s.Files.Export(ctx, req.Project)
	reply := ExportBeads200ApplicationXNdjsonResponse{Body: &file}
	for _, chunk := range file {
		reply.ContentLength += int64(len(chunk)) // The length lets a client detect a truncated file.
	}
	return reply, err
}

func (s *Server) ApplyPlan(ctx context.Context, req ApplyPlanRequestObject) (_ ApplyPlanResponseObject, err error) {
	b := req.Body
	plan := &graphfile.Plan{Settings: b.Settings, Beads: b.Beads, Folder: b.Folder, Fresh: b.Fresh, DryRun: b.DryRun, Only: b.Only}
	plan.File = bead.PlanFile{Source: b.Source, Name: b.File.Name, Version: b.File.Version, Earlier: b.File.Earlier}
	if b.Fresh {
		if err := s.Webhooks.QueueAll(ctx); err != nil {
			return nil, err
		}
	}
	if b.Issues != "" {
		plan.Issues, err = beadsfile.Skim(strings.NewReader(b.Issues))
		if err != nil {
			return nil, problem.Under(err, "issues")
		}
	}
	r, err := s.Files.Apply(ctx, req.Project, plan)
	if err != nil {
		return nil, err
	}
	return ApplyPlan200JSONResponse{
		Created: db.NotNull(r.Created), Updated: db.NotNull(r.Updated), Unchanged: r.Unchanged, Warnings: db.NotNull(r.Warnings),
		Changes: r.Changes, Withdrawn: r.Withdrawn, Restored: r.Restored, Settings: r.Settings, Lost: r.Lost, LostCount: r.LostCount,
		Import: importResultOf(r.Import), Preview: r.Preview, Stale: r.Stale,
	}, nil
}

func importResultOf(r *graphfile.Imported) *ImportResult {
	if r == nil {
		return nil
	}
	return &ImportResult{
		Created: r.Created, Updated: r.Updated, Unchanged: r.Unchanged, Skipped: r.Skipped,
		SkippedBeads: db.NotNull(r.SkippedBeads), Warnings: db.NotNull(r.Warnings), Conflicts: r.Conflicts, Waiting: r.Waiting, Memories: r.Memories,
		Renamed: lists.Map(r.Renamed, func(r graphfile.Renaming) Renaming { return Renaming{From: r.From, To: r.To, Title: r.Title} }),
	}
}
