package beadview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/support/lists"
)

const (
	changesInStatus = 20
	// staleAfter is the age at which a look at the remote is no longer given as the present.
	staleAfter = time.Minute
)

// BranchName names a branch with its repository.
func BranchName(b client.Branch) string {
	where := projectfile.Display(b.URL)
	if strings.Trim(where, "./") == "" { // Dots alone would be lost in a sentence.
		where = b.URL
	}
	return b.Name + " of " + where
}

// HeadName names the remote's HEAD, which has no name of its own while it is detached.
func HeadName(b client.Branch) string { return cmp.Or(b.Head, "HEAD") }

// NeedsCatchUp reports whether the branch is behind the remote's HEAD, with no merge of that on its way.
func NeedsCatchUp(b client.Branch) bool {
	return b.Exists && b.Behind > 0 && !slices.ContainsFunc(b.Queue, func(c client.Change) bool { return c.PeerID == "" })
}

// Distance says, as the rest of a sentence about a branch that exists, how it stands to the remote's HEAD.
func Distance(b client.Branch) string {
	switch head := HeadName(b); {
	case b.Head == b.Name:
		return "the remote's HEAD"
	case b.Head == "" && b.Ahead == 0 && b.Behind == 0: // The remote may have no HEAD at all.
		return "at " + landing.Short(b.Tip)
	case b.Ahead > 0 && b.Behind > 0:
		return fmt.Sprintf("%s ahead of %s, and %d behind", console.Count(b.Ahead, "commit"), head, b.Behind)
	case b.Ahead > 0:
		return fmt.Sprintf("%s ahead of %s", console.Count(b.Ahead, "commit"), head)
	case b.Behind > 0:
		return fmt.Sprintf("%s behind %s", console.Count(b.Behind, "commit"), head)
	}
	return "level with " + b.Head
}

// IsUnreachable reports whether a host's git keeps failing to use the branch's remote.
func IsUnreachable(b client.Branch) bool {
	return slices.ContainsFunc(b.Obstacles, func(o client.Obstacle) bool { return o.Code == obstacle.RepositoryUnreachable })
}

// printBranch leaves out the obstacles if the inbox is printed, since that gives each with its remedy.
func printBranch(con *console.Console, b client.Branch, withObstacles bool) {
	con.Printf("\nBranch %s %s\n", con.Paint(console.Bold, BranchName(b)), describeBranch(b))
	if NeedsCatchUp(b) {
		con.Printf("To merge %s into it, through the gate: heddle catch-up\n", HeadName(b))
	}
	if b.Red {
		con.Printf("%s\n", con.Paint(console.Red, "The gate fails on its tip."))
	}
	if withObstacles {
		for _, o := range b.Obstacles {
			con.Printf("%s", console.Indent("  ", o.Detail))
		}
	}
	shown := b.Queue[:min(len(b.Queue), changesInStatus)]
	con.DetailTable(nil, lists.Map(shown, func(c client.Change) []any {
		return []any{"  " + QueuePosition(c), con.Paint(console.Cyan, c.BeadID), changeState(con, c), c.Title, con.Paint(console.Dim, summary(c))}
	}))
	if len(b.Queue) > len(shown) {
		con.Printf("  and more: heddle changes\n")
	}
}

func describeBranch(b client.Branch) string {
	if b.FetchedAt.IsZero() {
		return "has not been seen by a host yet."
	}
	text := "is " + Distance(b)
	if !b.Exists {
		text = "will be made from " + HeadName(b) + " when the first change lands"
	}
	if b.Stale || time.Since(b.FetchedAt) > staleAfter {
		text += ", as a host saw it at " + Time(b.FetchedAt)
	}
	return text + "."
}

// QueuePosition gives a change's place in the queue, or "" if it has yet to join.
func QueuePosition(c client.Change) string {
	if c.Position == 0 {
		return ""
	}
	return fmt.Sprintf("#%d", c.Position)
}
