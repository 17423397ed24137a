package filecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/binding"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func projectsCommand(con *console.Console) *cobra.Command {
	return console.Noun(&cobra.Command{
		Use:     "projects",
		Aliases: []string{"project"},
		Short:   "List the projects and their folders; adopt or delete one",
	}, &cobra.Command{
		Use:   "list",
		Short: "List the projects, with the folder that each belongs to",
		RunE:  func(cmd *cobra.Command, _ []string) error { return listProjects(cmd.Context(), con) },
	}, adoptCommand(con), deleteProjectCommand(con))
}

func listProjects(ctx context.Context, con *console.Console) error {
	api, err := con.Reader(ctx)
	if err != nil {
		return err
	}
	projects, err := client.Collect(api.Projects(ctx, client.ListProjectsParams{Limit: new(client.MaxLimit)}), 0)
	if err != nil {
		return err
	}
	return con.Result(projects, func() {
		if len(projects) == 0 {
			con.Printf("No projects. `heddle init` or `heddle run` creates one.\n")
		}
		var rows [][]any
		for _, project := range projects {
			var folder any = con.Paint(console.Dim, "none yet")
			if project.Folder != nil {
				place := binding.Describe(*project.Folder)
				if binding.IsGone(&project, con.OneHost()) {
					place += " (gone)"
				}
				folder = place
			}
			rows = append(rows, []any{con.Paint(console.Cyan, project.Name), project.Prefix, dispatchState(project), folder})
		}
		con.Table([]string{"PROJECT", "PREFIX", "DISPATCH", "FOLDER"}, rows)
	})
}

func dispatchState(project client.Project) string {
	switch {
	case project.Pause != nil:
		return "paused"
	case project.Lease != nil:
		return "for a run"
	case project.Dispatch.Enabled:
		return "on"
	}
	return "off"
}

func adoptCommand(con *console.Console) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "adopt [NAME]",
		Short: "Make a project belong to this folder, as after a move",
		Long: `Make a project belong to this folder, in place of the one that it belonged to.
Its beads and settings stay as they are. Without NAME, it is the project that
commands here would use. The name is added to heddle.yaml if that is needed.`,
		Args: console.Args(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := con.NamedProject()
			if len(args) > 0 {
				name = args[0]
			}
			return adopt(cmd.Context(), con, name, yes)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "take it from an unrelated folder that may still exist")
	return cmd
}

func adopt(ctx context.Context, con *console.Console, name string, yes bool) error {
	dir, err := projectfile.NearestFolder()
	if err != nil {
		return err
	}
	file, err := projectfile.Load(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		name = cmp.Or(name, projectfile.DefaultName(dir))
	case err != nil:
		return err
	default:
		name = cmp.Or(name, file.Name)
	}
	api, before, err := openIdle(ctx, con, name)
	if err != nil {
		return err
	}
	if takes, err := binding.WouldTake(ctx, before, dir, con.OneHost()); err != nil {
		return err
	} else if takes && !yes {
		return fmt.Errorf("project %s belongs to %s, which is not known to be gone, and this folder is no clone of it; add --yes to take the project from it",
			name, console.Line(binding.Describe(*before.Folder)))
	}
	project, err := binding.Adopt(ctx, api, name, dir)
	if err != nil {
		return err
	}
	path, wrote := projectfile.Display(filepath.Join(dir, projectfile.Name)), true
	switch {
	case file == nil:
		err = writeStarter(dir, name, "", nil)
	case file.Name != name && !file.Named:
		err = file.WriteName(name)
	case file.Name != name:
		wrote = false
		con.Warnf("%s names project %s: change that, or pass --project %s to each command", path, file.Name, name)
	default:
		wrote = false
	}
	if err != nil {
		return err
	}
	return con.Result(project, func() {
		if now := binding.Describe(*project.Folder); before.Folder == nil || binding.Describe(*before.Folder) == now {
			con.Confirmf("Project %s belongs to %s", name, now)
		} else {
			con.Confirmf("Project %s now belongs to %s, and no longer to %s", name, now, binding.Describe(*before.Folder))
		}
		if wrote {
			con.Confirmf("Wrote its name into %s; commit it", path)
		}
		if len(project.Workers) > 0 {
			con.Infof("\nIts workers keep their old paths until `heddle apply` or `heddle run`.")
		}
	})
}

// openIdle returns a project that no `heddle run` is dispatching.
func openIdle(ctx context.Context, con *console.Console, name string) (*client.Client, *client.Project, error) {
	if err := projectfile.CheckName(name); err != nil {
		return nil, nil, err
	}
	api, err := con.Writer(ctx)
	if err != nil {
		return nil, nil, err
	}
	reply, err := api.GetProjectWithResponse(ctx, name)
	if client.Code(err) == "project_not_found" {
		return nil, nil, fmt.Errorf("there is no project %q; `heddle projects` lists them", name)
	} else if err != nil {
		return nil, nil, err
	}
	if lease := reply.JSON200.Lease; lease != nil {
		return nil, nil, fmt.Errorf("project %s is being run from %s: wait until that run has ended", name, console.Line(cmp.Or(lease.Source, "a folder")))
	}
	return api, reply.JSON200, nil
}

func deleteProjectCommand(con *console.Console) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a project with its beads, history and logs",
		Long: `Delete a project from the controller, with its beads, comments, memories,
history and logs. Without --yes, this only lists what would be lost. No folder
is touched, and work that has not landed stays in the remote, under
refs/heddle/.`,
		Args: console.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return deleteProject(cmd.Context(), con, args[0], yes) },
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "delete it, and do not just list what would be lost")
	return cmd
}

func deleteProject(ctx context.Context, con *console.Console, name string, yes bool) error {
	api, _, err := openIdle(ctx, con, name)
	if err != nil {
		return err
	}
	stats, err := api.GetStatsWithResponse(ctx, name)
	if err != nil {
		return err
	}
	work, err := ReadUnlanded(ctx, api, name)
	if err != nil {
		return err
	}
	beads := console.Count(stats.JSON200.Total, "bead")
	if !yes {
		// A dry run of an empty, fresh plan lists everything that the project holds.
		dryRunResult, err := api.ApplyPlanWithResponse(ctx, name, client.Plan{Fresh: true, DryRun: true})
		if err != nil {
			return err
		}
		return fmt.Errorf("this would delete project %s from this controller, with its %s, its history and its logs:%s%s\nAdd --yes to do so; `heddle export --project %[1]s -o FILE` saves the beads first",
			name, beads, ListLost(work.AddTo(*dryRunResult.JSON200)), work.RefsNote())
	}
	if _, err := api.DeleteProjectWithResponse(ctx, name); err != nil {
		return err
	}
	return con.Result(map[string]any{"deleted": name, "beads": stats.JSON200.Total}, func() {
		con.Confirmf("Deleted project %s, with its %s%s", name, beads, work.RefsNote())
	})
}
