package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/clients/dashboard/diff"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// between returns git's own diff of two commits.
func between(t *testing.T, before, after gittest.Files) string {
	t.Helper()
	remote := gittest.New(t)
	remote.Commit("main", "Before", before)
	remote.Commit("main", "After", after)
	return remote.Git("diff", "--find-renames", "main~", "main") + "\n"
}

func TestLinesAreNumberedOnBothSidesEvenIfTheyLookLikeHeaders(t *testing.T) {
	text := between(t,
		gittest.Files{"a.sql": "1\n2\n3\n4\n5\n-- a/old\n6\n"},
		gittest.Files{"a.sql": "1\n2\n3\n4\n5\n++ b/new\ndiff --git a/x b/x\n6"})
	want := []diff.File{{Path: "a.sql", OldPath: "a.sql", Added: 3, Removed: 2, Lines: []diff.Line{
		{Kind: diff.Hunk, Text: "@@ -3,5 +3,6 @@"},
		{Kind: diff.Context, Old: 3, New: 3, Text: "3"},
		{Kind: diff.Context, Old: 4, New: 4, Text: "4"},
		{Kind: diff.Context, Old: 5, New: 5, Text: "5"},
		{Kind: diff.Removed, Old: 6, Text: "-- a/old"},
		{Kind: diff.Removed, Old: 7, Text: "6"},
		{Kind: diff.Added, New: 6, Text: "++ b/new"},
		{Kind: diff.Added, New: 7, Text: "diff --git a/x b/x"},
		{Kind: diff.Added, New: 8, Text: "6"},
		{Kind: diff.Note, Text: `\ No newline at end of file`},
	}}}
	if d := cmp.Diff(want, diff.Parse(text, 100)); d != "" {
		t.Error(d)
	}
}

func TestEveryKindOfFileHasItsPath(t *testing.T) {
	text := between(t,
		gittest.Files{"gone": "gone\n", "old näme": "moved\n"},
		gittest.Files{"gone": gittest.Deleted, "old näme": gittest.Deleted, "new": "moved\n", "a b/c b/d": "spaces\n", "image": "\x00\x01", "é\t\"q\"": "quoted\n"})
	var got []string
	for _, f := range diff.Parse(text, 100) {
		got = append(got, fmt.Sprintf("%s > %s: %s", f.OldPath, f.Path, f.Lines[len(f.Lines)-1].Text))
	}
	want := []string{
		"a b/c b/d > a b/c b/d: spaces", "gone > gone: gone", "image > image: Binary files /dev/null and b/image differ",
		"old näme > new: similarity index 100%", "é\t\"q\" > é\t\"q\": quoted",
	}
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
}

func TestADiffThatIsCutAnywhereKeepsItsLastLine(t *testing.T) {
	const note = "[the diff was cut short]"
	text := between(t, gittest.Files{"a": "1\n"}, gittest.Files{"a": "2\n", "é": "3\n"})
	for end := strings.IndexByte(text, '\n'); end < len(text); end++ {
		files := diff.Parse(text[:end]+"\n"+note+"\n", 100)
		if lines := files[len(files)-1].Lines; lines[len(lines)-1] != (diff.Line{Kind: diff.Note, Text: note}) {
			t.Errorf("cut at %d, it ends with %v", end, lines)
		}
	}
}

func TestALongDiffCannotHideTheFilesThatComeFirst(t *testing.T) {
	long := strings.Repeat("line\n", 50)
	text := between(t, gittest.Files{"z.sh": "test\n"}, gittest.Files{"a": long, "b": long, "c": long, "z.sh": "true\n"})
	e := diff.Select(diff.Parse(text, 10), []string{"z.sh"}, 12)
	if len(e.Files) != 2 || e.Files[0].Path != "z.sh" || len(e.Files[1].Lines) != 10 || e.Files[1].Omitted != 42 {
		t.Errorf("it shows %+v", e.Files)
	}
	if e.OmittedFiles != 2 || e.Added != 151 || e.Removed != 1 || !e.Partial() {
		t.Errorf("it leaves out %d files, and counts +%d -%d", e.OmittedFiles, e.Added, e.Removed)
	}
	if diff.Select(diff.Parse(text, 100), nil, 1000).Partial() {
		t.Error("a diff that fits is partial")
	}
}

func FuzzALimitChangesNoCountAndLosesNoLine(f *testing.F) {
	f.Add("diff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n same\n-old\n+new\n\\ No newline at end of file\n")
	f.Add("diff --git \"a/\\303\" \"b/\\303\"\nrename from \nrename to `\n@@ \ndiff --git ")
	f.Fuzz(func(t *testing.T, text string) {
		whole := diff.Parse(text, len(text))
		for i, cut := range diff.Parse(text, 2) {
			w := whole[i]
			if cut.Path != w.Path || cut.Added != w.Added || cut.Removed != w.Removed || len(cut.Lines) > 2 || len(cut.Lines)+cut.Omitted != len(w.Lines) {
				t.Errorf("with a limit, %+v became %+v", w, cut)
			}
		}
	})
}
