package stackcmd

import (
	"context"
	"errors"
	"io"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/cli/console"
	"github.com/heddle-run/heddle/internal/cli/fleetcmd"
)

// runScenario needs to know whether its file can be read twice, as a pipe cannot.
func (r *runner) runScenario(ctx context.Context, rereadable bool) error {
	switch {
	case r.only != "" || r.fresh:
		return errors.New("--only and --fresh are for a project: name its folder, not a scenario file")
	case r.dryRun:
		return fleetcmd.CheckScenario(r.con, r.path)
	case rereadable: // a mistake is found before a stack is started
		if err := fleetcmd.CheckScenario(console.New(nil, io.Discard, io.Discard), r.path); err != nil {
			return err
		}
	}
	ctx, cancel, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	if err := r.startAgents(ctx); err != nil {
		return err
	}
	r.gap()
	id, err := fleetcmd.RunScenario(ctx, r.con, r.path)
	if id == "" || !r.ownsStack() || r.stack.Failed() {
		return err
	}
	// The run must be over before the stack is, or the next start would take it up again.
	ctx = context.WithoutCancel(ctx)
	run, stopErr := r.api.StopRunWithResponse(ctx, id)
	if stopErr != nil {
		return errors.Join(err, stopErr)
	}
	holding := 0
	for _, group := range run.JSON202.Groups {
		holding += group.Holding
	}
	if holding > 0 && !run.JSON202.EndedAt.IsZero() && r.chatty() {
		r.con.Printf("Removing %s now, as this local stack ends with the run; under `heddle up` they stay.\n", console.Count(holding, "peer"))
	}
	return errors.Join(err, r.awaitRemoval(ctx, client.ListPeersParams{Run: &id}))
}
