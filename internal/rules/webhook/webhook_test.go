package webhook_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/webhook"
)

func TestAProjectsWebhookTakesTheKindsOfRunsAndAgentsThatItNames(t *testing.T) {
	s := webhook.Subscription{Project: "shop", Kinds: event.Kinds()}
	for kind, want := range map[event.Kind]bool{"run.ended": true, "phase.ended": true, "agent.offline": true, event.InboxAdded: false} {
		if got := s.Takes(kind, ""); got != want {
			t.Errorf("%s of no project: got %t", kind, got)
		}
	}
}

func FuzzASubscriptionThatIsAcceptedShowsOnlyItsOriginAndReadsBackTheSame(f *testing.F) {
	f.Add("https://me:secret@chat.example.com:8443/hooks/secret?key=secret", "https://heddle.example.com/", "run.ended, inbox.added")
	f.Add("ftp://example.com:0", "https://h|x", "run")
	f.Fuzz(func(t *testing.T, receiver, dashboard, kinds string) {
		s, err := webhook.Request{URL: receiver, DashboardURL: dashboard, Kinds: []string{kinds}}.Parse()
		if err != nil {
			return
		}
		_, host, _ := strings.Cut(webhook.Origin(s.URL), "://")
		if host == "" || strings.ContainsAny(host, "@/?#") || strings.ContainsAny(s.DashboardURL, "<>|\n") {
			t.Fatalf("%+v has the origin %q", s, webhook.Origin(s.URL))
		}
		if u, err := url.Parse(webhook.WithoutPassword(s.URL)); err == nil {
			if password, _ := u.User.Password(); password != "" && password != "xxxxx" {
				t.Fatalf("%s is shown with its password", u)
			}
		}
		again := webhook.Request{URL: s.URL, DashboardURL: s.DashboardURL}
		for _, kind := range s.Kinds {
			again.Kinds = append(again.Kinds, string(kind))
		}
		if same, err := again.Parse(); err != nil || same.URL != s.URL || !slices.Equal(same.Kinds, s.Kinds) {
			t.Fatalf("%+v reads back as %+v, with the error %v", s, same, err)
		}
	})
}
