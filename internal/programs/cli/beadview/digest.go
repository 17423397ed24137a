package beadview

import (
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/usagetext"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/inboxview"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Digest prints what a project did in a period. What waits for a person comes last, where a terminal leaves it in view.
func Digest(con *console.Console, project string, d client.Digest) {
	con.Printf("%s: %d done, %d failed, %d in the inbox\n", con.Paint(console.Bold, project+" since "+Time(d.Since)), d.DoneCount, d.FailedCount, d.WaitingCount)
	printDone(con, d)
	printFailed(con, d)
	con.Printf("\n%s\n", con.Paint(console.Bold, "Usage"))
	printSums(con, d.Usage)
	if d.WaitingCount == 0 {
		con.Printf("\nNothing needs a person.\n")
		return
	}
	con.Printf("\n%s\n\n", con.Paint(console.Bold, "Needs a person"))
	inboxview.Print(con, lists.Map(d.Waiting, func(item client.InboxItem) client.InboxItem {
		if item.Kind == string(inbox.Failed) && slices.ContainsFunc(d.Failed, func(e client.DigestEntry) bool { return e.BeadID == item.BeadID }) {
			item.Detail = "" // Its cause was printed above.
		}
		return item
	}), d.WaitingCount)
}

func printHeading(con *console.Console, heading string, shown, all int) {
	con.Printf("\n%s", con.Paint(console.Bold, heading))
	if shown < all {
		con.Printf(" (the last %d of %d)", shown, all)
	}
	con.Printf("\n")
}

func printDone(con *console.Console, d client.Digest) {
	if d.DoneCount == 0 {
		return
	}
	printHeading(con, "Done", len(d.Done), d.DoneCount)
	con.Table(nil, lists.Map(d.Done, func(e client.DigestEntry) []any {
		how := con.Paint(console.Dim, "closed")
		if e.Landed {
			how = con.Paint(console.Green, strings.TrimSpace("landed "+landing.Short(e.Commit)))
		}
		title := console.Line(e.Title)
		if reason := FirstLine(e.Detail); reason != "" {
			title += con.Paint(console.Dim, ": "+reason)
		}
		cost := ""
		if sum := usagetext.OfEntry(e); sum.Metered() {
			cost = sum.Amount()
		}
		return []any{"  " + con.Paint(console.Cyan, e.BeadID), con.Paint(console.Dim, Time(e.At)), how, cost, title}
	}))
}

func printFailed(con *console.Console, d client.Digest) {
	if d.FailedCount == 0 {
		return
	}
	printHeading(con, "Failed", len(d.Failed), d.FailedCount)
	for _, e := range d.Failed {
		facts := []string{Time(e.At), usagetext.OfEntry(e).CostIfAny()}
		if e.Retrying {
			facts = append(facts, "has attempts left")
		}
		facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
		con.Printf("  %s  %s  %s\n", con.Paint(console.Cyan, e.BeadID), e.Title, con.Paint(console.Dim, "("+strings.Join(facts, ", ")+")"))
		inboxview.PrintCause(con, e.Detail)
	}
}
