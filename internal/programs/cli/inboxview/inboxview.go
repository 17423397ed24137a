// Package inboxview owns how the inbox looks in a terminal. It is given items
// and prints them; it calls no controller and knows no flag.
package inboxview

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// Print prints items for people, with an empty line between two, and no
// heading. If total is more than there are items, it says where the rest are.
func Print(con *console.Console, items []client.InboxItem, total int) {
	for i, item := range items {
		if i > 0 {
			con.Printf("\n")
		}
		printItem(con, item)
	}
	if total > len(items) {
		con.Printf("\nand %d more: heddle inbox\n", total-len(items))
	}
}

func printItem(con *console.Console, item client.InboxItem) {
	colour := console.Yellow
	if item.Kind == "failed" {
		colour = console.Red
	}
	heading := con.Paint(colour, item.Kind)
	if item.BeadID != "" {
		heading += "  " + con.Paint(console.Cyan, item.BeadID)
	}
	con.Printf("%s  %s  %s\n", heading, con.Paint(console.Bold, item.Title), con.Paint(console.Dim, "("+facts(item)+")"))
	PrintCause(con, item.Detail)
	for _, command := range tracker.Commands(item) {
		con.Printf("  %s %s\n", con.Paint(console.Dim, "$"), command)
	}
}

// facts lists the ids that an item has besides its bead's, and its age.
func facts(item client.InboxItem) string {
	var parts []string
	for _, id := range [][2]string{{"project", item.Project}, {"agent", item.AgentID}, {"run", item.RunID}} {
		if id[1] != "" {
			parts = append(parts, id[0]+" "+id[1])
		}
	}
	return strings.Join(append(parts, age(time.Since(item.Since))), ", ")
}

func age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h ago", d/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", d/(24*time.Hour))
	}
}

// PrintCause puts a bar before each line, wrapped ones included, so that a
// worker's text cannot pass for another item or for one of Heddle's commands.
func PrintCause(con *console.Console, cause string) {
	const margin = 4
	text := strings.ReplaceAll(string(console.Text(strings.Trim(cause, "\r\n"))), "\t", "    ")
	if width := con.Width(); width > margin {
		text = ansi.Wrap(text, width-margin, "")
	}
	for line := range strings.Lines(text) {
		con.Printf("  %s%s\n", con.Paint(console.Dim, "│"), strings.TrimRight(" "+line, " \n"))
	}
}
