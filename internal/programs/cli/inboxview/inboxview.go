// Package inboxview owns how the inbox looks in a terminal. It is given items
// and prints them; it calls no controller and knows no flag.
package inboxview

import (
	"fmt"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/inbox"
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
	if item.Kind == string(inbox.Failed) {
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
		return fmt.Sprintf("%dm ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", d/time.Hour)
	default:
		return fmt.Sprintf("%dd ago", d/(24*time.Hour))
	}
}

// PrintCause puts a bar before each line, wrapped ones included, so that a
// worker's text cannot pass for another item or for one of Heddle's commands.
func PrintCause(con *console.Console, cause string) {
	text := console.Text(strings.ReplaceAll(strings.Trim(cause, "\r\n"), "\t", "    "))
	for line := range strings.Lines(con.Wrap(text, 4)) {
		con.Printf("  %s%s\n", con.Paint(console.Dim, "│"), strings.TrimRight(" "+line, " \n"))
	}
}
