package webhook_test

import (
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
