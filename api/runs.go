package api

import (
	"context"
	"io"

	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/server/runs"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) StartRun(ctx context.Context, req StartRunRequestObject) (StartRunResponseObject, error) {
	parsed, err := readScenario(req.Body)
	if err != nil {
		return nil, err
	}
	run, err := s.Runs.Start(ctx, parsed, req.Params.Seed, requestInfoOf(ctx).key)
	return StartRun202JSONResponse{RunReplyJSONResponse(runOf(run))}, err
}

func (s *Server) RerunRun(ctx context.Context, req RerunRunRequestObject) (RerunRunResponseObject, error) {
	run, err := s.Runs.Rerun(ctx, req.Run, req.Params.Seed, requestInfoOf(ctx).key)
	return RerunRun202JSONResponse{RunReplyJSONResponse(runOf(run))}, err
}

func (s *Server) GetRunScenario(ctx context.Context, req GetRunScenarioRequestObject) (GetRunScenarioResponseObject, error) {
	ran, err := s.Runs.Scenario(ctx, req.Run)
	return GetRunScenario200JSONResponse(ran), err
}

func (s *Server) ValidateScenario(_ context.Context, req ValidateScenarioRequestObject) (ValidateScenarioResponseObject, error) {
	parsed, err := readScenario(req.Body)
	if err != nil {
		return nil, err
	}
	return ValidateScenario200JSONResponse{Name: parsed.Name, Phases: len(parsed.Phases), Peers: parsed.Peers()}, nil
}

func readScenario(body io.Reader) (*scenario.Scenario, error) {
	text, err := scenario.Text(body)
	if err != nil {
		return nil, bodyReadError(err)
	}
	return scenario.Parse("", text)
}

func (s *Server) ListRuns(ctx context.Context, req ListRunsRequestObject) (ListRunsResponseObject, error) {
	page, err := s.Runs.List(ctx, paging(req.Params.After, req.Params.Limit))
	return ListRuns200JSONResponse{Items: lists.Map(page.Items, runOf), Next: orNull(page.Next)}, err
}

func (s *Server) GetRun(ctx context.Context, req GetRunRequestObject) (GetRunResponseObject, error) {
	run, err := s.Runs.Get(ctx, req.Run)
	return GetRun200JSONResponse{RunReplyJSONResponse(runOf(run))}, err
}

func (s *Server) StopRun(ctx context.Context, req StopRunRequestObject) (StopRunResponseObject, error) {
	run, err := s.Runs.Stop(ctx, req.Run)
	return StopRun202JSONResponse{RunReplyJSONResponse(runOf(run))}, err
}

func runOf(v runs.View) Run {
	return Run{
		ID: idText(v.ID), Name: v.Name, State: RunState(v.State), Error: v.Error, Seed: v.Seed, Generation: v.Generation,
		CreatedAt: v.CreatedAt, EndedAt: v.EndedAt,
		Phases: lists.Map(v.Phases, func(p runs.Phase) PhaseProgress {
			return PhaseProgress{
				Action: string(p.Action), Name: p.Name, Group: p.Group, Summary: p.Summary, State: PhaseProgressState(p.State),
				StartedAt: p.StartedAt, EndedAt: p.EndedAt, WaitingFor: p.WaitingFor, Obstacles: p.Obstacles,
			}
		}),
		Groups: lists.Map(v.Groups, func(g runs.Group) GroupProgress {
			return GroupProgress{Name: g.Name, Planned: g.Planned, Reserved: g.Reserved, Holding: g.Holding, Ready: g.Ready, Outcomes: g.Outcomes, Killed: g.Killed}
		}),
	}
}
