package problem

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Resembles reports whether typed is name, or so near that it was surely meant to be. Case
// and separators cost nothing, and one letter in four may differ, but not the first.
func Resembles(typed, name string) bool {
	typed, name = separators.Replace(strings.ToLower(typed)), separators.Replace(strings.ToLower(name))
	slack := len(name) / 4
	if len(typed) > len(name)+slack || !strings.HasPrefix(typed, name[:1]) {
		return false
	}
	return levenshtein.ComputeDistance(typed, name) <= slack
}
