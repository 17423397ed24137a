package webhook_test

import (
	"encoding/json"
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
		"Work finished (waiting) in shop — 1 bead closed. Remaining: 2 open, 1 in the inbox <https://h/projects/shop|Open in Heddle>": {
			Kind: event.ProjectFinished, Project: "shop", Facts: event.Facts{Outcome: "waiting", Counts: &event.Counts{Closed: 3, NewlyClosed: 1, Open: 2, Inbox: 1}},
		},
		"Needs a person (stuck): Agent a1 is offline — it last reported at 2030-01-31 09:54:52 UTC <https://h/agents/a1|Open in Heddle>": {
			Kind: event.InboxAdded, AgentID: "a1", Detail: "agent a1 is offline: it last reported at 2030-01-31T09:54:52Z",
			Facts: event.Facts{Item: &event.Item{Kind: "stuck", Title: "Agent a1 is offline"}},
		},
		"Run ended: run 4 “load” — failed <https://h/runs/4|Open in Heddle>": {Kind: "run.ended", RunID: 4, Detail: "failed", Facts: event.Facts{Title: "load"}},
		"Agent offline: lab-3 <https://h/agents/lab-3|Open in Heddle>":       {Kind: "agent.offline", AgentID: "lab-3"},
		"Bead deleted in shop: a-1 <https://h/projects/shop|Open in Heddle>": {Kind: "bead.deleted", Project: "shop", BeadID: "a-1"},
	} {
		if got := webhook.Chat(n, "https://h").Text; got != want {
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
		line := webhook.Chat(n, "https://h").Text
		match := oneLineAndLink.FindStringSubmatch(line)
		if match == nil || strings.Contains(entities.Replace(line), "&") || strings.Contains(ignored.Replace(line), "](") || utf8.RuneCountInString(match[1]) > 1700 {
			t.Fatalf("%+v gave %q", n, line)
		}
	}
}

func TestSlackGetsUsersTextAsPlainTextAndOnlyTheLinkAsMarkup(t *testing.T) {
	message := webhook.Chat(webhook.Notice{Kind: "bead.created", Project: "shop", BeadID: "a", Detail: "*Fix* __init__.py :fire: <!here>"}, "https://h")
	var got strings.Builder
	encoder := json.NewEncoder(&got)
	encoder.SetEscapeHTML(false)
	const want = `[{"type":"section","text":{"type":"plain_text","text":"Bead created in shop: a — *Fix* __init__.py :fire: &lt;!here&gt;","emoji":false}},` +
		`{"type":"context","elements":[{"type":"mrkdwn","text":"<https://h/projects/shop/beads/a|Open in Heddle>"}]}]` + "\n"
	if err := encoder.Encode(message.Blocks); err != nil || got.String() != want {
		t.Errorf("got %s, %v", &got, err)
	}
}

func TestAChatIsSparedOnlyWhatAnotherOfItsEventsTellsIt(t *testing.T) {
	offline := webhook.Notice{Kind: "agent.offline", AgentID: "a1"}
	ofRun := func(kind string) webhook.Notice {
		return webhook.Notice{Kind: event.InboxAdded, RunID: 1, Facts: event.Facts{Item: &event.Item{Kind: kind}}}
	}
	all := webhook.DefaultKinds("")
	for name, c := range map[string]struct {
		to      webhook.Subscription
		notice  webhook.Notice
		repeats bool
	}{
		"an offline agent":                  {webhook.Subscription{Format: webhook.Slack, Kinds: all}, offline, true},
		"a failed run's item":               {webhook.Subscription{Format: webhook.Slack, Kinds: all}, ofRun("failed"), true},
		"a stuck run's item":                {webhook.Subscription{Format: webhook.Slack, Kinds: all}, ofRun("stuck"), false},
		"to a program":                      {webhook.Subscription{Format: webhook.JSON, Kinds: all}, offline, false},
		"with no items":                     {webhook.Subscription{Format: webhook.Slack, Kinds: []event.Kind{"agent.offline"}}, offline, false},
		"with only one project's items":     {webhook.Subscription{Format: webhook.Slack, Kinds: all, Project: "shop"}, offline, false},
		"a failed run's item, with no ends": {webhook.Subscription{Format: webhook.Slack, Kinds: []event.Kind{event.InboxAdded}}, ofRun("failed"), false},
	} {
		if got := c.to.Repeats(c.notice); got != c.repeats {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
