package db

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Paging asks for one page of a list.
type Paging struct {
	After string // a cursor, or "" for the start
	Limit int
}

// Page is part of a list.
type Page[T any] struct {
	Items []T
	Next  string // "" on the last page
}

// Fetch is how many rows to ask for: one more shows whether another page follows.
func (p Paging) Fetch() int { return p.Limit + 1 }

// Position reads the cursor into the sort key that it was made from. With no cursor, key stays as it is.
func (p Paging) Position(key any) error {
	if p.After == "" {
		return nil
	}
	text, err := base64.RawURLEncoding.DecodeString(p.After)
	hasNUL := strings.Contains(strings.ReplaceAll(string(text), `\\`, ""), `\u0000`) // An escaped backslash begins no escape.
	if err != nil || json.Unmarshal(text, key) != nil || hasNUL {
		return problem.Invalidf("after=%.100q is not a cursor that this list gave", p.After)
	}
	return nil
}

// PageOf cuts fetched rows down to a page, whose cursor holds the last one's sort key.
func PageOf[T, K any](p Paging, rows []T, key func(T) K) Page[T] {
	if len(rows) <= p.Limit {
		return Page[T]{Items: rows}
	}
	text, _ := json.Marshal(key(rows[p.Limit-1])) // Keys are numbers and strings, which always encode.
	return Page[T]{Items: rows[:p.Limit], Next: base64.RawURLEncoding.EncodeToString(text)}
}

// NotNull returns an empty list for a nil one, which Postgres and JSON would take for null.
func NotNull[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
