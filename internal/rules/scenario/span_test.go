package scenario_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/testkit"
)

// seconds draws many times from a span as it is written.
func seconds(span string) []float64 {
	s := testkit.Must(scenario.Parse("", fmt.Appendf(nil, "phases: [{action: wait, duration: %s}]", span)))
	draws, source := make([]float64, 50_000), rand.NewPCG(1, 2)
	for i := range draws {
		draws[i] = s.Phases[0].Duration.Draw(source).Seconds()
	}
	return draws
}

func TestDrawsHaveTheMeanAndDeviationThatTheirParametersGive(t *testing.T) {
	for span, want := range map[string][2]float64{
		"90s":                                   {90, 0},
		"{distribution: exponential, mean: 2s}": {2, 2},
		"{distribution: normal, mean: 1m, stddev: 5s}":       {60, 5},
		"{distribution: log-normal, mean: 10s, stddev: 5s}":  {10, 5},
		"{distribution: pareto, shape: 6, scale: 10s}":       {12, math.Sqrt(6)},
		"{distribution: gamma, shape: 4, scale: 3s}":         {12, 6},
		"{distribution: poisson, mean: 9s}":                  {9, 3},
		"{distribution: poisson, mean: 1600ms, unit: 100ms}": {1.6, 0.4},
	} {
		mean, deviation := stat.MeanStdDev(seconds(span), nil)
		if math.Abs(mean-want[0]) > 0.02*want[0] || math.Abs(deviation-want[1]) > 0.05*want[1] {
			t.Errorf("%s: mean %.3f and deviation %.3f, want %v", span, mean, deviation, want)
		}
	}
}

func TestDrawsStayWithinTheirBounds(t *testing.T) {
	for span, want := range map[string][2]float64{
		"{distribution: exponential, mean: 2s, min: 1s, max: 3s}": {1, 3},
		"{distribution: normal, mean: 1s, stddev: 1m, max: 2s}":   {0, 2},
		"{distribution: pareto, shape: 0.01, scale: 1s, min: 2s}": {2, duration.Max.Std().Seconds()},
	} {
		draws := seconds(span)
		if got := [2]float64{slices.Min(draws), slices.Max(draws)}; got != want {
			t.Errorf("%s: drew from %v, want %v", span, got, want)
		}
	}
}
