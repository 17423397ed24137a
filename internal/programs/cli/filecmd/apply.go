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
		Long: `Store the settings and the planned beads of the nearest heddle.yaml, or of the
file or folder named, with the .beads/issues.jsonl beside it.

It is safe to repeat: a bead takes only what changed in its entry, and a setting
that the file has never stated stays as it is. A bead whose entry has left the
file is deferred. Dispatch is turned on or off only if the file says
dispatch.enabled. Settings need an admin's token; with a member's, the beads are
applied without them.`,
		Args: cobra.MaximumNArgs(1),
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
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "store nothing, and show the waves that would run")
	return cmd
}

func loadPlan(path string) (*projectfile.Project, error) {
	if path == "" {
		return projectfile.LoadNearest()
	}
	return projectfile.Load(path)
}

func printApplied(con *console.Console, project *projectfile.Project, result client.PlanResult, dryRun bool) {
	imported, applied := "Imported", "Applied"
	if dryRun {
		imported, applied = "Would import", "Would apply"
	}
	if result.Import != nil {
		printImport(con, imported, project.IssuesPath(), *result.Import)
	}
	printWarnings(con, result.Warnings)
	con.Confirmf("%s %s to project %s: %s created, %d updated, %d unchanged", applied, projectfile.Display(project.Path), project.Name,
		console.Count(len(result.Created), "bead"), len(result.Updated), result.Unchanged)
	PrintChanges(con, result)
	if result.Preview != nil {
		PrintPreview(con, *result.Preview)
		beadview.StaleIfApplied(con, result, "")
	}
}
