// Package usage owns what attempts cost: what a tool or a worker reports, the prices of tokens, and budgets.
// Values go in and decisions come out; it knows no SQL, HTTP or clock.
package usage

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
}
