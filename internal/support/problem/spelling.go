package problem

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func plainSpelling(name string) string { return separators.Replace(strings.ToLower(name)) }

// Distance counts the edits that turn one name into another. Case and separators cost nothing.
func Distance(a, b string) int {
	return levenshtein.ComputeDistance(plainSpelling(a), plainSpelling(b))
}

// Resembles reports whether typed is name, or so near that it was surely meant to be. Case
// and separators cost nothing, and one letter in four may differ, but not the first.
func Resembles(typed, name string) bool {
	typed, name = plainSpelling(typed), plainSpelling(name)
	slack := len(name) / 4
	if len(typed) > len(name)+slack || !strings.HasPrefix(typed, name[:1]) {
		return false
	}
	return Distance(typed, name) <= slack
}
