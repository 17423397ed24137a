package beadview

import (
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Graph is a set of beads with the edges among them.
type Graph struct {
	Beads    []client.Bead
	index    map[string]int
	incoming map[string][]Step
}

// Step leads along an edge, or against it, to the bead ID.
type Step struct {
	ID   string
	Type bead.EdgeType
}

// NewGraph indexes the beads. Edges to any others are left out.
func NewGraph(beads []client.Bead) *Graph {
	g := &Graph{Beads: beads, index: make(map[string]int, len(beads)), incoming: map[string][]Step{}}
	for i, b := range beads {
		g.index[b.ID] = i
		for _, d := range b.Dependencies {
			g.incoming[d.ID] = append(g.incoming[d.ID], Step{b.ID, bead.EdgeType(d.Type)})
		}
	}
	return g
}

// Has reports whether the bead is in the graph.
func (g *Graph) Has(id string) bool {
	_, ok := g.index[id]
	return ok
}

// Dependencies follows a bead's own edges.
func (g *Graph) Dependencies(id string) (steps []Step) {
	for _, d := range g.Beads[g.index[id]].Dependencies {
		if g.Has(d.ID) {
			steps = append(steps, Step{d.ID, bead.EdgeType(d.Type)})
		}
	}
	return steps
}

// Dependents goes against the edges that lead to a bead.
func (g *Graph) Dependents(id string) []Step { return slices.Clone(g.incoming[id]) }

// Children leads to a bead's children.
func (g *Graph) Children(id string) []Step {
	return slices.DeleteFunc(g.Dependents(id), func(s Step) bool { return s.Type != bead.ParentChild })
}

// Needs leads to what must close before a bead can: its children and its prerequisites.
func (g *Graph) Needs(id string) []Step {
	return append(g.Children(id), slices.DeleteFunc(g.Dependencies(id), func(s Step) bool { return !s.Type.Waits() })...)
}

// BreadthFirst returns the part of the graph that next leads to from root, with the nearest beads first.
// The beads that one bead leads to come in the order of their ids.
func (g *Graph) BreadthFirst(root string, next func(string) []Step) *Graph {
	beads, seen := []client.Bead{g.Beads[g.index[root]]}, map[string]bool{root: true}
	for i := 0; i < len(beads); i++ {
		ids := lists.Map(next(beads[i].ID), func(s Step) string { return s.ID })
		slices.Sort(ids)
		for _, id := range ids {
			if !seen[id] {
				seen[id] = true
				beads = append(beads, g.Beads[g.index[id]])
			}
		}
	}
	return NewGraph(beads)
}

// Node is one line of a tree, in the shape of bd's `dep tree`.
type Node struct {
	Issue
	Depth    int    `json:"depth"`
	ParentID string `json:"parent_id"`
	// Truncated is true if there is more below it than the depth allowed.
	Truncated bool          `json:"truncated"`
	Edge      bead.EdgeType `json:"edge_from_parent,omitempty"`

	repeat bool // An earlier line shows the same bead, with its subtree.
	branch string
}

// Tree lays out what next leads to from root. Each bead is expanded once, so
// neither diamonds nor cycles make it grow.
func (g *Graph) Tree(root string, next func(string) []Step, maxDepth int) []Node {
	w := walk{graph: g, next: next, maxDepth: maxDepth, expanded: map[string]bool{}}
	w.visit(Step{ID: root}, Node{}, "")
	return w.nodes
}

// forestDepth keeps a long chain from running off the screen.
const forestDepth = 24

// Forest lays out every bead, under the ones that next never leads to.
func (g *Graph) Forest(next func(string) []Step) []Node {
	below := map[string]bool{}
	for _, b := range g.Beads {
		for _, step := range next(b.ID) {
			below[step.ID] = true
		}
	}
	w := walk{graph: g, next: next, maxDepth: forestDepth, expanded: map[string]bool{}}
	for _, inCycles := range []bool{false, true} {
		for _, b := range g.Beads {
			if below[b.ID] != inCycles {
				continue
			}
			// What was cut off for its depth goes on as a tree of its own.
			for w.cut = []string{b.ID}; len(w.cut) > 0; w.cut = w.cut[1:] {
				if !w.expanded[w.cut[0]] {
					w.visit(Step{ID: w.cut[0]}, Node{}, "")
				}
			}
		}
	}
	return w.nodes
}

type walk struct {
	graph    *Graph
	next     func(string) []Step
	maxDepth int
	expanded map[string]bool
	cut      []string
	nodes    []Node
}

func (w *walk) visit(step Step, node Node, indent string) {
	node.Issue, node.Edge, node.repeat = NewIssue(w.graph.Beads[w.graph.index[step.ID]]), step.Type, w.expanded[step.ID]
	if node.repeat {
		w.nodes = append(w.nodes, node)
		return
	}
	steps := w.next(step.ID)
	node.Truncated = node.Depth >= w.maxDepth && len(steps) > 0
	w.nodes = append(w.nodes, node)
	if node.Truncated {
		w.cut = append(w.cut, step.ID)
		return
	}
	w.expanded[step.ID] = true
	for i, below := range steps {
		branch, trunk := "├── ", "│   "
		if i == len(steps)-1 {
			branch, trunk = "└── ", "    "
		}
		w.visit(below, Node{Depth: node.Depth + 1, ParentID: step.ID, branch: indent + branch}, indent+trunk)
	}
}

// Distinct keeps each bead's first line.
func Distinct(nodes []Node) []Node {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool {
		again := seen[n.ID]
		seen[n.ID] = true
		return again
	})
}
