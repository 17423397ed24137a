package filecmd

import (
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// ListLost lists the first few things that a fresh plan deletes for good, each on a new, indented line.
func ListLost(result client.PlanResult) console.Safe {
	const most = 20
	shown := result.Lost[:min(len(result.Lost), most)]
	var lines strings.Builder
	for _, note := range shown {
		lines.WriteString(string(console.Sprintf("\n  %s  %s (%s)", note.ID, note.Title, note.Reason)))
	}
	if rest := result.LostCount - len(shown); rest > 0 {
		lines.WriteString(string(console.Sprintf("\n  and %d more", rest)))
	}
	return console.Safe(lines.String())
}
