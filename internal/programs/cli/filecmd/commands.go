// Package filecmd owns the commands that move a project between its folder and
// the controller: init, apply, sync, import, export and projects. The files
// themselves are projectfile's; it knows no rule of the graph.
package filecmd

import (
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// Commands returns the package's commands.
func Commands(con *console.Console) []*cobra.Command {
	return []*cobra.Command{initCommand(con), applyCommand(con), syncCommand(con), importCommand(con), exportCommand(con), projectsCommand(con)}
}
