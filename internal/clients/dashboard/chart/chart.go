// Package chart owns the geometry of the dashboard's charts, in percent of the
// space that they are given. It knows nothing of what is counted, or of markup.
package chart

import "slices"

// Span is a stretch of an axis, in percent.
type Span struct{ Start, Length float64 }

// Stack lays counts end to end along an axis that stands for total, or for their sum if that is more.
func Stack(total int, counts ...int) []Span {
	sum := 0
	for _, n := range counts {
		sum += n
	}
	whole := float64(max(total, sum, 1))
	spans := make([]Span, len(counts))
	start := 0.0
	for i, n := range counts {
		spans[i] = Span{start, 100 * float64(n) / whole}
		start += spans[i].Length
	}
	return spans
}

// Columns is a column chart.
type Columns struct {
	Bars  []Bar
	Ticks []Tick // from 0 upwards; the last is at the top
}

// Bar is one column. Y grows downwards, so each ends at 100.
type Bar struct {
	Value int
	X, Y  Span
}

// Tick is a line across the chart at a round value.
type Tick struct {
	Value int
	Y     float64
}

const (
	mostSteps = 4
	barShare  = 0.7 // of the room between one bar's start and the next one's
	// shortest keeps a small value visible beside a large one.
	shortest = 1.5
)

// Plot draws a column for each value, on an axis of whole, round steps.
func Plot(values []int) Columns {
	c := Columns{Ticks: Axis(slices.Max(append([]int{0}, values...)))}
	top := c.Ticks[len(c.Ticks)-1].Value
	room := 100 / float64(len(values))
	for i, value := range values {
		height := 100 * float64(value) / float64(top)
		if value > 0 {
			height = max(height, shortest)
		}
		c.Bars = append(c.Bars, Bar{value, Span{room * (float64(i) + (1-barShare)/2), room * barShare}, Span{100 - height, height}})
	}
	return c
}

// Axis has whole, round steps from 0 to the first that reaches highest. It has at least one step.
func Axis(highest int) (ticks []Tick) {
	highest = max(highest, 1)
	step := roundUp((highest + mostSteps - 1) / mostSteps)
	top := (highest + step - 1) / step * step
	for value := 0; value <= top; value += step {
		ticks = append(ticks, Tick{value, 100 - 100*float64(value)/float64(top)})
	}
	return ticks
}

// roundUp is the least of 1, 2, 5, 10, 20 and so on that reaches n.
func roundUp(n int) int {
	for power := 1; ; power *= 10 {
		for _, digit := range []int{1, 2, 5} {
			if digit*power >= n {
				return digit * power
			}
		}
	}
}
