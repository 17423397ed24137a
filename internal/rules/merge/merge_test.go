package merge_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/merge"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still give another.
	_ = flag.Set("rapid.checks", "300")
	m.Run()
}

// controller keeps one bead as the database does.
type controller struct {
	bead   *bead.Tracked
	source []byte
}

func (c *controller) stored() *merge.Stored {
	v, unchanged, err := beadsfile.Stored(c.bead, c.source)
	if err != nil {
		panic(err)
	}
	s := &merge.Stored{Version: v, Line: c.source}
	if !unchanged {
		if err := s.CompleteStamps(); err != nil {
			panic(err)
		}
		s.Line = testkit.Must(beadsfile.Format(&s.Version))
	}
	return s
}

func (c *controller) line() []byte { return c.stored().Line }

func (c *controller) take(lines ...[]byte) merge.Result {
	var stored *merge.Stored
	if c.bead != nil {
		stored = c.stored()
	}
	var versions []merge.Version
	for _, line := range lines {
		versions = append(versions, testkit.Must(beadsfile.Parse(line)))
	}
	result := testkit.Must(merge.Merge(stored, versions))
	c.bead, c.source = bead.FromLine(c.bead, &result.Tracked, result.UpdatedAt), result.Source
	return result
}

// edit makes a random change as Heddle would.
func (c *controller) edit(t *rapid.T, now time.Time) {
	b, before := c.bead, c.bead.Clone()
	word := rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "word")
	switch rapid.IntRange(0, 7).Draw(t, "edit") {
	case 0:
		b.Notes = word
	case 1:
		b.Labels = slices.DeleteFunc([]string{word}, func(s string) bool { return s == "" })
	case 2:
		b.SetStatus(rapid.SampledFrom([]bead.Status{bead.Open, bead.Closed, bead.InProgress, bead.Deferred}).Draw(t, "status"), now)
	case 3:
		b.Edges = nil
		if word != "" {
			b.PutEdge(bead.Edge{Target: word, Type: bead.ParentChild})
		}
	case 4:
		_ = b.Cancel("because", now)
	case 5:
		if b.Hold.NeedsApproval() {
			_ = b.Approve()
		} else {
			b.HoldForApproval("because", now)
		}
	case 6:
		b.DeferUntil = (time.Time{})
		if word != "" {
			b.DeferUntil = now.AddDate(1, 0, 0)
		}
	case 7:
		_ = b.EditMetadata([]byte(`{"`+word+`": 1}`), []string{"a"})
	}
	b.Stamp(before, bead.Compare(before, b), now)
}

// editedOutside is a line after a random change that writes no stamps, and may drop them.
func editedOutside(t *rapid.T, line []byte, now time.Time) []byte {
	var fields map[string]json.RawMessage
	for _, object := range [][]byte{line, []byte(rapid.SampledFrom([]string{
		`{"status": "closed"}`, `{"status": "open", "closed_at": null}`, `{"status": "deferred"}`, `{"notes": "a"}`, `{"notes": null}`, `{"labels": ["b"]}`,
		`{"comments": [{"text": "a"}]}`, `{"comments": [{"text": "b"}]}`, `{"dependencies": ["odd"]}`, `{"dependencies": null}`, `{"mine": 1}`,
		`{"mine": null}`, `{"metadata": null}`, `{"metadata": [1]}`, `{"dependencies": [{"depends_on_id": "c", "type": "parent-child"}]}`,
	}).Draw(t, "change"))} {
		if err := json.Unmarshal(object, &fields); err != nil {
			t.Fatal(err)
		}
	}
	if rapid.Bool().Draw(t, "advances its time") {
		fields["updated_at"] = testkit.Must(json.Marshal(now))
	}
	return testkit.Must(json.Marshal(fields))
}

func TestControllersAgreeWhateverWasEditedAndHoweverTheirClocksDiffer(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		lines := [][]byte{[]byte(`{"id":"x","title":"X","priority":2,"labels":["a"],"updated_at":"2020-01-01T00:00:00Z"}`)}
		all := []*controller{{}, {}, {}}
		for _, c := range all[:2] {
			c.take(lines[0])
		}
		for range rapid.IntRange(1, 25).Draw(t, "steps") {
			c := all[rapid.IntRange(0, 2).Draw(t, "controller")]
			now := time.Date(2030, 1, 1, 0, 0, rapid.IntRange(0, 20).Draw(t, "clock"), 0, time.UTC)
			switch step := rapid.IntRange(0, 2).Draw(t, "step"); {
			case step == 0 && c.bead != nil:
				c.edit(t, now)
			case step == 1:
				lines = append(lines, editedOutside(t, rapid.SampledFrom(lines).Draw(t, "line"), now))
				c.take(lines[len(lines)-1])
			default:
				c.take(rapid.SliceOfN(rapid.SampledFrom(lines), 1, 3).Draw(t, "lines")...)
			}
			lines = append(lines, c.line())
		}

		// One line goes from each to the next, as a file does. It must come to rest.
		line := lines[0]
		for range 4 {
			for _, c := range all {
				c.take(line)
				line = c.line()
			}
		}
		want := all[0].stored().Fields()
		for _, c := range all {
			if result := c.take(line); len(result.Conflicts) > 0 || !bytes.Equal(c.line(), line) {
				t.Fatalf("it has not come to rest: %v\n%s\n%s", result.Conflicts, line, c.line())
			}
			if got := c.stored().Fields(); !maps.Equal(want, got) {
				t.Fatal(cmp.Diff(want, got))
			}
		}
	})
}

func BenchmarkALineFromOneControllerToAnother(b *testing.B) {
	made := testkit.Must((&bead.Draft{ID: "x", Title: "X", Labels: []string{"a"}, DependsOn: []string{"y"}}).Build("ann", time.Now()))
	here := &controller{bead: &bead.Tracked{Bead: made}}
	b.ReportAllocs()
	for b.Loop() {
		there := &controller{}
		there.take(here.line())
		there.line()
	}
}
