package layout_test

import (
	"flag"
	"math"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/clients/dashboard/layout"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still give another
	os.Exit(m.Run())
}

// graph draws any graph at all: with cycles, loops and repeated edges.
func graph(t *rapid.T) (int, []layout.Edge) {
	n := rapid.IntRange(1, 40).Draw(t, "nodes")
	node := rapid.IntRange(0, n-1)
	return n, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) layout.Edge {
		return layout.Edge{From: node.Draw(t, "from"), To: node.Draw(t, "to")}
	}), 0, 80).Draw(t, "edges")
}

func TestBoxesStayInsideAndApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := layout.Arrange(graph(t))
		for i, a := range d.Boxes {
			if a.X < 0 || a.Y < 0 || a.X+layout.BoxWidth > d.Width || a.Y+layout.BoxHeight > d.Height {
				t.Fatalf("box %d at %v is outside %vx%v", i, a, d.Width, d.Height)
			}
			for j, b := range d.Boxes[:i] {
				if math.Abs(a.X-b.X) < layout.BoxWidth && math.Abs(a.Y-b.Y) < layout.BoxHeight {
					t.Fatalf("boxes %d and %d overlap, at %v and %v", i, j, a, b)
				}
			}
		}
	})
}

func TestRoutesJoinTheirBoxesAndCrossNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, edges := graph(t)
		d := layout.Arrange(n, edges)
		onSide := func(c, box layout.Point) bool {
			return c.Y == box.Y+layout.BoxHeight/2 && (c.X == box.X || c.X == box.X+layout.BoxWidth)
		}
		for i, e := range edges {
			route := d.Routes[i]
			if e.From == e.To {
				continue
			}
			if !onSide(route[0], d.Boxes[e.From]) || !onSide(route[len(route)-1], d.Boxes[e.To]) {
				t.Fatalf("%v goes by %v, but its boxes are at %v and %v", e, route, d.Boxes[e.From], d.Boxes[e.To])
			}
			for j := 1; j < len(route); j++ {
				a, b := route[j-1], route[j]
				for _, box := range d.Boxes {
					if max(a.X, b.X) > box.X && min(a.X, b.X) < box.X+layout.BoxWidth && max(a.Y, b.Y) > box.Y && min(a.Y, b.Y) < box.Y+layout.BoxHeight {
						t.Fatalf("%v goes through the box at %v, from %v to %v", e, box, a, b)
					}
				}
			}
		}
	})
}

func TestWithoutCyclesEveryEdgeLeadsRight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, edges := graph(t)
		names := make([]int, n)
		for i := range names {
			names[i] = i
		}
		names = rapid.Permutation(names).Draw(t, "names")
		for i, e := range edges {
			edges[i] = layout.Edge{From: names[min(e.From, e.To)], To: names[max(e.From, e.To)]}
		}
		d := layout.Arrange(n, edges)
		for _, e := range edges {
			if e.From != e.To && d.Boxes[e.From].X >= d.Boxes[e.To].X {
				t.Fatalf("%v leads from %v to %v", e, d.Boxes[e.From], d.Boxes[e.To])
			}
		}
	})
}

// A page is drawn again every second, and nothing on it may jump.
func TestOneGraphHasOneDrawing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, edges := graph(t)
		if diff := cmp.Diff(layout.Arrange(n, edges), layout.Arrange(n, edges)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestCrossingsThatCanBeAvoidedAre(t *testing.T) {
	// In the order of their numbers, 1→6, 2→5 and 3→4 all cross.
	edges := []layout.Edge{{0, 1}, {0, 2}, {0, 3}, {1, 6}, {2, 5}, {3, 4}}
	d := layout.Arrange(7, edges)
	for _, e := range edges[3:] {
		if from, to := d.Boxes[e.From], d.Boxes[e.To]; from.Y != to.Y {
			t.Errorf("%v is not level: it leads from %v to %v", e, from, to)
		}
	}
}

func TestManySiblingsFillAWindowAndNotAColumn(t *testing.T) {
	var star []layout.Edge
	for i := range 120 {
		star = append(star, layout.Edge{From: i, To: 120})
	}
	for name, edges := range map[string][]layout.Edge{"under one parent": star, "unrelated": nil} {
		if d := layout.Arrange(121, edges); d.Width < d.Height || d.Width > 4*d.Height {
			t.Errorf("%s: the drawing is %vx%v", name, d.Width, d.Height)
		}
	}
}
