package beadview

import (
	"fmt"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// auditRows is how many waves, steps of the chain and landed changes the text of an audit lists.
const auditRows = 10

// Audit prints the audit of a project or an epic, which subject names.
func Audit(con *console.Console, subject string, a client.Audit) {
	con.Printf("%s: %s, %s\n", con.Paint(console.Bold, subject), console.Count(a.Beads, "open bead"), console.Count(len(a.Findings), "finding"))
	Findings(con, a.Findings)
	if a.Beads > 0 {
		con.Printf("\n")
		Shape(con, a.Shape)
	}
	if len(a.Reserved) > 0 {
		con.Printf("\n%s\n", con.Paint(console.Bold, "Waiting for a person, or set aside"))
		printNotes(con, a.Reserved)
	}
	printTouched(con, a.Touched)
}

// Findings prints each finding after an empty line, with its first beads and what to do.
func Findings(con *console.Console, findings []client.AuditFinding) {
	for _, f := range findings {
		heading := con.Paint(console.Yellow, "advice")
		if f.Never {
			heading = con.Paint(console.Red, "never dispatched")
		}
		con.Printf("\n%s  %s", heading, con.Paint(console.Bold, f.Detail))
		if f.Waiting > 0 {
			con.Printf(" (holding up %s)", console.Count(f.Waiting, "other"))
		}
		con.Printf("\n")
		printNotes(con, f.Beads)
		con.Printf("%s", console.Indent("  ", con.Wrap(console.Line(f.Advice), 2)))
		for _, command := range f.Commands {
			con.Printf("  %s %s\n", con.Paint(console.Dim, "$"), command)
		}
	}
}

func printNotes(con *console.Console, notes []client.BeadNote) {
	con.DetailTable(nil, lists.Map(notes[:min(len(notes), audit.Shown)], func(n client.BeadNote) []any {
		return []any{"  " + con.Paint(console.Cyan, n.ID), n.Title, con.Paint(console.Dim, n.Reason)}
	}))
	printRest(con, len(notes)-audit.Shown)
}

// Shape prints how wide the work can run, its first waves, and the chain that bounds it.
func Shape(con *console.Console, s client.AuditShape) {
	printWidth(con, s, "")
	printWaves(con, s)
}

// printWidth prints the width. For a replan, when is "before" or "after", and otherwise "".
func printWidth(con *console.Console, s client.AuditShape, when string) {
	heading := con.Paint(console.Bold, strings.TrimSpace(fmt.Sprintf("Width %d %s", s.Width, when))+":")
	if len(s.Waves) == 0 {
		con.Printf("%s no bead would go to a worker\n", heading)
		return
	}
	beads := 0
	for _, wave := range s.Waves {
		beads += len(wave)
	}
	con.Printf("%s %s would run in %s\n", heading, console.Count(beads, "bead"), console.Count(len(s.Waves), "wave"))
}

func printWaves(con *console.Console, s client.AuditShape) {
	var rows [][]any
	for i, wave := range s.Waves[:min(len(s.Waves), auditRows)] {
		ids := lists.Map(wave, func(n client.BeadNote) string { return n.ID })
		rows = append(rows, []any{"  " + con.Paint(console.Dim, fmt.Sprint("wave ", i+1)), firstOf(ids, len(ids), audit.Shown)})
	}
	con.Table(nil, rows)
	printRest(con, len(s.Waves)-auditRows)
	if s.Bound == "" {
		return
	}
	con.Printf("\n%s\n", con.Paint(console.Bold, s.Bound))
	con.DetailTable(nil, lists.Map(s.Chain[:min(len(s.Chain), auditRows)], func(step client.AuditStep) []any {
		var why string
		if step.Shares != "" {
			why = "waits for " + step.Shares
		}
		return []any{"  " + con.Paint(console.Cyan, step.ID), step.Title, con.Paint(console.Dim, why)}
	}))
	printRest(con, len(s.Chain)-auditRows)
}

func printTouched(con *console.Console, touched []client.AuditChange) {
	if len(touched) == 0 {
		return
	}
	con.Printf("\n%s\n", con.Paint(console.Bold, "Footprints, and the files that landed"))
	con.Table(nil, lists.Map(touched[:min(len(touched), auditRows)], func(c client.AuditChange) []any {
		footprint := console.Line(firstOf(c.Footprint, len(c.Footprint), 3))
		if footprint == "" {
			footprint = con.Paint(console.Dim, "none")
		}
		return []any{"  " + con.Paint(console.Cyan, c.BeadID), footprint, firstOf(c.Files, c.FileCount, audit.Shown)}
	}))
	printRest(con, len(touched)-auditRows)
}

// firstOf joins the first n items of a list that has total in all.
func firstOf(items []string, total, n int) string {
	items = items[:min(len(items), n)]
	if total > len(items) {
		return fmt.Sprintf("%s and %d more", strings.Join(items, ", "), total-len(items))
	}
	return strings.Join(items, ", ")
}

func printRest(con *console.Console, n int) {
	if n > 0 {
		con.Printf("  %s\n", con.Paint(console.Dim, fmt.Sprintf("and %d more, which --json lists", n)))
	}
}
