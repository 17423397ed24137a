package peer

import (
	"encoding/json"
	"time"

	"github.com/heddle-run/heddle/internal/rules/usage"
)

// Remarks are the keys of a result file that count after any exit, and in a file that is refused.
type Remarks struct {
	// Usage is nil if the file has none. It is empty if the file has one that cannot be read, whose cost is then unknown.
	Usage   *usage.Reported
	RetryAt time.Time
}

// ReadRemarks reads each value by itself, so that a mistake in one loses no other.
func ReadRemarks(file []byte) (r Remarks) {
	var form struct {
		Usage   json.RawMessage `json:"usage"`
		RetryAt json.RawMessage `json:"retryAt"`
	}
	if DecodeResult(file, &form) != nil {
		return r
	}
	r.RetryAt = valueOf[time.Time](form.RetryAt)
	if form.Usage == nil || string(form.Usage) == "null" {
		return r
	}
	values := valueOf[map[string]json.RawMessage](form.Usage)
	stated := usage.Stated{
		CostUSD: valueOf[*float64](values["costUsd"]), Input: valueOf[*int64](values["inputTokens"]),
		CachedInput: valueOf[*int64](values["cachedInputTokens"]), Output: valueOf[*int64](values["outputTokens"]),
	}
	r.Usage = new(stated.Reported())
	return r
}

// valueOf gives the zero value for text that is not a T.
func valueOf[T any](text json.RawMessage) (zero T) {
	var value T
	if json.Unmarshal(text, &value) != nil {
		return zero
	}
	return value
}
