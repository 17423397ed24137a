package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/support/inert"
	"github.com/heddle-run/heddle/internal/testkit"
)

func FuzzNoTextReachesATerminalWithItsControls(f *testing.F) {
	f.Add(hostile)
	f.Add("\x1b[31mred\x1b[0m\r50%\t\xc2\x1b[m\x9b")
	f.Fuzz(func(t *testing.T, text string) {
		for name, safe := range map[string]Safe{"Text": Text(text), "Log": Log(text), "Indent": Indent("  ", text), "Line": Line(text)} {
			unsafe := func(r rune) bool { return inert.IsControl(r) && (name == "Line" || r != '\n' && r != '\t') }
			if !utf8.ValidString(string(safe)) || strings.ContainsFunc(string(safe), unsafe) {
				t.Errorf("%s gave %q", name, safe)
			}
		}

		encoded := testkit.Must(json.Marshal(text))
		escaped := SafeJSON(encoded)
		var want, got string
		err := errors.Join(json.Unmarshal(encoded, &want), json.Unmarshal(escaped, &got))
		if err != nil || got != want || bytes.ContainsFunc(escaped, inert.IsControl) {
			t.Errorf("SafeJSON gave %q: %v", escaped, err)
		}
	})
}
