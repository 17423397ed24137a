package inbox_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/inbox"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func TestAnItemIsAnnouncedOnceForEachOccurrence(t *testing.T) {
	t.Parallel()
	later := noon.Add(time.Minute)
	failed, stuck := inbox.Item{ID: "a", Kind: inbox.Failed, Since: noon, Dated: true}, inbox.Item{ID: "a", Kind: inbox.Stuck}
	look := func(after time.Duration, items ...inbox.Item) inbox.Look {
		return inbox.Look{Items: items, Now: noon.Add(after)}
	}
	for name, c := range map[string]struct {
		looks []inbox.Look
		want  []int
	}{
		"it stays":                     {[]inbox.Look{look(0, failed, failed), look(1, failed)}, []int{1, 0}},
		"it leaves and returns":        {[]inbox.Look{look(0, failed), look(1), look(2, failed)}, []int{1, 0, 1}},
		"it returns unseen":            {[]inbox.Look{look(0, failed), look(1, inbox.Item{ID: "a", Since: later, Dated: true})}, []int{1, 1}},
		"only its since moves":         {[]inbox.Look{look(0, inbox.Item{ID: "a", Since: noon}), look(1, inbox.Item{ID: "a", Since: later})}, []int{1, 0}},
		"it has another change":        {[]inbox.Look{look(0, inbox.Item{ID: "a", ChangeID: 1}), look(1, inbox.Item{ID: "a", ChangeID: 2})}, []int{1, 1}},
		"it is briefly stuck":          {[]inbox.Look{look(0, stuck), look(time.Second), look(inbox.StuckGrace, stuck)}, []int{0, 0, 0}},
		"it stays stuck":               {[]inbox.Look{look(0, stuck), look(time.Second, stuck), look(inbox.StuckGrace, stuck), look(time.Hour, stuck)}, []int{0, 0, 1, 0}},
		"it is stuck at the end":       {[]inbox.Look{{Items: []inbox.Item{stuck}, Now: noon, Last: true}}, []int{1}},
		"it is from before an upgrade": {[]inbox.Look{{Items: []inbox.Item{failed}, Now: later, NewsFrom: later}, look(time.Hour, failed)}, []int{0, 0}},
		"it is from after an upgrade":  {[]inbox.Look{{Items: []inbox.Item{failed}, Now: later, NewsFrom: noon}}, []int{1}},
		"an agent is in doubt": {
			[]inbox.Look{look(0, stuck), {Items: []inbox.Item{stuck}, Now: later, Last: true, AgentsInDoubt: true}, look(time.Hour, stuck)}, []int{0, 0, 1},
		},
	} {
		var seen inbox.Seen
		var got []int
		for _, l := range c.looks {
			var added []inbox.Item
			added, seen = seen.Compare(l)
			got = append(got, len(added))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the looks announced %v, want %v", name, got, c.want)
		}
	}
}

func TestOldItemsAreLimitedSoonerThanNewOnes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, fresh, wantRest int }{{20, 980, 0}, {21, 100, 1}, {5000, 0, 4980}, {10, 1500, 510}} {
		var items []inbox.Item
		for i := range c.fresh + c.old {
			items = append(items, inbox.Item{ID: fmt.Sprint(i), Since: noon})
			if i >= c.fresh {
				items[i].Since = noon.AddDate(0, 0, -1)
			}
		}
		each, rest := inbox.Limit(items, noon)
		if len(rest) != c.wantRest || len(each)+len(rest) != len(items) || len(rest) > 0 && each[0].Since.Before(rest[len(rest)-1].Since) {
			t.Errorf("of %d old and %d new items, %d are announced and %d are not", c.old, c.fresh, len(each), len(rest))
		}
	}
}
