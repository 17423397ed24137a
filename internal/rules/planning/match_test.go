package planning_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/planning"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still give another.
	m.Run()
}

func newProject() planning.Project {
	return planning.Project{Prefix: "p", Beads: map[string]*bead.Tracked{}, Earlier: map[string]bool{}}
}

// file stores what an answer creates, and returns the entries.
func file(t rapid.TB, p planning.Project, planID string, answer ...bead.Draft) []planning.Entry {
	entries, err := p.Match(planID, answer)
	if err != nil {
		t.Fatalf("%s: %v", planID, err)
	}
	for _, entry := range entries {
		if entry.Action != planning.Create {
			continue
		}
		b, err := entry.Build("ann", time.Time{})
		if err != nil || p.Beads[b.ID] != nil {
			t.Fatalf("%s would create %s, where there is %v: %v", planID, b.ID, p.Beads[b.ID], err)
		}
		p.Beads[b.ID], p.Earlier[b.ID] = &bead.Tracked{Bead: b}, true
	}
	return entries
}

func TestAnAnswerFilesNothingTwiceWhateverItsIDsAndHoweverFarItsBeadsHaveCome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Two epics have children with the same few titles.
		titles := [2][]int{}
		for i := range titles {
			titles[i] = rapid.SliceOfDistinct(rapid.IntRange(0, 3), rapid.ID).Draw(t, "titles")
		}
		answer := func(prefix string) (drafts []bead.Draft) {
			for i, children := range titles {
				epic := fmt.Sprint(prefix, i)
				drafts = append(drafts, bead.Draft{ID: epic, Title: fmt.Sprint("Epic ", i)})
				for _, n := range children {
					drafts = append(drafts, bead.Draft{ID: fmt.Sprint(epic, "-", n), Title: fmt.Sprint("Step ", n), Parent: epic})
				}
			}
			return rapid.Permutation(drafts).Draw(t, "order")
		}
		p := newProject()
		p.Beads["a0"] = &bead.Tracked{Bead: bead.Bead{ID: "a0", Title: "Step 0", Status: bead.Closed}}
		first := file(t, p, "first", answer("a")...)
		if len(p.Beads) != len(first)+1 {
			t.Fatalf("%d entries made %d beads", len(first), len(p.Beads)-1)
		}
		for _, entry := range first {
			b := p.Beads[entry.ID]
			b.Status = rapid.SampledFrom([]bead.Status{bead.Open, bead.Blocked, bead.Closed}).Draw(t, "status")
			b.Hold.Kind = rapid.SampledFrom([]bead.HoldKind{"", bead.HoldApproval}).Draw(t, "hold")
		}
		for _, entry := range file(t, p, "second", answer(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "ids"))...) {
			if b := p.Beads[entry.ID]; entry.Action == planning.Create || b.Title != entry.Title || b.Parent() != entry.Parent {
				t.Fatalf("the second answer has %+v for %+v", entry, b.Bead)
			}
		}
	})
}

func TestATitleUnderAnotherEpicIsOtherWork(t *testing.T) {
	p := newProject()
	file(t, p, "first", bead.Draft{ID: "cart", Title: "Cart"}, bead.Draft{Title: "Write the tests", Parent: "cart"})
	clear(p.Earlier)
	entries := file(t, p, "second", bead.Draft{ID: "search", Title: "Search"}, bead.Draft{Title: "Write the tests", Parent: "search"})
	if slices.ContainsFunc(entries, func(e planning.Entry) bool { return e.Action != planning.Create }) {
		t.Errorf("the entries are %+v", entries)
	}
}
