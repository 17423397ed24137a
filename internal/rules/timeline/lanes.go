package timeline

import (
	"cmp"
	"slices"
)

// arrange counts the agent's bars, and gives each the lowest lane that is free when it is reserved. A bar's lane
// depends only on what came before it, so it stays put while the run goes on.
func (a *Agent) arrange(from, to int64, agents int) {
	slices.SortFunc(a.Bars, func(x, y Bar) int { return cmp.Or(cmp.Compare(x.Reserved, y.Reserved), cmp.Compare(x.ID, y.ID)) })
	var holding tally
	var freeAt []int64
	for i := range a.Bars {
		bar := &a.Bars[i]
		holding.add(bar.Reserved, bar.Removed)
		if bar.failed {
			a.Failed++
		}
		lane := slices.IndexFunc(freeAt, func(at int64) bool { return at <= bar.Reserved })
		if lane < 0 {
			lane = len(freeAt)
			freeAt = append(freeAt, 0)
		}
		freeAt[lane] = bar.Removed
		bar.Lane = int32(lane)
	}
	a.Holding = holding.series(from, to, agents)
}

// keepFailures leaves only the bars of peers that failed. Each agent has an equal share of MaxFailures, and one
// that had more keeps a sample from the whole period.
func keepFailures(agents []Agent) {
	failing := 0
	for _, a := range agents {
		failing += min(a.Failed, 1)
	}
	for i, a := range agents {
		failures := slices.DeleteFunc(a.Bars, func(bar Bar) bool { return !bar.failed })
		kept := make([]Bar, min(len(failures), MaxFailures/max(failing, 1)))
		for k := range kept {
			kept[k] = failures[k*len(failures)/len(kept)]
		}
		agents[i].Bars = kept
	}
}
