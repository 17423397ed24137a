package yamldoc_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/oapi-codegen/nullable"
	"golang.org/x/text/encoding/unicode"

	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
	"github.com/heddle-run/heddle/internal/testkit"
)

type project struct {
	Settings
	*Extras

	Name     string `json:"name"`
	Internal string `json:"-"`
}

type Settings struct {
	Name        int                       `json:"name"` // hidden by project's
	Workers     map[string]worker         `json:"workers,omitempty"`
	Enabled     *bool                     `json:"enabled"`
	MaxAttempts int32                     `json:"maxAttempts"`
	Seed        uint64                    `json:"seed"`
	Rate        float64                   `json:"rate"`
	Count       span                      `json:"count"`
	Reviewer    nullable.Nullable[worker] `json:"reviewer"`
}

type Extras struct {
	Output any             `json:"output"`
	Raw    json.RawMessage `json:"raw"`
	Pair   [2]int          `json:"pair"`
	Ports  map[int]string  `json:"ports"`
	Level  level           `json:"level"`
}

type worker struct {
	Command []string          `json:"command"`
	Env     map[string]string `json:"env"`
	Timeout duration          `json:"timeout"`
}

type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%s is not a duration", text)
	}
	*d = duration(parsed)
	return nil
}

// level reads its own JSON, and wants a string.
type level string

func (l *level) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*string)(l)) }

// span is a number, or a mapping with a min and a max.
type span struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

func (s *span) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &s.Min) == nil {
		s.Max = s.Min
		return nil
	}
	type plain span
	if err := json.Unmarshal(data, (*plain)(s)); err != nil {
		return err
	}
	if s.Max < s.Min {
		return problem.Invalidf("is below min").At("max")
	}
	return nil
}

func read(name, text string) (project, error) {
	var p project
	doc, err := yamldoc.Parse(name, []byte(text))
	if err != nil {
		return p, err
	}
	return p, doc.Decode(&p)
}

// Each document must give what encoding/json makes of its plain equivalent.
func TestDocumentsAreReadAsTheirJSONEquivalents(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ doc, json string }{
		"empty":            {"", `{}`},
		"only comments":    {"# nothing\n---\n", `{}`},
		"nulls":            {"name:\nenabled: ~\nworkers: null\ncount:", `{}`},
		"empty documents":  {"---\n---\nname: a\n---\n# end\n", `{"name": "a"}`},
		"text as written":  {"name: 1.10\nworkers: {w: {env: {N: 010, B: no, D: 2024-01-02, X: 0x1F}, command: [true, 1e3]}}", `{"name": "1.10", "workers": {"w": {"env": {"N": "010", "B": "no", "D": "2024-01-02", "X": "0x1F"}, "command": ["true", "1e3"]}}}`},
		"yes":              {"enabled: Yes", `{"enabled": true}`},
		"off":              {"enabled: off", `{"enabled": false}`},
		"leading zero":     {"maxAttempts: 010\nseed: 1_000\nrate: .5", `{"maxAttempts": 10, "seed": 1000, "rate": 0.5}`},
		"whole floats":     {"maxAttempts: 3.0\nseed: 1e3", `{"maxAttempts": 3, "seed": 1000}`},
		"other bases":      {"maxAttempts: 0x1e\nseed: 0o17", `{"maxAttempts": 30, "seed": 15}`},
		"largest number":   {"seed: 18446744073709551615", `{"seed": 18446744073709551615}`},
		"union as number":  {"count: +3", `{"count": 3}`},
		"union as mapping": {"count: {min: 1, max: 2}", `{"count": {"min": 1, "max": 2}}`},
		"own JSON as text": {"level: 1.10", `{"level": "1.10"}`},
		"nullable null":    {"reviewer:", `{"reviewer": null}`},
		"nullable value":   {"reviewer: {timeout: 1m, command: [1]}", `{"reviewer": {"timeout": "1m", "command": ["1"]}}`},
		"null in a map":    {"workers:\n  w:\n", `{"workers": {"w": {}}}`},
		"any value":        {"output: {a: [1, no, True, ~, '2', .5]}\nraw: {b: 1.10, a: x}", `{"output": {"a": [1, "no", true, null, "2", 0.5]}, "raw": {"b":1.10,"a":"x"}}`},
		"array and keys":   {`{pair: [1, 2], ports: {"80": web}}`, `{"pair": [1, 2], "ports": {"80": "web"}}`},
		"tab in a block":   {"name: |\n  a\n  \tb\n  <<<<<<< c\n", `{"name": "a\n\tb\n<<<<<<< c\n"}`},
		"merges": {
			"workers:\n  a: &a {command: [a], timeout: 1s}\n  b: &b {timeout: 2s, env: {K: v}}\n  c: {command: [c], <<: [*a, *b]}\n  d: *b",
			`{"workers": {"a": {"command": ["a"], "timeout": "1s"}, "b": {"timeout": "2s", "env": {"K": "v"}},
			  "c": {"command": ["c"], "timeout": "1s", "env": {"K": "v"}}, "d": {"timeout": "2s", "env": {"K": "v"}}}}`,
		},
		"JSON": {"\t{\n\t\"name\": \"a\\/b \\ud83d\\ude00\",\n\t\"workers\": {\"<<\": {}}\n}", `{"name": "a/b 😀", "workers": {"<<": {}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var want project
			if err := json.Unmarshal([]byte(c.json), &want); err != nil {
				t.Fatal(err)
			}
			got, err := read("heddle.yaml", c.doc)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// savedAs gives the ways in which editors save one text.
func savedAs(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"plain":     text,
		"CRLF":      crlf,
		"CR":        strings.ReplaceAll(text, "\n", "\r"),
		"BOM":       "\ufeff" + text,
		"UTF-16 LE": testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"UTF-16 BE": testkit.Must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)),
	}
}

func TestHowAFileWasSavedMakesNoDifference(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"seed: 1\nname: |\n  é/😀\n", "{\n\t\"name\": \"é\\/\\ud83d\\ude00\\n\"\n}\n"} {
		for form, saved := range savedAs(text) {
			if got, err := read("", saved); err != nil || got.Name != "é/😀\n" {
				t.Errorf("%s of %q gave %q, %v", form, text, got.Name, err)
			}
		}
	}
}

func TestAMistakeIsToldByLineKeyAndCause(t *testing.T) {
	t.Parallel()
	for doc, want := range map[string]string{
		"workers:\n  default:\n    comand: [a]":     `3: workers.default: unknown key "comand" (did you mean "command"?)`,
		"MAX_ATTEMPTS: 1":                           `1: unknown key "MAX_ATTEMPTS" (did you mean "maxAttempts"?)`,
		"naem: a":                                   `1: unknown key "naem" (did you mean "name"?)`,
		"reviewer:\n  image: a":                     `2: reviewer: unknown key "image" (the keys here are command, env, timeout)`,
		"{\n\"seed\": 1,\n\t\"sede\":\n2}":          `3: unknown key "sede" (did you mean "seed"?)`,
		"- a":                                       `1: expected a mapping (key: value), found a list`,
		"maxAttempts: 1.5":                          `1: maxAttempts: expected a whole number, found "1.5"`,
		"seed: 1.00000000000000000001":              `1: seed: expected a whole number, found "1.00000000000000000001"`,
		"maxAttempts: '3'":                          `1: maxAttempts: expected a whole number, found the text "3"; remove the quotes`,
		"maxAttempts: 3000000000":                   `1: maxAttempts: 3000000000 is out of range (-2147483648 to 2147483647)`,
		"seed: -1":                                  `1: seed: -1 is out of range (0 to 18446744073709551615)`,
		"rate: .nan":                                `1: rate: expected a number, found ".nan"`,
		"rate: 1e999":                               `1: rate: 1e999 is out of range`,
		"enabled: 1":                                `1: enabled: expected true or false, found "1"`,
		"pair: [1]":                                 `1: pair: expected a list of 2, found 1`,
		"ports: {web: a}":                           `1: ports: expected a whole number, found "web"`,
		"reviewer: {command: make all}":             `1: reviewer.command: expected a list, found "make all"; write it as [first, second]`,
		"reviewer:\n  command:\n  - echo a: b":      `3: reviewer.command.0: expected text, found a mapping; put text that has ": " or braces in quotes`,
		"reviewer: {command: [ls, ~]}":              `1: reviewer.command.1: this item is empty; remove it, or put it in quotes if it is text`,
		"reviewer:\n  timeout:\n    30":             `3: reviewer.timeout: 30 is not a duration`,
		"reviewer: {timeout: [1]}":                  `1: reviewer.timeout: expected text, found a list`,
		"count:\n  min: 2\n  max: 1":                `3: count.max: is below min`,
		"count:\n  min: 2\n  max: a":                `3: count.max: expected a whole number`,
		"reviewer:\n  env: {}\n\n  env: {}":         `4: reviewer: duplicate key "env" (first on line 2)`,
		"{\"name\": \"a\",\n\"name\": \"b\"}":       `2: duplicate key "name" (first on line 1)`,
		"name: a\n---\nname: b":                     `2: a second document starts here; only one is allowed`,
		"name: a\nreviewer:\n\tenv: {}":             `3: this line is indented with a tab; YAML needs spaces`,
		"reviewer:\n  timeout: 1s\n\tenv: {}\n":     `3: this line is indented with a tab; YAML needs spaces`,
		"name: a\n<<<<<<< HEAD\nseed: 1\n":          `2: this is a git conflict marker; resolve the conflict first`,
		"seed: 1\nname: \"a\\0\"":                   `2: name: text cannot hold a NUL character`,
		`{"name": "\u0000"}`:                        `1: name: text cannot hold a NUL character`,
		"name: !secret a":                           `1: name: unknown tag "!secret"; put text that starts with ! in quotes`,
		"name: {{ a }}":                             `1: name: a key must be text, not a mapping; put text that starts with { or [ in quotes`,
		"output: &a [*a]":                           `1: output.0: the alias "*a" is inside its own anchor`,
		"reviewer: {<<: 1}":                         `1: reviewer: << merges a mapping or a list of mappings, found "1"`,
		"seed: 1\nname: *b\nrate: 1":                `2: not valid YAML: unknown anchor 'b' referenced, in "name: *b"`,
		"name: \"a\nseed: 1\nrate: 1\n":             `1: not valid YAML: found unexpected end of stream, in "name: \"a"`,
		"seed: 1\npair: [1, 2\nrate: 1\n":           `2: not valid YAML: did not find expected ',' or ']', in "pair: [1, 2"`,
		"a:\n  b:\n    c: 1\n    d: 1\n   e: 1":     `5: not valid YAML: did not find expected key, in "e: 1"`,
		"{\n\t\"seed\": 1\n\t\"rate\": 1\n}":        `3: not valid JSON: invalid character '"' after object key:value pair`,
		"workers: {\"\\e[2J\": {timeout: \"\\a\"}}": `1: workers.\x1b[2J.timeout: \a is not a duration`,
	} {
		for form, saved := range savedAs(doc) {
			_, err := read("heddle.yaml", saved)
			if p, ok := errors.AsType[*problem.Error](err); !ok || p.Kind != problem.Invalid || p.Error() != "heddle.yaml:"+want {
				t.Errorf("%s of %q:\n got %v\nwant heddle.yaml:%s", form, doc, err, want)
				break
			}
		}
	}
}

func TestANamelessDocumentGivesOnlyTheLine(t *testing.T) {
	t.Parallel()
	_, err := read("", "seed: 1\nname: caf\xe9")
	if want := "line 2: this is not UTF-8 text; save the file as UTF-8"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestANullLeavesADefaultInPlace(t *testing.T) {
	t.Parallel()
	p := project{Name: "default"}
	if err := testkit.Must(yamldoc.Parse("", []byte("name:"))).Decode(&p); err != nil || p.Name != "default" {
		t.Errorf("got %q, %v", p.Name, err)
	}
}

func TestDocumentsPastALimitAreRefused(t *testing.T) {
	t.Parallel()
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	laughs := []string{"a0: &a0 []"}
	for i := 1; i < 30; i++ {
		laughs = append(laughs, fmt.Sprintf("a%d: &a%[1]d [%s]", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9)))
	}
	for name, doc := range map[string]string{
		"bytes":         strings.Repeat("#", yamldoc.MaxBytes+1),
		"laughs":        strings.Join(laughs, "\n"),
		"repeated text": "- &a " + strings.Repeat("x", 1<<17) + strings.Repeat("\n- *a", 129),
		"JSON depth":    nested(yamldoc.MaxDepth+1, ""),
		"YAML depth":    nested(yamldoc.MaxDepth+1, "a"),
		"depth by name": "- &a " + nested(60, "") + "\n- " + nested(60, "*a"),
	} {
		_, err := yamldoc.Parse("", []byte(doc))
		if p, ok := errors.AsType[*problem.Error](err); !ok || p.Kind != problem.TooLarge {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if _, err := yamldoc.Parse("", []byte(nested(yamldoc.MaxDepth, "a"))); err != nil {
		t.Errorf("at the limit of depth: %v", err)
	}
}

func TestALaterProblemIsLocated(t *testing.T) {
	t.Parallel()
	doc := testkit.Must(yamldoc.Parse("heddle.yaml", []byte(`# a project
workers:
  base: &base
    timeout: 1s
  v1.2:
    <<: *base
    command:
      - a
      - b
`)))
	for path, line := range map[string]int{
		"workers.base":           3,
		"workers.v1.2.command.1": 9,
		"workers.v1.2.command.2": 7,
		"workers.v1.2.timeout":   4,
		"workers.v1.2.image":     5,
		"dispatch.width":         2,
	} {
		found := problem.New(problem.Conflict, "cycle", "is wrong")
		found.Field = strings.Split(path, ".")
		want := &problem.Error{Kind: problem.Conflict, Code: "cycle", Detail: fmt.Sprintf("heddle.yaml:%d: %s: is wrong", line, path)}
		want.Mistakes, want.MistakeCount = []problem.Mistake{{Line: line, Field: found.Field, Detail: "is wrong"}}, 1
		if diff := cmp.Diff(error(want), doc.Locate(doc.Locate(found))); diff != "" {
			t.Error(diff)
		}
	}
	for _, err := range []error{nil, io.EOF, problem.Invalidf("has no field")} {
		if got := doc.Locate(err); !errors.Is(got, err) {
			t.Errorf("%v became %v", err, got)
		}
	}
}

func FuzzEveryErrorIsAPrintableProblemWithALine(f *testing.F) {
	for _, seed := range []string{
		"workers: {a: &a {command: [a], timeout: 1s}, b: {<<: *a}}\ncount: {min: 1}\noutput: [1, .5]",
		`{"name": "a", "pair": [1, 2], "reviewer": null, "raw": {}}`, "? [a]\n: b", "a: \x1b", "\xff\xfe\x00", "%YAML 1.1\n---",
	} {
		f.Add(seed)
	}
	wellFormed := regexp.MustCompile(`^f:[1-9]\d*: \PC+$`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read("f", text); err != nil && (problem.Code(err) == "" || !wellFormed.MatchString(err.Error())) {
			t.Errorf("got %q", err)
		}
	})
}
