package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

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
		return fleetcmd.CheckScenario(ctx, r.con, r.path)
	case rereadable: // Checking first finds a mistake before a stack is started.
		if err := fleetcmd.CheckScenario(ctx, console.New(nil, io.Discard, io.Discard), r.path); err != nil {
			return err
		}
	}
	ctx, cancel, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	r.launch.Path = r.path
	return r.followLaunch(ctx)
}

// RerunCommand returns `runs rerun`.
func RerunCommand(con *console.Console) *cobra.Command {
	r := &runner{con: con}
	var wait bool
	cmd := &cobra.Command{
		Use:   "rerun RUN",
		Short: "Run a run's scenario again, with the same seed and uploaded files",
		Long: `Run a run's scenario again, with the same seed and uploaded files, whatever has
become of its file. It follows the new run as "heddle run FILE" does, with the
same exit codes, and Ctrl-C stops it.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			r.launch.Rerun = args[0]
			if !wait {
				return fleetcmd.StartScenario(cmd.Context(), con, r.launch)
			}
			ctx := ignoreTerminalClose(cmd.Context())
			return r.explain(ctx, r.rerun(ctx))
		},
	}
	cmd.Flags().BoolVarP(&wait, "wait", "w", true, "follow it to its end; --wait=false only starts it")
	r.launch.AddSeedFlag(cmd)
	return cmd
}

func (r *runner) rerun(ctx context.Context) error {
	ctx, cancel, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	// A mistyped id must not start the local agents, which would take up whatever work there is.
	if _, err := r.api.GetRunWithResponse(ctx, r.launch.Rerun); err != nil {
		return err
	}
	return r.followLaunch(ctx)
}

// followLaunch starts the run, and follows it until it ends or stays stuck.
func (r *runner) followLaunch(ctx context.Context) error {
	if err := r.startAgents(ctx); err != nil {
		return err
	}
	r.printBlankLine()
	removed := false
	if r.ownsStack() {
		r.launch.RemovePeers = func(ctx context.Context, id string) (*client.Run, error) {
			removed = true
			return r.stopScenario(ctx, id)
		}
	}
	var stuckOn []client.Obstacle
	id, err := fleetcmd.RunScenario(ctx, r.con, r.launch, func(obstacles []client.Obstacle, stuckFor time.Duration) bool {
		stuckOn = obstacles
		return shouldGiveUpScenario(obstacles, stuckFor, r.fixedFleet())
	})
	stuck := errors.Is(err, fleetcmd.ErrStuck)
	if stuck {
		r.explainStuckRun(id, stuckOn)
		err = nil
	}
	if id != "" && r.ownsStack() && !removed && !r.stack.Failed() {
		_, stopErr := r.stopScenario(context.WithoutCancel(ctx), id)
		err = errors.Join(err, stopErr)
	}
	if stuck && err == nil {
		return ErrWaiting
	}
	return err
}

func (r *runner) explainStuckRun(id string, obstacles []client.Obstacle) {
	switch {
	case r.con.JSON:
	case r.ownsStack():
		r.con.Printf("  It is stopped now, as this local stack ends with the command; under `heddle up` it would go on once there is room\n")
		if hint := offersHint(obstacles); hint != "" {
			r.con.Printf("  %s\n", hint)
		}
	default:
		r.con.Printf("  It is left as it is, and goes on once there is room; `heddle runs watch %s` follows it\n", id)
	}
}

// stopScenario ends a run before its stack ends, or the next start would take it up again. It returns the run as it is then.
func (r *runner) stopScenario(ctx context.Context, id string) (*client.Run, error) {
	run, err := r.api.StopRunWithResponse(ctx, id)
	if err != nil {
		return nil, err
	}
	holding := 0
	for _, group := range run.JSON202.Groups {
		holding += group.Holding
	}
	if holding > 0 && !run.JSON202.EndedAt.IsZero() && r.showsProgress() {
		r.con.Printf("Removing %s now, as this local stack ends with the run; under `heddle up` they stay.\n", console.Count(holding, "peer"))
	}
	if err := r.awaitRemoval(ctx, client.ListPeersParams{Run: &id}); err != nil {
		return nil, err
	}
	return r.awaitFinalState(ctx, run.JSON202)
}

// awaitFinalState reads the run once a pass has seen the peers that failed on being removed, as when their files were refused.
func (r *runner) awaitFinalState(ctx context.Context, before *client.Run) (*client.Run, error) {
	// With onError: continue the pass changes nothing, so the wait needs an end.
	const passWithin = 10 * time.Second
	for began := time.Now(); ; {
		after, err := r.api.GetRunWithResponse(ctx, before.ID)
		if err != nil {
			return nil, err
		}
		run := after.JSON200
		failed := failedPeers(run) - failedPeers(before)
		switch {
		case failed == 0, before.State == client.RunStateCompleted && run.State == client.RunStateFailed:
			return run, nil
		case before.State != client.RunStateCompleted || time.Since(began) > passWithin:
			r.con.Warnf("%s failed on being removed; `heddle peers --run %s --all` says why", console.Count(failed, "peer"), run.ID)
			return run, nil
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

func failedPeers(run *client.Run) (failed int) {
	for _, group := range run.Groups {
		failed += group.Outcomes[string(client.OutcomeFailed)]
	}
	return failed
}
