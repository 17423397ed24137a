package beadview

import (
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

const hostileDiff = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-\told\r\n+\x1b[8mhidden\x1b[0m \u202e \xff"

func TestADiffReachesAPipeAsItIsAndATerminalWithNothingHidden(t *testing.T) {
	var out strings.Builder
	con := console.New(nil, &out, &out)
	if err := Diff(con, strings.NewReader(hostileDiff)); err != nil || out.String() != hostileDiff {
		t.Errorf("a pipe got %q, %v", &out, err)
	}
	out.Reset()
	const want = "-\told\\r\n+\\x1b[8mhidden\\x1b[0m \\u202e \uFFFD\n"
	if err := paintDiff(con, strings.NewReader(hostileDiff)); err != nil || !strings.HasSuffix(out.String(), want) {
		t.Errorf("a terminal got %q, %v", &out, err)
	}
}

func TestABranchIsDescribedByWhatAHostLastSaw(t *testing.T) {
	now, long := time.Now(), time.Date(2020, 1, 31, 9, 20, 0, 0, time.Local)
	for want, b := range map[string]client.Branch{
		"has not been seen by a host yet.":                            {},
		"will be made from main when the first change lands.":         {FetchedAt: now, Head: "main"},
		"will be made from HEAD when the first change lands.":         {FetchedAt: now, Name: "heddle"},
		"is 2 commits ahead of HEAD.":                                 {FetchedAt: now, Name: "heddle", Exists: true, Ahead: 2},
		"is level with main.":                                         {FetchedAt: now, Head: "main", Exists: true},
		"is 1 commit behind main.":                                    {FetchedAt: now, Head: "main", Exists: true, Behind: 1},
		"is 4 commits ahead of main, and 2 behind.":                   {FetchedAt: now, Head: "main", Exists: true, Ahead: 4, Behind: 2},
		"is level with main, as a host saw it at " + Time(now) + ".":  {FetchedAt: now, Head: "main", Exists: true, Stale: true},
		"is the remote's HEAD, as a host saw it at 2020-01-31 09:20.": {FetchedAt: long, Head: "main", Name: "main", Exists: true},
	} {
		if got := describeBranch(b); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
