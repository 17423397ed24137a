package filecmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func applyCommand(con *console.Console) *cobra.Command {
	var path string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "apply [PATH]",
		Short: "Store heddle.yaml's settings and beads, all or nothing",
		Long: `Store the settings and the beads of the nearest heddle.yaml, or of the file or
folder named, with the .beads/issues.jsonl beside it.

It is safe to repeat: a bead takes only what changed in its entry, and a setting
that the file has never stated stays as it is. A bead whose entry has left the
file is deferred. Dispatch is turned on or off only if the file says
dispatch.enabled.

Settings need an admin's token. With a member's, only the beads are applied.`,
		Args: console.Args(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && path != "" {
				return errors.New("name the file once: as the argument, or with --file")
			} else if len(args) > 0 {
				path = args[0]
			}
			project, err := loadPlan(path)
			if err != nil {
				return err
			}
			plan, err := project.Plan()
			if err != nil {
				return err
			}
			api, err := con.Writer(cmd.Context())
			if err != nil {
				return err
			}
			plan.DryRun = dryRun
			if err := con.AddressPlan(cmd.Context(), api, project, &plan); err != nil {
				return err
			}
			result, err := project.Apply(cmd.Context(), api, plan)
			if err != nil {
				return err
			}
			return con.Result(result, func() { printApplied(con, project, result, dryRun) })
		},
	}
	cmd.Flags().StringVarP(&path, "file", "f", "", "the `path`, in place of the argument")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing: show the waves that would run")
	return cmd
}

func loadPlan(path string) (*projectfile.Project, error) {
	if path == "" {
		return projectfile.LoadNearest()
	}
	return projectfile.Load(path)
}

func printApplied(con *console.Console, project *projectfile.Project, result client.PlanResult, dryRun bool) {
	report, verb := con.Confirmf, "Applied"
	if dryRun {
		report, verb = con.Infof, "Would apply"
	}
	switch {
	case result.Import == nil:
	case dryRun:
		printDryImport(con, project.IssuesPath(), *result.Import)
	default:
		printImport(con, "Imported", project.IssuesPath(), *result.Import)
	}
	printWarnings(con, result.Warnings)
	report("%s %s to project %s: %s created, %d updated, %d unchanged", verb, projectfile.Display(project.Path), project.Name,
		console.Count(len(result.Created), "bead"), len(result.Updated), result.Unchanged)
	PrintChanges(con, result)
	if result.Preview != nil {
		PrintPreview(con, *result.Preview)
		beadview.StaleIfApplied(con, result, "")
	}
}
