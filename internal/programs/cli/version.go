package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/programs/cli/beadcmd"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// version returns the program's version for people and for --json. Tools that
// call bd compare the first number in the line with the release that they need.
func version(program string) (line string, fields map[string]string) {
	own := heddle.Version()
	if program != "bd" {
		return "heddle version " + own, map[string]string{"version": own}
	}
	return fmt.Sprintf("bd version %s (Heddle %s)", beadcmd.BdVersion, own),
		map[string]string{"version": beadcmd.BdVersion, "build": "heddle", "heddle_version": own}
}

func versionCommand(con *console.Console) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			line, fields := version(cmd.Root().Name())
			return con.Result(fields, func() { con.Printf("%s\n", line) })
		},
	}
}
