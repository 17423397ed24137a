package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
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
	home.Env = append(home.Env, "HEDDLE_LISTEN=127.0.0.1:7") // Only `heddle up` would listen there.
	home.Heddle("webhook", "add", chat.URL, "--format", "slack").Exits(0)
	dir := rig.Folder(t, map[string]string{"heddle.yaml": `name: shop
dispatch: {maxAttempts: 1}
workers: {default: {command: ["false"]}}
beads: [{id: a, title: "Tell @everyone"}]
`})
	home.Heddle("run", dir).Exits(1)
	lines := strings.Join(chat.Taken("text"), "\n")
	for _, want := range []string{"Needs a person (failed) in shop: a “Tell ＠everyone”", "<http://127.0.0.1:7/projects/shop/beads/a|", "Work finished (failed) in shop"} {
		if !strings.Contains(lines, want) {
			t.Errorf("the chat lacks %q:\n%s", want, lines)
		}
	}
	if strings.Contains(lines, "offline") {
		t.Errorf("the chat is told that the run's own agents stopped:\n%s", lines)
	}
	t.Log(lines)
}

func TestALocalRunRetriesItsLastEventsAndNamesThoseThatCtrlCLeaves(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	calls := 0
	limited := hooktest.Start(t, func(hooktest.Call, http.Header) int {
		calls++
		if calls == 1 {
			return http.StatusTooManyRequests
		}
		return http.StatusOK
	})
	home.Heddle("webhook", "add", limited.URL).Exits(0)
	dir := rig.Folder(t, map[string]string{"heddle.yaml": `{name: shop, workers: {default: {command: ["true"]}}, beads: [{id: a, title: A}]}`})
	output := home.Heddle("run", dir).Exits(0).Output()
	if got := limited.Taken("type"); !slices.Equal(got, []string{"project.finished"}) || strings.Contains(output, "has yet to get") {
		t.Errorf("the receiver took %q by the end of:\n%s", got, output)
	}

	hanging := hooktest.Start(t, hooktest.Always(hooktest.Hang))
	home.Heddle("webhook", "add", hanging.URL).Exits(0)
	origin := strings.TrimSuffix(hanging.URL, hooktest.SecretPath)
	run := home.Heddle("run", dir, "--fresh")
	run.Await(origin + " to take its last events (Ctrl-C skips this)")
	run.Signal(syscall.SIGINT)
	run.Exits(0, origin+" has yet to get 1 event", "had not answered when the controller stopped")
}

func TestAnInterruptedRunIsAnnouncedAsStoppedAndItsAgentsEndIsNoNews(t *testing.T) {
	t.Parallel()
	for _, dispatches := range []bool{false, true} {
		t.Run(fmt.Sprint("dispatch enabled: ", dispatches), func(t *testing.T) {
			t.Parallel()
			home := rig.NewHome(t).WithoutDocker()
			receiver := hooktest.Start(t, hooktest.Always(http.StatusOK))
			home.Heddle("webhook", "add", receiver.URL).Exits(0)
			started := filepath.Join(rig.Dir(t), "started")
			run := home.Heddle("run", rig.Folder(t, map[string]string{"heddle.yaml": fmt.Sprintf(`name: shop
dispatch: {maxAttempts: 1, width: 1, enabled: %t}
workers: {default: {command: [sh, -c, 'test $HEDDLE_BEAD_ID = long && touch %s && exec sleep 300']}}
beads: [{id: bad, title: Bad, priority: P0}, {id: long, title: Long}]
`, dispatches, started)}))
			run.Until(func() error { _, err := os.Stat(started); return err })
			run.Signal(syscall.SIGINT)
			run.Exits(1)
			if got := receiver.Taken("[type,data.beadId,data.outcome]"); !slices.Equal(got, []string{`["inbox.added","bad"]`, `["project.finished","stopped"]`}) {
				t.Errorf("the receiver took %q", got)
			}
		})
	}
}

func TestLinksLeadToWhereTheLocalStackIsKeptUp(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	chat := hooktest.Start(t, hooktest.Always(http.StatusOK))
	var added client.Webhook
	if err := json.Unmarshal([]byte(home.Heddle("webhook", "add", chat.URL, "--format", "slack", "--json").Exits(0).Stdout()), &added); err != nil {
		t.Fatal(err)
	}
	address := rig.FreeAddress()
	up := home.Heddle("up", "--listen", address)
	up.Await(address)
	home.Heddle("webhook", "test", added.ID).Exits(0)
	up.Signal(syscall.SIGINT)
	up.Exits(0)
	home.Heddle("webhook", "test", added.ID).Exits(0)
	line := "Webhook test — webhook " + added.ID + " works <http://" + address + "/webhooks|Open in Heddle>"
	chat.AwaitTaken("text", line, line)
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
