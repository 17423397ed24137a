package beadview

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/sweeptext"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/sweep"
)

const (
	// maxCellWidth keeps one long text from pushing the other columns off a terminal.
	maxCellWidth = 40
	// maxStaleShown bounds a summary of stale beads. The JSON has more.
	maxStaleShown = 8
)

// Results prints parameters beside outputs, and then what is stale.
func Results(con *console.Console, table sweep.Table) {
	if len(table.Lines) == 0 {
		con.Printf("No bead has parameters or an output yet.\n")
		return
	}
	header := append([]string{"ID", "STATUS"}, Each(table.Columns, func(c sweep.Column) string { return c.Name })...)
	var stale []client.BeadNote
	rows := Each(table.Lines, func(l sweep.Line) []any {
		status := con.Paint(statusColour(l.Status), l.Status)
		if l.Status == "failed" {
			status = con.Paint(console.Red, l.Status)
		}
		if len(l.Stale) > 0 {
			status = con.Paint(console.Yellow, "stale")
			stale = append(stale, client.BeadNote{ID: l.ID, Reason: strings.Join(l.Stale, "; ")})
		}
		return append([]any{con.Paint(console.Cyan, l.ID), status}, Each(l.Cells, func(text string) any { return shortCell(con, text) })...)
	})
	con.WideTable(header, rows)
	Stale(con, &client.Stale{Count: len(stale), Beads: stale, Rerun: Each(stale, func(n client.BeadNote) string { return n.ID })}, "")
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
	if stale == nil || stale.Count == 0 {
		return
	}
	if flags == "" && con.NamedProject() != "" {
		flags = " --project " + con.NamedProject()
	}
	var causes []string
	ids := map[string][]string{}
	for _, note := range stale.Beads {
		if ids[note.Reason] == nil {
			causes = append(causes, note.Reason)
		}
		ids[note.Reason] = append(ids[note.Reason], note.ID)
	}
	con.Printf("\n%s\n", con.Paint(console.Yellow, "Stale: "+console.Count(stale.Count, "closed bead")))
	rest := stale.Count
	for _, cause := range causes[:min(len(causes), maxStaleShown)] {
		con.Printf("  %s: %s\n", con.Paint(console.Cyan, firstIDs(ids[cause])), cause)
		rest -= len(ids[cause])
	}
	if rest > 0 {
		con.Printf("  and %d more\n", rest)
	}
	con.Printf("  To run again: %s\n", sweeptext.RerunCommand(*stale)+flags)
}

func firstIDs(ids []string) string {
	const shown = 4
	if len(ids) <= shown {
		return strings.Join(ids, ", ")
	}
	return strings.Join(ids[:shown-1], ", ") + " and " + console.Count(len(ids)-shown+1, "other")
}
