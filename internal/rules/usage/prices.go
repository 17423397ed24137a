package usage

// Price is in US dollars for a million tokens.
type Price struct {
	Input       *float64 `json:"input,omitempty"`
	CachedInput *float64 `json:"cachedInput,omitempty"` // nil: the same as Input
	Output      *float64 `json:"output,omitempty"`
}

// Prices are by the name of a model or of a worker.
type Prices map[string]Price
