package beadcmd

import (
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/cli/beadview"
)

// explainReady prints the ready beads, and the blocked ones that pass the same filters.
func (s *session) explainReady(q *query) error {
	ready, _, err := q.fetch(s)
	if err != nil {
		return err
	}
	waiting := query{params: q.params, keep: q.keep}
	waiting.params.Blocked, waiting.params.Parent = new(true), nil
	blocked, _, err := waiting.fetch(s)
	if err != nil {
		return err
	}
	all, err := s.beads(client.ListBeadsParams{})
	if err != nil {
		return err
	}
	byID := map[string]client.Bead{}
	for _, b := range all {
		byID[b.ID] = b
	}
	if root := orZero(q.params.Parent); root != "" { // To ready, a parent means all its descendants.
		blocked = slices.DeleteFunc(blocked, func(b client.Bead) bool {
			for b.Parent != "" && b.Parent != root {
				b = byID[b.Parent]
			}
			return b.Parent != root
		})
	}
	cycles, err := s.api.ListCyclesWithResponse(s.ctx, s.project)
	if err != nil {
		return err
	}
	explanation := beadview.NewExplanation(ready, blocked, byID, cycles.JSON200.Cycles)
	return s.Result(explanation, func() { explanation.Print(s.Console) })
}
