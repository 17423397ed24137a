package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
)

const helpWidth = 100

// commonCommands lead the help of each program, in the order in which a new user needs them.
var commonCommands = map[string][]string{
	"heddle": {"init", "run", "up", "create", "ready", "show", "status", "inbox", "why", "logs", "results", "doctor"},
	"bd":     {"ready", "show", "create", "update", "close", "list", "search", "dep", "comment", "ask", "sync", "prime"},
}

// rootHelp describes the common commands, and only names the others, so that it fits on a screen.
func rootHelp(root *cobra.Command) string {
	var help strings.Builder
	fmt.Fprintf(&help, "%s\n\nUsage:\n  %s COMMAND [flags]\n\nCommon commands:\n", root.Long, root.Name())
	common := commonCommands[root.Name()]
	for _, name := range common {
		cmd, _, _ := root.Find([]string{name})
		fmt.Fprintf(&help, "  %-9s %s\n", name, cmd.Short)
	}
	help.WriteString("\nOther commands:\n")
	for _, group := range root.Groups() {
		var names []string
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID && !cmd.Hidden && !slices.Contains(common, cmd.Name()) {
				names = append(names, cmd.Name())
			}
		}
		const titleWidth = 16
		title := group.Title
		for line := range strings.SplitSeq(ansi.Wordwrap(strings.Join(names, ", "), helpWidth-titleWidth-3, ""), "\n") {
			fmt.Fprintf(&help, "  %-*s %s\n", titleWidth, title, line)
			title = ""
		}
	}
	fmt.Fprintf(&help, "\nFlags:\n%s\nRun `%s COMMAND --help` to learn about a command.\n", root.LocalFlags().FlagUsages(), root.Name())
	return help.String()
}
