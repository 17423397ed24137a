package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
)

// maxHelpWidth is the width of the help in a pipe, or in a wider terminal.
const maxHelpWidth = 100

// commonCommands lead the help of each program, in the order in which a new user needs them.
var commonCommands = map[string][]string{
	"heddle": {"init", "run", "up", "create", "ready", "show", "status", "inbox", "why", "logs", "results", "doctor"},
	"bd":     {"ready", "show", "create", "update", "close", "list", "search", "dep", "comment", "ask", "sync", "prime"},
}

// fitHelp makes root's help, and that of its commands, fit a terminal of so many columns. A pipe has 0.
func fitHelp(root *cobra.Command, columns int) {
	width := maxHelpWidth
	if columns > 0 {
		width = min(columns, width)
	}
	commandHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if columns > 0 {
			cmd.Long = reflow(cmd.Long, width)
			cmd.SetUsageTemplate(strings.ReplaceAll(cmd.UsageTemplate(), ".FlagUsages", fmt.Sprint(".FlagUsagesWrapped ", width)))
		}
		if cmd == root {
			fmt.Fprint(root.OutOrStdout(), rootHelp(root, width))
		} else {
			commandHelp(cmd, args)
		}
	})
}

// reflow breaks the lines of each paragraph anew, unless it has an indented line.
func reflow(text string, width int) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		if !strings.Contains("\n"+paragraph, "\n ") {
			paragraphs[i] = strings.Join(wrap(paragraph, width), "\n")
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

// wrap breaks text only at spaces, so that a flag's name stays whole.
func wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// rootHelp describes the common commands, and only names the others, so that it fits on a screen.
func rootHelp(root *cobra.Command, width int) string {
	var help strings.Builder
	row := func(title string, titleWidth int, text string) {
		for _, line := range wrap(text, width-titleWidth-3) {
			fmt.Fprintf(&help, "  %-*s %s\n", titleWidth, title, line)
			title = ""
		}
	}
	fmt.Fprintf(&help, "%s\n\nUsage: %s COMMAND [flags]\n\nCommon commands:\n", root.Long, root.Name())
	common := commonCommands[root.Name()]
	for _, name := range common {
		cmd, _, _ := root.Find([]string{name})
		row(name, 9, cmd.Short)
	}
	help.WriteString("\nOther commands:\n")
	for _, group := range root.Groups() {
		var names []string
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID && !cmd.Hidden && !slices.Contains(common, cmd.Name()) {
				names = append(names, cmd.Name())
			}
		}
		row(group.Title, 16, strings.Join(names, ", "))
	}
	fmt.Fprintf(&help, "\nFlags:\n%s\nRun `%s COMMAND --help` to learn about a command.\n", root.LocalFlags().FlagUsagesWrapped(width), root.Name())
	return help.String()
}
