package webhook_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/webhook"
)

func TestALineSaysWhatHappenedAndLinksToItsPage(t *testing.T) {
	question := event.Facts{Item: &event.Item{Kind: "question", Title: "Add a cart"}}
	budget := event.Facts{Item: &event.Item{Kind: "budget", Title: "The budget is spent"}}
	for want, n := range map[string]webhook.Notice{
		"Needs a person (question) in shop: a-1 “Add a cart” — Which currency? <https://h/projects/shop/beads/a-1|Open in Heddle>": {
			Kind: event.InboxAdded, Project: "shop", BeadID: "a-1", Detail: "Which\ncurrency?", Facts: question,
		},
		"Needs a person (budget) in shop: The budget is spent <https://h/inbox|Open in Heddle>": {Kind: event.InboxAdded, Project: "shop", Facts: budget},
		"Change landed in shop: a-1 “[ui] Cart” <https://h/projects/shop/changes/7|Open in Heddle>": {
			Kind: "change.landed", Project: "shop", BeadID: "a-1", Facts: event.Facts{Title: "[ui] Cart", ChangeID: 7},
		},
		"Work finished in shop — waiting: 3 closed, 0 failed, 2 open; 1 in the inbox <https://h/projects/shop|Open in Heddle>": {
			Kind: event.ProjectFinished, Project: "shop", Facts: event.Facts{Outcome: "waiting", Counts: &event.Counts{Closed: 3, Open: 2, Inbox: 1}},
		},
		"Run ended: run 4 “load” — failed <https://h/runs/4|Open in Heddle>": {Kind: "run.ended", RunID: 4, Detail: "failed", Facts: event.Facts{Title: "load"}},
		"Agent offline: lab-3 <https://h/agents/lab-3|Open in Heddle>":       {Kind: "agent.offline", AgentID: "lab-3"},
		"Bead deleted in shop: a-1 <https://h/projects/shop|Open in Heddle>": {Kind: "bead.deleted", Project: "shop", BeadID: "a-1"},
	} {
		if got := webhook.ChatLine(n, "https://h"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestNoTextCanMentionAnybodyOrForgeALink(t *testing.T) {
	pieces := []string{
		"<!channel>", "<!everyone>", "<@U123>", "<!subteam^S1>", "@here", "@all", "@\u202eeveryone", "&#64;channel", "&lt;", "<https://x.example|click>",
		"[click](https://x.example)", "![i](x)", "]", "(", "\u200b", "\u0300", "\n", "\r", "\u2028", "|", ">", "\\", "\xff", " ", strings.Repeat("&", 300),
	}
	random := rand.New(rand.NewPCG(1, 1))
	text := func() string {
		var b strings.Builder
		for range random.IntN(6) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	oneLineAndLink := regexp.MustCompile(`^([^<>@\r\n\x{2028}\x{202e}]*) <https://h/[\w/%.~-]*\|Open in Heddle>$`)
	entities := strings.NewReplacer("&amp;", "", "&lt;", "", "&gt;", "")
	ignored := strings.NewReplacer("\u200b", "", "\u0300", "")
	for range 3000 {
		n := webhook.Notice{Kind: event.InboxAdded, Project: "shop", BeadID: text(), Detail: text(), Facts: event.Facts{Item: &event.Item{Kind: "failed", Title: text()}}}
		line := webhook.ChatLine(n, "https://h")
		match := oneLineAndLink.FindStringSubmatch(line)
		if match == nil || strings.Contains(entities.Replace(line), "&") || strings.Contains(ignored.Replace(line), "](") || utf8.RuneCountInString(match[1]) > 1700 {
			t.Fatalf("%+v gave %q", n, line)
		}
	}
}
