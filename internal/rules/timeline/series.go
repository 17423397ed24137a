package timeline

import (
	"cmp"
	"slices"
)

// A series with many changes is thinned to stepsPerColumn in each of some equal columns of time. The series of one
// chart share allColumns between them.
const (
	mostColumns    = 300
	fewestColumns  = 4
	allColumns     = 2400
	stepsPerColumn = 3
)

// Series is a count over a period.
type Series struct {
	// Steps begins at the start of the period.
	Steps []Step
	Peak  int
}

// Step is a count that holds from its time until the next step.
type Step struct {
	At    int64
	Count int
}

// tally has the times at which a count went up by one, and down by one.
type tally struct{ ups, downs []int64 }

func (t *tally) add(from, until int64) {
	t.ups, t.downs = append(t.ups, from), append(t.downs, until)
}

// series gives the count from one time to another, as one of so many series in a chart.
func (t *tally) series(from, to int64, among int) Series {
	steps := t.steps(from, to)
	columns := min(max(allColumns/among, fewestColumns), mostColumns)
	if len(steps) > stepsPerColumn*columns {
		steps = thin(steps, (to-from)/int64(columns)+1)
	}
	return Series{Steps: steps, Peak: slices.MaxFunc(steps, byCount).Count}
}

func (t *tally) steps(from, to int64) []Step {
	slices.Sort(t.ups)
	slices.Sort(t.downs)
	var steps []Step
	ups, downs := 0, 0
	for at := from; at <= to; at = min(timeAt(t.ups, ups), timeAt(t.downs, downs)) {
		for timeAt(t.ups, ups) <= at {
			ups++
		}
		for timeAt(t.downs, downs) <= at {
			downs++
		}
		if len(steps) == 0 || steps[len(steps)-1].Count != ups-downs {
			steps = append(steps, Step{At: at, Count: ups - downs})
		}
	}
	return steps
}

func timeAt(times []int64, i int) int64 {
	if i == len(times) {
		return Never
	}
	return times[i]
}

// thin keeps the first step, and the lowest, the highest and the last of each column of the given width. So no spike
// or dip is lost, as it would be to samples or means, and the count is exact at the end of each column.
func thin(steps []Step, width int64) []Step {
	from := steps[0].At
	kept := []Step{steps[0]}
	for rest := steps[1:]; len(rest) > 0; {
		end := rest[0].At + width - (rest[0].At-from)%width
		n, _ := slices.BinarySearchFunc(rest, Step{At: end}, byTime)
		column := []Step{slices.MinFunc(rest[:n], byCount), slices.MaxFunc(rest[:n], byCount), rest[n-1]}
		slices.SortFunc(column, byTime)
		kept, rest = append(kept, slices.Compact(column)...), rest[n:]
	}
	return kept
}

func byTime(a, b Step) int  { return cmp.Compare(a.At, b.At) }
func byCount(a, b Step) int { return cmp.Compare(a.Count, b.Count) }
