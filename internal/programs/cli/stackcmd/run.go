package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/fleetcmd"
	"github.com/heddle-run/heddle/internal/programs/localstack"
)

// runner holds the state of one command that needs a fleet, such as `heddle run`.
type runner struct {
	con *console.Console
	api *client.Client

	path, only         string
	fresh, yes, dryRun bool
	onlyPlans          bool
	launch             fleetcmd.Launch

	// stack is nil for a controller that HEDDLE_URL or --url names.
	stack  *localstack.Stack
	agents agentd.Config
	fleet  localstack.Fleet
}

func runCommand(con *console.Console) *cobra.Command {
	r := &runner{con: con}
	cmd := &cobra.Command{
		Use:   "run [PATH]",
		Short: "Run a project's folder, or a scenario file, to its end",
		Long: `Run a project's folder (heddle.yaml, and .beads/issues.jsonl if it has one) or a
scenario file to its end. Without PATH, run the nearest heddle.yaml's project.

It uses the controller at HEDDLE_URL, else the local stack, which it starts for
the duration if need be. A project's run ends when nothing is running, ready or
awaiting a retry; a second call resumes. Ctrl-C stops its workers, and their
beads spend no attempt.

It exits 0 only when all that it would have done is done. It exits 1 for a failed
bead or run, or a parked or degraded epic, and 2 when nothing failed but the rest
waits for a person, as "heddle inbox" lists.`,
		Example: `  heddle run examples/primes
  heddle run --dry-run        # the waves that would run
  heddle run --only auth      # one bead, or an epic and all under it`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				r.path = args[0]
			}
			if cmd.Flags().Changed("only") && r.only == "" { // An unset shell variable must not widen the run.
				return errors.New("--only needs the id of a bead or an epic")
			}
			ctx := ignoreTerminalClose(cmd.Context())
			return r.explain(ctx, r.run(ctx))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&r.only, "only", "", "run only the bead or epic with this `id`, and its descendants")
	flags.BoolVar(&r.dryRun, "dry-run", false, "change nothing: show the waves that would run, and what would be left")
	flags.BoolVar(&r.fresh, "fresh", false, "delete the project's beads and history, and start over from the folder")
	flags.BoolVarP(&r.yes, "yes", "y", false, "let --fresh delete what the folder lacks, or a project outside the local stack")
	r.launch.AddSeedFlag(cmd)
	return cmd
}

// explain replaces the error of a command that its stack's failure or an interrupt has cut short.
func (r *runner) explain(ctx context.Context, err error) error {
	switch {
	case r.stack != nil && r.stack.Failed():
		return console.ErrReported // Closing the stack reports the cause.
	case ctx.Err() != nil && err != nil && !errors.Is(err, console.ErrReported):
		return errors.New("interrupted")
	}
	return err
}

func (r *runner) run(ctx context.Context) error {
	if r.path == "" {
		nearest, err := projectfile.FindProject()
		if err != nil {
			return fmt.Errorf("%w; or name a project's folder or a scenario file", err)
		}
		r.path = projectfile.Display(filepath.Dir(nearest))
	}
	info, err := os.Stat(r.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no folder or file %s", r.path)
	case err != nil:
		return err
	case !info.IsDir() && info.Name() != projectfile.Name:
		return r.runScenario(ctx, info.Mode().IsRegular())
	case r.launch.Seed != nil:
		return errors.New("--seed is for a scenario: name its file, not a project")
	}
	return r.runProject(ctx)
}

// connect finds or starts a controller, and says which. The context that it
// returns also ends if this process's stack fails.
func (r *runner) connect(ctx context.Context) (context.Context, context.CancelFunc, error) {
	purpose := localstack.Run
	if r.dryRun {
		purpose = localstack.Command
	}
	local := useStack(r.con, localstack.Options{Purpose: purpose, LeasesOnly: r.onlyPlans}, func(s *localstack.Stack) { r.stack = s })
	r.con.Local = func(ctx context.Context) (_ console.Controller, err error) {
		r.agents, err = localstack.AgentConfig()
		if err != nil {
			return console.Controller{}, err
		}
		return local(ctx)
	}
	controller, err := r.con.Controller(ctx)
	if err != nil {
		return nil, nil, err
	}
	r.api, err = r.con.Writer(ctx)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case r.stack == nil:
		r.heading("Controller", redacted(controller.URL))
		ctx, cancel := context.WithCancel(ctx)
		return ctx, cancel, nil
	case r.stack.Owned():
		r.heading("Controller", "a local stack, started for this run in "+homePath(string(r.stack.Home)))
	default:
		r.heading("Controller", fmt.Sprintf("the local stack of %s, at %s", r.stack.Owner, r.stack.URL))
	}
	ctx, cancel := r.stack.Watch(ctx)
	return ctx, cancel, nil
}

// ownsStack reports whether the controller runs in this process, and ends with it.
func (r *runner) ownsStack() bool { return r.stack != nil && r.stack.Owned() }

// startAgents starts the agents of this process's stack, once. It is called as late
// as possible, since they start on whatever work there is.
func (r *runner) startAgents(ctx context.Context) (err error) {
	if !r.ownsStack() || r.stack.Owner.Working {
		return nil
	}
	r.fleet, err = r.stack.StartAgents(ctx, r.agents)
	if err == nil {
		r.heading("Agents", describeFleet(r.fleet))
	}
	return err
}

// showsProgress reports whether progress is wanted, as well as the result.
func (r *runner) showsProgress() bool { return !r.con.Quiet && !r.con.JSON }

// printBlankLine separates the headings from what follows.
func (r *runner) printBlankLine() {
	if r.showsProgress() {
		r.con.Printf("\n")
	}
}

func (r *runner) heading(name string, value any) {
	if r.showsProgress() {
		r.con.Printf("%s %s\n", r.con.Paint(console.Dim, pad(name, 11)), value)
	}
}
