package epic_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/support/problem"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func anEpic(phase bead.Phase, liveChild string, labels ...string) *bead.Tracked {
	t := &bead.Tracked{Bead: bead.Bead{ID: "e", Title: "Epic", Type: bead.Epic, Status: bead.Open, Labels: labels}, LiveChild: liveChild}
	t.Phase = phase
	if phase == bead.Passed {
		t.DocsBead = "docs"
	}
	return t
}

func TestAChangeAmongItsChildrenMovesAnEpicOn(t *testing.T) {
	last := epic.Change{Children: []string{"child"}, ClosedChild: true}
	added := epic.Change{Children: []string{"child"}}
	imported := epic.Change{Children: []string{"child"}, ClosedChild: true, Imported: true}
	for name, c := range map[string]struct {
		epic   *bead.Tracked
		change epic.Change
		step   epic.Step
		state  epic.State
	}{
		"its last child closes":        {anEpic(bead.Working, ""), last, epic.NowAwaiting, "awaiting-verdict"},
		"another is still open":        {anEpic(bead.Working, "other"), added, epic.Nothing, "working"},
		"its only child is deleted":    {anEpic(bead.Working, ""), added, epic.Nothing, "working"},
		"no-validate":                  {anEpic(bead.Working, "", epic.LabelSkip), last, epic.NowClosed, "closed"},
		"an import":                    {anEpic(bead.Working, ""), imported, epic.Nothing, "complete"},
		"an import, with no-validate":  {anEpic(bead.Working, "", epic.LabelSkip), imported, epic.Nothing, "complete"},
		"a child during validation":    {anEpic(bead.Awaiting, "child"), added, epic.NowStale, "working"},
		"a closed one joins meanwhile": {anEpic(bead.Awaiting, ""), last, epic.NowAwaiting, "awaiting-verdict"},
		"a child after a pass":         {anEpic(bead.Passed, "child", epic.LabelPassed), added, epic.NowStale, "working"},
		"its docs are filed":           {anEpic(bead.Passed, "docs"), epic.Change{Children: []string{"docs"}}, epic.Nothing, "passed"},
		"its docs close":               {anEpic(bead.Passed, ""), epic.Change{Children: []string{"docs"}, ClosedChild: true}, epic.NowClosed, "closed"},
		"parked":                       {anEpic(bead.Parked, ""), last, epic.Nothing, "parked"},
		"degraded":                     {anEpic(bead.Degraded, ""), last, epic.Nothing, "degraded"},
	} {
		step := epic.ChildrenChanged(c.epic, c.change, now)
		if state := epic.StateOf(c.epic, c.change.ClosedChild); step != c.step || state != c.state {
			t.Errorf("%s: step %d and state %s, want %d and %s", name, step, state, c.step, c.state)
		}
	}
}

func TestAnotherRoundNeedsAnOpenEpicWhoseChildrenAreClosed(t *testing.T) {
	closed := anEpic(bead.Working, "")
	closed.Status = bead.Closed
	for code, e := range map[string]*bead.Tracked{"not_open": closed, "open_children": anEpic(bead.Working, "child"), "no_children": anEpic(bead.Working, "")} {
		if _, err := epic.Revalidate(e, false, now); problem.Code(err) != code {
			t.Errorf("want %s, got %v", code, err)
		}
	}

	parked := anEpic(bead.Parked, "fix", epic.LabelParked, "mine")
	if _, err := epic.Revalidate(parked, false, now); err != nil || parked.Phase != bead.Working || !slices.Equal(parked.Labels, []string{"mine"}) {
		t.Errorf("a parked epic with a new child is now %q with the labels %q: %v", parked.Phase, parked.Labels, err)
	}
}

func TestAnUnusableVerdictNamesItsFault(t *testing.T) {
	for file, want := range map[string]string{
		``:                                  "wrote nothing",
		`looks good to me`:                  "not valid JSON",
		`{}`:                                "met",
		`{"met": "yes"}`:                    "met",
		`{"met": false, "gaps": [{}]}`:      "gaps.0.title",
		`{"met": true, "structural": [{}]}`: "structural.0.title",
		`{"met": false, "gaps": [` + strings.Repeat(`{},`, epic.MaxFindings) + `{}]}`: "at most 100",
	} {
		if _, err := epic.ReadVerdict([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: want an error with %q, got %v", file, want, err)
		}
	}
}

func decide(t *testing.T, settings epic.Settings, round int, file string) (*bead.Tracked, epic.Decision) {
	t.Helper()
	v, err := epic.ReadVerdict([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	e, id := anEpic(bead.Awaiting, ""), 'a'-1
	return e, settings.WithDefaults().Decide(e, &v, round, "p", func() string { id++; return string(id) }, now)
}

func TestGapsThatWaitForEachOtherAreAllFiled(t *testing.T) {
	_, d := decide(t, epic.Settings{}, 1, `{"met": false, "gaps": [
		{"title": "A", "dependsOn": ["B", "b", "A", "e"]}, {"title": "B", "dependsOn": ["C"]}, {"title": "C", "dependsOn": ["A"]}]}`)
	want := [][]string{{"b"}, {"c"}, nil}
	if !slices.EqualFunc(d.Children, want, func(gap bead.Draft, ids []string) bool { return slices.Equal(gap.DependsOn, ids) }) {
		t.Errorf("the gaps are %+v", d.Children)
	}
}

func TestMaxRoundsBoundsTheFailingVerdicts(t *testing.T) {
	const file = `{"met": false, "gaps": [{"title": "More"}], "structural": [{"title": "Twins"}]}`
	if _, d := decide(t, epic.Settings{MaxRounds: 3}, 2, file); len(d.Children) != 1 || !slices.Equal(d.Children[0].Labels, []string{"validation:round-3"}) {
		t.Errorf("round 2 of 3 files %+v", d.Children)
	}
	for _, round := range []int{3, 4} {
		if e, d := decide(t, epic.Settings{MaxRounds: 3}, round, file); e.Phase != bead.Parked || len(d.Children) != 0 || len(d.Findings) != 1 {
			t.Errorf("round %d of 3 leaves it %q, and files %+v", round, e.Phase, d)
		}
	}
}

func TestAPassFilesNoGap(t *testing.T) {
	e, d := decide(t, epic.Settings{}, 2, `{"met": true, "gaps": [{"title": "Nice to have"}]}`)
	if e.Phase != bead.Passed || len(d.Children) != 1 || !slices.Equal(d.Children[0].Labels, []string{epic.LabelDocs}) {
		t.Errorf("it is %q, and files %+v", e.Phase, d.Children)
	}
}
