package dashboard

import (
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

const (
	// candidatesPerKind is how many beads of each kind are tried as the centre of a large graph's first view.
	candidatesPerKind = 3
	// minUsefulGraph is the fewest beads that make a view worth drawing.
	minUsefulGraph = 5
)

// redirectToBestView redirects to the most useful part of a large graph: the first candidate with minUsefulGraph beads,
// else the largest. The choice goes into the address, so that the view does not change as the work moves on.
func redirectToBestView(v *visit, epics []client.Bead, fallback string) error {
	ids, err := candidates(v, epics)
	if err != nil {
		return err
	}
	best, most := view.GraphPath(v.project(), "around", fallback), 0
	for _, id := range ids {
		path, size, err := viewFor(v, id)
		if err != nil {
			return err
		}
		if size > most {
			best, most = path, size
		}
		if size >= minUsefulGraph {
			break
		}
	}
	return redirectTo(best)
}

// candidates lists beads to centre the view on, the most relevant first.
func candidates(v *visit, epics []client.Bead) ([]string, error) {
	board, err := v.api.GetBoardWithResponse(v.Context(), v.project(), &client.GetBoardParams{Limit: new(candidatesPerKind)})
	if err != nil {
		return nil, err
	}
	at := map[client.Stage][]string{}
	for _, c := range board.JSON200.Cards {
		at[c.Stage] = append(at[c.Stage], c.ID)
	}
	ids := slices.Concat(at[client.StageRunning], at[client.StageFailed], at[client.StageReady], at[client.StageBlocked])
	for _, e := range epics[:min(candidatesPerKind, len(epics))] {
		ids = append(ids, e.ID)
	}
	return append(ids, at[client.StageDone]...), nil
}

// viewFor finds the view for a bead: its parent's family, unless that is absent or too large, else its neighbourhood.
func viewFor(v *visit, id string) (path string, size int, err error) {
	near, err := loadPart(v, client.GetGraphParams{Around: &id})
	if err != nil {
		return "", 0, err
	}
	for _, e := range near.Edges {
		if e.ID != id || e.Type != view.ParentChild {
			continue
		}
		family, err := loadPart(v, client.GetGraphParams{Family: &e.Target})
		if err != nil {
			return "", 0, err
		}
		if !family.Truncated {
			return view.GraphPath(v.project(), "family", e.Target), len(family.Cards), nil
		}
	}
	return view.GraphPath(v.project(), "around", id), len(near.Cards), nil
}
