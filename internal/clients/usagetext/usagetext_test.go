package usagetext_test

import (
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/usagetext"
)

func TestOnlyACostThatIsKnownToBeZeroReadsAsZero(t *testing.T) {
	for want, sum := range map[string]usagetext.Sum{
		"$1234.57":                             {CostUSD: 1234.567, Attempts: 2},
		"$0.01":                                {CostUSD: 0.00999, Attempts: 1},
		"$0.0042":                              {CostUSD: 0.00421, Attempts: 1},
		"$0.001":                               {CostUSD: 0.001, Attempts: 1},
		"$0.000000001":                         {CostUSD: 1e-9, Attempts: 1},
		"$0.00":                                {InputTokens: 5, Attempts: 1},
		"none reported":                        {Attempts: 4},
		"unknown (1 attempt unpriced)":         {InputTokens: 5, Attempts: 2, Unpriced: 1},
		"at least $1.20 (3 attempts unpriced)": {CostUSD: 1.2, Attempts: 4, Unpriced: 3},
	} {
		if got := sum.Cost(); got != want {
			t.Errorf("%+v reads %q, want %q", sum, got, want)
		}
	}
}

func TestABudgetWithUnpricedAttemptsDoesNotReadAsUnspent(t *testing.T) {
	for want, use := range map[string]client.BudgetUse{
		"$0.00 of $200.00":           {LimitUsd: 200},
		"$0.10 of $0.125":            {LimitUsd: 0.125, SpentUsd: 0.1},
		"at least $12.40 of $200.00": {LimitUsd: 200, SpentUsd: 12.4, Unpriced: 1},
		"an unknown part of $200.00": {LimitUsd: 200, Unpriced: 1},
	} {
		if got := usagetext.BudgetSpent(use); got != want {
			t.Errorf("%+v reads %q, want %q", use, got, want)
		}
	}
}

func TestTokensThatWereNotReportedAreNotCounted(t *testing.T) {
	if got := (usagetext.Sum{CostUSD: 1, Attempts: 1}).Tokens(); got != "" {
		t.Errorf("no tokens read %q", got)
	}
	if got := (usagetext.Sum{InputTokens: 8100}).Tokens(); got != "8,100 in, 0 out" {
		t.Errorf("the tokens read %q", got)
	}
}
