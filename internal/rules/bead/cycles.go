package bead

import (
	"fmt"
	"iter"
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

// WaitGraph is a set of edges, to be searched for cycles and prerequisites. It may hold a whole project's, so it keeps numbers and no arcs.
type WaitGraph struct {
	ids       []string
	index     map[string]int32
	first     []int32 // by node: the place in links of its first, or none
	links     []link
	component []int32 // by node: its strongly connected component; nil until a search needs it
	// anyChild has, by node, the waits that one closed child ends. They make no cycle, since another child may end them.
	anyChild map[int32][]int32
}

// link says that a node needs another to come first.
type link struct{ needed, next int32 }

const none = -1

// NewWaitGraph returns a graph of the given edges.
func NewWaitGraph(arcs ...Arc) *WaitGraph {
	w := &WaitGraph{index: map[string]int32{}, anyChild: map[int32][]int32{}}
	for _, arc := range arcs {
		w.Add(arc)
	}
	return w
}

// Add takes one more edge. One that never blocks is ignored.
func (w *WaitGraph) Add(arc Arc) {
	if arc.AnyChild() {
		waiter := w.node(arc.From, starts)
		w.anyChild[waiter] = append(w.anyChild[waiter], w.node(arc.Target, childrenClose))
	}
	for _, need := range w.requirements(arc) {
		w.link(need[0], need[1])
	}
}

// WaitForAllChildren makes each wait for any one child a wait for all of them. The graph then shows all that may have
// fed a bead, and is no longer fit to be searched for cycles.
func (w *WaitGraph) WaitForAllChildren() {
	for waiter, awaited := range w.anyChild {
		for _, node := range awaited {
			w.link(waiter, node)
		}
	}
	clear(w.anyChild)
}

func (w *WaitGraph) link(node, needed int32) {
	w.links = append(w.links, link{needed, w.first[node]})
	w.first[node] = int32(len(w.links) - 1)
	w.component = nil
}

// needs yields the nodes that must come before this one.
func (w *WaitGraph) needs(node int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for at := w.first[node]; at != none && yield(w.links[at].needed); {
			at = w.links[at].next
		}
	}
}

func (w *WaitGraph) node(id string, moment int32) int32 {
	first, known := w.index[id]
	if !known {
		first = int32(len(w.first))
		w.index[id] = first
		w.ids = append(w.ids, id)
		w.first = append(w.first, none, none, none)
		w.link(first+closes, first+childrenClose)
		w.link(first+closes, first+starts)
	}
	return first + moment
}

// requirements translates an edge into pairs of a node and a node that must come before it.
func (w *WaitGraph) requirements(a Arc) [][2]int32 {
	switch {
	case a.Type == Blocks || a.Type == ConditionalBlocks:
		return [][2]int32{{w.node(a.From, starts), w.node(a.Target, closes)}}
	case a.Type == WaitsFor && !a.AnyChild(): // A wait for any one child is left out, since another child may release it.
		return [][2]int32{{w.node(a.From, starts), w.node(a.Target, childrenClose)}}
	case a.Type == ParentChild:
		return [][2]int32{
			{w.node(a.From, starts), w.node(a.Target, starts)},
			{w.node(a.Target, childrenClose), w.node(a.From, closes)},
		}
	}
	return nil
}

// Upstream lists the given beads, and all that they wait for before they can start, at any distance.
func (w *WaitGraph) Upstream(ids []string) (upstream []string) {
	var queue []int32
	for _, id := range ids {
		queue = append(queue, w.node(id, starts))
	}
	seen := make([]bool, len(w.first))
	for ; len(queue) > 0; queue = queue[1:] {
		if node := queue[0]; !seen[node] {
			seen[node] = true
			upstream = append(upstream, w.ids[node/moments])
			queue = slices.AppendSeq(append(queue, w.anyChild[node]...), w.needs(node))
		}
	}
	slices.Sort(upstream)
	return slices.Compact(upstream)
}

// findComponents finds the strongly connected components, by Tarjan's algorithm. Go's stacks grow, so a long chain is no trouble.
func (w *WaitGraph) findComponents() {
	if w.component != nil {
		return
	}
	w.component = make([]int32, len(w.first))
	order, low := make([]int32, len(w.first)), make([]int32, len(w.first))
	var stack []int32
	var visited int32
	var visit func(v int32)
	visit = func(v int32) {
		visited++
		order[v], low[v] = visited, visited
		base := len(stack)
		stack = append(stack, v)
		for next := range w.needs(v) {
			if order[next] == 0 {
				visit(next)
			}
			if w.component[next] == 0 {
				low[v] = min(low[v], low[next])
			}
		}
		if low[v] == order[v] {
			for _, member := range stack[base:] {
				w.component[member] = order[v]
			}
			stack = stack[:base]
		}
	}
	for v := range w.first {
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

// CycleThrough returns a shortest cycle that one of the graph's edges is part of, or nil.
func (w *WaitGraph) CycleThrough(arc Arc) Cycle {
	needs := w.requirements(arc)
	w.findComponents()
	for _, need := range needs {
		if w.component[need[0]] == w.component[need[1]] {
			return w.cycleOf(need)
		}
	}
	return nil
}

// cycleOf returns a shortest cycle through a node and one that it needs. Both must be in one component.
func (w *WaitGraph) cycleOf(need [2]int32) Cycle {
	cameFrom := map[int32]int32{need[1]: need[1]}
	for queue := []int32{need[1]}; queue[0] != need[0]; queue = queue[1:] {
		for next := range w.needs(queue[0]) {
			if _, seen := cameFrom[next]; !seen && w.component[next] == w.component[need[0]] {
				cameFrom[next] = queue[0]
				queue = append(queue, next)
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

// Cycles returns one cycle through each strongly connected component.
func (w *WaitGraph) Cycles() []Cycle {
	w.findComponents()
	var cycles []Cycle
	seen := map[int32]bool{}
	for node, component := range w.component {
		for needed := range w.needs(int32(node)) {
			if w.component[needed] == component && !seen[component] {
				seen[component] = true
				cycles = append(cycles, w.cycleOf([2]int32{int32(node), needed}))
			}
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
	if cycles := NewWaitGraph(arcs...).Cycles(); len(cycles) > 0 {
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
