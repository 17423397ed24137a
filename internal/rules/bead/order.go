package bead

import (
	"cmp"
	"iter"
	"slices"
)

// This file asks a WaitGraph which beads must close before which.

// Prerequisites returns the beads that must close before one of the given beads can, at any distance.
func (w *WaitGraph) Prerequisites(ids []string) map[string]bool {
	return w.closesReached(w.nodes(ids, closes), w.needs)
}

// Dependents returns the beads that cannot close before one of the given beads has, at any distance.
func (w *WaitGraph) Dependents(ids []string) map[string]bool {
	return w.DependentsExcept(ids, nil)
}

// DependentsExcept is Dependents for a graph in which some beads stay closed, and so pass nothing on.
func (w *WaitGraph) DependentsExcept(ids []string, closed map[string]bool) map[string]bool {
	return w.downstream(w.nodes(ids, closes), closed)
}

// DependentsOfStart returns the beads that cannot close before one of the given beads is free to start. Their descendants are among them.
func (w *WaitGraph) DependentsOfStart(ids []string) map[string]bool {
	return w.downstream(w.nodes(ids, starts), nil)
}

func (w *WaitGraph) nodes(ids []string, moment int32) []int32 {
	nodes := make([]int32, len(ids))
	for i, id := range ids {
		nodes[i] = w.node(id, moment)
	}
	return nodes
}

func (w *WaitGraph) downstream(from []int32, except map[string]bool) map[string]bool {
	neededBy := make([][]int32, len(w.first))
	for node := range int32(len(w.first)) {
		if except[w.ids[node/moments]] {
			continue
		}
		for needed := range w.needs(node) {
			neededBy[needed] = append(neededBy[needed], node)
		}
	}
	return w.closesReached(from, func(node int32) iter.Seq[int32] { return slices.Values(neededBy[node]) })
}

// closesReached returns the beads whose closing is one step or more from the given nodes.
func (w *WaitGraph) closesReached(queue []int32, steps func(int32) iter.Seq[int32]) map[string]bool {
	reached, seen := map[string]bool{}, make([]bool, len(w.first))
	for ; len(queue) > 0; queue = queue[1:] {
		for node := range steps(queue[0]) {
			if seen[node] {
				continue
			}
			seen[node], queue = true, append(queue, node)
			if node%moments == closes {
				reached[w.ids[node/moments]] = true
			}
		}
	}
	return reached
}

// Pair is two beads, in an order that edges may or may not enforce.
type Pair struct{ Before, After string }

// Enforces reports, for each pair, whether After cannot close until Before has. It may miss an order that passes through a cycle.
// A search for each pair would cost a walk of the graph, so one sweep answers 64, and covers only the nodes between them.
func (w *WaitGraph) Enforces(pairs []Pair) []bool {
	type query struct {
		pair          int
		before, after int32
	}
	queries := make([]query, len(pairs))
	for i, p := range pairs {
		queries[i] = query{i, w.node(p.Before, closes), w.node(p.After, closes)}
	}
	sorted, place := w.topologicalOrder()
	queries = slices.DeleteFunc(queries, func(q query) bool { return place[q.before] >= place[q.after] })
	slices.SortFunc(queries, func(a, b query) int { return cmp.Compare(place[a.before], place[b.before]) })

	enforced := make([]bool, len(pairs))
	follows := make([]uint64, len(sorted)) // by place: a bit for each query of the batch whose Before the node needs
	for batch := range slices.Chunk(queries, 64) {
		first, last := place[batch[0].before], int32(0)
		for bit, q := range batch {
			follows[place[q.before]] |= 1 << bit
			last = max(last, place[q.after])
		}
		for at := first; at <= last; at++ {
			for needed := range w.needs(sorted[at]) {
				follows[at] |= follows[place[needed]]
			}
		}
		for bit, q := range batch {
			enforced[q.pair] = follows[place[q.after]]&(1<<bit) != 0
		}
		clear(follows[first : last+1])
	}
	return enforced
}

// topologicalOrder lists the nodes so that each follows those that it needs, and gives each node's place in that list.
func (w *WaitGraph) topologicalOrder() (sorted, place []int32) {
	place = make([]int32, len(w.first))
	seen := make([]bool, len(w.first))
	var visit func(node int32)
	visit = func(node int32) {
		if seen[node] {
			return
		}
		seen[node] = true
		for needed := range w.needs(node) {
			visit(needed)
		}
		place[node], sorted = int32(len(sorted)), append(sorted, node)
	}
	for node := range int32(len(w.first)) {
		visit(node)
	}
	return sorted, place
}
