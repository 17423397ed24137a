// Package layout owns where the boxes and lines of a directed graph go: in
// layers from left to right, or downwards, with few crossings. Numbers go in and coordinates
// come out, the same ones every time; it knows nothing of beads or of SVG.
package layout

import (
	"cmp"
	"math"
	"slices"
)

const (
	layerGap     = 52
	boxGap       = 14
	componentGap = 28 // between components
	// aspect is the length along the flow, over the breadth, that a drawing aims for.
	aspect = 2
)

// Size is that of a box.
type Size struct{ Width, Height float64 }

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
	// straight, between its boxes. An edge from a node to itself has no points.
	Routes [][]Point
}

// Transposed is the point with its axes swapped.
func (p Point) Transposed() Point { return Point{p.Y, p.X} }

// ArrangeDown is Arrange with the layers from top to bottom.
func ArrangeDown(boxes []Size, edges []Edge) Drawing {
	transposed := make([]Size, len(boxes))
	for i, b := range boxes {
		transposed[i] = Size{b.Height, b.Width}
	}
	d := Arrange(transposed, edges)
	d.Width, d.Height = d.Height, d.Width
	for _, points := range append([][]Point{d.Boxes}, d.Routes...) {
		for i, p := range points {
			points[i] = p.Transposed()
		}
	}
	return d
}

// Arrange draws nodes of the given sizes, in layers from left to right.
func Arrange(boxes []Size, edges []Edge) Drawing {
	d := Drawing{Boxes: make([]Point, len(boxes)), Routes: make([][]Point, len(edges))}
	components := split(boxes, edges)
	var area, widest float64
	for _, c := range components {
		c.rank()
		c.addLanes()
		c.order()
		c.place()
		c.spaceLayers()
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
	// starts has where each layer begins, and where one more would.
	starts []float64
	height float64
}

// slot is a place in a layer: a node's box, or a lane in which edges cross the layer.
type slot struct {
	node        int // lane, for a lane
	size        Size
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
func split(boxes []Size, edges []Edge) []*component {
	n := len(boxes)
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
		slots[v] = &slot{node: v, size: boxes[v]}
		componentOf[v].nodes = append(componentOf[v].nodes, slots[v])
	}
	for i, e := range edges {
		if c := componentOf[e.From]; e.From != e.To {
			c.links = append(c.links, &link{edge: i, from: slots[e.From], to: slots[e.To]})
		}
	}
	return components
}

func (c *component) width() float64 { return c.starts[len(c.layers)] - layerGap }

// draw puts the component into the drawing, with its top left corner at the given point.
func (c *component) draw(d *Drawing, at Point) {
	enter := func(s *slot) Point { return Point{at.X + c.starts[s.layer], at.Y + s.y} }
	leave := func(s *slot) Point { return Point{at.X + c.starts[s.layer+1] - layerGap, at.Y + s.y} }
	// A box is in the middle of its layer, which is as wide as its widest.
	side := func(s *slot, sign float64) Point {
		return Point{(enter(s).X + leave(s).X + sign*s.size.Width) / 2, at.Y + s.y}
	}
	for _, s := range c.nodes {
		d.Boxes[s.node] = Point{side(s, -1).X, at.Y + s.y - s.halfHeight()}
	}
	for _, l := range c.links {
		route := []Point{side(l.from, 1), leave(l.from)}
		for _, s := range l.lanes {
			route = append(route, enter(s), leave(s))
		}
		route = slices.Compact(append(route, enter(l.to), side(l.to, -1)))
		if l.reversed {
			slices.Reverse(route)
		}
		d.Routes[l.edge] = route
	}
}
