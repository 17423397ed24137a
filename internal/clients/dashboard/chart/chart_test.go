package chart_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/clients/dashboard/chart"
)

func TestTheAxisHasRoundStepsAndReachesTheHighestValue(t *testing.T) {
	for highest, want := range map[int][]int{
		0:      {0, 1},
		3:      {0, 1, 2, 3},
		7:      {0, 2, 4, 6, 8},
		41:     {0, 20, 40, 60},
		100000: {0, 50000, 100000},
	} {
		var got []int
		for _, tick := range chart.Plot([]int{0, highest}).Ticks {
			got = append(got, tick.Value)
		}
		if !cmp.Equal(got, want) {
			t.Errorf("up to %d: ticks %v, want %v", highest, got, want)
		}
	}
}

func TestBarsRiseInProportionAndOnlyZeroIsInvisible(t *testing.T) {
	var got []chart.Span
	for _, bar := range chart.Plot([]int{0, 1, 500, 2000}).Bars {
		got = append(got, bar.Y)
	}
	if diff := cmp.Diff([]chart.Span{{100, 0}, {98.5, 1.5}, {75, 25}, {0, 100}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStackNeverOverflows(t *testing.T) {
	for name, c := range map[string]struct{ got, want []chart.Span }{
		"with room":      {chart.Stack(8, 2, 4), []chart.Span{{0, 25}, {25, 50}}},
		"over its total": {chart.Stack(2, 3, 1), []chart.Span{{0, 75}, {75, 25}}},
		"of nothing":     {chart.Stack(0, 0), []chart.Span{{0, 0}}},
	} {
		if !cmp.Equal(c.got, c.want) {
			t.Errorf("%s: %v, want %v", name, c.got, c.want)
		}
	}
}
