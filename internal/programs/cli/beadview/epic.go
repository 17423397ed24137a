package beadview

import (
	"fmt"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// Epic is bd's shape of `epic status`, and what validation adds to it.
type Epic struct {
	Epic             Issue            `json:"epic"`
	TotalChildren    int              `json:"total_children"`
	ClosedChildren   int              `json:"closed_children"`
	EligibleForClose bool             `json:"eligible_for_close"`
	State            client.EpicState `json:"state"`
	Reason           string           `json:"reason,omitempty"`
	Rounds           []client.Round   `json:"rounds,omitempty"`
}

// NewEpic joins an epic's bead and its progress.
func NewEpic(b client.Bead, e client.Epic) Epic {
	complete := e.Children > 0 && e.ClosedChildren == e.Children && e.State != client.EpicStateClosed
	return Epic{NewIssue(b), e.Children, e.ClosedChildren, complete, e.State, e.Reason, e.Rounds}
}

// Print prints the progress, each round's verdict, and what an operator can do next.
func (e Epic) Print(con *console.Console) {
	colour, next := console.Plain, ""
	switch e.State {
	case client.EpicStateComplete:
		next = "its children were closed by an import; `heddle epic backfill` validates it"
	case client.EpicStateAwaitingVerdict:
		colour, next = console.Yellow, fmt.Sprintf("if the project has no validator, give the verdict: `heddle epic verdict %s --met`, or `--gap TITLE`", e.Epic.ID)
	case client.EpicStateParked, client.EpicStateDegraded:
		colour, next = console.Red, fmt.Sprintf("`heddle epic validate %s` runs another round", e.Epic.ID)
	case client.EpicStatePassed, client.EpicStateClosed:
		colour = console.Green
	default:
	}
	con.Printf("%s  %s\n  %s, %d of %d children closed\n", con.Paint(console.Cyan, e.Epic.ID), con.Paint(console.Bold, e.Epic.Title),
		con.Paint(colour, e.State), e.ClosedChildren, e.TotalChildren)
	for _, round := range e.Rounds {
		outcome := con.Paint(console.Red, "not met")
		if round.Verdict.Met {
			outcome = con.Paint(console.Green, "met")
		}
		con.Printf("  round %d: %s, by %s, %s\n%s", round.Round, outcome, round.By, Time(round.At), console.Indent("    ", round.Verdict.Summary))
		for _, gap := range round.Verdict.Gaps {
			con.Printf("    gap: %s\n", gap.Title)
		}
		for _, finding := range round.Verdict.Structural {
			con.Printf("    structural: %s\n", finding.Title)
		}
	}
	con.Printf("%s%s", console.Indent("  ", e.Reason), console.Indent("  ", next))
}
