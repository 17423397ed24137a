package api

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/server/triage"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// Triage puts together the parts that know the inbox's causes.
func (s *Server) Triage() *triage.Triage {
	return &triage.Triage{Changes: s.Changes, Fleet: s.Fleet, Graph: s.Graph, Runs: s.Runs, Scheduler: s.Scheduler, Webhooks: s.Webhooks}
}

func (s *Server) ListInbox(ctx context.Context, req ListInboxRequestObject) (ListInboxResponseObject, error) {
	p := req.Params
	page, total, err := s.Triage().List(ctx, triage.Filter{Project: p.Project, Only: p.Only, WithAgents: p.WithAgents}, paging(p.After, p.Limit))
	return ListInbox200JSONResponse{Items: lists.Map(page.Items, inboxItemOf), Next: orNull(page.Next), Total: total}, err
}

func (s *Server) DismissInbox(ctx context.Context, req DismissInboxRequestObject) (DismissInboxResponseObject, error) {
	body := ptr.OrZero(req.Body)
	items, err := s.Triage().Dismiss(ctx, body.Project, body.Ids)
	return DismissInbox200JSONResponse{Items: lists.Map(items, inboxItemOf)}, err
}

func (s *Server) ApproveBead(ctx context.Context, req ApproveBeadRequestObject) (ApproveBeadResponseObject, error) {
	b, err := beadReply(s.Changes.Approve(ctx, ref(req.Project, req.ID)))
	return ApproveBead200JSONResponse{b}, err
}

func (s *Server) RejectBead(ctx context.Context, req RejectBeadRequestObject) (RejectBeadResponseObject, error) {
	b, err := beadReply(s.Changes.Reject(ctx, ref(req.Project, req.ID), req.Body.Reason))
	return RejectBead200JSONResponse{b}, err
}

func inboxItemOf(i inbox.Item) InboxItem {
	return InboxItem{
		ID: i.ID, Kind: string(i.Kind), Title: i.Title, Detail: i.Detail, Since: i.Since, Commands: db.NotNull(i.Commands),
		Project: i.Project, BeadID: i.BeadID, AgentID: i.AgentID, RunID: idText(i.RunID), ChangeID: idText(i.ChangeID), Worker: i.Worker,
		WaitingRunIds: lists.Map(i.WaitingRuns, idText), HoldsWork: i.HoldsWork, Dismissible: i.Dismissible,
	}
}
