package stackcmd

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/fleetcmd"
)

// scenarioRun is a command that starts a scenario and follows it.
type scenarioRun struct {
	conn   *connection
	launch fleetcmd.Launch
}

// runFile runs a scenario file. rereadable says whether the file can be read twice, which a pipe cannot.
func (s *scenarioRun) runFile(ctx context.Context, options runOptions, rereadable bool) error {
	switch {
	case options.only != "" || options.fresh:
		return errors.New("--only and --fresh are for a project: name its folder, not a scenario file")
	case options.dryRun:
		return fleetcmd.CheckScenario(ctx, s.conn.con, options.path)
	case rereadable: // Checking first finds a mistake before a stack is started.
		if err := fleetcmd.CheckScenario(ctx, console.New(nil, io.Discard, io.Discard), options.path); err != nil {
			return err
		}
	}
	ctx, cancel, err := s.conn.connect(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	s.launch.Path = options.path
	return s.followLaunch(ctx)
}

// RerunCommand returns `runs rerun`.
func RerunCommand(con *console.Console) *cobra.Command {
	s := &scenarioRun{conn: &connection{con: con}}
	var wait bool
	cmd := &cobra.Command{
		Use:   "rerun RUN",
		Short: "Run a run's scenario again, with the same seed and uploaded files",
		Long: `Run a run's scenario again, with the same seed and uploaded files, whatever has
become of its file. It follows the new run as "heddle run FILE" does, with the
same exit codes, and Ctrl-C stops it.`,
		Args: console.IDArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s.launch.Rerun = args[0]
			if !wait {
				return fleetcmd.StartScenario(cmd.Context(), con, s.launch)
			}
			ctx := ignoreTerminalClose(cmd.Context())
			return s.conn.explain(ctx, s.rerun(ctx))
		},
	}
	cmd.Flags().BoolVarP(&wait, "wait", "w", true, "follow it to its end; --wait=false only starts it")
	s.launch.AddSeedFlag(cmd)
	return cmd
}

func (s *scenarioRun) rerun(ctx context.Context) error {
	ctx, cancel, err := s.conn.connect(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	// A mistyped id must not start the local agents, which would take up whatever work there is.
	if _, err := s.conn.api.GetRunWithResponse(ctx, s.launch.Rerun); err != nil {
		return err
	}
	return s.followLaunch(ctx)
}

// followLaunch starts the run, and follows it until it ends or stays stuck.
func (s *scenarioRun) followLaunch(ctx context.Context) error {
	if err := s.conn.startAgents(ctx); err != nil {
		return err
	}
	s.conn.printBlankLine()
	removed := false
	if s.conn.ownsStack() {
		s.launch.RemovePeers = func(ctx context.Context, id string) (*client.Run, error) {
			removed = true
			return s.stopScenario(ctx, id)
		}
	}
	var stuckOn []client.Obstacle
	id, err := fleetcmd.RunScenario(ctx, s.conn.con, s.launch, func(obstacles []client.Obstacle, stuckFor time.Duration) bool {
		stuckOn = obstacles
		return shouldGiveUpScenario(obstacles, stuckFor, s.conn.fixedFleet())
	})
	stuck := errors.Is(err, fleetcmd.ErrStuck)
	if stuck {
		s.explainStuckRun(id, stuckOn)
		err = nil
	}
	if id != "" && s.conn.ownsStack() && !removed && !s.conn.stack.Failed() {
		_, stopErr := s.stopScenario(context.WithoutCancel(ctx), id)
		err = errors.Join(err, stopErr)
	}
	if stuck && err == nil {
		return ErrWaiting
	}
	return err
}

func (s *scenarioRun) explainStuckRun(id string, obstacles []client.Obstacle) {
	switch {
	case s.conn.con.JSON:
	case s.conn.ownsStack():
		s.conn.con.Printf("  It is stopped now, as this local stack ends with the command; under `heddle up` it would go on once there is room\n")
		if hint := offersHint(obstacles); hint != "" {
			s.conn.con.Printf("  %s\n", hint)
		}
	default:
		s.conn.con.Printf("  It is left as it is, and goes on once there is room; `heddle runs watch %s` follows it\n", id)
	}
}

// stopScenario ends a run before its stack ends, or the next start would take it up again. It returns the run as it is then.
func (s *scenarioRun) stopScenario(ctx context.Context, id string) (*client.Run, error) {
	run, err := s.conn.api.StopRunWithResponse(ctx, id)
	if err != nil {
		return nil, err
	}
	holding := 0
	for _, group := range run.JSON202.Groups {
		holding += group.Holding
	}
	if holding > 0 && !run.JSON202.EndedAt.IsZero() && s.conn.showsProgress() {
		s.conn.con.Printf("Removing %s now, as this local stack ends with the run; under `heddle up` they stay.\n", console.Count(holding, "peer"))
	}
	if err := s.conn.awaitRemoval(ctx, client.ListPeersParams{Run: &id}); err != nil {
		return nil, err
	}
	return s.awaitFinalState(ctx, run.JSON202)
}

// awaitFinalState reads the run once a pass has seen the peers that failed on being removed, as when their files were refused.
func (s *scenarioRun) awaitFinalState(ctx context.Context, before *client.Run) (*client.Run, error) {
	// With onError: continue the pass changes nothing, so the wait needs an end.
	const passWithin = 10 * time.Second
	for began := time.Now(); ; {
		after, err := s.conn.api.GetRunWithResponse(ctx, before.ID)
		if err != nil {
			return nil, err
		}
		run := after.JSON200
		failed := failedPeers(run) - failedPeers(before)
		switch {
		case failed == 0, before.State == client.RunStateCompleted && run.State == client.RunStateFailed:
			return run, nil
		case before.State != client.RunStateCompleted || time.Since(began) > passWithin:
			s.conn.con.Warnf("%s failed on being removed; `heddle peers --run %s --all` says why", console.Count(failed, "peer"), run.ID)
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
