package fleetcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

func (c commands) runs(rerun *cobra.Command) *cobra.Command {
	return commandGroup("runs", "scenarios", "Start, follow and stop runs of scenarios",
		c.listRuns(), c.startRun(), rerun, c.validate(), c.showRun(), c.timeline(), c.showScenario(), c.watchRun(), c.stopRun(), c.export())
}

func (c commands) validate() *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a scenario without starting it; this needs no controller",
		Args:  argsFromUsage,
		RunE:  func(cmd *cobra.Command, args []string) error { return CheckScenario(cmd.Context(), c.Console, args[0]) },
	}
}

func (c commands) startRun() *cobra.Command {
	var wait bool
	var launch Launch
	cmd := &cobra.Command{
		Use:   "start FILE",
		Short: "Start a scenario, in YAML or JSON; - reads standard input",
		Args:  argsFromUsage,
		RunE: func(cmd *cobra.Command, args []string) error {
			launch.Path = args[0]
			return c.startAndReport(cmd.Context(), launch, wait)
		},
	}
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "then do as watch does")
	launch.AddSeedFlag(cmd)
	return cmd
}

func (c commands) listRuns() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List runs, newest first",
		Args:  argsFromUsage,
		RunE: c.reading(func(ctx context.Context, api *client.Client, _ []string) error {
			page := min(cmp.Or(int(limit), client.MaxLimit), client.MaxLimit)
			runs, err := client.Collect(api.Runs(ctx, client.ListRunsParams{Limit: &page}), int(limit))
			if err != nil {
				return err
			}
			return table(c, runs, "No runs. `heddle runs start FILE` starts one.",
				[]string{"RUN", "NAME", "STATE", "PHASES", "JOINED", "HOLDING", "STARTED", "TOOK", "ERROR"},
				func(r client.Run) []any {
					sum := totals(&r)
					return []any{
						r.ID, r.Name, c.runState(r.State), fmt.Sprintf("%d/%d", phasesDone(&r), len(r.Phases)),
						fmt.Sprintf("%d/%d", sum.Reserved, sum.Planned), sum.Holding, formatLocalTime(r.CreatedAt), took(&r), r.Error,
					}
				})
		}),
	}
	cmd.Flags().UintVarP(&limit, "limit", "n", 50, "list only this many; 0 for all")
	return cmd
}

func (c commands) showRun() *cobra.Command {
	return &cobra.Command{
		Use:   "show RUN",
		Short: "Show a run's phases, their times, its groups, and what it waits for",
		Args:  argsFromUsage,
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) error {
			reply, err := api.GetRunWithResponse(ctx, args[0])
			if err != nil {
				return err
			}
			run := reply.JSON200
			return c.Result(run, func() {
				for _, line := range c.renderRun(run, len(run.Phases)+len(run.Groups)) {
					c.Printf("%s\n", line)
				}
				if run.Error != "" {
					c.Printf("\n%s %s\n", c.Paint(console.Red, "Failed in"), console.Text(run.Error))
				}
			})
		}),
	}
}

func (c commands) showScenario() *cobra.Command {
	return &cobra.Command{
		Use:   "scenario RUN",
		Short: "Print what a run ran, with its seed, as a file that can be started again",
		Long:  "Print what a run ran, with its seed, as a file that can be started again. Only an admin sees the values of a peer's env and files.",
		Args:  argsFromUsage,
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) error {
			reply, err := api.GetRunScenarioWithResponse(ctx, args[0])
			if err != nil {
				return err
			}
			text, err := yamldoc.FromJSON(reply.Body)
			if err != nil {
				return err
			}
			return c.Result(json.RawMessage(reply.Body), func() { c.Printf("%s", console.Safe(text)) })
		}),
	}
}

func (c commands) watchRun() *cobra.Command {
	return &cobra.Command{
		Use:   "watch RUN",
		Short: "Show a run's progress to its end, and exit 1 unless it completes",
		Long:  "Show a run's progress to its end, and exit 1 unless it completes. Interrupting this leaves the run going.",
		Args:  argsFromUsage,
		RunE:  func(cmd *cobra.Command, args []string) error { return c.watchToEnd(cmd.Context(), args[0], nil, nil) },
	}
}

func (c commands) stop(ctx context.Context, id string) (*client.Run, error) {
	api, err := c.Writer(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := api.StopRunWithResponse(ctx, id)
	if err != nil {
		return nil, err
	}
	return reply.JSON202, nil
}

func (c commands) stopRun() *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use:   "stop RUN…",
		Short: "Stop runs and remove their peers, or those that a finished run left",
		Args:  argsFromUsage,
		RunE: func(cmd *cobra.Command, ids []string) error {
			return each(c, ids, func(id string) (*client.Run, error) {
				run, err := c.stop(cmd.Context(), id)
				if err != nil || !wait {
					return run, err
				}
				return c.awaitPeersRemoved(cmd.Context(), run)
			}, func(run *client.Run) {
				if allPeersRemoved(run) {
					c.Confirmf("No peers are left of %s; its state is %s", title(run), run.State)
				} else {
					c.Confirmf("Stopping %s: the agents have %s to remove", title(run), console.Count(totals(run).Holding, "peer"))
				}
			})
		},
	}
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "return only when the agents have removed the peers")
	return cmd
}

// awaitPeersRemoved waits until the run's peers are removed. It says so if that takes long, since it never ends if a host is gone.
func (c commands) awaitPeersRemoved(ctx context.Context, run *client.Run) (*client.Run, error) {
	began, reported := time.Now(), c.Quiet
	return c.poll(ctx, run.ID, func(run *client.Run) bool {
		if !reported && !allPeersRemoved(run) && time.Since(began) >= reminderInterval {
			reported = true
			c.Notef("Waiting for the agents to remove %s; `heddle peers --run %s` shows where.\n", console.Count(totals(run).Holding, "peer"), run.ID)
		}
		return allPeersRemoved(run)
	})
}

func ended(run *client.Run) bool           { return !run.EndedAt.IsZero() }
func allPeersRemoved(run *client.Run) bool { return ended(run) && totals(run).Holding == 0 }

func took(run *client.Run) string {
	return formatDuration(cmp.Or(run.EndedAt, time.Now()).Sub(run.CreatedAt))
}
