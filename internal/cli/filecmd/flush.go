package filecmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/cli/console"
	"github.com/heddle-run/heddle/internal/projectfile"
)

// skipFlushOutsideProjects has `sync --flush-only` do nothing in a folder that is no project.
// bd's older pre-commit hook calls it in every repository that bd has used, and a failure blocks the commit.
func skipFlushOutsideProjects(con *console.Console, sync *cobra.Command) *cobra.Command {
	run := sync.RunE
	sync.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := con.Project(); !cmd.Flags().Changed("flush-only") || !errors.Is(err, console.ErrNoProject) {
			return run(cmd, args)
		}
		con.Notef("This folder is no Heddle project, so nothing was flushed; `heddle init` makes it one.\n")
		return con.Result(projectfile.Synced{}, func() {})
	}
	return sync
}
