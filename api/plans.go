package api

import (
	"context"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/server/plans"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (s *Server) CreatePlan(ctx context.Context, req CreatePlanRequestObject) (CreatePlanResponseObject, error) {
	request, err := planning.NewRequest(req.Body.Documents)
	if err != nil {
		return nil, err
	}
	plan, err := planReply(s.Plans.Request(ctx, req.Project, request, req.Body.Again))
	return CreatePlan200JSONResponse{plan}, err
}

func (s *Server) CreateReplan(ctx context.Context, req CreateReplanRequestObject) (CreateReplanResponseObject, error) {
	plan, err := planReply(s.Plans.Request(ctx, req.Project, planning.Request{Replan: true, Epic: ptr.OrZero(req.Body).Epic}, false))
	return CreateReplan200JSONResponse{plan}, err
}

func (s *Server) GetPlan(ctx context.Context, req GetPlanRequestObject) (GetPlanResponseObject, error) {
	plan, err := planReply(s.Plans.Get(ctx, ref(req.Project, req.ID)))
	return GetPlan200JSONResponse{plan}, err
}

func planReply(p *plans.Plan, err error) (PlanReplyJSONResponse, error) {
	if err != nil {
		return PlanReplyJSONResponse{}, err
	}
	t := p.Bead
	reply := PlanReplyJSONResponse{
		ID: t.ID, Title: t.Title, State: string(p.State()), Replan: p.Request.Replan, Epic: p.Request.Epic, Documents: p.Request.Names(), Repeated: p.Repeated,
		CreatedAt: t.CreatedAt, CreatedBy: t.CreatedBy, Attempt: t.LastAttempt, PeerID: idText(int64(t.Peer)), Failure: t.Failure, Reason: t.CloseReason,
		Held: lists.Map(p.Held(), func(t *bead.Tracked) string { return t.ID }),
	}
	if proposal := p.Proposal; proposal != nil {
		reply.Summary, reply.Beads, reply.Changes, reply.Notes = proposal.Summary, p.Beads, proposal.Changes, proposal.Notes
		reply.Shape, reply.ShapeBefore, reply.Findings = &proposal.Shape, proposal.Before, proposal.Findings
	}
	return reply, nil
}
