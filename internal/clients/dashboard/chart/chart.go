// Package chart owns the geometry of the dashboard's charts, in percent of the
// space that they are given. It knows nothing of what is counted, or of SVG.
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
	highest := slices.Max(append([]int{1}, values...))
	step := roundStep(highest)
	top := (highest + step - 1) / step * step

	var c Columns
	for value := 0; value <= top; value += step {
		c.Ticks = append(c.Ticks, Tick{value, 100 - 100*float64(value)/float64(top)})
	}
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

// roundStep is the least of 1, 2, 5, 10, 20 and so on that reaches highest in mostSteps.
func roundStep(highest int) int {
	for power := 1; ; power *= 10 {
		for _, digit := range []int{1, 2, 5} {
			if digit*power*mostSteps >= highest {
				return digit * power
			}
		}
	}
}
