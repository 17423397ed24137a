// Package usagetext owns the words for costs, tokens and budgets, which the CLI and the dashboard share.
// It never writes an unknown cost as zero. It knows no terminal and no markup.
package usagetext

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/usage"
)

var english = message.NewPrinter(language.English)

// Setting writes an amount that a person set, such as a price, without rounding it. It is "" for nil.
func Setting(usd *float64) string {
	if usd == nil {
		return ""
	}
	exact := strconv.FormatFloat(*usd, 'f', -1, 64)
	if _, fraction, _ := strings.Cut(exact, "."); len(fraction) > 2 {
		return "$" + exact
	}
	return usage.Dollars(*usd)
}

// Sum is what some attempts used. CostUSD leaves out the Unpriced ones.
type Sum struct {
	CostUSD                   float64
	InputTokens, OutputTokens int64
	Attempts, Unpriced        int
}

// Total returns the sum of all that a reply covers.
func Total(u client.Usage) Sum {
	return Sum{u.CostUsd, u.InputTokens, u.OutputTokens, u.Attempts, u.Unpriced}
}

// OfGroup returns the sum of one bead, epic, worker or day.
func OfGroup(g client.UsageGroup) Sum {
	return Sum{g.CostUsd, g.InputTokens, g.OutputTokens, g.Attempts, g.Unpriced}
}

// OfEntry returns the sum of one bead of a digest.
func OfEntry(e client.DigestEntry) Sum {
	return Sum{CostUSD: e.CostUsd, Attempts: e.Attempts, Unpriced: e.Unpriced}
}

// Metered reports whether any of the attempts reported usage, or should have.
func (s Sum) Metered() bool { return s.CostUSD > 0 || s.Unpriced > 0 || s.hasTokens() }

func (s Sum) hasTokens() bool { return s.InputTokens > 0 || s.OutputTokens > 0 }

// Amount is the cost in brief: "$1.20", "at least $1.20", "unknown", or "none reported" if no worker said anything.
func (s Sum) Amount() string {
	if !s.Metered() {
		return "none reported"
	}
	return amount(s.CostUSD, s.Unpriced)
}

func amount(usd float64, unpriced int) string {
	switch {
	case unpriced == 0:
		return usage.Dollars(usd)
	case usd == 0:
		return "unknown"
	}
	return "at least " + usage.Dollars(usd)
}

// Cost is Amount with what it leaves out: "at least $1.20 (3 attempts unpriced)".
func (s Sum) Cost() string {
	if s.Unpriced == 0 {
		return s.Amount()
	}
	return fmt.Sprintf("%s (%s unpriced)", s.Amount(), Attempts(s.Unpriced))
}

// CostIfAny is Cost, or "" for attempts that are not Metered.
func (s Sum) CostIfAny() string {
	if !s.Metered() {
		return ""
	}
	return s.Cost()
}

// Attempts counts attempts: "1 attempt", "1,200 attempts".
func Attempts(n int) string {
	if n == 1 {
		return "1 attempt"
	}
	return english.Sprintf("%d attempts", n)
}

// Input counts the input tokens. It is "" if no tokens were reported.
func (s Sum) Input() string { return s.count(s.InputTokens) }

// Output is Input for the output tokens.
func (s Sum) Output() string { return s.count(s.OutputTokens) }

func (s Sum) count(tokens int64) string {
	if !s.hasTokens() {
		return ""
	}
	return english.Sprint(tokens)
}

// Tokens gives both counts: "8,100 in, 96 out". It is "" if no tokens were reported.
func (s Sum) Tokens() string {
	if !s.hasTokens() {
		return ""
	}
	return s.Input() + " in, " + s.Output() + " out"
}

var budgetNames = map[string]string{"total": "Total budget", "perDay": "Today's budget (UTC)", "perBead": "Bead's budget"}

// BudgetName names a budget, as a label.
func BudgetName(b client.BudgetUse) string { return cmp.Or(budgetNames[b.Name], b.Name) }

// BudgetSpent says how much of a budget is spent: "$12.40 of $200.00".
func BudgetSpent(b client.BudgetUse) string {
	if b.Unpriced > 0 && b.SpentUsd == 0 {
		return "an unknown part of " + Setting(&b.LimitUsd)
	}
	return amount(b.SpentUsd, b.Unpriced) + " of " + Setting(&b.LimitUsd)
}

// GroupName names a group. Only that of the beads under no epic has no key.
func GroupName(g client.UsageGroup) string { return cmp.Or(g.Key, "(no epic)") }
