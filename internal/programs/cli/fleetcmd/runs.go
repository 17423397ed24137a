package fleetcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

func (c commands) runs(rerun *cobra.Command) *cobra.Command {
	return console.Noun(&cobra.Command{
		Use:     "runs",
		Aliases: []string{"scenarios"},
		Short:   "Start, follow and stop runs of scenarios",
	}, c.listRuns(), c.startRun(), rerun, c.validate(), c.showRun(), c.timeline(), c.showScenario(), c.watchRun(), c.stopRun(), c.export())
}

func (c commands) validate() *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a scenario without starting it",
		Long:  "Check a scenario without starting it. This needs no controller.",
		Args:  console.Args(1, 1),
		RunE:  func(cmd *cobra.Command, args []string) error { return CheckScenario(cmd.Context(), c.Console, args[0]) },
	}
}

func (c commands) startRun() *cobra.Command {
	var wait bool
	var launch Launch
	cmd := &cobra.Command{
		Use:   "start FILE",
		Short: "Start a run of a scenario",
		Long: `Start a run of a scenario, which is a YAML or JSON file, or - for stdin. The run
goes on after this command ends, so it needs a controller that stays up.
"heddle run FILE" also starts a local stack if there is none.`,
		Example: "  heddle runs start churn.yaml --seed 7 --wait",
		Args:    console.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			launch.Path = args[0]
			return c.startAndReport(cmd.Context(), launch, wait)
		},
	}
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "follow the run to its end, and exit 1 unless it completes")
	launch.AddSeedFlag(cmd)
	return cmd
}

func (c commands) listRuns() *cobra.Command {
	limit := 50
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List runs, newest first",
		RunE: c.reading(func(ctx context.Context, api *client.Client, _ []string) error {
			page := min(cmp.Or(limit, client.MaxLimit), client.MaxLimit)
			runs, err := client.Collect(api.Runs(ctx, client.ListRunsParams{Limit: &page}), limit)
			if err != nil {
				return err
			}
			return listing[client.Run]{
				none:   "No runs. `heddle runs start FILE` starts one.",
				header: []string{"RUN", "NAME", "STATE", "PHASES", "JOINED", "HOLDING", "STARTED", "TOOK", "ERROR"},
				row: func(r client.Run) []any {
					sum := totals(&r)
					return []any{
						r.ID, r.Name, c.runState(r.State), fmt.Sprintf("%d/%d", phasesDone(&r), len(r.Phases)),
						fmt.Sprintf("%d/%d", sum.Reserved, sum.Planned), sum.Holding, beadview.PreciseTime(r.CreatedAt), took(&r), r.Error,
					}
				},
				endsInDetail: true,
			}.print(c, runs)
		}),
	}
	console.LimitFlag(cmd.Flags(), &limit, "runs")
	return cmd
}

func (c commands) showRun() *cobra.Command {
	return &cobra.Command{
		Use:   "show RUN",
		Short: "Show a run's phases and groups, and what it waits for",
		Args:  console.IDArgs(1, 1),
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
		Short: "Print a run's scenario, with its seed",
		Long: `Print a run's scenario, with its seed, as a file that can be started again. Only
an admin sees the values of a peer's env and files.`,
		Args: console.IDArgs(1, 1),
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
		Short: "Follow a run to its end",
		Long: `Show a run's progress to its end, and exit 1 unless it completes. Ctrl-C leaves
the run going.`,
		Args: console.IDArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.watchToEnd(cmd.Context(), args[0], nil, nil) },
	}
}

func stop(ctx context.Context, api *client.Client, id string) (*client.Run, error) {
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
		Short: "Stop runs, and remove their peers",
		Long: `Stop runs, and remove their peers. For a run that has ended, remove the peers
that it left.`,
		Args: console.IDArgs(1, console.Unlimited),
		RunE: c.writing(func(ctx context.Context, api *client.Client, ids []string) error {
			// All are told to stop first, since the wait for one never ends if its host is gone.
			runs, failure := console.Each(ctx, c.Console, ids, func(id string) (*client.Run, error) { return stop(ctx, api, id) })
			if wait {
				var err error
				runs, err = console.Each(ctx, c.Console, runs, func(run *client.Run) (*client.Run, error) { return c.awaitPeersRemoved(ctx, run) })
				failure = cmp.Or(err, failure)
			}
			return console.PrintEach(c.Console, runs, failure, c.confirmStop)
		}),
	}
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "return only when the agents have removed the peers")
	return cmd
}

func (c commands) confirmStop(run *client.Run) {
	if allPeersRemoved(run) {
		c.Confirmf("No peers are left of %s; its state is %s", title(run), run.State)
	} else {
		c.Confirmf("Stopping %s: the agents have %s to remove", title(run), console.Count(totals(run).Holding, "peer"))
	}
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
	return beadview.PreciseDuration(cmp.Or(run.EndedAt, time.Now()).Sub(run.CreatedAt))
}
