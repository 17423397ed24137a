package filecmd

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func syncCommand(con *console.Console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Merge .beads/issues.jsonl into the graph, and write the graph back",
		Long: `Merge the lines of .beads/issues.jsonl into their beads, field by field, then
write the graph back in the order of ids, changing only the lines of beads that
changed. It runs no git command: commit the file as you would any other.`,
		Args: console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if os.Getenv("HEDDLE_BEAD_ID") != "" { // Coding agents sync by habit, and a worker may not import.
				return con.Result(projectfile.Synced{}, func() { con.Infof("A worker's changes are stored at once; there is nothing to sync.") })
			}
			api, project, err := con.OpenFolderProject(cmd.Context(), con.Writer)
			// bd's older pre-commit hook flushes in every repository that bd has used, and a failure blocks the commit.
			if errors.Is(err, console.ErrNoProject) && cmd.Flags().Changed("flush-only") {
				con.Notef("This folder is not a Heddle project, so nothing was flushed; `heddle init` makes it one.\n")
				return con.Result(projectfile.Synced{}, func() {})
			} else if err != nil {
				return err
			}
			path := projectfile.FindIssues()
			synced, err := projectfile.Sync(cmd.Context(), api, project, path)
			if err != nil {
				return err
			}
			return con.Result(synced, func() { printSync(con, path, synced) })
		},
	}
	console.AcceptBdFlags(cmd.Flags(), "flush-only", "no-pull", "no-push")
	return cmd
}

func importCommand(con *console.Console) *cobra.Command {
	var path string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Merge a bd file into the graph, all or nothing",
		Long: `Import a bd file: .beads/issues.jsonl, the one named, or stdin for -. Each line
is merged with its bead field by field. An import never undoes a running attempt
or brings back a deleted bead, and it lists what it skipped.`,
		Args: console.Args(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			open := con.OpenProject
			switch {
			case len(args) > 0 && path != "":
				return errors.New("name the file once: as the argument, or with --input")
			case len(args) > 0:
				path = args[0]
			case path == "":
				path, open = projectfile.FindIssues(), con.OpenFolderProject
			}
			issues, err := readInput(con, path)
			if err != nil {
				return err
			}
			api, project, err := open(cmd.Context(), con.Writer)
			if err != nil {
				return err
			}
			if dryRun {
				result, err := issues.TryImport(cmd.Context(), api, project)
				if err != nil {
					return err
				}
				return con.Result(result, func() { printDryImport(con, issues.Path, result) })
			}
			result, err := issues.Import(cmd.Context(), api, project)
			if err != nil {
				return err
			}
			return con.Result(result, func() { printImport(con, "Imported", issues.Path, result) })
		},
	}
	cmd.Flags().StringVarP(&path, "input", "i", "", "the `file`, in place of the argument")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing: show what would be imported")
	return cmd
}

func readInput(con *console.Console, path string) (*projectfile.Issues, error) {
	if path == console.StdinPath {
		return projectfile.ParseIssues(console.InputName(path), con.In)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return projectfile.ReadIssues(path)
}

func exportCommand(con *console.Console) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the graph as a bd file",
		Long: `Print the graph as a bd file, with one line of JSON for each bead. To update
.beads/issues.jsonl, use "heddle sync", which first merges that file in.`,
		Args: console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			api, project, err := con.OpenProject(cmd.Context(), con.Reader)
			if err != nil {
				return err
			}
			reply, err := api.ExportBeads(cmd.Context(), project)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			if path == "-" {
				return printExport(con, reply.Body)
			}
			if err := projectfile.WriteExport(path, reply.Body); err != nil {
				return err
			}
			return con.Result(map[string]string{"output": path}, func() { con.Confirmf("Wrote %s", path) })
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "-", "write to this `file`, replacing it atomically; - is stdout")
	console.AcceptBdFlags(cmd.Flags(), "all", "include-memories")
	return cmd
}

// printExport prints the export byte for byte, except that it escapes control characters on a terminal.
func printExport(con *console.Console, export io.Reader) error {
	if con.Terminal() {
		text, err := io.ReadAll(export)
		if err != nil {
			return err
		}
		export = bytes.NewReader(console.SafeJSON(text))
	}
	_, err := io.Copy(con.Out, export)
	return err
}
