package usage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// Price is in US dollars for a million tokens.
type Price struct {
	Input       *float64 `json:"input,omitempty"`
	CachedInput *float64 `json:"cachedInput,omitempty"` // nil: the same as Input
	Output      *float64 `json:"output,omitempty"`
}

// Prices are by the name of a model or of a worker.
type Prices map[string]Price

// Check refuses a price that lacks a part, which would make those tokens free.
func (p Prices) Check() error {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if p[name].Input == nil || p[name].Output == nil {
			return problem.Invalidf("it needs both input and output, in US dollars for a million tokens").At(name)
		}
	}
	return nil
}

// Find gives the price of the first of the names that has one.
func (p Prices) Find(names ...string) (Price, bool) {
	for _, name := range names {
		if price, found := p[name]; found && name != "" {
			return price, true
		}
	}
	return Price{}, false
}

// Cost gives the reported cost, or else that of the tokens, or nil if any of them has no price.
// A model that has none of its own takes the price of the first of the fallbacks that has one.
func (p Prices) Cost(r Reported, fallbacks ...string) *float64 {
	if r.CostUSD != nil || len(r.Models) == 0 {
		return r.CostUSD
	}
	var cost float64
	for _, t := range r.Models {
		price, found := p.Find(append([]string{t.Model}, fallbacks...)...)
		if !found {
			return nil
		}
		cost += float64(t.Input-t.CachedInput)*ptr.OrZero(price.Input) +
			float64(t.CachedInput)*ptr.OrZero(cmp.Or(price.CachedInput, price.Input)) +
			float64(t.Output+t.Thinking)*ptr.OrZero(price.Output)
	}
	return new(min(cost/1e6, maxCost))
}
