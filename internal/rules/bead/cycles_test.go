package bead

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestACycleNamesItsBeadsInTheOrderThatTheyWait(t *testing.T) {
	waits := func(from, on string) Arc { return Arc{from, Edge{Target: on, Type: Blocks}} }
	web := NewWaitGraph(waits("a", "b"), waits("b", "c"), waits("c", "a"), waits("d", "a"))
	if got, want := web.CycleThrough(waits("c", "a")).String(), "c → a → b → c"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := web.CycleThrough(waits("d", "a")); got != nil {
		t.Errorf("an edge that only leads into the cycle is said to be part of %s", got)
	}
}

func TestAWebHasACycleExactlyWhenItsWorkCannotFinish(t *testing.T) {
	const beads = 6
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []EdgeType{Blocks, ConditionalBlocks, ParentChild, WaitsFor, "related"}
	seen := map[bool]int{}
	for range 2000 {
		var arcs []Arc
		for range 1 + random.IntN(8) {
			pair := random.Perm(beads)
			arcs = append(arcs, Arc{strconv.Itoa(pair[0]), Edge{Target: strconv.Itoa(pair[1]), Type: kinds[random.IntN(len(kinds))]}})
		}
		web, stuck := NewWaitGraph(arcs...), !finishes(beads, arcs)
		seen[stuck]++
		onCycle := slices.ContainsFunc(arcs, func(a Arc) bool { return web.CycleThrough(a) != nil })
		if cycles := web.Cycles(); (len(cycles) > 0) != stuck || onCycle != stuck {
			t.Fatalf("%+v: stuck is %t, yet the cycles are %v, and an edge on one is %t", arcs, stuck, cycles, onCycle)
		}
	}
	if min(seen[true], seen[false]) < 200 {
		t.Errorf("the graphs are too alike: %v", seen)
	}
}

// finishes plays the work out, starting and closing whatever may be.
func finishes(beads int, arcs []Arc) bool {
	started, closed := map[string]bool{}, map[string]bool{}
	hasLiveChild := func(id string) bool {
		return slices.ContainsFunc(arcs, func(a Arc) bool { return a.Type == ParentChild && a.Target == id && !closed[a.From] })
	}
	holds := func(a Arc) bool {
		return (a.Type == Blocks || a.Type == ConditionalBlocks) && !closed[a.Target] ||
			a.Type == ParentChild && !started[a.Target] ||
			a.Type == WaitsFor && hasLiveChild(a.Target)
	}
	for turn := range 2 * beads * beads {
		id := strconv.Itoa(turn % beads)
		started[id] = !slices.ContainsFunc(arcs, func(a Arc) bool { return a.From == id && holds(a) })
		if started[id] && !hasLiveChild(id) {
			closed[id] = true
		}
	}
	return len(closed) == beads
}
