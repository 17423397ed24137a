package beadview

import (
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
)

// remedies has, for the obstacles whose own words name no command, what a person can do and the command that does it.
var remedies = map[string]struct{ purpose, command string }{
	obstacle.RateLimited:         {"It goes on by itself. To end a hold early", "resume"},
	obstacle.BudgetReached:       {"To go on, raise the budget in heddle.yaml, then run", "apply"},
	obstacle.BudgetUnenforceable: {"For the commands that resolve it", "inbox"},
	obstacle.LoginRefused:        {"Fix the key or the login there. For the command that tries it again", "inbox"},
}

// Why prints what keeps a bead from starting.
func Why(con *console.Console, b client.Bead, obstacles []client.Obstacle) {
	con.Printf("%s\n", Summary(con, NewIssue(b)))
	if len(obstacles) == 0 {
		con.Printf("Nothing is in its way: it can start now.\n")
	}
	for _, o := range obstacles {
		first, rest, _ := strings.Cut(con.Wrap(console.Text(o.Detail), 4), "\n") // A worker's question may have several lines.
		con.Printf("  - %s\n%s", first, console.Indent("    ", rest))
		if remedy, known := remedies[o.Code]; known {
			con.Printf("    %s %s\n", con.Paint(console.Dim, remedy.purpose+":"), commandHere(con, remedy.command))
		}
	}
}

// commandHere writes a command so that it acts on the same project as the one that is running.
func commandHere(con *console.Console, args ...string) string {
	if project := con.NamedProject(); project != "" {
		args = append(args, "--project", project)
	}
	return inbox.Command(args...)
}
