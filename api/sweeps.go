package api

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) ListResults(ctx context.Context, req ListResultsRequestObject) (ListResultsResponseObject, error) {
	page, err := s.Graph.Results(ctx, ref(req.Project, req.Params.Bead), paging(req.Params.After, req.Params.Limit))
	return ListResults200JSONResponse{Items: lists.Map(page.Items, resultRowOf), Next: orNull(page.Next)}, err
}

func resultRowOf(r graph.Result) ResultRow {
	row := ResultRow{ID: r.ID, Title: r.Title, Status: string(r.Status), Params: r.Params.Values(), Output: r.Output, Stale: r.Stale}
	if r.Hold.Kind == bead.HoldFailed {
		row.Status = string(bead.HoldFailed)
	}
	return row
}

func (s *Server) GetStale(ctx context.Context, req GetStaleRequestObject) (GetStaleResponseObject, error) {
	report, err := s.Graph.Stale(ctx, ref(req.Project, req.Params.Bead))
	return GetStale200JSONResponse(report), err
}

func (s *Server) RerunBeads(ctx context.Context, req RerunBeadsRequestObject) (RerunBeadsResponseObject, error) {
	b := req.Body
	ids, err := s.Graph.Rerun(ctx, req.Project, graph.Rerun{IDs: b.Ids, Stale: b.Stale, DryRun: b.DryRun}, requestInfoOf(ctx).key)
	return RerunBeads200JSONResponse{BeadIDsReplyJSONResponse{Ids: db.NotNull(ids)}}, err
}
