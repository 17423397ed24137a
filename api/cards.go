package api

import (
	"cmp"
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/board"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

const defaultDepth = 2

func (s *Server) GetOverview(ctx context.Context, _ GetOverviewRequestObject) (GetOverviewResponseObject, error) {
	o, err := s.Boards.Overview(ctx)
	return GetOverview200JSONResponse{Throughput: o.Throughput, Projects: lists.Map(o.Projects, func(p board.ProjectOverview) ProjectOverview {
		return ProjectOverview{Name: p.Name, Counts: stageCountsOf(p.Counts), Attention: lists.Map(p.Attention, cardOf)}
	})}, err
}

func (s *Server) GetBoard(ctx context.Context, req GetBoardRequestObject) (GetBoardResponseObject, error) {
	p := req.Params
	b, err := s.Boards.Board(ctx, req.Project, board.Filter{
		Match: graph.Match{Labels: p.Label, Type: p.Type, Priority: p.Priority, Assignee: assignee(p.Assignee, false)},
		Text:  p.Q, Ancestor: p.Parent,
	}, cmp.Or(p.Limit, defaultLimit))
	return GetBoard200JSONResponse{Counts: stageCountsOf(b.Counts), Cards: lists.Map(b.Cards, cardOf)}, err
}

func (s *Server) GetGraph(ctx context.Context, req GetGraphRequestObject) (GetGraphResponseObject, error) {
	p := req.Params
	part, err := s.Boards.Part(ctx, req.Project, board.Focus{Family: p.Family, Around: p.Around, Depth: cmp.Or(p.Depth, defaultDepth), Limit: cmp.Or(p.Limit, defaultLimit)})
	edges := lists.Map(part.Edges, func(e *db.EdgeListRow) GraphEdge {
		return GraphEdge{ID: e.BeadID, Target: e.TargetID, Type: string(e.Type)}
	})
	return GetGraph200JSONResponse{Cards: lists.Map(part.Cards, cardOf), Edges: edges, Beyond: part.Beyond, Truncated: part.Truncated}, err
}

func stageCountsOf(c board.StageCounts) StageCounts {
	at := func(s Stage) int { return c[string(s)] }
	return StageCounts{Failed: at(StageFailed), Blocked: at(StageBlocked), Ready: at(StageReady), Running: at(StageRunning), Done: at(StageDone)}
}

func cardOf(c board.Card) Card {
	return Card{
		ID: c.ID, Title: c.Title, Type: string(c.Type), Status: string(c.Status), Priority: c.Priority, Labels: db.NotNull(c.Labels), Stage: Stage(c.Stage), IsMatrix: c.IsMatrix,
		Phase: string(c.Phase), Assignee: c.Assignee, AgentID: c.AgentID, Failure: c.Failure, BlockedBy: c.BlockedBy,
		StartedAt: c.StartedAt, ClosedAt: c.ClosedAt, RetryAt: c.RetryAt, HeldUntil: c.HeldUntil, LastOutputAt: c.OutputAt,
		Hold: holdOf(bead.Hold{Kind: c.HoldKind, Reason: c.HoldReason, Since: c.HoldSince}, c.Status), ChangeState: string(ptr.OrZero(c.Landing).State),
	}
}
