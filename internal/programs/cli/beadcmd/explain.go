package beadcmd

import (
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
)

// explainReady prints the ready beads, and the blocked ones that pass the same filters.
func (s *session) explainReady(q *query) error {
	ready, _, err := q.fetch(s)
	if err != nil {
		return err
	}
	waiting := query{params: q.params}
	// For `ready`, --parent selects descendants at any depth.
	waiting.params.Blocked, waiting.params.Parent, waiting.params.Ancestor = new(true), nil, q.params.Parent
	blocked, _, err := waiting.fetch(s)
	if err != nil {
		return err
	}
	var blockers []string
	for _, b := range blocked {
		blockers = append(blockers, b.BlockedBy...)
	}
	byID, err := s.beadsByID(blockers, blocked)
	if err != nil {
		return err
	}
	cycles, err := s.api.ListCyclesWithResponse(s.ctx, s.project)
	if err != nil {
		return err
	}
	explanation := beadview.NewExplanation(ready, blocked, byID, cycles.JSON200.Cycles)
	return s.Result(explanation, func() { explanation.Print(s.Console) })
}
