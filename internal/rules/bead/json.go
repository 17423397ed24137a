package bead

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// EncodeJSON returns a value as JSON, leaving <, > and & readable in a diff.
func EncodeJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Only strings, checked times and valid JSON come here.
	return strings.TrimSuffix(out.String(), "\n")
}

// CanonicalJSON returns one spelling for all spellings of a value, or nil if source is not JSON.
func CanonicalJSON(source []byte) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber() // As floats, different large integers would become equal.
	if !json.Valid(source) || decoder.Decode(&value) != nil {
		return nil
	}
	spelling, _ := json.Marshal(canonicalNumbers(value)) // A decoded value always encodes.
	return spelling
}

func canonicalNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = canonicalNumbers(item)
		}
	case []any:
		for i, item := range v {
			v[i] = canonicalNumbers(item)
		}
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
		}
	}
	return value
}

// SameJSON reports whether a and b are the same JSON value, however each is
// spaced, ordered and escaped.
func SameJSON(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	first := CanonicalJSON(a)
	return first != nil && bytes.Equal(first, CanonicalJSON(b))
}
