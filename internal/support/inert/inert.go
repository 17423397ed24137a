// Package inert owns the escaping that keeps users' text from being acted on by a terminal or a spreadsheet.
package inert

import (
	"strconv"
	"strings"
	"unicode"
)

// IsControl reports whether a terminal acts on r: it is a control, or it reorders the text after it.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
}

// Escape spells out, as in \x1b, each character that a terminal would act on, except those in keep.
func Escape(text, keep string) string {
	var out strings.Builder
	for _, r := range text {
		if IsControl(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Cell escapes text for a CSV file, so that a terminal does not act on it and a spreadsheet does not take it for a formula.
func Cell(text string) string {
	text = Escape(text, "")
	if strings.IndexAny(text, "=+-@") == 0 {
		return "'" + text
	}
	return text
}
