// Package fold owns which beads of a graph are drawn as one node: many siblings, which have the same parent, wait for
// the same beads and hold up the same beads. It looks only at the graph's shape, so nodes stay put while work goes on.
// It knows nothing of where a node goes, or how it looks.
package fold

import (
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// FewestSiblings is how many siblings it takes to fold them. Fewer are legible side by side. A matrix's children
// are folded however few they are, since they are one step of the work.
const FewestSiblings = 8

// Node is one bead, or folded siblings, or a parent with its folded children.
type Node struct {
	// Bead is nil for siblings that are folded without their parent.
	Bead    *client.Card
	Members []client.Card
}

// ID is that of the node's bead, or else of its first member.
func (n Node) ID() string {
	if n.Bead != nil {
		return n.Bead.ID
	}
	return n.Members[0].ID
}

// Cards lists all that the node stands for.
func (n Node) Cards() []client.Card {
	if n.Bead == nil {
		return n.Members
	}
	return append([]client.Card{*n.Bead}, n.Members...)
}

// Graph is a folded graph. Its edges name nodes by their ids. None is repeated, and none leads from a node to itself.
type Graph struct {
	Nodes []Node
	Edges []client.GraphEdge
}

// Siblings folds a graph. Each bead is in exactly one node, and nodes and members keep the order of the cards.
func Siblings(g client.Graph) Graph {
	places := placesOf(g)
	alike := map[string][]client.Card{}
	for _, c := range g.Cards {
		alike[places[c.ID].key] = append(alike[places[c.ID].key], c)
	}

	// Parents take their children in first, since a parent may come after them.
	nodeOf, children := map[string]string{}, map[string][]client.Card{}
	for _, parent := range g.Cards {
		children[parent.ID] = foldedChildren(parent, places, alike)
		for _, child := range children[parent.ID] {
			nodeOf[child.ID] = parent.ID
		}
	}
	var folded Graph
	for _, c := range g.Cards {
		if _, taken := nodeOf[c.ID]; taken {
			continue
		}
		node := Node{Bead: &c, Members: children[c.ID]}
		if siblings := alike[places[c.ID].key]; len(siblings) >= FewestSiblings && node.Members == nil {
			node = Node{Members: siblings}
		}
		for _, inside := range node.Cards() {
			nodeOf[inside.ID] = c.ID
		}
		folded.Nodes = append(folded.Nodes, node)
	}

	seen := map[client.GraphEdge]bool{}
	for _, e := range g.Edges {
		e.ID, e.Target = nodeOf[e.ID], nodeOf[e.Target]
		if e.ID != e.Target && !seen[e] {
			seen[e] = true
			folded.Edges = append(folded.Edges, e)
		}
	}
	return folded
}

// place is where a bead is in the graph. Edges that order no work, such as "related", are no part of it.
type place struct {
	parents, children, blockers, dependents []string
	// key is equal for siblings.
	key string
}

func placesOf(g client.Graph) map[string]*place {
	places := map[string]*place{}
	for _, c := range g.Cards {
		places[c.ID] = &place{}
	}
	for _, e := range g.Edges {
		from, to := places[e.ID], places[e.Target]
		switch kind := bead.EdgeType(e.Type); {
		case e.ID == e.Target:
		case kind == bead.ParentChild:
			from.parents, to.children = append(from.parents, e.Target), append(to.children, e.ID)
		case kind.Waits():
			from.blockers, to.dependents = append(from.blockers, e.Target), append(to.dependents, e.ID)
		}
	}
	for _, p := range places {
		lists := [][]string{p.parents, p.children, p.blockers, p.dependents}
		for _, ids := range lists {
			slices.Sort(ids)
		}
		p.key = fmt.Sprintf("%q", lists)
	}
	return places
}

// foldedChildren lists the children that share their parent's node. As a node of their own, they would read as a
// stage before it. They must have nothing after them but that parent, or the shared node would show a false order.
func foldedChildren(parent client.Card, places map[string]*place, alike map[string][]client.Card) []client.Card {
	var most []client.Card
	children := places[parent.ID].children
	for _, id := range children {
		p := places[id]
		if len(p.parents) == 1 && p.children == nil && p.dependents == nil && len(alike[p.key]) > len(most) {
			most = alike[p.key]
		}
	}
	if parent.IsMatrix || (len(most) == len(children) && len(most) >= FewestSiblings) {
		return most
	}
	return nil
}
