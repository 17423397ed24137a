package param_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

// read decodes and checks an entry as a heddle.yaml has it.
func read(text string) (param.Values, error) {
	var entry struct {
		Params param.Values `json:"params"`
		Matrix param.Matrix `json:"matrix"`
	}
	doc, err := yamldoc.Parse("", []byte(text))
	if err == nil {
		err = doc.Decode(&entry)
	}
	if err == nil {
		err = entry.Params.Check()
	}
	if err == nil && entry.Matrix != nil {
		err = entry.Matrix.Check(entry.Params)
	}
	return entry.Params, err
}

func TestAValueKeepsItsTypeAndItsText(t *testing.T) {
	for written, want := range map[string][2]string{ // as JSON, and as a variable
		`0.10`: {`0.10`, `0.10`}, `1e-3`: {`1e-3`, `1e-3`}, `-0`: {`-0`, `-0`}, `9007199254740993`: {`9007199254740993`, `9007199254740993`},
		`010`: {`"010"`, `010`}, `"010"`: {`"010"`, `010`}, `"8"`: {`"8"`, `8`}, `true`: {`true`, `true`}, `"true"`: {`"true"`, `true`}, `no`: {`"no"`, `no`},
		`""`: {`""`, ``}, `"null"`: {`"null"`, `null`}, `2030-01-31`: {`"2030-01-31"`, `2030-01-31`}, `"<a> \"b\" $(c)\n\u00fc"`: {`"<a> \"b\" $(c)\nü"`, "<a> \"b\" $(c)\nü"},
	} {
		values, err := read("params:\n  a-b: " + written)
		set := values.Set()
		if env := set.Env(); err != nil || string(set) != `{"a-b":`+want[0]+`}` || len(env) != 1 || env["HEDDLE_PARAM_A_B"] != want[1] {
			t.Errorf("%s gives %s, %q, %v", written, set, env, err)
		}
		sent, _ := json.Marshal(values)
		if again, err := param.Parse(string(sent)); err != nil || again != set {
			t.Errorf("%s comes back from %s as %s, %v", written, sent, again, err)
		}
	}
}

func TestWhatCouldNotReachAWorkerOrBeToldApartIsRefused(t *testing.T) {
	var huge strings.Builder
	for i := range 70 { // The product overflows any integer.
		fmt.Fprintf(&huge, "k%d: [1, 2], ", i)
	}
	for text, want := range map[string]string{
		`params: {rate: 1, RATE: 2}`:                       "both be the variable HEDDLE_PARAM_RATE",
		`{params: {a-b: 1}, matrix: {a_b: [1]}}`:           "both be the variable HEDDLE_PARAM_A_B",
		`{params: {a: 1}, matrix: {a: [1]}}`:               "in params too",
		`params: {"A=1": 1}`:                               "cannot name a parameter",
		`params: {"a\n": 1}`:                               "cannot name a parameter",
		`params: {a: "\0"}`:                                "NUL",
		`params: {a: }`:                                    "no value",
		`params: {a: [1, 2]}`:                              "under matrix",
		`params: {a: ` + strings.Repeat("x", 17<<10) + `}`: "at most 16 KiB",
		`matrix: {}`:                                       "it is empty",
		`matrix: {a: []}`:                                  "no values",
		`matrix: {a: [8, "8"]}`:                            "listed twice",
		`matrix: {a: [{b: 1}]}`:                            "a value is a number",
		`matrix: {` + huge.String() + `}`:                  "more than the limit of 10000",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestEachCombinationHasASlugOfItsOwnThatCanNameAFolder(t *testing.T) {
	var values []param.Value
	for _, text := range []string{"", ".", "..", "../x", "a/b", "a_b", "a b", "adam", "Adam", "1", "1.0", "1.b-2", "2.b-1", "-1", "ü", "é", "x.", strings.Repeat("y", 300), strings.Repeat("y", 301)} {
		values = append(values, param.Text(text))
	}
	folder, seen := regexp.MustCompile(`^[a-z0-9_.-]{1,112}[^.]$`), map[string]bool{}
	for _, matrix := range []param.Matrix{{"a": values}, {"a": values, "b": values}} {
		for _, c := range matrix.Combinations() {
			if slug := c.Slug(); seen[slug] || !folder.MatchString(slug) {
				t.Errorf("%s has the slug %q", c.Describe(), slug)
			}
			seen[c.Slug()] = true
		}
	}
	// These are in stored ids, so they must never change.
	for want, c := range map[string]param.Values{
		"batch-8.learning_rate-1e-3": {"learning-rate": "1e-3", "Batch": "8"},
		"model-org_net.h2d265ed6b1":  {"model": `"Org/Net"`},
	} {
		if got := c.Slug(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzAcceptedParametersAreStableAndNameAFolder(f *testing.F) {
	f.Add(`{"rate": 1e-3, "learning-rate": "../\u00fc\n", "on": true}`)
	f.Add(`{"a": "\ud800", "a": 0.10}`)
	folderName := regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]{0,119}$`)
	f.Fuzz(func(t *testing.T, text string) {
		set, err := param.Parse(text)
		if err != nil || set == "" {
			return
		}
		if again, err := param.Parse(string(set)); err != nil || again != set {
			t.Errorf("%s is read again as %s, with %v", set, again, err)
		}
		if slug := set.Values().Slug(); !folderName.MatchString(slug) {
			t.Errorf("%s has the slug %q", set, slug)
		}
		for name, value := range set.Env() {
			if strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
				t.Errorf("%q=%q cannot be in an environment", name, value)
			}
		}
	})
}
