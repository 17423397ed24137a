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
	layerGap = 52
	boxGap   = 14
	partGap  = 28 // between parts of the graph that share no edge
	pitch    = BoxWidth + layerGap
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
	// Routes has the points that each edge passes through, from its From to its To.
	// It crosses layers level, between their boxes. An edge from a node to itself has none.
	Routes [][]Point
}

// Arrange draws the nodes 0 to n-1.
func Arrange(n int, edges []Edge) Drawing {
	d := Drawing{Boxes: make([]Point, n), Routes: make([][]Point, len(edges))}
	parts := split(n, edges)
	var area, widest float64
	for _, p := range parts {
		p.rank()
		p.thread()
		p.order()
		p.place()
		area += (p.width() + layerGap) * (p.height + partGap)
		widest = max(widest, p.width())
	}

	// The parts go on shelves, the largest first.
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(len(b.nodes), len(a.nodes)) })
	shelf := max(widest, math.Sqrt(area*aspect))
	var at Point
	for _, p := range parts {
		if at.X > 0 && at.X+p.width() > shelf {
			at = Point{0, d.Height + partGap}
		}
		p.draw(&d, at)
		d.Width, d.Height = max(d.Width, at.X+p.width()), max(d.Height, at.Y+p.height)
		at.X += p.width() + layerGap
	}
	return d
}

// part is a piece of the graph that hangs together.
type part struct {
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

// link is an edge, turned round if it closed a cycle.
type link struct {
	edge     int
	from, to *slot
	turned   bool
	lanes    []*slot
}

// split finds the parts, in the order of their first nodes.
func split(n int, edges []Edge) []*part {
	neighbours := make([][]int, n)
	for _, e := range edges {
		neighbours[e.From] = append(neighbours[e.From], e.To)
		neighbours[e.To] = append(neighbours[e.To], e.From)
	}
	var parts []*part
	partOf, slots := make([]*part, n), make([]*slot, n)
	var join func(v int, p *part)
	join = func(v int, p *part) {
		partOf[v] = p
		for _, w := range neighbours[v] {
			if partOf[w] == nil {
				join(w, p)
			}
		}
	}
	for v := range n {
		if partOf[v] == nil {
			parts = append(parts, &part{})
			join(v, parts[len(parts)-1])
		}
		slots[v] = &slot{node: v}
		partOf[v].nodes = append(partOf[v].nodes, slots[v])
	}
	for i, e := range edges {
		if p := partOf[e.From]; e.From != e.To {
			p.links = append(p.links, &link{edge: i, from: slots[e.From], to: slots[e.To]})
		}
	}
	return parts
}

func (p *part) width() float64 { return float64(len(p.layers)*pitch - layerGap) }

// draw puts the part into the drawing, with its top left corner at the given point.
func (p *part) draw(d *Drawing, at Point) {
	enter := func(s *slot) Point { return Point{at.X + float64(s.layer*pitch), at.Y + s.y} }
	leave := func(s *slot) Point { return Point{enter(s).X + BoxWidth, at.Y + s.y} }
	for _, s := range p.nodes {
		d.Boxes[s.node] = Point{enter(s).X, at.Y + s.y - BoxHeight/2}
	}
	for _, l := range p.links {
		route := []Point{leave(l.from)}
		for _, s := range l.lanes {
			route = append(route, enter(s), leave(s))
		}
		route = append(route, enter(l.to))
		if l.turned {
			slices.Reverse(route)
		}
		d.Routes[l.edge] = route
	}
}
