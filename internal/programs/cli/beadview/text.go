package beadview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/filetext"
	"github.com/heddle-run/heddle/internal/clients/sweeptext"
	"github.com/heddle-run/heddle/internal/clients/usagetext"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func statusColour(status string) console.Colour {
	switch bead.Status(status) {
	case bead.InProgress:
		return console.Yellow
	case bead.Blocked:
		return console.Red
	case bead.Closed:
		return console.Green
	case bead.Open:
		return console.Plain
	default:
		return console.Dim
	}
}

func priority(con *console.Console, level int) console.Safe {
	colour := map[int]console.Colour{0: console.Red, 1: console.Yellow}[level]
	return con.Paint(colour, fmt.Sprintf("P%d", level))
}

// kind is the bead's type, or "matrix", which has no type of its own.
func kind(i Issue) string {
	if i.IsMatrix {
		return "matrix"
	}
	return i.Type
}

func row(con *console.Console, i Issue, extra ...any) []any {
	cells := []any{con.Paint(console.Cyan, i.ID), priority(con, i.Priority), kind(i), con.Paint(statusColour(i.Status), i.Status), i.Assignee}
	return append(append(cells, extra...), i.Title)
}

// List prints beads as a table.
func List(con *console.Console, beads []client.Bead) {
	shown := 3
	if width := con.Width(); 0 < width && width < 140 { // More columns would push the titles off the screen.
		shown = 1
	}
	con.Table([]string{"ID", "PRI", "TYPE", "STATUS", "ASSIGNEE", "BLOCKED BY", "TITLE"}, lists.Map(beads, func(b client.Bead) []any {
		blockers := strings.Join(b.BlockedBy[:min(len(b.BlockedBy), shown)], ", ")
		if len(b.BlockedBy) > shown {
			blockers += fmt.Sprintf(" +%d", len(b.BlockedBy)-shown)
		}
		return row(con, NewIssue(b), blockers)
	}))
}

// Summary is a bead on one line.
func Summary(con *console.Console, i Issue) console.Safe {
	return console.Sprintf("%s %s [%s %s, %s]", con.Paint(console.Cyan, i.ID), i.Title,
		priority(con, i.Priority), kind(i), con.Paint(statusColour(i.Status), i.Status))
}

// Show prints all of one bead.
func Show(con *console.Console, s Shown) {
	con.Printf("%s  %s\n", con.Paint(console.Cyan, s.ID), con.Paint(console.Bold, s.Title))
	con.Printf("%s %s, %s\n", priority(con, s.Priority), kind(s.Issue), con.Paint(statusColour(s.Status), s.Status))
	for _, fact := range facts(con, s) {
		if fact[1] != "" {
			con.Printf("%s %s\n", con.Paint(console.Dim, fmt.Sprintf("%-15s", fact[0]+":")), fact[1])
		}
	}
	failure := s.Failure
	if s.Hold != nil {
		showHold(con, *s.Hold)
		if s.Hold.Reason == failure {
			failure = ""
		}
	}
	if s.Change != nil {
		showChange(con, *s.Change)
	}
	for _, section := range [][2]string{
		{"Description", s.Description},
		{"Design", s.Design},
		{"Acceptance criteria", s.AcceptanceCriteria},
		{"Notes", s.Notes},
		{"Close reason", s.CloseReason},
		{"Last failure", failure},
		{"Parameters", strings.Join(sweeptext.Params(s.Params), "\n")},
		{"Metadata", indentJSON(s.Metadata)},
		{"Output", indentJSON(s.Output)},
	} {
		if section[1] != "" {
			con.Printf("\n%s\n%s", con.Paint(console.Bold, section[0]), console.Indent("  ", section[1]))
		}
	}
	showEdges(con, s)
	if len(s.Comments) > 0 {
		con.Printf("\n%s\n", con.Paint(console.Bold, "Comments"))
		Thread(con, "  ", s.Comments)
	}
}

func indentJSON(value json.RawMessage) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, value, "", "  ") // It fails only if there is no value.
	return indented.String()
}

func showHold(con *console.Console, hold client.Hold) {
	con.Printf("\n%s %s, since %s\n%s", con.Paint(console.Bold, "Hold:"), con.Paint(console.Yellow, hold.Kind), Time(hold.Since), console.Indent("  ", hold.Reason))
}

func facts(con *console.Console, s Shown) [][2]string {
	nonZero := func(format string, n int) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprintf(format, n)
	}
	created, progress := Time(s.CreatedAt), ""
	if s.CreatedBy != "" {
		created = strings.TrimSpace(created + " by " + s.CreatedBy)
	}
	if s.EpicTotalChildren != nil {
		progress = fmt.Sprintf("%d of %d children closed", *s.EpicClosedChildren, *s.EpicTotalChildren)
	}
	var used usagetext.Sum
	if s.Usage != nil {
		used = usagetext.Total(*s.Usage)
	}
	return [][2]string{
		{"Labels", strings.Join(s.Labels, ", ")},
		{"Assignee", s.Assignee},
		{"Claim lapses", Time(s.LeaseUntil)},
		{"Owner", s.Owner},
		{"Progress", progress},
		{"Estimate", nonZero("%d min", ptr.OrZero(s.EstimatedMinutes))},
		{"External ref", s.ExternalRef},
		{"Spec", s.SpecID},
		{"Created", created},
		{"Updated", Time(s.UpdatedAt)},
		{"Started", Time(s.StartedAt)},
		{"Closed", Time(s.ClosedAt)},
		{"Deferred until", Time(s.DeferUntil)},
		{"Due", Time(s.DueAt)},
		{"Peer", describePeer(s.Peer)},
		{"Attempts spent", nonZero("%d", s.Attempts)},
		{"Files", describeFiles(con, s)},
		{"Cost", used.CostIfAny()},
		{"Tokens", used.Tokens()},
		{"Next attempt", Time(s.RetryAt)},
		{"Version", nonZero("%d", int(s.Version))},
	}
}

func describeFiles(con *console.Console, s Shown) string {
	words := filetext.OfFolders(s.Files)
	if s.FilesElsewhere {
		words = "on another controller"
	}
	if words == "" {
		return ""
	}
	return words + "; `" + commandHere(con, "files", s.ID) + "` has more"
}

func showEdges(con *console.Console, s Shown) {
	sections := map[string][]console.Safe{}
	add := func(edge string, line console.Safe, parentChild, waits string) {
		heading := "Related"
		switch t := bead.EdgeType(edge); {
		case t == bead.ParentChild:
			heading = parentChild
		case t.Waits():
			heading = waits
		}
		if t := bead.EdgeType(edge); t != bead.ParentChild && t != bead.Blocks {
			line += console.Sprintf(" (%s)", edge)
		}
		sections[heading] = append(sections[heading], line)
	}
	for _, l := range s.Dependencies {
		add(l.DependencyType, Summary(con, l.Issue), "Parent", "Depends on")
	}
	for _, e := range s.Absent {
		add(e.Type, console.Sprintf("%s [not in this project]", e.Target), "Parent", "Depends on")
	}
	for _, l := range s.Dependents {
		add(l.DependencyType, Summary(con, l.Issue), "Children", "Blocks")
	}
	for _, heading := range []string{"Parent", "Children", "Depends on", "Blocks", "Related"} {
		for i, line := range sections[heading] {
			if i == 0 {
				con.Printf("\n%s\n", con.Paint(console.Bold, heading))
			}
			con.Printf("  %s\n", line)
		}
	}
}

// Thread prints comments, each under its author and time.
func Thread(con *console.Console, indent string, comments []Comment) {
	for _, c := range comments {
		con.Printf("%s%s %s\n%s", indent, c.Author, con.Paint(console.Dim, Time(c.CreatedAt)), console.Indent(indent+"  ", c.Text))
	}
}

// Event prints an event on one line. Its columns have fixed widths, since events may come as a stream.
func Event(con *console.Console, e client.Event, withProject bool) {
	subject := cmp.Or(e.BeadID, e.RunID, e.AgentID, e.Project)
	if withProject && e.BeadID != "" {
		subject = e.Project + "/" + subject
	}
	con.Printf("%s  %-18s %s  %s %s\n", con.Paint(console.Dim, PreciseTime(e.At)), e.Kind,
		con.Paint(console.Cyan, subject), e.Detail, con.Paint(console.Dim, "("+e.Actor+")"))
}

// Replaced prints, below an event's line, the text that its change replaced.
func Replaced(con *console.Console, e client.Event) {
	for _, field := range slices.Sorted(maps.Keys(e.Replaced)) {
		con.Printf("  %s\n%s", con.Paint(console.Dim, field+" was:"), console.Indent("    ", e.Replaced[field]))
	}
}

// FirstLine returns a text's first line, and marks it if more follow.
func FirstLine(text string) string {
	first, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	if more {
		return strings.TrimSpace(first) + " …"
	}
	return first
}
