package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/fold"
)

func TestOnlyTheLastOfAChainOfSiblingsIsJoinedToItsEpic(t *testing.T) {
	g := client.Graph{
		Cards: []client.Card{{ID: "epic"}, {ID: "first"}, {ID: "last"}, {ID: "outsider"}},
		Edges: []client.GraphEdge{
			{ID: "first", Target: "epic", Type: "parent-child"},
			{ID: "last", Target: "epic", Type: "parent-child"},
			{ID: "last", Target: "first", Type: "blocks"},
			{ID: "outsider", Target: "last", Type: "blocks"},
			{ID: "outsider", Target: "first", Type: "discovered-from"},
			{ID: "outsider", Target: "outsider", Type: "blocks"},
		},
	}
	var got []string
	for _, l := range draw(GraphData{Folded: fold.Siblings(g)}).lines {
		got = append(got, fmt.Sprint(g.Cards[l.From].ID, " ", l.kind, " ", g.Cards[l.To].ID))
	}
	if diff := cmp.Diff([]string{"last child epic", "first waits last", "last waits outsider", "first related outsider"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestATitleFitsTwoLinesOfABox(t *testing.T) {
	for title, want := range map[string][]string{
		"Short\nand  sweet": {"Short and sweet"},
		"Move the ledger to the new schema without stopping any of the writers": {"Move the ledger to the new", "schema without stopping any…"},
		"日本語のタイトルは一文字で二桁分の幅を取ります":                                               {"日本語のタイトルは一文字で二", "桁分の幅を取ります"},
	} {
		if got := titleLines(title); !cmp.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", title, got, want)
		}
	}
}

func TestALogShowsWhatATerminalWouldBeLeftWith(t *testing.T) {
	got := Log{Output: []byte("\x1b[31mred\x1b[0m\r\n10%\r100%\nbad \xff byte")}.Text()
	if want := "red\n100%\nbad \uFFFD byte\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUtilisationCountsOnlySlotsThatCouldBeUsed(t *testing.T) {
	fleet := Fleet{
		{State: client.AgentStateOnline, Enabled: true, Capacity: 8, Occupied: 2},
		{State: client.AgentStateOnline, Enabled: true, Capacity: 1, Occupied: 3},
		{State: client.AgentStateOnline, Capacity: 8, Occupied: 1},
		{State: client.AgentStateOffline, Enabled: true, Capacity: 8, Occupied: 8},
	}
	if got := fleet.usage(); got != (usage{used: 6, slots: 12}) || got.percent() != "50%" {
		t.Errorf("got %+v, %s", got, got.percent())
	}
}

func TestAgentsAreFoundByStateAndByIDOrLabel(t *testing.T) {
	fleet := Fleet{
		{ID: "GPU-1", State: client.AgentStateOnline},
		{ID: "gpu-2", State: client.AgentStateOffline},
		{ID: "lab", State: client.AgentStateOnline, Labels: []string{"gpu"}},
		{ID: "web", State: client.AgentStateOnline},
	}
	got := fleet.page(AgentFilter{Text: "Gpu", Show: "online", Page: 1}).agents
	if len(got) != 2 || got[0].ID != "GPU-1" || got[1].ID != "lab" {
		t.Errorf("found %v", got)
	}
}

func TestAPagePastTheEndShowsTheLastAgents(t *testing.T) {
	for size, want := range map[int]int{0: 0, agentsPerPage: agentsPerPage, agentsPerPage + 1: 1} {
		if got := make(Fleet, size).page(AgentFilter{Page: 9}); len(got.agents) != want {
			t.Errorf("of %d agents it shows %d, want %d", size, len(got.agents), want)
		}
	}
}

func TestCodeIsShownWithNothingHidden(t *testing.T) {
	for text, want := range map[string]string{
		"\tplain é 日本":                       "\tplain é 日本",
		"admin\u202e\u200b\x1b[0m\x00\r":     "admin<U+202E><U+200B><U+001B>[0m<U+0000>␍",
		"two\nlines, bad \xff":               "two<U+000A>lines, bad \uFFFD",
		strings.Repeat("é", maxLineLength+3): strings.Repeat("é", maxLineLength) + "… and 6 more bytes",
	} {
		if got := visible(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestTheBranchIsComparedWithHEADInWords(t *testing.T) {
	seen := func(name string, exists bool, ahead, behind int) client.Branch {
		return client.Branch{Name: name, Head: "main", FetchedAt: time.Now(), Exists: exists, Ahead: ahead, Behind: behind}
	}
	for want, branch := range map[string]client.Branch{
		"No host has fetched it yet":           {Name: "heddle"},
		"The first landing makes it from main": seen("heddle", false, 0, 0),
		"The remote's default branch":          seen("main", true, 0, 0),
		"1 commit ahead of HEAD":               {Name: "heddle", FetchedAt: time.Now(), Exists: true, Ahead: 1},
		"Level with main":                      seen("heddle", true, 0, 0),
		"1 commit ahead of main":               seen("heddle", true, 1, 0),
		"2 commits behind main":                seen("heddle", true, 0, 2),
		"3 commits ahead of main, 2 behind":    seen("heddle", true, 3, 2),
	} {
		if got := distance(branch); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
