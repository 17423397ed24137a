package stackcmd

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/fleetcmd"
)

// runScenario runs a scenario file. rereadable says whether the file can be read twice, which a pipe cannot.
func (r *runner) runScenario(ctx context.Context, rereadable bool) error {
	switch {
	case r.only != "" || r.fresh:
		return errors.New("--only and --fresh are for a project: name its folder, not a scenario file")
	case r.dryRun:
		return fleetcmd.CheckScenario(r.con, r.path)
	case rereadable: // Checking first finds a mistake before a stack is started.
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
	r.printBlankLine()
	id, err := fleetcmd.RunScenario(ctx, r.con, r.path, func(obstacles []client.Obstacle, stuckFor time.Duration) bool {
		return shouldGiveUpScenario(obstacles, stuckFor, r.fixedFleet())
	})
	stuck := errors.Is(err, fleetcmd.ErrStuck)
	if stuck {
		r.explainStuckRun(id)
		err = nil
	}
	if id != "" && r.ownsStack() && !r.stack.Failed() {
		err = errors.Join(err, r.stopScenario(context.WithoutCancel(ctx), id))
	}
	if stuck && err == nil {
		return ErrWaiting
	}
	return err
}

func (r *runner) explainStuckRun(id string) {
	switch {
	case r.con.JSON:
	case r.ownsStack():
		r.con.Printf("  It is stopped now, as this local stack ends with the command; under `heddle up` it would go on once there is room\n")
		r.con.Printf("  The local agents offer what HEDDLE_AGENT_CAPACITY, HEDDLE_AGENT_LABELS and HEDDLE_AGENT_SECRETS say\n")
	default:
		r.con.Printf("  It is left as it is, and goes on once there is room; `heddle runs watch %s` follows it\n", id)
	}
}

// stopScenario ends a run before its stack ends, or the next start would take it up again.
func (r *runner) stopScenario(ctx context.Context, id string) error {
	run, err := r.api.StopRunWithResponse(ctx, id)
	if err != nil {
		return err
	}
	holding := 0
	for _, group := range run.JSON202.Groups {
		holding += group.Holding
	}
	if holding > 0 && !run.JSON202.EndedAt.IsZero() && r.showsProgress() {
		r.con.Printf("Removing %s now, as this local stack ends with the run; under `heddle up` they stay.\n", console.Count(holding, "peer"))
	}
	return r.awaitRemoval(ctx, client.ListPeersParams{Run: &id})
}
