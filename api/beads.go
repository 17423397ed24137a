package api

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/search"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func ref(project, id string) graph.Ref { return graph.Ref{Project: project, ID: id} }

func (s *Server) ListReady(ctx context.Context, req ListReadyRequestObject) (ListReadyResponseObject, error) {
	p := req.Params
	page, err := s.Graph.Ready(ctx, req.Project, graph.ReadyFilter{
		Match: graph.Match{
			Labels: p.Label, LabelsAny: p.LabelAny, ExcludeLabels: p.ExcludeLabel, Type: p.Type, ExcludeType: p.ExcludeType,
			Priority: p.Priority, Assignee: assignee(p.Assignee, p.Unassigned),
		},
		Dispatchable: p.Dispatchable, Ancestor: p.Parent, Order: search.Order(p.Order),
	}, paging(p.After, p.Limit))
	return ListReady200JSONResponse{beadPageReply(page)}, err
}

func (s *Server) ListBeads(ctx context.Context, req ListBeadsRequestObject) (ListBeadsResponseObject, error) {
	list, err := s.Graph.Beads(ctx, req.Project, filterOf(&req.Params), paging(req.Params.After, req.Params.Limit))
	reply := beadPageReply(list.Page)
	if c := list.Counts; c != nil {
		reply.Counts = &BeadCounts{Total: c.Total, Groups: c.Groups}
	}
	return ListBeads200JSONResponse{reply}, err
}

func filterOf(p *ListBeadsParams) graph.Filter {
	return graph.Filter{
		Match: graph.Match{
			Labels: p.Label, LabelsAny: p.LabelAny, ExcludeLabels: p.ExcludeLabel, Type: p.Type, ExcludeType: p.ExcludeType,
			Priority: p.Priority, Assignee: assignee(p.Assignee, p.Unassigned),
		},
		Relations: graph.Relations{
			Parent: p.Parent, Ancestor: p.Ancestor, DependsOn: p.DependsOn, DependencyOf: p.DependencyOf, Depth: p.Depth, NeededBy: p.NeededBy,
		},
		IDs: p.ID, Statuses: p.Status, Live: p.Live, Ready: p.Ready, Blocked: p.Blocked, Failed: p.Failed, NoParent: p.NoParent,
		ExternalRef: p.ExternalRef, PartialID: p.PartialID, Text: p.Q, TitleContains: p.TitleContains,
		PriorityMin: p.PriorityMin, PriorityMax: p.PriorityMax,
		Created: graph.Period{After: p.CreatedAfter, Before: p.CreatedBefore},
		Updated: graph.Period{After: p.UpdatedAfter, Before: p.UpdatedBefore},
		Closed:  graph.Period{After: p.ClosedAfter, Before: p.ClosedBefore},
		Sort:    search.Sort{Order: search.Order(p.Order), Reverse: p.Reverse}, CountBy: string(p.Count),
	}
}

func assignee(name string, unassigned bool) *string {
	if name == "" && !unassigned {
		return nil
	}
	return &name
}

func (s *Server) GetBead(ctx context.Context, req GetBeadRequestObject) (GetBeadResponseObject, error) {
	b, err := beadReply(s.Graph.Bead(ctx, ref(req.Project, req.ID)))
	return GetBead200JSONResponse{b}, err
}

func (s *Server) ResolveBead(ctx context.Context, req ResolveBeadRequestObject) (ResolveBeadResponseObject, error) {
	b, err := beadReply(s.Graph.Resolve(ctx, req.Project, req.Params.ID, req.Params.Partial))
	return ResolveBead200JSONResponse{b}, err
}

func (s *Server) CreateBead(ctx context.Context, req CreateBeadRequestObject) (CreateBeadResponseObject, error) {
	b, err := beadReply(s.Graph.Create(ctx, req.Project, *req.Body, requestInfoOf(ctx).key))
	return CreateBead201JSONResponse{b}, err
}

func (s *Server) CreateBeads(ctx context.Context, req CreateBeadsRequestObject) (CreateBeadsResponseObject, error) {
	drafts := lists.Map(req.Body.Beads, func(b KeyedBead) bead.KeyedDraft { return bead.KeyedDraft{Key: b.Key, Draft: b.Bead} })
	beads, err := s.Graph.CreateMany(ctx, req.Project, drafts, req.Body.DryRun, requestInfoOf(ctx).key)
	return CreateBeads200JSONResponse{Items: lists.Map(beads, beadOf)}, err
}

func (s *Server) UpdateBead(ctx context.Context, req UpdateBeadRequestObject) (UpdateBeadResponseObject, error) {
	b, err := beadReply(s.Graph.Update(ctx, ref(req.Project, req.ID), updateOf(req.Body), requestInfoOf(ctx).key))
	return UpdateBead200JSONResponse{b}, err
}

func (s *Server) DeleteBead(ctx context.Context, req DeleteBeadRequestObject) (DeleteBeadResponseObject, error) {
	return DeleteBead204Response{}, s.Graph.Delete(ctx, ref(req.Project, req.ID), req.Params.Reason, req.Params.Force)
}

func (s *Server) PutDependency(ctx context.Context, req PutDependencyRequestObject) (PutDependencyResponseObject, error) {
	body := ptr.OrZero(req.Body)
	b, err := beadReply(s.Graph.PutEdge(ctx, ref(req.Project, req.ID), bead.Dependency{ID: req.Other, Type: body.Type, Metadata: body.Metadata}))
	return PutDependency200JSONResponse{b}, err
}

func (s *Server) DeleteDependency(ctx context.Context, req DeleteDependencyRequestObject) (DeleteDependencyResponseObject, error) {
	b, err := beadReply(s.Graph.RemoveEdge(ctx, ref(req.Project, req.ID), req.Other))
	return DeleteDependency200JSONResponse{b}, err
}

func (s *Server) ClaimBead(ctx context.Context, req ClaimBeadRequestObject) (ClaimBeadResponseObject, error) {
	b, err := beadReply(s.Graph.Claim(ctx, ref(req.Project, req.ID), *claimOf(req.Body), requestInfoOf(ctx).key))
	return ClaimBead200JSONResponse{b}, err
}

func (s *Server) ClaimNext(ctx context.Context, req ClaimNextRequestObject) (ClaimNextResponseObject, error) {
	r := req.Body
	filter := graph.ReadyFilter{Match: graph.Match{Labels: r.Labels, LabelsAny: r.LabelsAny, Type: r.Type, Priority: r.Priority}, Ancestor: r.Parent}
	b, err := s.Graph.ClaimNext(ctx, req.Project, filter, bead.Claim{Assignee: r.Assignee, Lease: r.Lease.Std()}, requestInfoOf(ctx).key)
	if b == nil || err != nil {
		return ClaimNext204Response{}, err
	}
	return ClaimNext200JSONResponse{BeadReplyJSONResponse(beadOf(*b))}, nil
}

func (s *Server) CloseBead(ctx context.Context, req CloseBeadRequestObject) (CloseBeadResponseObject, error) {
	body := ptr.OrZero(req.Body)
	b, err := beadReply(s.Graph.Close(ctx, ref(req.Project, req.ID), body.Reason, body.Force))
	return CloseBead200JSONResponse{b}, err
}

func (s *Server) ReopenBead(ctx context.Context, req ReopenBeadRequestObject) (ReopenBeadResponseObject, error) {
	b, err := beadReply(s.Graph.Reopen(ctx, ref(req.Project, req.ID), ptr.OrZero(req.Body).Reason, requestInfoOf(ctx).key))
	return ReopenBead200JSONResponse{b}, err
}

func (s *Server) RetryBead(ctx context.Context, req RetryBeadRequestObject) (RetryBeadResponseObject, error) {
	b, err := beadReply(s.Changes.Retry(ctx, ref(req.Project, req.ID)))
	return RetryBead200JSONResponse{b}, err
}

func (s *Server) RetryBeadClean(ctx context.Context, req RetryBeadCleanRequestObject) (RetryBeadCleanResponseObject, error) {
	b, err := beadReply(s.Changes.RetryClean(ctx, ref(req.Project, req.ID)))
	return RetryBeadClean200JSONResponse{b}, err
}

func (s *Server) CancelBead(ctx context.Context, req CancelBeadRequestObject) (CancelBeadResponseObject, error) {
	b, err := beadReply(s.Graph.Cancel(ctx, ref(req.Project, req.ID), ptr.OrZero(req.Body).Reason))
	return CancelBead200JSONResponse{b}, err
}

func (s *Server) ExplainBead(ctx context.Context, req ExplainBeadRequestObject) (ExplainBeadResponseObject, error) {
	obstacles, err := s.Scheduler.Why(ctx, ref(req.Project, req.ID))
	return ExplainBead200JSONResponse{Obstacles: db.NotNull(obstacles)}, err
}

func (s *Server) ListComments(ctx context.Context, req ListCommentsRequestObject) (ListCommentsResponseObject, error) {
	page, err := s.Graph.Comments(ctx, ref(req.Project, req.ID), paging(req.Params.After, req.Params.Limit))
	return ListComments200JSONResponse{Items: lists.Map(page.Items, commentOf), Next: orNull(page.Next)}, err
}

func (s *Server) AddComment(ctx context.Context, req AddCommentRequestObject) (AddCommentResponseObject, error) {
	c, err := s.Graph.AddComment(ctx, ref(req.Project, req.ID), req.Body.Text, requestInfoOf(ctx).key)
	return AddComment201JSONResponse(commentOf(c)), err
}

func (s *Server) GetBeadFile(ctx context.Context, _ GetBeadFileRequestObject) (GetBeadFileResponseObject, error) {
	brief, err := s.Graph.Brief(ctx)
	if err != nil {
		return nil, err
	}
	file := beadFileOf(brief)
	if brief.IsPlan() {
		planning, err := s.Plans.Brief(ctx, auth.From(ctx).Project, brief)
		file.Planning = &planning
		return GetBeadFile200JSONResponse(file), err
	}
	judged, diff, err := s.Changes.Judged(ctx, brief.Landing.Change)
	if judged != nil {
		file.Change, file.Diff = new(changeOf(*judged)), string(diff)
	}
	return GetBeadFile200JSONResponse(file), err
}
