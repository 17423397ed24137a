package beadview

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

var changeColours = map[landing.State]console.Colour{
	landing.Reviewing: console.Cyan, landing.Testing: console.Cyan, landing.AwaitingApproval: console.Yellow,
	landing.Passed: console.Green, landing.Landed: console.Green, landing.Rejected: console.Red, landing.Withdrawn: console.Dim, landing.Saved: console.Dim,
}

func changeState(con *console.Console, c client.Change) console.Safe {
	return con.Paint(changeColours[landing.State(c.State)], c.State)
}

// summary returns the first line of a change's detail, which may go on with a review's findings.
func summary(c client.Change) string {
	first, _, _ := strings.Cut(c.Detail, "\n")
	return first
}

// Changes prints changes as a table.
func Changes(con *console.Console, changes []client.Change) {
	con.DetailTable([]string{"CHANGE", "BEAD", "STATE", "COMMIT", "FILES", "TITLE", "DETAIL"}, lists.Map(changes, func(c client.Change) []any {
		return []any{c.ID, con.Paint(console.Cyan, c.BeadID), changeState(con, c), landing.Short(c.Commit), c.FileCount, c.Title, summary(c)}
	}))
}

func showChange(con *console.Console, c client.Change) {
	con.Printf("\n%s %s, %s in commit %s\n%s", con.Paint(console.Bold, "Change "+c.ID+":"), changeState(con, c),
		console.Count(c.FileCount, "file"), landing.Short(c.Commit), console.Indent("  ", c.Detail))
	if len(c.Protected) > 0 {
		con.Printf("  Protected: %s\n", problem.Few(c.Protected))
	}
	if c.ApprovedBy != "" {
		con.Printf("  Approved by %s\n", c.ApprovedBy)
	}
	con.Table(nil, lists.Map(c.Runs, func(run client.ChangeRun) []any {
		return []any{"  " + run.Kind, run.Result, landing.Short(run.Commit), con.Paint(console.Dim, "heddle logs "+run.PeerID)}
	}))
}

// Diff prints a unified diff: byte for byte into a pipe or a file, and on a terminal in colour.
func Diff(con *console.Console, diff io.Reader) error {
	if !con.Terminal() {
		_, err := io.Copy(con.Out, diff)
		return err
	}
	return paintDiff(con, diff)
}

// paintDiff spells out what a terminal would obey, where a log drops it: whoever approves a change must see all of it.
func paintDiff(con *console.Console, diff io.Reader) error {
	lines, inHeader := bufio.NewReader(diff), false
	for {
		line, err := lines.ReadString('\n')
		if line != "" {
			inHeader = strings.HasPrefix(line, "diff ") || inHeader && !strings.HasPrefix(line, "@@")
			con.Printf("%s\n", con.Paint(diffColour(line, inHeader), console.Text(strings.TrimSuffix(line, "\n"))))
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the diff was cut short: %w", err)
		}
	}
}

func diffColour(line string, inHeader bool) console.Colour {
	if inHeader {
		return console.Bold
	}
	return map[byte]console.Colour{'+': console.Green, '-': console.Red, '@': console.Cyan}[line[0]]
}
