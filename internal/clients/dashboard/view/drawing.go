package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/layout"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// ParentChild is the type of the edge from a bead to its parent.
const ParentChild = string(bead.ParentChild)

// drawing is a graph with everything in its place. Work flows to the right: a
// bead comes after those that it waits for, and a parent after its children.
type drawing struct {
	layout.Drawing
	lines []line // as Routes
}

type line struct {
	layout.Edge
	kind string // a class
}

func draw(g client.Graph) drawing {
	index := map[string]int{}
	for i, c := range g.Cards {
		index[c.ID] = i
	}
	implied := impliedParents(g.Edges)
	var d drawing
	var edges []layout.Edge
	for _, e := range g.Edges {
		l := line{layout.Edge{From: index[e.Target], To: index[e.ID]}, "related"}
		switch {
		case e.ID == e.Target || implied[e]:
			continue
		case e.Type == ParentChild:
			l = line{layout.Edge{From: l.To, To: l.From}, "child"}
		case bead.EdgeType(e.Type).Waits():
			l.kind = "waits"
		}
		d.lines, edges = append(d.lines, l), append(edges, l.Edge)
	}
	d.Drawing = layout.Arrange(len(g.Cards), edges)
	return d
}

// impliedParents finds the redundant edges to a parent: those of a child that a sibling waits for, since the path
// through that sibling leads to the parent too.
func impliedParents(edges []client.GraphEdge) map[client.GraphEdge]bool {
	parents := map[string][]string{}
	for _, e := range edges {
		if e.Type == ParentChild {
			parents[e.ID] = append(parents[e.ID], e.Target)
		}
	}
	implied := map[client.GraphEdge]bool{}
	for _, e := range edges {
		for _, parent := range parents[e.Target] {
			if bead.EdgeType(e.Type).Waits() && slices.Contains(parents[e.ID], parent) {
				implied[client.GraphEdge{ID: e.Target, Target: parent, Type: ParentChild}] = true
			}
		}
	}
	return implied
}

// curve returns an SVG path that is horizontal at each point of the route.
func curve(route []layout.Point) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M%g %g", route[0].X, route[0].Y)
	for i, to := range route[1:] {
		if from := route[i]; from.Y == to.Y {
			fmt.Fprintf(&path, "H%g", to.X)
		} else {
			// It ends in a short level stretch, for the arrowhead to sit on.
			end := to.X - (to.X-from.X)/8
			middle := (from.X + end) / 2
			fmt.Fprintf(&path, "C%g %g %g %g %g %gH%g", middle, from.Y, middle, to.Y, end, to.Y, to.X)
		}
	}
	return path.String()
}

// Characters that fit across a box, at the stylesheet's sizes. SVG does not wrap text.
const (
	titleColumns = 28
	idColumns    = 22
	kindColumns  = 5 // of those, for the word EPIC
)

// titleLines fits a title into two lines.
func titleLines(title string) []string {
	first, rest, wrapped := strings.Cut(ansi.Wrap(shorten(title, 3*titleColumns), titleColumns, ""), "\n")
	if !wrapped {
		return []string{first}
	}
	return []string{first, shorten(rest, titleColumns)}
}

// shorten puts text on one line of at most the given width.
func shorten(text string, columns int) string {
	return ansi.Truncate(strings.Join(strings.Fields(ansi.Strip(text)), " "), columns, "…")
}

// shortID keeps an id's end, where ids differ.
func shortID(c client.Card) string {
	over := ansi.StringWidth(c.ID) - idColumns
	if c.Type == "epic" {
		over += kindColumns
	}
	if over > 0 {
		return ansi.TruncateLeft(c.ID, over+1, "…")
	}
	return c.ID
}
