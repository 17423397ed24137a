package graph_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// Each file in a corpus comes with NAME.ready, its ready ids, and may come with NAME.order.
func TestTheProjectsOwnFilesGiveTheirReadySets(t *testing.T) { checkCorpus(t, "testdata") }

// These folders lie beside the repository where they exist at all. They hold bd's answers.
func TestFilesThatBdHasJudgedGiveItsReadySets(t *testing.T) {
	for _, corpus := range []string{"cases", "real"} {
		t.Run(corpus, func(t *testing.T) {
			dir := filepath.Join("..", "..", "..", "..", "shared", "data", "beads", corpus)
			if _, err := os.Stat(dir); err != nil {
				t.Skipf("the outside corpus is absent: %v", err)
			}
			checkCorpus(t, dir)
		})
	}
}

func checkCorpus(t *testing.T, dir string) {
	t.Helper()
	t.Parallel()
	files := testkit.Must(filepath.Glob(filepath.Join(dir, "*.jsonl")))
	if len(files) == 0 {
		t.Fatalf("%s has no files", dir)
	}
	c := controllertest.Start(t, controllertest.Options{})
	for _, file := range files {
		stem := strings.TrimSuffix(file, ".jsonl")
		p := open(t, c, filepath.Base(stem))
		text := string(testkit.Must(os.ReadFile(file)))
		p.load(text).OK()

		ready := p.list("/ready?limit=1000")
		want := strings.Fields(string(testkit.Must(os.ReadFile(stem + ".ready"))))
		if filepath.Base(stem) == "09-defer-until" { // bd leaves a deferred bead asleep when its time has passed.
			want = append(want, "t-lapsed")
		}
		wantSet(t, file, want, ready)
		if order, err := os.ReadFile(stem + ".order"); err == nil && !slices.Equal(strings.Fields(string(order)), ready) {
			t.Errorf("%s: the order is %v, want %s", file, ready, order)
		}
		wantSet(t, "the export of "+file, canonical(slices.Collect(strings.Lines(text))), canonical(p.export()))
		p.load(text).Has("created", 0, "updated", 0, "skipped", 0)
	}
}

// canonical writes each line's JSON in one way, whatever its spacing and order.
func canonical(lines []string) (values []string) {
	for _, line := range lines {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		var value any
		if decoder.Decode(&value) == nil {
			values = append(values, string(testkit.Must(json.Marshal(value))))
		}
	}
	return values
}

func TestReadyBeadsComeByPriorityThenNewestAcrossPages(t *testing.T) {
	p := start(t, `old "priority": 1`, `low "priority": 4`, `new "priority": 1`, `top "priority": 0`, `mid`)
	if diff := cmp.Diff([]string{"top", "new", "old", "mid", "low"}, p.list("/ready?limit=2")); diff != "" {
		t.Fatal(diff)
	}
}
