package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/hooktest"
)

func TestAnotherReplicaDeliversWhatOneWasKilledDelivering(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Options{Replicas: 2})
	caller, other := c.Replicas[0], c.Replicas[1]
	other.Kill() // So it is certain which one makes the first call.
	receiver := hooktest.Start(t, hooktest.Always(hooktest.Hang))
	secret := strings.TrimSpace(c.Heddle("webhook", "add", receiver.URL, "--kind", "bead.created").Exits(0).Stdout())
	testkit.Must(c.API.ApplyPlanWithResponse(t.Context(), "p", client.Plan{Beads: []client.NewBead{{ID: "a", Title: "A"}, {ID: "b", Title: "B"}}}))

	receiver.AwaitCalls(1)
	other.Restart()
	caller.Kill()
	receiver.Answer(hooktest.Always(http.StatusOK))
	// No agent is connected, and nothing more is asked of the replica that is left.
	receiver.AwaitTaken("data.beadId", "a", "b")
	calls := receiver.Calls()
	for _, call := range calls {
		if err := call.Verify(secret); err != nil {
			t.Errorf("%s: %v", call.Body, err)
		}
	}
	if calls[0].ID() != calls[1].ID() {
		t.Errorf("one event came as %s and %s", calls[0].ID(), calls[1].ID())
	}
}

func TestAReplicaDeliversAnEventWhoseWriterWasKilledAtOnce(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Options{Replicas: 2})
	receiver := hooktest.Start(t, hooktest.Always(http.StatusOK))
	first := testkit.Must(client.New(client.Config{URL: c.Replicas[0].URL, Token: c.Token}))
	testkit.Must(first.CreateWebhookWithResponse(t.Context(), nil, client.NewWebhook{URL: receiver.URL, Kinds: []string{"bead.created"}}))
	testkit.Must(first.ApplyPlanWithResponse(t.Context(), "p", client.Plan{Beads: []client.NewBead{{ID: "a", Title: "A"}}}))
	c.Replicas[0].Kill()
	if call := receiver.AwaitCalls(1)[0]; call.Get("data.beadId") != "a" {
		t.Errorf("got %s", call.Body)
	}
}
