package usage_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-run/heddle/internal/rules/usage"
)

func TestACostIsReportedOrPricedOrUnknown(t *testing.T) {
	prices := usage.Prices{
		"big":    {Input: new(2.0), CachedInput: new(0.5), Output: new(10.0)},
		"worker": {Input: new(1.0), Output: new(4.0)},
	}
	big := usage.Tokens{Model: "big", Input: 3_000_000, CachedInput: 2_000_000, Output: 100_000, Thinking: 100_000}
	other := usage.Tokens{Model: "other", Input: 2_000_000, CachedInput: 1_000_000, Output: 500_000}
	for name, test := range map[string]struct {
		used     usage.Reported
		fallback string
		cost     *float64
	}{
		"nothing":                {usage.Reported{}, "worker", nil},
		"a cost of zero":         {usage.Reported{CostUSD: new(0.0), Models: []usage.Tokens{big}}, "", new(0.0)},
		"a model's price":        {usage.Reported{Models: []usage.Tokens{big}}, "worker", new(5.0)},
		"the worker's price":     {usage.Reported{Models: []usage.Tokens{big, other}}, "worker", new(9.0)},
		"one model has no price": {usage.Reported{Models: []usage.Tokens{big, other}}, "", nil},
	} {
		if diff := cmp.Diff(test.cost, prices.Cost(test.used, test.fallback), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestNegativeUsageIsUnknown(t *testing.T) {
	if got := (usage.Reported{CostUSD: new(-5.0), Models: []usage.Tokens{{Input: 10, Output: -1}}}).Cleaned(); !got.IsZero() {
		t.Errorf("it is kept as %+v", got)
	}
}

func TestWhatRemainsIsTheTightestLimitInWholeCents(t *testing.T) {
	for want, uses := range map[float64][]usage.Use{
		0.7:  {{Limit: 10, Spent: usage.Spent{Cost: 2}}, {Limit: 1, Spent: usage.Spent{Cost: 0.3}}},
		0.88: {{Limit: 1, Spent: usage.Spent{Cost: 0.1234}}},
		0.01: {{Limit: 1, Spent: usage.Spent{Cost: 3}}},
	} {
		if got := *usage.Remaining(uses); got != want {
			t.Errorf("%v remains of %+v, want %v", got, uses, want)
		}
	}
}

func TestADayIsUTCs(t *testing.T) {
	start, end := usage.Day(time.Date(2030, 3, 2, 1, 0, 0, 0, time.FixedZone("east", 9*3600)))
	if got := start.Format(time.RFC3339) + " " + end.Format(time.RFC3339); got != "2030-03-01T00:00:00Z 2030-03-02T00:00:00Z" {
		t.Errorf("the day is %s", got)
	}
}
