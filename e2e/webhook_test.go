package e2e

import (
	"encoding/json"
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
	testkit.Must(c.API.ApplyPlanWithResponse(t.Context(), "p", client.Plan{Settings: &client.Settings{}, Beads: []client.NewBead{{ID: "a", Title: "A"}, {ID: "b", Title: "B"}}}))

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
	testkit.Must(first.ApplyPlanWithResponse(t.Context(), "p", client.Plan{Settings: &client.Settings{}, Beads: []client.NewBead{{ID: "a", Title: "A"}}}))
	c.Replicas[0].Kill()
	if call := receiver.AwaitCalls(1)[0]; call.Get("data.beadId") != "a" {
		t.Errorf("got %s", call.Body)
	}
}

func TestALocalRunTellsAChatHowItEndedBeforeItExits(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	chat := hooktest.Start(t, hooktest.Always(http.StatusOK))
	home.Heddle("webhook", "add", chat.URL, "--format", "slack").Exits(0)
	dir := rig.Folder(t, map[string]string{"heddle.yaml": `name: shop
dispatch: {maxAttempts: 1}
workers: {default: {command: ["false"]}}
beads: [{id: a, title: "Tell @everyone"}]
`})
	home.Heddle("run", dir).Exits(1)
	lines := strings.Join(chat.Taken("text"), "\n")
	for _, want := range []string{"Needs a person (failed) in shop: a “Tell ＠everyone”", "/projects/shop/beads/a|", "Work finished in shop"} {
		if !strings.Contains(lines, want) {
			t.Errorf("the chat lacks %q:\n%s", want, lines)
		}
	}
	if strings.Contains(lines, "offline") {
		t.Errorf("the chat is told that the run's own agents stopped:\n%s", lines)
	}
	t.Log(lines)
}

func TestLinksFollowTheLocalStackToItsNextAddress(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	chat := hooktest.Start(t, hooktest.Always(http.StatusOK))
	var added client.Webhook
	if err := json.Unmarshal([]byte(home.Heddle("webhook", "add", chat.URL, "--format", "slack", "--json").Exits(0).Stdout()), &added); err != nil {
		t.Fatal(err)
	}
	address := rig.FreeAddress()
	home.Heddle("up", "--listen", address).Await(address)
	home.Heddle("webhook", "test", added.ID).Exits(0)
	chat.AwaitTaken("text", "Webhook test — webhook "+added.ID+" works <http://"+address+"/webhooks|Open in Heddle>")
}

func TestOnlyTheFirstShortCommandWaitsForAReceiverThatHangs(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	receiver := hooktest.Start(t, hooktest.Always(hooktest.Hang))
	home.Heddle("webhook", "add", receiver.URL, "--kind", "webhook.added").Exits(0)
	home.Heddle("webhook", "list").Exits(0, "retrying", "had not answered when the controller stopped")
	home.Heddle("webhook", "list").Exits(0)
	if calls := receiver.Calls(); len(calls) != 1 {
		t.Errorf("the receiver was called %d times", len(calls))
	}
}
