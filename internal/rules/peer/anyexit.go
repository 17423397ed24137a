package peer

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/usage"
)

// AnyExitResult is the part of a result file that counts after any exit, and in a file that is refused.
type AnyExitResult struct {
	// Usage is nil if the file has none. It is empty if the file has one that cannot be read, whose cost is then unknown.
	Usage   *usage.Reported
	RetryAt time.Time
	// BadRetryAt is true if the file has a retryAt that is no time.
	BadRetryAt bool
	Question   string
}

// anyExitKeys is that part as it was written.
type anyExitKeys struct {
	Usage    json.RawMessage `json:"usage,omitempty"`
	RetryAt  json.RawMessage `json:"retryAt,omitempty"`
	Question json.RawMessage `json:"question,omitempty"`
}

// KeepAnyExitKeys returns a result file with only that part, or nil if it has none.
func KeepAnyExitKeys(file []byte) []byte {
	var form anyExitKeys
	text, err := ResultText(file)
	// Storable would change other bytes too, and a secret that has those would no longer be found.
	text = bytes.ReplaceAll(text, []byte{0}, []byte("\uFFFD"))
	if err != nil || json.Unmarshal(text, &form) != nil || len(form.Usage)+len(form.RetryAt)+len(form.Question) == 0 {
		return nil
	}
	text, _ = json.Marshal(form) // The values were just read as JSON.
	return text
}

// ReadAnyExitResult reads each value by itself, so that a mistake in one loses no other.
func ReadAnyExitResult(file []byte) (r AnyExitResult) {
	var form anyExitKeys
	if DecodeResult(file, &form) != nil {
		return r
	}
	r.RetryAt, r.Question = valueOf[time.Time](form.RetryAt), strings.TrimSpace(valueOf[string](form.Question))
	r.BadRetryAt = given(form.RetryAt) && r.RetryAt.IsZero()
	if !given(form.Usage) {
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

func given(value json.RawMessage) bool { return value != nil && string(value) != "null" }

// valueOf gives the zero value for text that is not a T.
func valueOf[T any](text json.RawMessage) (zero T) {
	var value T
	if json.Unmarshal(text, &value) != nil {
		return zero
	}
	return value
}
