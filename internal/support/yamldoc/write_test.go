package yamldoc_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/support/inert"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestJSONIsWrittenAsPlainYAMLInItsOwnOrder(t *testing.T) {
	got := testkit.Must(yamldoc.FromJSON([]byte(`{"seed": 9007199254740993, "phases": [{"ratio": 0.5, "kill": true, "command": ["sh", "1"]}]}`)))
	if want := "seed: 9007199254740993\nphases:\n  - ratio: 0.5\n    kill: true\n    command: [sh, \"1\"]\n"; string(got) != want {
		t.Errorf("got:\n%s", got)
	}
}

func FuzzTextThatIsWrittenAsYAMLReadsBackTheSameAndHasNoControls(f *testing.F) {
	for _, text := range []string{
		"", " a ", "null", "~", "no", "1.10", "a: b", "#", "[a, b]", "<<", "=======", "*a", "it's \"so\"", `a\b`, "\n  two\nlines\n",
		"\x1b[2J\x7f\u0085\u202e\u2028\ufeff\ufffe\u00a0", "名前 🧵", strings.Repeat("long  words ", 200), strings.Repeat("a \u00a0", 200),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "")
		want := map[string]any{"list": []any{text}, "value": text, "map": map[string]any{text: "key"}}
		written := testkit.Must(yamldoc.FromJSON(testkit.Must(json.Marshal(want))))
		var got map[string]any
		doc, err := yamldoc.Parse("", written)
		if err == nil {
			err = doc.Decode(&got)
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" || inert.Escape(string(written), "\n") != string(written) {
			t.Errorf("%q: %v\n%s", written, err, diff)
		}
	})
}
