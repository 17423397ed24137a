package dashboard

import (
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/fold"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

const (
	// maxWholeGraph is the most nodes that a project may have for its graph to be drawn whole.
	maxWholeGraph = 100
	// maxPartialGraph is the most nodes drawn of an epic or a neighbourhood.
	maxPartialGraph = 200
	// maxFoldedBeads is the most beads that those nodes may stand for. The API gives no more at once.
	maxFoldedBeads = 1000
	// failuresAdded is the most failed children that are drawn of a matrix, beyond those in the part.
	failuresAdded = 20
)

func graph(v *visit) (view.Page, error) {
	frame, err := loadFrame(v)
	if err != nil {
		return view.Page{}, err
	}
	g := view.GraphData{ProjectFrame: frame, Depth: v.number("depth", 2, 1, view.Deepest), Open: v.URL.Query()["open"], Narrow: v.narrow()}
	switch {
	case v.text("around") != "":
		g.Around = v.text("around")
		g.Graph, err = loadPart(v, client.GetGraphParams{Around: &g.Around, Depth: &g.Depth})
	case v.text("family") != "":
		g.Family = v.text("family")
		g.Graph, err = loadPart(v, client.GetGraphParams{Family: &g.Family})
	default:
		g.Graph, err = loadGraph(v, client.GetGraphParams{}, maxFoldedBeads)
	}
	switch {
	case client.Code(err) == "bead_not_found":
		g.Error = err.Error()
		return view.Graph(g), nil
	case err != nil:
		return view.Page{}, err
	}
	g.Folded = fold.Siblings(g.Graph)
	if g.Around == "" && g.Family == "" && (g.Truncated || len(g.Folded.Nodes) > maxWholeGraph) {
		return view.Page{}, redirectToBestView(v, frame.Epics, g.Cards[0].ID)
	}
	err = countWholeMatrices(v, &g)
	return view.Graph(g), err
}

// countWholeMatrices counts all the children of each matrix that is drawn in part, and adds those that failed to its
// members. A failure would otherwise hide among those that are left out.
func countWholeMatrices(v *visit, g *view.GraphData) error {
	g.Children = map[string]client.StageCounts{}
	for i, n := range g.Folded.Nodes {
		if n.Members == nil || n.Bead == nil || !n.Bead.IsMatrix || g.Beyond[n.ID()] == 0 {
			continue
		}
		board, err := v.api.GetBoardWithResponse(v.Context(), v.project(), &client.GetBoardParams{Parent: &n.Bead.ID, Limit: new(failuresAdded)})
		if err != nil {
			return err
		}
		g.Children[n.ID()] = board.JSON200.Counts
		for _, c := range board.JSON200.Cards {
			if c.Stage == client.StageFailed && !slices.ContainsFunc(g.Cards, func(drawn client.Card) bool { return drawn.ID == c.ID }) {
				g.Folded.Nodes[i].Members = append(g.Folded.Nodes[i].Members, c)
			}
		}
	}
	return nil
}

// loadPart reads a family or a neighbourhood: all of it if it folds into few enough nodes, else its nearest beads.
func loadPart(v *visit, part client.GetGraphParams) (client.Graph, error) {
	g, err := loadGraph(v, part, maxFoldedBeads)
	if err != nil || len(fold.Siblings(g).Nodes) <= maxPartialGraph {
		return g, err
	}
	return loadGraph(v, part, maxPartialGraph)
}

func loadGraph(v *visit, part client.GetGraphParams, limit int) (client.Graph, error) {
	part.Limit = &limit
	found, err := v.api.GetGraphWithResponse(v.Context(), v.project(), &part)
	if err != nil {
		return client.Graph{}, err
	}
	return *found.JSON200, nil
}
