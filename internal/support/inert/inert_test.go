package inert

import (
	"strings"
	"testing"
)

func FuzzACellHoldsNoControlAndIsNoFormula(f *testing.F) {
	for _, text := range []string{"plain", "=1+1", "\t@x", "\x1b[2J\u202e\x9b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if cell := Cell(text); strings.ContainsFunc(cell, IsControl) || strings.IndexAny(cell, "=+-@") == 0 {
			t.Errorf("%q became %q", text, cell)
		}
	})
}
