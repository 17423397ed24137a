// Package usage owns what attempts cost: what a tool or a worker reports, the prices of tokens, and budgets.
// Amounts are US dollars. Values go in and decisions come out; it knows no SQL, HTTP or clock.
package usage

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// These bound one attempt's usage, so that sums cannot overflow.
const (
	maxCost       = 1e9
	maxTokens     = 1e12
	maxModels     = 100
	maxModelBytes = 200
)

// Reported is what one attempt says that it used. What is left out is unknown. It is stored and sent in this form.
type Reported struct {
	CostUSD *float64 `json:"costUsd,omitempty"`
	Models  []Tokens `json:"models,omitempty"`
}

// Tokens is what one model read and wrote.
type Tokens struct {
	Model       string `json:"model,omitempty"` // "" if the tool does not name it
	Input       int64  `json:"inputTokens"`     // cached ones included
	CachedInput int64  `json:"cachedInputTokens,omitempty"`
	Output      int64  `json:"outputTokens"`
	Thinking    int64  `json:"thinkingTokens,omitempty"` // billed as output, by a tool that leaves them out of that
}

// IsZero reports whether nothing is known.
func (r Reported) IsZero() bool { return r.CostUSD == nil && len(r.Models) == 0 }

// Cleaned returns the usage with values that can be stored and summed. A negative one is unknown, since it must not pay anything back.
func (r Reported) Cleaned() (clean Reported) {
	if r.CostUSD != nil && *r.CostUSD >= 0 {
		clean.CostUSD = new(min(*r.CostUSD, maxCost))
	}
	if len(r.Models) > maxModels || slices.ContainsFunc(r.Models, func(t Tokens) bool { return min(t.Input, t.CachedInput, t.Output, t.Thinking) < 0 }) {
		return clean
	}
	for _, t := range r.Models {
		input := min(t.Input, maxTokens)
		clean.Models = append(clean.Models, Tokens{
			Model: problem.Clean(t.Model, maxModelBytes), Input: input, CachedInput: min(t.CachedInput, input), Output: min(t.Output, maxTokens), Thinking: min(t.Thinking, maxTokens),
		})
	}
	return clean
}

// Sum adds up the tokens of all models.
func (r Reported) Sum() (input, output int64) {
	for _, t := range r.Models {
		input += t.Input
		output += t.Output
	}
	return input, output
}

// Stated is the key usage of a result file.
type Stated struct {
	CostUSD     *float64 `json:"costUsd"`
	Input       *int64   `json:"inputTokens"`
	CachedInput *int64   `json:"cachedInputTokens"`
	Output      *int64   `json:"outputTokens"`
}

// Check refuses a negative value.
func (s *Stated) Check() error {
	if s == nil {
		return nil
	}
	for _, field := range []struct {
		name     string
		negative bool
	}{
		{"costUsd", ptr.OrZero(s.CostUSD) < 0},
		{"inputTokens", ptr.OrZero(s.Input) < 0},
		{"cachedInputTokens", ptr.OrZero(s.CachedInput) < 0},
		{"outputTokens", ptr.OrZero(s.Output) < 0},
	} {
		if field.negative {
			return problem.Invalidf("cannot be negative").At(field.name)
		}
	}
	return nil
}

// Reported gives what the file says in the form that a tool's report has.
func (s *Stated) Reported() Reported {
	r := Reported{CostUSD: s.CostUSD}
	if s.Input != nil || s.Output != nil {
		r.Models = []Tokens{{Input: ptr.OrZero(s.Input), CachedInput: ptr.OrZero(s.CachedInput), Output: ptr.OrZero(s.Output)}}
	}
	return r.Cleaned()
}

// Dollars writes an amount to the cent. One below a cent keeps two significant digits, so that only zero reads as zero.
func Dollars(amount float64) string {
	if amount <= 0 || amount >= 0.01 {
		return fmt.Sprintf("$%.2f", amount)
	}
	decimals := 1 - int(math.Floor(math.Log10(amount)))
	return "$" + strings.TrimRight(fmt.Sprintf("%.*f", decimals, amount), "0")
}
