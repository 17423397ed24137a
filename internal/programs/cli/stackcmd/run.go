package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/fleetcmd"
)

// runOptions are the argument and the flags of `heddle run`.
type runOptions struct {
	path, only         string
	fresh, yes, dryRun bool
}

func runCommand(con *console.Console) *cobra.Command {
	var options runOptions
	var launch fleetcmd.Launch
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
		Example: `  heddle run                  # all the work of this folder's project
  heddle run --dry-run        # the waves that would run
  heddle run --only auth      # one bead, or an epic and all under it`,
		Args: console.Args(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				options.path = args[0]
			}
			if cmd.Flags().Changed("only") && options.only == "" { // An unset shell variable must not widen the run.
				return errors.New("--only needs the id of a bead or an epic")
			}
			ctx, conn := ignoreTerminalClose(cmd.Context()), &connection{con: con, dryRun: options.dryRun}
			return conn.explain(ctx, run(ctx, conn, options, launch))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.only, "only", "", "run only the bead or epic with this `id`, and its descendants")
	flags.BoolVar(&options.dryRun, "dry-run", false, "change nothing: show the waves that would run, and what would be left")
	flags.BoolVar(&options.fresh, "fresh", false, "delete the project's beads and history, and start over from the folder")
	flags.BoolVarP(&options.yes, "yes", "y", false, "let --fresh delete what the folder lacks, or a project outside the local stack")
	launch.AddSeedFlag(cmd)
	return cmd
}

func run(ctx context.Context, conn *connection, options runOptions, launch fleetcmd.Launch) error {
	if options.path == "" {
		nearest, err := projectfile.FindProject()
		if err != nil {
			return fmt.Errorf("%w; or name a project's folder or a scenario file", err)
		}
		options.path = projectfile.Display(filepath.Dir(nearest))
	}
	info, err := os.Stat(options.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no folder or file %s", options.path)
	case err != nil:
		return err
	case !info.IsDir() && info.Name() != projectfile.Name:
		return (&scenarioRun{conn: conn, launch: launch}).runFile(ctx, options, info.Mode().IsRegular())
	case launch.Seed != nil:
		return errors.New("--seed is for a scenario: name its file, not a project")
	}
	return runProject(ctx, conn, options)
}
