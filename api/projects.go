package api

import (
	"cmp"
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/graphfile"
	"github.com/heddle-run/heddle/internal/server/scheduler"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (s *Server) ListProjects(ctx context.Context, req ListProjectsRequestObject) (ListProjectsResponseObject, error) {
	page, err := s.Graph.Projects(ctx, paging(req.Params.After, req.Params.Limit))
	items := lists.Map(page.Items, func(p graph.Project) Project { return Project(projectReply(ctx, p)) })
	return ListProjects200JSONResponse{Items: items, Next: orNull(page.Next)}, err
}

func (s *Server) GetProject(ctx context.Context, req GetProjectRequestObject) (GetProjectResponseObject, error) {
	p, err := s.Graph.Project(ctx, req.Project)
	return GetProject200JSONResponse{projectReply(ctx, p)}, err
}

func (s *Server) PutProject(ctx context.Context, req PutProjectRequestObject) (PutProjectResponseObject, error) {
	p, created, err := s.Graph.PutProject(ctx, req.Project, *req.Body)
	if created {
		return PutProject201JSONResponse(projectReply(ctx, p)), err
	}
	return PutProject200JSONResponse{projectReply(ctx, p)}, err
}

func (s *Server) DeleteProject(ctx context.Context, req DeleteProjectRequestObject) (DeleteProjectResponseObject, error) {
	if err := s.Webhooks.QueueAll(ctx); err != nil {
		return nil, err
	}
	return DeleteProject204Response{}, s.Graph.DeleteProject(ctx, req.Project)
}

func (s *Server) BindFolder(ctx context.Context, req BindFolderRequestObject) (BindFolderResponseObject, error) {
	p, err := s.Graph.BindFolder(ctx, req.Project, &req.Body.Folder, req.Body.Replace)
	return BindFolder200JSONResponse{projectReply(ctx, p)}, err
}

func (s *Server) UpdateDispatch(ctx context.Context, req UpdateDispatchRequestObject) (UpdateDispatchResponseObject, error) {
	p, err := s.Graph.UpdateDispatch(ctx, req.Project, func(policy *dispatch.Policy) {
		policy.Enabled = *cmp.Or(req.Body.Enabled, &policy.Enabled)
		policy.Width = *cmp.Or(given(req.Body.Width), &policy.Width)
		policy.Mode = cmp.Or(req.Body.Mode, policy.Mode)
	})
	return UpdateDispatch200JSONResponse{projectReply(ctx, p)}, err
}

func (s *Server) LeaseDispatch(ctx context.Context, req LeaseDispatchRequestObject) (LeaseDispatchResponseObject, error) {
	p, err := s.Graph.LeaseDispatch(ctx, req.Project, req.Body.TTL.Std(), req.Body.Only, req.Body.Source)
	return LeaseDispatch200JSONResponse{projectReply(ctx, p)}, err
}

func (s *Server) ReleaseDispatch(ctx context.Context, req ReleaseDispatchRequestObject) (ReleaseDispatchResponseObject, error) {
	s.Watcher.LastLookAt(ctx, req.Project)
	p, err := s.Graph.ReleaseDispatch(ctx, req.Project, req.Params.StopPeers)
	return ReleaseDispatch200JSONResponse{projectReply(ctx, p)}, err
}

func (s *Server) PauseProject(ctx context.Context, req PauseProjectRequestObject) (PauseProjectResponseObject, error) {
	body := ptr.OrZero(req.Body)
	p, err := s.Graph.Pause(ctx, req.Project, body.Reason, body.Until)
	return PauseProject200JSONResponse{projectReply(ctx, p)}, err
}

func (s *Server) ResumeProject(ctx context.Context, req ResumeProjectRequestObject) (ResumeProjectResponseObject, error) {
	p, err := s.Graph.Resume(ctx, req.Project)
	return ResumeProject200JSONResponse{projectReply(ctx, p)}, err
}

func (s *Server) RetryFailed(ctx context.Context, req RetryFailedRequestObject) (RetryFailedResponseObject, error) {
	ids, err := s.Graph.RetryFailed(ctx, req.Project)
	return RetryFailed200JSONResponse{BeadIDsReplyJSONResponse{Ids: ids}}, err
}

func (s *Server) GetProgress(ctx context.Context, req GetProgressRequestObject) (GetProgressResponseObject, error) {
	p, err := s.Scheduler.Progress(ctx, req.Project, req.Params.Only)
	return GetProgress200JSONResponse{
		Total: p.Done + p.Running + p.Dispatchable + p.Retrying + p.Failed + p.Waiting,
		Done:  p.Done, Running: p.Running, Dispatchable: p.Dispatchable, Retrying: p.Retrying, Failed: p.Failed, Waiting: p.Waiting, Claimed: p.Claimed, Landing: p.Landing,
		Settled: p.Settled, Stalled: p.Stalled, Attempts: lists.Map(p.Attempts, attemptOf), Obstacles: db.NotNull(p.Obstacles),
	}, err
}

func (s *Server) GetStats(ctx context.Context, req GetStatsRequestObject) (GetStatsResponseObject, error) {
	c, err := s.Graph.Stats(ctx, req.Project)
	return GetStats200JSONResponse{
		Total: c.Total, Ready: c.Ready, Blocked: c.Blocked, ByStatus: c.ByStatus, ByType: c.ByType, ByPriority: c.ByPriority,
		AverageLeadTimeHours: c.LeadTime.Hours(),
	}, err
}

func (s *Server) ListCycles(ctx context.Context, req ListCyclesRequestObject) (ListCyclesResponseObject, error) {
	cycles, err := s.Graph.Cycles(ctx, req.Project)
	return ListCycles200JSONResponse{Cycles: lists.Map(cycles, func(c bead.Cycle) []string { return c })}, err
}

func (s *Server) ListMemories(ctx context.Context, req ListMemoriesRequestObject) (ListMemoriesResponseObject, error) {
	page, err := s.Files.Memories(ctx, req.Project, paging(req.Params.After, req.Params.Limit))
	return ListMemories200JSONResponse{Items: lists.Map(page.Items, func(m graphfile.Memory) Memory { return Memory(m) }), Next: orNull(page.Next)}, err
}

func (s *Server) PutMemory(ctx context.Context, req PutMemoryRequestObject) (PutMemoryResponseObject, error) {
	m := graphfile.Memory{Key: req.Key, Value: req.Body.Value}
	return PutMemory200JSONResponse(m), s.Files.Remember(ctx, req.Project, m)
}

func projectReply(ctx context.Context, p graph.Project) ProjectReplyJSONResponse {
	reply := ProjectReplyJSONResponse{
		Name: p.Name, Prefix: p.Prefix, Workers: map[string]Worker{}, Dispatch: p.Settings.Dispatch, EpicValidation: p.Settings.EpicValidation, CreatedAt: p.CreatedAt,
		Folder: p.Folder, Budget: p.Settings.Budget, Prices: p.Settings.Prices, Templates: p.Settings.Templates, Planning: Planning{Worker: p.Settings.Planner()}, Repository: p.Settings.Repository,
	}
	for name, w := range p.Settings.Workers {
		if auth.From(ctx).Role != auth.Admin {
			w = w.Redacted()
		}
		reply.Workers[name] = w
	}
	if p.Paused {
		reply.Pause = &Pause{Reason: p.PauseReason, Until: p.PauseUntil, Fault: p.PauseIsFault}
	}
	if p.Leased {
		reply.Lease = &DispatchLease{Until: p.LeaseUntil, Only: p.LeaseOnly, Source: p.LeaseSource}
	}
	return reply
}

func attemptOf(a scheduler.Attempt) RunningAttempt {
	return RunningAttempt{
		BeadID: a.BeadID, Title: a.Title, PeerID: a.ID.String(), AgentID: a.AgentID, Attempt: a.Attempt, Kind: string(a.Kind), Validator: a.Kind == attempt.Validate,
		State: a.State, Since: cmp.Or(a.RunningAt, a.ReservedAt), LastOutputAt: a.OutputAt,
	}
}
