package chart_test

import (
	"slices"
	"testing"

	"github.com/heddle-run/heddle/internal/clients/dashboard/chart"
)

func TestTicksAreRoundOnAClock(t *testing.T) {
	const s, m, h = 1000, 60_000, 3_600_000
	for period, want := range map[chart.Period][]int64{
		{0, 1}:            {0, 1},
		{0, 700}:          {0, 100, 200, 300, 400, 500, 600, 700},
		{0, 21 * s}:       {0, 5 * s, 10 * s, 15 * s, 20 * s},
		{61 * s, 150 * s}: {75 * s, 90 * s, 105 * s, 120 * s, 135 * s, 150 * s},
		{0, 130 * m}:      {0, 30 * m, h, 90 * m, 2 * h},
		{0, 100 * 24 * h}: {0, 480 * h, 960 * h, 1440 * h, 1920 * h, 2400 * h},
	} {
		if got := period.Ticks(); !slices.Equal(got, want) {
			t.Errorf("%v has the ticks %v, want %v", period, got, want)
		}
	}
}

func TestACountHoldsUntilItsNextChange(t *testing.T) {
	steps := chart.Steps{Period: chart.Period{From: 1000, To: 3000}, Top: 4}
	steps.Change(1000, 0)
	steps.Change(1500, 4)
	steps.Change(2000, 1)
	if got, want := steps.Line(), "M0 100H25V0H50V75H100"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
