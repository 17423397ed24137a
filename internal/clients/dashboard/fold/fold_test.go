package fold_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/fold"
)

// graph has the beads that the lines name. A line is a bead, or "bead type target". One with # stands for n lines,
// numbered from 0. A bead whose id begins with "matrix" is one.
func graph(n int, lines ...string) (g client.Graph) {
	var ids []string
	for _, line := range lines {
		for i := range n {
			words := strings.Fields(strings.ReplaceAll(line, "#", fmt.Sprint(i)))
			ids = append(ids, words[0], words[len(words)-1])
			if len(words) == 3 {
				g.Edges = append(g.Edges, client.GraphEdge{ID: words[0], Type: words[1], Target: words[2]})
			}
			if !strings.Contains(line, "#") {
				break
			}
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		g.Cards = append(g.Cards, client.Card{ID: id, IsMatrix: strings.HasPrefix(id, "matrix")})
	}
	return g
}

func TestOnlyBeadsInTheSamePlaceAreFolded(t *testing.T) {
	for name, c := range map[string]struct {
		graph client.Graph
		// nodes has the folded nodes, with how many members each has. edges is checked if it is given.
		nodes string
		edges []string
	}{
		"a fan out and in": {
			graph(24, "t# blocks fetch", "plot blocks t#"), "t0×24", []string{"t0 blocks fetch", "plot blocks t0"},
		},
		"too few":       {graph(fold.FewestSiblings-1, "t# blocks fetch"), "", nil},
		"just enough":   {graph(fold.FewestSiblings, "t# blocks fetch"), "t0×8", nil},
		"with no edges": {graph(9, "t#"), "t0×9", nil},
		"chains":        {graph(24, "b# blocks a#"), "", nil},
		"two stages":    {graph(9, "a# blocks first", "middle blocks a#", "b# blocks middle"), "a0×9 b0×9", nil},
		"each kind of difference": {
			graph(12, "t# blocks fetch", "t0 blocks more", "later blocks t1", "t2 parent-child epic", "part parent-child t3"), "t10×8", nil,
		},
		"an edge that orders nothing": {
			graph(8, "t# blocks fetch", "t3 related note", "t4 related t5"), "t0×8", []string{"t0 blocks fetch", "t0 related note"},
		},
		"a matrix": {
			graph(24, "t# parent-child matrix", "t# blocks fetch", "matrix blocks fetch", "plot blocks matrix"), "matrix×24", []string{"matrix blocks fetch", "plot blocks matrix"},
		},
		"a small matrix": {graph(2, "a# parent-child matrix"), "matrix×2", nil},
		"a matrix with an odd child": {
			graph(4, "t# parent-child matrix", "t0 blocks more"), "matrix×3", []string{"t0 parent-child matrix", "t0 blocks more"},
		},
		"an epic of siblings": {graph(8, "t# parent-child epic"), "epic×8", nil},
		"a small epic":        {graph(2, "t# parent-child epic"), "", nil},
		"an epic with more in it": {
			graph(8, "t# parent-child epic", "odd parent-child epic", "odd blocks more"), "t0×8", nil,
		},
		// In the epic's node, they would come both before and after the review.
		"children with work after them": {graph(8, "t# parent-child epic", "review blocks t#", "epic blocks review"), "t0×8", nil},
		"children of two parents":       {graph(8, "t# parent-child one", "t# parent-child two"), "t0×8", nil},
	} {
		got := fold.Siblings(c.graph)
		var nodes, edges []string
		var cards []client.Card
		for _, n := range got.Nodes {
			cards = append(cards, n.Cards()...)
			if n.Members != nil {
				nodes = append(nodes, fmt.Sprint(n.ID(), "×", len(n.Members)))
			}
		}
		if strings.Join(nodes, " ") != c.nodes {
			t.Errorf("%s: it folds %q, want %q", name, nodes, c.nodes)
		}
		for _, e := range got.Edges {
			edges = append(edges, e.ID+" "+e.Type+" "+e.Target)
		}
		if c.edges != nil && !slices.Equal(edges, c.edges) {
			t.Errorf("%s: the edges are %q, want %q", name, edges, c.edges)
		}
		slices.SortFunc(cards, func(a, b client.Card) int { return strings.Compare(a.ID, b.ID) })
		if diff := cmp.Diff(c.graph.Cards, cards); diff != "" {
			t.Errorf("%s: each bead is not in one node:\n%s", name, diff)
		}
	}
}
