package stackcmd

import (
	"context"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/localstack"
)

// isStuck reports whether only a person can get the work going again, so that
// waiting would be hanging. A fleet is fixed if no agent can join it.
func isStuck(progress client.Progress, pause *client.Pause, fixedFleet bool) bool {
	if len(progress.Attempts) > 0 || len(progress.Obstacles) == 0 {
		return false
	}
	if pause != nil {
		return pause.Until.IsZero()
	}
	mayPass := func(o client.Obstacle) bool { return o.Code != "no_matching_agent" && o.Code != "agents_disabled" }
	return fixedFleet && progress.Retrying == 0 && !slices.ContainsFunc(progress.Obstacles, mayPass)
}

// findStuck sets w.stuck if the run should end with work that cannot start.
func (w *watch) findStuck(ctx context.Context) error {
	seen := w.progress
	if len(seen.Attempts) > 0 || len(seen.Obstacles) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, pollFor)
	defer cancel()
	project, err := w.api.GetProjectWithResponse(ctx, w.name)
	fixedFleet := w.stack != nil && w.stack.Owner.Purpose != localstack.Up
	if err != nil || !isStuck(seen, project.JSON200.Pause, fixedFleet) {
		return err
	}
	// Obstacles are listed only for the workers that have some. Another's work may just await the next pass.
	ids, err := w.candidates(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if why, err := w.api.ExplainBeadWithResponse(ctx, w.name, id); err != nil || len(why.JSON200.Obstacles) == 0 {
			return err
		}
	}
	// Or it may have started while we asked.
	if err := w.readProgress(ctx); err != nil {
		return err
	}
	if now := w.progress; isStuck(now, project.JSON200.Pause, fixedFleet) && now.Done == seen.Done && now.Failed == seen.Failed && now.Dispatchable == seen.Dispatchable {
		w.stuck, w.pause = now.Obstacles, project.JSON200.Pause
	}
	return nil
}

// candidates names a dispatchable bead for each worker that has any, and the epics that await a verdict.
func (w *watch) candidates(ctx context.Context) (ids []string, err error) {
	ready := client.ListReadyParams{Dispatchable: new(true), Limit: new(client.MaxLimit)}
	if w.only != "" {
		ids, ready.Parent = []string{w.only}, &w.only
	}
	sampled := map[string]bool{}
	for bead, err := range w.api.Ready(ctx, w.name, ready) {
		if err != nil {
			return nil, err
		}
		worker := strings.Join(slices.DeleteFunc(bead.Labels, func(label string) bool { return !strings.HasPrefix(label, "worker:") }), " ")
		if !sampled[worker] {
			sampled[worker], ids = true, append(ids, bead.ID)
		}
	}
	for epic, err := range w.api.Epics(ctx, w.name, client.ListEpicsParams{Live: new(true), Limit: new(client.MaxLimit)}) {
		if err != nil {
			return nil, err
		}
		if epic.State == client.EpicStateAwaitingVerdict {
			ids = append(ids, epic.ID)
		}
	}
	return ids, nil
}
