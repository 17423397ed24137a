package beadsfile_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/testkit"
)

const untidy = `{"id":"a","mine":[1, 2],"title":"\u0041","status":"Open","priority":"P1","updated_at":"2026-01-01T10:00:00.123456789+01:00",` +
	`"labels":["x","x","y"],"dependencies":[{"depends_on_id":""},{"depends_on_id":"p","type":"parent-child"},` +
	`{"depends_on_id":"b", "type":"blocks"},{"depends_on_id":"b","type":"related"}],"comments":[{"id":1, "text":"hi"}],` +
	`"parent":"p","dependency_count":1,"comment_count":1}`

func TestAnEditChangesOnlyItsOwnPartOfTheLine(t *testing.T) {
	t.Parallel()
	noon := time.Date(2026, 2, 1, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		edit    func(*bead.Bead)
		changes []string // old, new, …
	}{
		"storing": {func(b *bead.Bead) {
			b.UpdatedAt = b.UpdatedAt.Truncate(time.Microsecond)
			slices.Reverse(b.Labels)
			slices.Reverse(b.Edges)
		}, nil},
		"closing": {
			func(b *bead.Bead) { b.Status, b.ClosedAt = bead.Closed, noon },
			[]string{`"Open"`, `"closed"`, `"labels"`, `"closed_at":"2026-02-01T12:00:00Z","labels"`},
		},
		"deleting": {
			func(b *bead.Bead) { b.Status, b.DeletedBy = bead.Tombstone, "me" },
			[]string{`"Open"`, `"tombstone"`, `"parent":`, `"deleted_by":"me","original_type":"task","parent":`},
		},
		"labelling": {func(b *bead.Bead) { b.Labels = []string{"y", "<z>"} }, []string{`"x","x","y"`, `"y","<z>"`}},
		"unlinking": {
			func(b *bead.Bead) { b.Edges = b.Edges[:1] },
			[]string{`,{"depends_on_id":"b", "type":"blocks"},{"depends_on_id":"b","type":"related"}`, ``, `"dependency_count":1`, `"dependency_count":0`},
		},
		"moving": {
			func(b *bead.Bead) { b.Edges[0].Target = "q" },
			[]string{
				`{"depends_on_id":"p","type":"parent-child"},`, ``, `"parent":"p"`, `"parent":"q"`,
				`"related"}`, `"related"},{"issue_id":"a","depends_on_id":"q","type":"parent-child"}`,
			},
		},
		"commenting": {
			func(b *bead.Bead) { b.Comments = append(b.Comments, bead.Comment{ID: "2", Author: "me", Text: "hi"}) },
			[]string{`"hi"}`, `"hi"},{"id":2,"issue_id":"a","author":"me","text":"hi"}`, `"comment_count":1`, `"comment_count":2`},
		},
	} {
		b := testkit.Must(beadsfile.Parse([]byte(untidy)))
		c.edit(&b.Bead)
		got, err := beadsfile.Format(&b)
		if want := strings.NewReplacer(c.changes...).Replace(untidy); err != nil || string(got) != want {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, got, want)
		}
	}
}

func TestANewBeadIsWrittenAsBdWritesIt(t *testing.T) {
	t.Parallel()
	var v beadsfile.Version
	v.Bead = bead.Bead{ID: "a", Title: "A", Status: bead.Open, Type: bead.Bug, Notes: "n", Labels: []string{"x"}}
	got, err := beadsfile.Format(&v)
	const want = `{"_type":"issue","id":"a","title":"A","notes":"n","status":"open","priority":0,"issue_type":"bug","labels":["x"]}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

// checkRoundTrip holds for every bead that Skim accepts.
func checkRoundTrip(t *testing.T, entry *beadsfile.Entry) {
	t.Helper()
	if line, err := beadsfile.Format(&entry.Version); err != nil || !entry.Stamped && !bytes.Equal(line, entry.Source) {
		t.Fatalf("%s came back as %s, %v", entry.Source, line, err)
	}
	edited := entry.Version
	edited.Title += "!"
	edited.Unlisted, edited.Stamped = !edited.Unlisted, true
	sameJSON := cmp.Comparer(func(a, b json.RawMessage) bool {
		return bead.SameJSON(a, b) || len(a) <= len("{}") && len(b) == 0 || len(b) <= len("{}") && len(a) == 0
	})
	for _, edited.Source = range [][]byte{nil, entry.Source} {
		got, err := beadsfile.Parse(testkit.Must(beadsfile.Format(&edited)))
		if edited.Source == nil { // What could not be read may be only in the source.
			got.Unreadable = edited.Unreadable
		}
		if isClosed := got.Status == bead.Closed; got.Status != bead.Tombstone && !got.UpdatedAt.IsZero() && isClosed == got.ClosedAt.IsZero() {
			t.Fatalf("bd would refuse %s", got.Source)
		} else if isClosed == edited.ClosedAt.IsZero() {
			got.ClosedAt = edited.ClosedAt
		}
		if diff := cmp.Diff(edited.Bead, got.Bead, sameJSON); err != nil || diff != "" {
			t.Fatalf("%s: %v\n%s", entry.Source, err, diff)
		}
	}
}

func TestPublicFilesComeBackAsTheyWere(t *testing.T) {
	testkit.SkipIfShort(t, "it reads many large files")
	t.Parallel()
	paths := testkit.Must(filepath.Glob("../../../../shared/data/beads/*/*.jsonl"))
	if len(paths) == 0 {
		t.Skip("there are no sample files beside the repository")
	}
	for _, path := range paths {
		text := string(testkit.Must(os.ReadFile(path)))
		file := read(t, text)
		if got, want := len(file.Beads)+len(file.Records), strings.Count(text, "\n"); got != want {
			t.Errorf("%s: read %d lines of %d", path, got, want)
		}
		for _, entry := range file.Beads {
			checkRoundTrip(t, entry)
		}
	}
}

func FuzzWhatIsReadCanBeStoredAndWrittenBack(f *testing.F) {
	f.Add(untidy)
	f.Add(`{"id":"a","title":"A","status":"closed","updated_at":"2026-01-01"}` + "\n" + `{"id":"b","title":"B","closed_at":"2026-01-01","updated_at":"2026-01-01"}`)
	f.Add(`{"id":"a","title":"A","metadata":{"heddle":"theirs"}}` + "\n" + `{"id":"a","title":"A","metadata":[1, 2]}`)
	f.Add(`{"id":7,"title":"\ud800\u0000","title":"twice","due_at":"9999-12-31T23:00:00-08:00","labels":{},"comments":[1,{}]}`)
	f.Add(`{"id":"a","title":"A","status":"closed","metadata":{"heddle":{"ran":{"inputs":"{\"b\":\"-\"}","reopened":"2030-01-01T00:00:00Z"},"stamps":{}}}}`)
	f.Add("\uFEFF" + `{"_type":"memory","key":"k","value":"v"}` + "\r\n=======")
	f.Fuzz(func(t *testing.T, text string) {
		skimmed, err := beadsfile.Skim(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, entry := range inFull(skimmed).Beads {
			stored := entry.ID + entry.Title + entry.Notes + strings.Join(entry.Labels, "")
			if !utf8.ValidString(stored) || strings.Contains(stored, "\x00") {
				t.Fatalf("Postgres could not store %q", stored)
			}
			checkRoundTrip(t, entry)
		}
	})
}
