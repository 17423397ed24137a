package chart

import (
	"fmt"
	"strings"
	"time"
)

// Period is a time axis, in milliseconds. It ends after it begins.
type Period struct{ From, To int64 }

// X is where a time is. One outside the period is at its nearer end.
func (p Period) X(ms int64) float64 {
	return 100 * float64(min(max(ms, p.From), p.To)-p.From) / float64(p.To-p.From)
}

// Span is the part of a stretch of time that is inside the period.
func (p Period) Span(from, to int64) Span { return Span{p.X(from), p.X(to) - p.X(from)} }

// Has reports whether a time is inside the period.
func (p Period) Has(ms int64) bool { return p.From <= ms && ms <= p.To }

const mostTimeSteps = 8

// clockSteps are the steps that are round on a clock. Below and above them, steps are round in decimals.
var clockSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
}

// Step is the time from one tick to the next.
func (p Period) Step() int64 {
	const day = 24 * 60 * 60 * 1000
	least := (p.To - p.From + mostTimeSteps - 1) / mostTimeSteps
	if least <= 500 {
		return int64(roundUp(int(least)))
	}
	for _, step := range clockSteps {
		if step.Milliseconds() >= least {
			return step.Milliseconds()
		}
	}
	return day * int64(roundUp(int((least+day-1)/day)))
}

// Ticks lists the round times in the period.
func (p Period) Ticks() (ticks []int64) {
	step := p.Step()
	for at := (p.From + step - 1) / step * step; at <= p.To; at += step {
		ticks = append(ticks, at)
	}
	return ticks
}

// Steps traces a count that holds from each of its changes to the next, and from the last to the end of the period.
// The trace is in SVG's notation for paths.
type Steps struct {
	Period
	Top  int // the count at the top of the chart
	path strings.Builder
}

// Change adds the next change.
func (s *Steps) Change(ms int64, count int) {
	y := 100 - 100*float64(count)/float64(s.Top)
	if s.path.Len() == 0 {
		fmt.Fprintf(&s.path, "M%.4g %.4g", s.X(ms), y)
	} else {
		fmt.Fprintf(&s.path, "H%.4gV%.4g", s.X(ms), y)
	}
}

// Line is the trace so far, which must have a change.
func (s *Steps) Line() string { return s.path.String() + "H100" }

// Area is the outline of what is under the line.
func (s *Steps) Area() string { return s.Line() + "V100H0Z" }
