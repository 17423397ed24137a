package layout_test

import (
	"flag"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/clients/dashboard/layout"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still give another
	os.Exit(m.Run())
}

var box = layout.Size{Width: 196, Height: 64}

func boxes(n int) []layout.Size { return slices.Repeat([]layout.Size{box}, n) }

// arranged lays a graph out in either direction.
func arranged(t *rapid.T, sizes []layout.Size, edges []layout.Edge) layout.Drawing {
	if rapid.Bool().Draw(t, "down") {
		return layout.ArrangeDown(sizes, edges)
	}
	return layout.Arrange(sizes, edges)
}

// graph draws any graph at all: with cycles, loops and repeated edges.
func graph(t *rapid.T) ([]layout.Size, []layout.Edge) {
	sizes := rapid.SliceOfN(rapid.SampledFrom([]layout.Size{box, box, {196, 96}, {620, 410}}), 1, 40).Draw(t, "sizes")
	node := rapid.IntRange(0, len(sizes)-1)
	return sizes, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) layout.Edge {
		return layout.Edge{From: node.Draw(t, "from"), To: node.Draw(t, "to")}
	}), 0, 80).Draw(t, "edges")
}

func TestBoxesStayInsideAndApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes, edges := graph(t)
		d := arranged(t, sizes, edges)
		for i, a := range d.Boxes {
			if a.X < 0 || a.Y < 0 || a.X+sizes[i].Width > d.Width || a.Y+sizes[i].Height > d.Height {
				t.Fatalf("box %d at %v is outside %vx%v", i, a, d.Width, d.Height)
			}
			for j, b := range d.Boxes[:i] {
				if a.X < b.X+sizes[j].Width && b.X < a.X+sizes[i].Width && a.Y < b.Y+sizes[j].Height && b.Y < a.Y+sizes[i].Height {
					t.Fatalf("boxes %d and %d overlap, at %v and %v", i, j, a, b)
				}
			}
		}
	})
}

func TestRoutesJoinTheirBoxesAndCrossNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes, edges := graph(t)
		d := arranged(t, sizes, edges)
		onSide := func(p layout.Point, node int) bool {
			halfWidth, halfHeight := sizes[node].Width/2, sizes[node].Height/2
			dx, dy := math.Abs(p.X-d.Boxes[node].X-halfWidth), math.Abs(p.Y-d.Boxes[node].Y-halfHeight)
			return (dx == halfWidth && dy == 0) || (dx == 0 && dy == halfHeight)
		}
		for i, e := range edges {
			route := d.Routes[i]
			if e.From == e.To {
				continue
			}
			if !onSide(route[0], e.From) || !onSide(route[len(route)-1], e.To) {
				t.Fatalf("%v goes by %v, but its boxes are at %v and %v", e, route, d.Boxes[e.From], d.Boxes[e.To])
			}
			for j := 1; j < len(route); j++ {
				a, b := route[j-1], route[j]
				for k, box := range d.Boxes {
					if max(a.X, b.X) > box.X && min(a.X, b.X) < box.X+sizes[k].Width && max(a.Y, b.Y) > box.Y && min(a.Y, b.Y) < box.Y+sizes[k].Height {
						t.Fatalf("%v goes through the box at %v, from %v to %v", e, box, a, b)
					}
				}
			}
		}
	})
}

func TestWithoutCyclesEveryEdgeLeadsRightOrDown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes, edges := graph(t)
		names := make([]int, len(sizes))
		for i := range names {
			names[i] = i
		}
		names = rapid.Permutation(names).Draw(t, "names")
		for i, e := range edges {
			edges[i] = layout.Edge{From: names[min(e.From, e.To)], To: names[max(e.From, e.To)]}
		}
		d, down := layout.Arrange(sizes, edges), layout.ArrangeDown(sizes, edges)
		for _, e := range edges {
			if e.From != e.To && down.Boxes[e.From].Y >= down.Boxes[e.To].Y {
				t.Fatalf("downwards, %v leads from %v to %v", e, down.Boxes[e.From], down.Boxes[e.To])
			}
			if e.From != e.To && d.Boxes[e.From].X >= d.Boxes[e.To].X {
				t.Fatalf("%v leads from %v to %v", e, d.Boxes[e.From], d.Boxes[e.To])
			}
		}
	})
}

// A page is drawn again every second, and nothing on it may jump.
func TestOneGraphHasOneDrawing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes, edges := graph(t)
		if diff := cmp.Diff(layout.Arrange(sizes, edges), layout.Arrange(sizes, edges)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestCrossingsThatCanBeAvoidedAre(t *testing.T) {
	// In the order of their numbers, 1→6, 2→5 and 3→4 all cross.
	edges := []layout.Edge{{0, 1}, {0, 2}, {0, 3}, {1, 6}, {2, 5}, {3, 4}}
	d := layout.Arrange(boxes(7), edges)
	for _, e := range edges[3:] {
		if from, to := d.Boxes[e.From], d.Boxes[e.To]; from.Y != to.Y {
			t.Errorf("%v is not level: it leads from %v to %v", e, from, to)
		}
	}
}

func TestAStageIsOneColumnHoweverTall(t *testing.T) {
	var star []layout.Edge
	for i := range 24 {
		star = append(star, layout.Edge{From: i, To: 24})
	}
	d := layout.Arrange(boxes(25), star)
	for i, at := range d.Boxes[:24] {
		if at.X != 0 {
			t.Errorf("box %d is at %v, in a later column", i, at)
		}
	}
}

func TestUnrelatedNodesFillAWindowAndNotAColumn(t *testing.T) {
	if d := layout.Arrange(boxes(121), nil); d.Width < d.Height || d.Width > 4*d.Height {
		t.Errorf("the drawing is %vx%v", d.Width, d.Height)
	}
}
