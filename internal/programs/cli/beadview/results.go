package beadview

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/clients/sweeptext"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/sweep"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// maxCellWidth keeps one long text from pushing the other columns off a terminal.
const maxCellWidth = 40

// Results prints parameters beside outputs.
func Results(con *console.Console, table sweep.Table) {
	if len(table.Lines) == 0 {
		con.Printf("No bead has parameters or an output yet.\n")
		return
	}
	header, rows := resultCells(con, table)
	var shared []string
	if !con.Fits(header, rows) {
		var compact sweep.Table
		compact, shared = table.Compact()
		header, rows = resultCells(con, compact)
	}
	con.WideTable(header, rows)
	if len(shared) > 0 {
		con.Printf("In every row: %s\n", strings.Join(shared, ", "))
	}
}

func resultCells(con *console.Console, table sweep.Table) (header []string, rows [][]any) {
	header = append([]string{"ID", "STATUS"}, lists.Map(table.Columns, func(c sweep.Column) string { return c.Name })...)
	rows = lists.Map(table.Lines, func(l sweep.Line) []any {
		status := con.Paint(statusColour(l.Status), l.Status)
		if l.Status == "failed" {
			status = con.Paint(console.Red, l.Status)
		}
		if len(l.Stale) > 0 {
			status = con.Paint(console.Yellow, "stale")
		}
		return append([]any{con.Paint(console.Cyan, l.ID), status}, lists.Map(l.Cells, func(text string) any { return shortCell(con, text) })...)
	})
	return header, rows
}

func shortCell(con *console.Console, text string) console.Safe {
	safe := console.Sprintf("%s", text)
	if !con.Terminal() || param.IsNumber(text) {
		return safe
	}
	return console.Safe(ansi.Truncate(string(safe), maxCellWidth, "…"))
}

// Stale names the stale beads, if there are any, with what has changed and the command that runs them again.
// Beads with one cause share a line. flags end that command.
func Stale(con *console.Console, stale *client.Stale, flags string) {
	printStale(con, stale, "To run again", flags)
}

// StaleIfApplied is Stale for a dry run. A rerun knows only what was applied, so it says if that must come first.
func StaleIfApplied(con *console.Console, result client.PlanResult, flags string) {
	lead := "To run again"
	if projectfile.ChangesWork(result) {
		lead += ", after heddle apply"
	}
	printStale(con, result.Stale, lead, flags)
}

func printStale(con *console.Console, stale *client.Stale, lead, flags string) {
	if stale == nil || stale.Count == 0 {
		return
	}
	if flags == "" && con.NamedProject() != "" {
		flags = " --project " + con.NamedProject()
	}
	con.Printf("\n%s\n", con.Paint(console.Yellow, "Stale: "+console.Count(stale.Count, "closed bead")))
	causes, rest := sweeptext.Causes(*stale)
	for _, cause := range causes {
		con.Printf("  %s: %s\n", con.Paint(console.Cyan, cause.Beads()), cause.Change)
	}
	if rest > 0 {
		con.Printf("  and %d more\n", rest)
	}
	con.Printf("  %s: %s\n", lead, sweeptext.RerunCommand(*stale)+flags)
}
