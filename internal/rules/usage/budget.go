package usage

// Budget is a project's limits, in US dollars. Each is optional.
type Budget struct {
	Total   *float64 `json:"total,omitempty"`
	PerDay  *float64 `json:"perDay,omitempty"`
	PerBead *float64 `json:"perBead,omitempty"`
}
