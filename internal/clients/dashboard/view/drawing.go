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

// The size of a bead's box.
const (
	boxWidth  = 196
	boxHeight = 64
)

// phone is the room that a graph has in a narrow, upright window.
var phone = layout.Size{Width: 340, Height: 420}

// drawing is a graph with everything in its place. Work flows to the right, or
// down: a bead comes after those that it waits for, and a parent after its children.
type drawing struct {
	layout.Drawing
	nodes []box  // as Boxes
	lines []line // as Routes
	down  bool
}

type line struct {
	layout.Edge
	kind string // a class
}

func draw(g GraphData) drawing {
	var d drawing
	index := map[string]int{}
	var sizes []layout.Size
	for i, n := range g.Folded.Nodes {
		index[n.ID()] = i
		d.nodes = append(d.nodes, g.boxOf(n))
		sizes = append(sizes, d.nodes[i].Size)
	}
	implied := impliedParents(g.Folded.Edges)
	var edges []layout.Edge
	for _, e := range g.Folded.Edges {
		l := line{layout.Edge{From: index[e.Target], To: index[e.ID]}, "related"}
		switch {
		case implied[e]:
			continue
		case e.Type == ParentChild:
			l = line{layout.Edge{From: l.To, To: l.From}, "child"}
		case bead.EdgeType(e.Type).Waits():
			l.kind = "waits"
		}
		d.lines, edges = append(d.lines, l), append(edges, l.Edge)
	}
	d.Drawing = layout.Arrange(sizes, edges)
	if g.Narrow {
		scale := func(d layout.Drawing) float64 { return min(phone.Width/d.Width, phone.Height/d.Height) }
		if down := layout.ArrangeDown(sizes, edges); scale(down) > scale(d.Drawing) {
			d.Drawing, d.down = down, true
		}
	}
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

// curve returns the SVG path of a line, which runs with the flow at each point of its route.
func (d drawing) curve(line int) string {
	// The curve is worked out as if the flow were to the right.
	turn := func(p layout.Point) layout.Point {
		if d.down {
			return p.Transposed()
		}
		return p
	}
	at := func(x, y float64) string {
		p := turn(layout.Point{X: x, Y: y})
		return fmt.Sprintf("%g %g", p.X, p.Y)
	}
	route := d.Routes[line]
	var path strings.Builder
	fmt.Fprintf(&path, "M%g %g", route[0].X, route[0].Y)
	for i := range route[1:] {
		from, to := turn(route[i]), turn(route[i+1])
		if from.Y != to.Y {
			// It ends in a short straight stretch, for the arrowhead to sit on.
			end := to.X - (to.X-from.X)/8
			middle := (from.X + end) / 2
			fmt.Fprintf(&path, "C%s %s %s", at(middle, from.Y), at(middle, to.Y), at(end, to.Y))
		}
		fmt.Fprintf(&path, "L%s", at(to.X, to.Y))
	}
	return path.String()
}

func translate(p layout.Point) string { return fmt.Sprintf("translate(%g %g)", p.X, p.Y) }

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

// shortID is a bead's id as its box has it.
func shortID(c client.Card) string {
	if c.Type == "epic" {
		return keepEnd(c.ID, idColumns-kindColumns)
	}
	return keepEnd(c.ID, idColumns)
}

// keepEnd shortens an id at its start, since ids differ at their ends.
func keepEnd(id string, columns int) string {
	if over := ansi.StringWidth(id) - columns; over > 0 {
		return ansi.TruncateLeft(id, over+1, "…")
	}
	return id
}
