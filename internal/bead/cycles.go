package bead

import (
	"fmt"
	"slices"
	"strings"
)

// Arc is an edge together with the bead that holds it.
type Arc struct {
	From string
	Edge
}

// Waiting is about moments, not beads: a parent must be unblocked before its
// child starts, and yet closes after it. So each bead is three nodes, and a
// set of edges can be satisfied exactly when these nodes form no cycle.
const (
	starts = iota
	childrenClose
	closes
	moments
)

// Web is a set of edges, ready to be searched for cycles.
type Web struct {
	ids   []string
	index map[string]int32
	needs [][]int32 // by node: the nodes that must come first
	knot  []int32   // by node: its strongly connected component
	arcs  []Arc
}

// NewWeb takes the edges to search. Those that never block are ignored.
func NewWeb(arcs []Arc) *Web {
	w := &Web{index: map[string]int32{}, arcs: arcs}
	for _, arc := range arcs {
		for _, need := range w.requirements(arc) {
			w.needs[need[0]] = append(w.needs[need[0]], need[1])
		}
	}
	w.findKnots()
	return w
}

func (w *Web) node(id string, moment int32) int32 {
	first, known := w.index[id]
	if !known {
		first = int32(len(w.needs))
		w.index[id], w.ids = first, append(w.ids, id)
		w.needs = append(w.needs, nil, nil, []int32{first + starts, first + childrenClose})
	}
	return first + moment
}

// requirements translates an edge into pairs of a node and a node that must come before it.
func (w *Web) requirements(a Arc) [][2]int32 {
	switch {
	case a.Type == Blocks || a.Type == ConditionalBlocks:
		return [][2]int32{{w.node(a.From, starts), w.node(a.Target, closes)}}
	case a.Type == WaitsFor && !a.AnyChild(): // any other child may release that kind
		return [][2]int32{{w.node(a.From, starts), w.node(a.Target, childrenClose)}}
	case a.Type == ParentChild:
		return [][2]int32{
			{w.node(a.From, starts), w.node(a.Target, starts)},
			{w.node(a.Target, childrenClose), w.node(a.From, closes)},
		}
	}
	return nil
}

// findKnots is Tarjan's algorithm. Go's stacks grow, so a long chain is no trouble.
func (w *Web) findKnots() {
	w.knot = make([]int32, len(w.needs))
	order, low := make([]int32, len(w.needs)), make([]int32, len(w.needs))
	var stack []int32
	var visited int32
	var visit func(v int32)
	visit = func(v int32) {
		visited++
		order[v], low[v] = visited, visited
		base := len(stack)
		stack = append(stack, v)
		for _, next := range w.needs[v] {
			if order[next] == 0 {
				visit(next)
			}
			if w.knot[next] == 0 {
				low[v] = min(low[v], low[next])
			}
		}
		if low[v] == order[v] {
			for _, member := range stack[base:] {
				w.knot[member] = order[v]
			}
			stack = stack[:base]
		}
	}
	for v := range w.needs {
		if order[v] == 0 {
			visit(int32(v))
		}
	}
}

// Cycle is a list of beads of which each waits on the next, and the last on the first.
type Cycle []string

// String draws the cycle, leaving out the middle of a long one.
func (c Cycle) String() string {
	const shown = 20
	steps := append(slices.Clone(c), c[0])
	if len(steps) > shown {
		steps = slices.Concat(steps[:shown/2], []string{fmt.Sprintf("(%d more)", len(steps)-shown)}, steps[len(steps)-shown/2:])
	}
	return strings.Join(steps, " → ")
}

// knotted returns a requirement of the arc that lies on a cycle.
func (w *Web) knotted(arc Arc) ([2]int32, bool) {
	_, from := w.index[arc.From]
	_, target := w.index[arc.Target]
	if from && target {
		for _, need := range w.requirements(arc) {
			if w.knot[need[0]] == w.knot[need[1]] {
				return need, true
			}
		}
	}
	return [2]int32{}, false
}

// CycleThrough returns a shortest cycle that one of the web's edges is part of, or nil.
func (w *Web) CycleThrough(arc Arc) Cycle {
	need, ok := w.knotted(arc)
	if !ok {
		return nil
	}
	cameFrom := map[int32]int32{need[1]: need[1]}
	for queue := []int32{need[1]}; queue[0] != need[0]; queue = queue[1:] {
		for _, next := range w.needs[queue[0]] {
			if _, seen := cameFrom[next]; !seen && w.knot[next] == w.knot[need[0]] {
				cameFrom[next], queue = queue[0], append(queue, next)
			}
		}
	}
	var back Cycle
	for v := need[0]; v != need[1]; v = cameFrom[v] {
		back = append(back, w.ids[v/moments])
	}
	back = append(back, w.ids[need[1]/moments], w.ids[need[0]/moments])
	slices.Reverse(back)
	cycle := slices.Compact(back)
	return cycle[:max(1, len(cycle)-1)]
}

// Cycles returns one cycle through each knot of beads that wait on each other.
func (w *Web) Cycles() []Cycle {
	var cycles []Cycle
	seen := map[int32]bool{}
	for _, arc := range w.arcs {
		if need, ok := w.knotted(arc); ok && !seen[w.knot[need[0]]] {
			seen[w.knot[need[0]]] = true
			cycles = append(cycles, w.CycleThrough(arc))
		}
	}
	return cycles
}

// CheckParents looks at parent-child edges alone. It returns a cycle of
// parents if there is one, or else a bead with more than MaxDepth above it.
func CheckParents(all []Arc) (cycle Cycle, tooDeep string) {
	var arcs []Arc
	for _, a := range all {
		if a.Type == ParentChild {
			arcs = append(arcs, a)
		}
	}
	if cycles := NewWeb(arcs).Cycles(); len(cycles) > 0 {
		return cycles[0], ""
	}
	parents := map[string][]string{}
	for _, a := range arcs {
		parents[a.From] = append(parents[a.From], a.Target)
	}
	depths := map[string]int{}
	var depth func(id string) int
	depth = func(id string) int {
		d, known := depths[id]
		if !known {
			for _, parent := range parents[id] {
				d = max(d, depth(parent)+1)
			}
			depths[id] = d
		}
		return d
	}
	for _, a := range arcs {
		if depth(a.From) > MaxDepth {
			return nil, a.From
		}
	}
	return nil, ""
}
