package beadview

import (
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Explanation is the shape of `ready --explain`.
type Explanation struct {
	Ready   []readyBead   `json:"ready"`
	Blocked []blockedBead `json:"blocked"`
	Cycles  [][]string    `json:"cycles,omitempty"`
	Summary struct {
		Ready   int `json:"total_ready"`
		Blocked int `json:"total_blocked"`
		Cycles  int `json:"cycle_count"`
	} `json:"summary"`
}

type readyBead struct {
	Listed
	Reason           string   `json:"reason"`
	ResolvedBlockers []string `json:"resolved_blockers"`
}

type blockedBead struct {
	Issue
	BlockedBy      []blocker `json:"blocked_by"`
	BlockedByCount int       `json:"blocked_by_count"`
}

type blocker struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Status   string `json:"status"`
	Priority int    `json:"priority"`
}

// NewExplanation says why beads are ready or blocked. It looks their blockers up in byID.
func NewExplanation(ready, blocked []client.Bead, byID map[string]client.Bead, cycles [][]string) Explanation {
	e := Explanation{Ready: lists.Map(ready, newReadyBead), Cycles: cycles}
	e.Blocked = lists.Map(blocked, func(b client.Bead) blockedBead {
		return blockedBead{NewIssue(b), lists.Map(b.BlockedBy, func(id string) blocker {
			return blocker{id, byID[id].Title, byID[id].Status, byID[id].Priority}
		}), len(b.BlockedBy)}
	})
	e.Summary.Ready, e.Summary.Blocked, e.Summary.Cycles = len(ready), len(blocked), len(cycles)
	return e
}

func newReadyBead(b client.Bead) readyBead {
	r := readyBead{NewListed(b), "it waits on nothing", []string{}}
	for _, d := range b.Dependencies {
		if bead.EdgeType(d.Type).Waits() {
			r.ResolvedBlockers = append(r.ResolvedBlockers, d.ID)
		}
	}
	if len(r.ResolvedBlockers) > 0 {
		r.Reason = "it no longer waits on " + strings.Join(r.ResolvedBlockers, ", ")
	}
	return r
}

// Print prints it for people.
func (e Explanation) Print(con *console.Console) {
	con.Printf("%s %s\n", con.Paint(console.Bold, "Ready:"), console.Count(len(e.Ready), "bead"))
	for _, r := range e.Ready {
		con.Printf("  %s\n    %s\n", Summary(con, r.Issue), con.Paint(console.Dim, r.Reason))
	}
	con.Printf("\n%s %s\n", con.Paint(console.Bold, "Blocked:"), console.Count(len(e.Blocked), "bead"))
	for _, b := range e.Blocked {
		con.Printf("  %s\n", Summary(con, b.Issue))
		for _, by := range b.BlockedBy {
			con.Printf("    blocked by %s %s [%s]\n", con.Paint(console.Cyan, by.ID), by.Title, con.Paint(statusColour(by.Status), by.Status))
		}
	}
	for _, ids := range e.Cycles {
		con.Printf("\n%s %s → %s\n", con.Paint(console.Bold, "Cycle:"), strings.Join(ids, " → "), ids[0])
	}
}
