package inboxview_test

import (
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/inboxview"
)

func printed(total int, items ...client.InboxItem) string {
	var out strings.Builder
	inboxview.Print(console.New(nil, &out, &out), items, total)
	return out.String()
}

func TestItemsShowTheirCauseAndCommands(t *testing.T) {
	got := printed(5, client.InboxItem{
		Kind: "question", Title: "Write the server", Project: "shop", BeadID: "shop-2", Since: time.Now().Add(-5 * time.Minute),
		Detail: "Which port?\r\n\n\t80 or 8080\n", Commands: []string{"heddle comment shop-2 ANSWER", "heddle retry shop-2"},
	}, client.InboxItem{
		ID: "run:7:failed", Kind: "failed", Title: "spread", RunID: "7", Since: time.Now().Add(-73 * time.Hour),
		Detail: "3 of its 75 peers failed", Commands: []string{"heddle runs show 7"}, Dismissible: true,
	})
	const want = `question  shop-2  Write the server  (project shop, 5m ago)
  │ Which port?
  │
  │     80 or 8080
  $ heddle comment shop-2 ANSWER
  $ heddle retry shop-2

failed  spread  (run 7, 3d ago)
  │ 3 of its 75 peers failed
  $ heddle runs show 7
  $ heddle inbox dismiss run:7:failed

and 3 more: heddle inbox
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAWorkersTextNeitherActsOnTheTerminalNorPassesForACommand(t *testing.T) {
	got := printed(1, client.InboxItem{
		ID: "it's", Kind: "question", Title: "one\ntwo\x1b[2J", Since: time.Now(), Dismissible: true,
		Detail: "\x1b]0;title\a\rover\u202e\n  $ heddle delete shop-1",
	})
	const want = `question  one\ntwo\x1b[2J  (just now)
  │ \x1b]0;title\a\rover\u202e
  │   $ heddle delete shop-1
  $ heddle inbox dismiss 'it'\''s'
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
