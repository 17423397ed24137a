package beadsfile_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/testkit"
)

// file is what a text holds, read in full.
type file struct {
	Beads    []*beadsfile.Entry
	Records  []beadsfile.Record
	Warnings []string
}

func inFull(s *beadsfile.Skimmed) *file {
	return &file{slices.Collect(s.Entries(s.Beads)), s.Records, s.Warnings}
}

func read(t *testing.T, text string) *file {
	t.Helper()
	skimmed, err := beadsfile.Skim(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return inFull(skimmed)
}

func TestFilesAsPeopleSaveThemReadAsCleanOnes(t *testing.T) {
	t.Parallel()
	const clean = `{"id":"a","title":"café"}` + "\n" + `{"id":"b","title":"B"}` + "\n"
	want := read(t, clean)
	for name, text := range map[string]string{
		"byte-order mark":  "\uFEFF" + clean,
		"UTF-16":           testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"blank lines":      clean + "\n \t\n",
	} {
		if diff := cmp.Diff(want, read(t, text)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestUntidyValuesAreNormalisedOrLeftOut(t *testing.T) {
	t.Parallel()
	day := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		fields string
		want   func(*bead.Bead)
		warns  string
	}{
		{`"status":"In Progress","issue_type":"Bug"`, func(b *bead.Bead) { b.Status, b.Type = bead.InProgress, bead.Bug }, ""},
		{`"status":"Deleted"`, func(b *bead.Bead) { b.Status = bead.Tombstone }, ""},
		{`"spec_id":"s","metadata":{"n": 1.0}`, func(b *bead.Bead) { b.SpecID, b.Metadata = "s", []byte(`{"n": 1.0}`) }, ""},
		{`"metadata":{"heddle":{"since":"2026-01-02 00:00:00 +0000","stamps":{}}}`, func(*bead.Bead) {}, ""},
		{`"priority":"P1"`, func(b *bead.Bead) { b.Priority = 1 }, ""},
		{`"priority":"3"`, func(b *bead.Bead) { b.Priority = 3 }, ""},
		{`"priority":1.0`, func(b *bead.Bead) { b.Priority = 1 }, ""},
		{`"priority":9`, func(b *bead.Bead) { b.Priority = 4 }, "counts as 4"},
		{`"priority":"high"`, func(b *bead.Bead) { b.Priority = 2 }, "counts as 2"},
		{`"Notes":"x","updatedAt":"2026-01-02"`, func(*bead.Bead) {}, ""},
		{`"notes":"a\u0000b\ud800\u0041\n"`, func(b *bead.Bead) { b.Notes = "a\uFFFDb\uFFFDA\n" }, ""},
		{`"notes":{"a":1}`, func(*bead.Bead) {}, "notes"},
		{`"labels":["x","y","x"]`, func(b *bead.Bead) { b.Labels = []string{"x", "y"} }, ""},
		{`"labels":"x"`, func(b *bead.Bead) { b.Unreadable = `labels "x" is not a list` }, "not a list"},
		{`"wisp":true,"pinned":false`, func(b *bead.Bead) { b.Unlisted = true }, ""},
		{`"estimated_minutes":1e12`, func(*bead.Bead) {}, "estimated_minutes"},
		{`"defer_until":"2026-01-02"`, func(b *bead.Bead) { b.DeferUntil = day }, ""},
		{`"defer_until":"2026/1/2 01:00:00 +0100"`, func(b *bead.Bead) { b.DeferUntil = day }, ""},
		{`"created_at":"2026-01-01T19:00:00.000000123-05:00"`, func(b *bead.Bead) { b.CreatedAt = day.Add(123) }, ""},
		{`"created_at":"0001-01-01T00:00:00-08:00"`, func(*bead.Bead) {}, ""},
		{`"due_at":"01/02/2026"`, func(*bead.Bead) {}, "due_at"},
		{
			`"dependencies":[{"depends_on_id":""},7,{"depends_on_id":"b","type":"Related","metadata":{"k":1}},{"depends_on_id":"b","type":"blocks"}]`,
			func(b *bead.Bead) {
				b.Edges = []bead.Edge{{Target: "b", Type: "related", Metadata: `{"k":1}`}}
				b.Unreadable = `the dependency {"depends_on_id":""} is not an edge with an id in depends_on_id`
			}, "dependency",
		},
		{`"comments":[{"id":3,"text":"hi"},null]`, func(b *bead.Bead) { b.Comments = []bead.Comment{{ID: "3", Text: "hi"}} }, "comment"},
	} {
		file := read(t, `{"id":"a","title":"A",`+c.fields+`}`)
		want := bead.Bead{ID: "a", Title: "A", Status: bead.Open, Type: bead.Task}
		c.want(&want)
		if diff := cmp.Diff(want, file.Beads[0].Bead); diff != "" {
			t.Errorf("%s:\n%s", c.fields, diff)
		}
		warnings := strings.Join(file.Warnings, "\n")
		if strings.HasPrefix(warnings, "line 1: a: ") != (c.warns != "") || !strings.Contains(warnings, c.warns) {
			t.Errorf("%s: warnings are %q, want %q", c.fields, warnings, c.warns)
		}
	}
}

func TestARefusalNamesTheLineAndTheCause(t *testing.T) {
	t.Parallel()
	for want, line := range map[string]string{
		"not JSON":              `{"id":"b",`,
		"max depth":             strings.Repeat("[", 1<<20),
		"not a JSON object":     `[1]`,
		`no "id"`:               `{"title":"B"}`,
		`b has no "title"`:      `{"id":"b"}`,
		`"soon" is not a stamp`: `{"id":"b","title":"B","metadata":{"heddle":{"stamps":{"title":"soon"}}}}`,
		"output is not JSON":    `{"id":"b","title":"B","metadata":{"heddle":{"stamps":{},"output":"{"}}}`,
		"no kind of hold":       `{"id":"b","title":"B","metadata":{"heddle":{"stamps":{},"hold":{"kind":"x"}}}}`,
		"git conflict marker":   "<<<<<<< HEAD",
		"not UTF-8":             `{"id":"b","title":"caf` + "\xe9" + `"}`,
		"limit of 255 bytes":    `{"title":"B","id":"` + strings.Repeat("b", 256) + `"}`,
		"limit of 16 MiB":       strings.Repeat("x", beadsfile.MaxLineBytes+1),
		`"01/02/2026" is ambig`: `{"id":"b","title":"B","defer_until":"01/02/2026"}`,
	} {
		_, err := beadsfile.Skim(strings.NewReader(`{"id":"a","title":"A"}` + "\n\n" + line + "\n"))
		if problem.Code(err) == "" || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a problem on line 3 with %q", err, want)
		}
	}
}

func TestAFailedReadIsNotBlamedOnTheLineItCut(t *testing.T) {
	t.Parallel()
	cause := errors.New("connection lost")
	_, err := beadsfile.Skim(io.MultiReader(strings.NewReader(`{"id":"a","ti`), iotest.ErrReader(cause)))
	if !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestEveryLineOfABeadIsKept(t *testing.T) {
	t.Parallel()
	file := read(t, `{"id":"a","title":"old"}`+"\n"+`{"id":"a","title":"new","updated_at":"2026-01-01"}`)
	if len(file.Beads) != 2 || !slices.Equal(file.Warnings, []string{"line 2: a is also on line 1"}) {
		t.Errorf("got %+v", file)
	}
}

func TestLinesThatAreNoBeadsAreKeptByKey(t *testing.T) {
	t.Parallel()
	memory := beadsfile.Memory{Key: "tests", Value: `run "make" <first>`}.Record()
	file := read(t, string(memory.Source)+"\n"+`{"_type":"note","n":1}`+"\n"+`{ "n": 1.0, "_type": "note" }`+"\n"+`{"_schema":"1"}`)
	if len(file.Beads) != 0 || len(file.Records) != 4 || file.Records[1].Key != file.Records[2].Key || file.Records[0].Key != memory.Key {
		t.Fatalf("got %+v", file)
	}
	if m, ok := file.Records[0].Memory(); m.Key != "tests" || m.Value != `run "make" <first>` || !ok {
		t.Errorf("the memory is %+v, %v", m, ok)
	}
	if _, ok := file.Records[1].Memory(); ok {
		t.Error("a note is taken for a memory")
	}
}

func TestSameJSONIgnoresSpellingAndNothingElse(t *testing.T) {
	t.Parallel()
	for pair, want := range map[[2]string]bool{
		{`{"a":"<","b":[1.0]}`, `{ "b": [1], "a": "\u003c" }`}: true,
		{`[9007199254740993]`, `[9007199254740992]`}:           false,
		{`[1,2]`, `[2,1]`}: false,
		{`{`, `[`}:         false,
	} {
		if got := bead.SameJSON([]byte(pair[0]), []byte(pair[1])); got != want {
			t.Errorf("%q: got %v", pair, got)
		}
	}
}

func BenchmarkRead100000Lines(b *testing.B) {
	var file strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&file, `{"id":"b-%d","title":"Bead %[1]d","description":"First line.\nSecond line.","status":"open","priority":2,"issue_type":"task",`+
			`"created_at":"2026-01-01T10:00:00.123456789-05:00","updated_at":"2026-01-01T15:00:00Z","labels":["x","y"],`+
			`"dependencies":[{"issue_id":"b-%[1]d","depends_on_id":"b-%d","type":"blocks","created_at":"2026-01-01T15:00:00Z"}]}`+"\n", i, i/2)
	}
	b.SetBytes(int64(file.Len()))
	b.ReportAllocs()
	for b.Loop() {
		inFull(testkit.Must(beadsfile.Skim(strings.NewReader(file.String()))))
	}
}
