package api

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) ListEpics(ctx context.Context, req ListEpicsRequestObject) (ListEpicsResponseObject, error) {
	page, err := s.Graph.Epics(ctx, req.Project, req.Params.Live, paging(req.Params.After, req.Params.Limit))
	if err != nil {
		return nil, err
	}
	return ListEpics200JSONResponse{Items: lists.Map(page.Items, epicOf), Next: orNull(page.Next)}, nil
}

func (s *Server) GetEpic(ctx context.Context, req GetEpicRequestObject) (GetEpicResponseObject, error) {
	e, err := epicReply(s.Graph.Epic(ctx, ref(req.Project, req.ID)))
	return GetEpic200JSONResponse{e}, err
}

func (s *Server) PostVerdict(ctx context.Context, req PostVerdictRequestObject) (PostVerdictResponseObject, error) {
	e, err := epicReply(s.Graph.PostVerdict(ctx, ref(req.Project, req.ID), req.Body, requestInfoOf(ctx).key))
	return PostVerdict200JSONResponse{e}, err
}

func (s *Server) ValidateEpic(ctx context.Context, req ValidateEpicRequestObject) (ValidateEpicResponseObject, error) {
	e, err := epicReply(s.Graph.Revalidate(ctx, ref(req.Project, req.ID)))
	return ValidateEpic200JSONResponse{e}, err
}

func (s *Server) BackfillEpics(ctx context.Context, req BackfillEpicsRequestObject) (BackfillEpicsResponseObject, error) {
	ids, err := s.Graph.Backfill(ctx, req.Project)
	return BackfillEpics200JSONResponse{BeadIDsReplyJSONResponse{Ids: db.NotNull(ids)}}, err
}

func epicOf(e graph.Epic) Epic {
	view := Epic{ID: e.ID, Title: e.Title, State: EpicState(e.State), Children: e.Children, ClosedChildren: e.ClosedChildren, Rounds: e.Rounds}
	if e.Phase == bead.Parked || e.Phase == bead.Degraded {
		view.Reason = e.Failure
	}
	return view
}

func epicReply(e graph.Epic, err error) (EpicReplyJSONResponse, error) {
	if err != nil {
		return EpicReplyJSONResponse{}, err
	}
	return EpicReplyJSONResponse(epicOf(e)), nil
}
