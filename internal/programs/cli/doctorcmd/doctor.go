// Package doctorcmd owns `heddle doctor`, which looks at each thing that Heddle
// needs and says how to fix what is wrong. It fixes nothing itself.
package doctorcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/inboxview"
)

const itemsShown = 10

type verdict string

const (
	passed  verdict = "ok"
	warning verdict = "warning"
	failed  verdict = "failed"
	skipped verdict = "skipped"
)

var colours = map[verdict]console.Colour{passed: console.Green, warning: console.Yellow, failed: console.Red, skipped: console.Dim}

// finding is the result of one check.
type finding struct {
	Check   string             `json:"check"`
	Worker  string             `json:"worker,omitempty"` // Only the checks of coders have one.
	Verdict verdict            `json:"verdict"`
	Detail  string             `json:"detail"`
	Fix     string             `json:"mend,omitempty"`
	Items   []client.InboxItem `json:"items,omitempty"` // Only the check of the inbox has these.
}

func newFinding(v verdict, format string, args ...any) finding {
	return finding{Verdict: v, Detail: fmt.Sprintf(format, args...)}
}

func (f finding) withFix(how string) finding {
	f.Fix = how
	return f
}

// Command returns `heddle doctor`.
func Command(con *console.Console) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the controller, the agents, Docker, git and the coders, and say how to fix them",
		Long: `Check the database, the controller, the token, the agents and this host's Docker,
and that this folder may use its project. If that has a repository, check this host's
git, and that an agent may use the repository. Start each coder's tool with its flags
and an empty task, which costs nothing. Say how to fix each, and list what needs a
person. It exits 1 if a check failed; a warning does not count.`,
		Args: console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings := runChecks(cmd.Context(), con)
			if err := con.Result(findings, func() { printFindings(con, findings) }); err != nil {
				return err
			}
			if slices.ContainsFunc(findings, func(f finding) bool { return f.Verdict == failed }) {
				return errors.New("a check failed")
			}
			return nil
		},
	}
}

func printFindings(con *console.Console, findings []finding) {
	for _, f := range findings {
		con.Printf("%s %s %s\n", fmt.Sprintf("%-11s", f.Check), con.Paint(colours[f.Verdict], fmt.Sprintf("%-8s", f.Verdict)), f.Detail)
		for line := range strings.Lines(f.Fix) {
			con.Printf("%s%s\n", fmt.Sprintf("%21s", ""), con.Paint(console.Bold, strings.TrimSpace(line)))
		}
		if len(f.Items) > 0 {
			con.Printf("\n")
			inboxview.Print(con, f.Items[:min(len(f.Items), itemsShown)], len(f.Items))
		}
	}
}
