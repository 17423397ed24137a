package fleetcmd

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// Launch says what to start: the scenario of an earlier run if Rerun is set, and otherwise the file at Path.
type Launch struct {
	Path, Rerun string
	// Seed takes the place of the scenario's, unless it is nil.
	Seed *int64
	// RemovePeers is nil if the peers that the run leaves are to stay.
	RemovePeers PeerRemover
}

// AddSeedFlag adds --seed to a command.
func (l *Launch) AddSeedFlag(cmd *cobra.Command) {
	// The library's own flag for a number would read 010 as eight, where a scenario has ten.
	cmd.Flags().Func("seed", "use this `number` in place of the scenario's seed", func(text string) error {
		seed, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return fmt.Errorf("a seed is a whole number from %d to %d", math.MinInt64, math.MaxInt64)
		}
		l.Seed = &seed
		return nil
	})
}

// StartScenario starts a run, and says so without following it.
func StartScenario(ctx context.Context, con *console.Console, launch Launch) error {
	return commands{con}.startAndReport(ctx, launch, false)
}

func (c commands) startAndReport(ctx context.Context, launch Launch, wait bool) error {
	run, err := c.launch(ctx, launch)
	if err != nil {
		return err
	}
	if c.Quiet && !c.JSON {
		c.Printf("%s\n", run.ID)
	}
	if wait {
		return c.watchToEnd(ctx, run.ID, nil, nil)
	}
	return c.Result(run, func() {
		c.Confirmf("Started %s with seed %d; `heddle runs watch %s` follows it", title(run), run.Seed, run.ID)
	})
}

func (c commands) launch(ctx context.Context, launch Launch) (*client.Run, error) {
	if launch.Rerun == "" {
		return c.start(ctx, launch.Path, launch.Seed)
	}
	api, err := c.Writer(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := api.RerunRunWithResponse(context.WithoutCancel(ctx), launch.Rerun, &client.RerunRunParams{Seed: launch.Seed})
	if err != nil {
		return nil, err
	}
	return reply.JSON202, nil
}
