// Package layout owns where the boxes and lines of a directed graph go: in
// layers from left to right, with few crossings. Numbers go in and coordinates
// come out, the same ones every time; it knows nothing of beads or of SVG.
package layout

import (
	"cmp"
	"math"
	"slices"
)

// The size of every box.
const (
	BoxWidth  = 196
	BoxHeight = 64
)

const (
	layerGap     = 52
	boxGap       = 14
	componentGap = 28 // between components
	pitch        = BoxWidth + layerGap
	// aspect is the width over the height that a drawing aims for, as in a wide window.
	aspect = 2
)

// Edge joins two nodes, each known by its number. From is drawn left of To, unless a cycle forbids it.
type Edge struct{ From, To int }

// Point is a place in the drawing, with Y growing downwards.
type Point struct{ X, Y float64 }

// Drawing says where everything goes, between 0,0 and Width,Height.
type Drawing struct {
	Width, Height float64
	// Boxes has each node's top left corner.
	Boxes []Point
	// Routes has the points that each edge passes through, from its From to its To. An edge crosses a layer
	// horizontally, between its boxes. An edge from a node to itself has no points.
	Routes [][]Point
}

// Arrange draws the nodes 0 to n-1.
func Arrange(n int, edges []Edge) Drawing {
	d := Drawing{Boxes: make([]Point, n), Routes: make([][]Point, len(edges))}
	components := split(n, edges)
	var area, widest float64
	for _, c := range components {
		c.rank()
		c.addLanes()
		c.order()
		c.place()
		area += (c.width() + layerGap) * (c.height + componentGap)
		widest = max(widest, c.width())
	}

	// The components are packed in rows, the largest first.
	slices.SortStableFunc(components, func(a, b *component) int { return cmp.Compare(len(b.nodes), len(a.nodes)) })
	rowWidth := max(widest, math.Sqrt(area*aspect))
	var at Point
	for _, c := range components {
		if at.X > 0 && at.X+c.width() > rowWidth {
			at = Point{0, d.Height + componentGap}
		}
		c.draw(&d, at)
		d.Width, d.Height = max(d.Width, at.X+c.width()), max(d.Height, at.Y+c.height)
		at.X += c.width() + layerGap
	}
	return d
}

// component is a connected component of the graph.
type component struct {
	nodes  []*slot
	links  []*link
	layers [][]*slot
	height float64
}

// slot is a place in a layer: a node's box, or a lane in which edges cross the layer.
type slot struct {
	node        int // lane, for a lane
	layer       int
	left, right []*slot
	y           float64 // of its middle; while layers are being ordered, its place in the order
}

const lane = -1

// link is an edge, reversed if it closed a cycle.
type link struct {
	edge     int
	from, to *slot
	reversed bool
	lanes    []*slot
}

// split finds the connected components, in the order of their first nodes.
func split(n int, edges []Edge) []*component {
	neighbours := make([][]int, n)
	for _, e := range edges {
		neighbours[e.From] = append(neighbours[e.From], e.To)
		neighbours[e.To] = append(neighbours[e.To], e.From)
	}
	var components []*component
	componentOf, slots := make([]*component, n), make([]*slot, n)
	var join func(v int, c *component)
	join = func(v int, c *component) {
		componentOf[v] = c
		for _, w := range neighbours[v] {
			if componentOf[w] == nil {
				join(w, c)
			}
		}
	}
	for v := range n {
		if componentOf[v] == nil {
			components = append(components, &component{})
			join(v, components[len(components)-1])
		}
		slots[v] = &slot{node: v}
		componentOf[v].nodes = append(componentOf[v].nodes, slots[v])
	}
	for i, e := range edges {
		if c := componentOf[e.From]; e.From != e.To {
			c.links = append(c.links, &link{edge: i, from: slots[e.From], to: slots[e.To]})
		}
	}
	return components
}

func (c *component) width() float64 { return float64(len(c.layers)*pitch - layerGap) }

// draw puts the component into the drawing, with its top left corner at the given point.
func (c *component) draw(d *Drawing, at Point) {
	enter := func(s *slot) Point { return Point{at.X + float64(s.layer*pitch), at.Y + s.y} }
	leave := func(s *slot) Point { return Point{enter(s).X + BoxWidth, at.Y + s.y} }
	for _, s := range c.nodes {
		d.Boxes[s.node] = Point{enter(s).X, at.Y + s.y - BoxHeight/2}
	}
	for _, l := range c.links {
		route := []Point{leave(l.from)}
		for _, s := range l.lanes {
			route = append(route, enter(s), leave(s))
		}
		route = append(route, enter(l.to))
		if l.reversed {
			slices.Reverse(route)
		}
		d.Routes[l.edge] = route
	}
}
