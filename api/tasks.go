package api

import (
	"context"

	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/server/tasks"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (s *Server) PreviewTask(ctx context.Context, req PreviewTaskRequestObject) (PreviewTaskResponseObject, error) {
	t, err := s.Tasks.Preview(ctx, ref(req.Project, req.ID), task.Kind(req.Params.Kind))
	return PreviewTask200JSONResponse(taskOf(t)), err
}

func (s *Server) GetTask(ctx context.Context, req GetTaskRequestObject) (GetTaskResponseObject, error) {
	checkout := ptr.OrZero(req.Body.Checkout)
	t, err := s.Tasks.Get(ctx, tasks.Host{HasBd: req.Body.HasBd, Resumed: checkout.Resumed, Conflicts: checkout.Conflicts})
	return GetTask200JSONResponse(taskOf(t)), err
}

func taskOf(t tasks.Task) Task {
	return Task{Kind: string(t.Kind), Worker: t.Worker, Text: t.Text, MaxCostUsd: t.MaxCostUSD, GateCommand: t.GateCommand}
}
