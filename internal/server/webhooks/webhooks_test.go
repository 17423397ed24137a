package webhooks_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/rules/webhook"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/hooktest"
)

func TestADeliveryIsTheAPIsEventSignedWithTheWebhooksOwnSecret(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	s.create("before")
	h, other := s.subscribe(accept, client.NewWebhook{}), s.subscribe(accept, client.NewWebhook{})
	s.create("a")

	call := h.AwaitCalls(1)[0]
	if err := call.Verify(h.secret); err != nil || call.Verify(other.secret) == nil {
		t.Errorf("the signature does not fit its own secret alone: %v", err)
	}
	want := s.Get("/events?project=p&bead=a").Get("items.0")
	if call.Get("type") != "bead.created" || call.Get("timestamp") != want.Get("at").String() || call.Get("data") != want.Raw {
		t.Errorf("got %s for the event %s", call.Body, want.Raw)
	}
	s.Await("/webhooks", "items.#.pending", []int{0, 0}, "items.#.state", []string{"ok", "ok"}, "items.#.deliveredAt|#", 2)
}

func TestAWebhookGetsOnlyItsKindsAndItsProjectAndOutlivesThat(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	s.Put("/projects/q", `{}`).OK()
	all := s.subscribe(accept, client.NewWebhook{})
	own := s.subscribe(accept, client.NewWebhook{Project: "p", Kinds: []string{"bead.created", "agent.registered"}})
	s.Post("/projects/q/beads", `{"id": "other", "title": "T"}`).OK()
	s.create("a")
	s.Post("/projects/p/beads/a/close", nil).OK()
	s.Agent("host", 1)
	own.AwaitTaken("type", "bead.created", "agent.registered")

	s.Delete("/projects/p").OK()
	s.Put("/projects/p", `{}`).OK()
	s.create("b")
	all.AwaitTaken(beadID, "other", "a", "b")
	own.AwaitTaken(beadID, "a", "", "b")
}

func TestAProjectsLastEventsArriveAlthoughItIsDeletedOrStartedOverAtOnce(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	h := s.subscribe(accept, client.NewWebhook{})
	s.create("a")
	s.Post("/projects/p/apply", `{"fresh": true}`).OK()
	s.create("b")
	s.Delete("/projects/p").OK()
	h.AwaitTaken(beadID, "a", "b")
}

func TestWithNoKindsAWebhookGetsThoseThatAPersonWantsToHearOf(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	url := hooktest.Start(t, accept).URL
	s.Post("/webhooks", client.NewWebhook{URL: url}).Has("kinds", []string{"agent.offline", "change.landed", "inbox.added", "project.finished", "run.ended"}, "format", "json")
	s.Post("/webhooks", client.NewWebhook{URL: url, Project: "p"}).Has("kinds", []string{"change.landed", "inbox.added", "project.finished"})
}

func TestAChatGetsALineWithALinkToWhereTheAdminReachedTheController(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	near := s.subscribe(accept, client.NewWebhook{Format: "slack"})
	far := s.subscribe(accept, client.NewWebhook{Format: "slack", DashboardURL: "https://heddle.example.com/"})
	s.Post("/projects/p/beads", `{"id": "a", "title": "<!channel> & @all"}`).OK()
	const line = "Bead created in p: a — &lt;!channel&gt; &amp; ＠all <"
	near.AwaitTaken("text", line+s.URL()+"/projects/p/beads/a|Open in Heddle>")
	far.AwaitTaken("text", line+"https://heddle.example.com/projects/p/beads/a|Open in Heddle>")
}

func TestAnAgentsShutdownIsOneLineInAChatAndNoNewsIfItIsTheControllersOwn(t *testing.T) {
	s := newSite(t, controllertest.Options{Configure: func(cfg *controller.Config) { cfg.OwnAgents = []string{"own"} }})
	kinds := []string{"agent.offline", "inbox.added"}
	chat, program := s.subscribe(accept, client.NewWebhook{Format: "slack", Kinds: kinds}), s.subscribe(accept, client.NewWebhook{Kinds: kinds})
	for _, id := range []string{"own", "other"} {
		testkit.Must(s.Agent(id, 1).Send(t.Context(), client.Report{Leaving: true}))
	}
	program.AwaitTaken("type", "agent.offline", "inbox.added")
	program.AwaitTaken("data.agentId", "other", "other")
	if first := chat.AwaitCalls(1)[0].Get("text"); !strings.HasPrefix(first, "Needs a person (stuck): Agent other is offline — its agentd shut down at ") {
		t.Errorf("the chat's first line is %s", first)
	}
}

func TestABadRequestIsRefusedWithItsCauseAndNeverItsURL(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	const url = "http://127.0.0.1/the-key"
	for cause, request := range map[string]client.NewWebhook{
		"url: must be a URL that starts with http": {URL: "ftp://127.0.0.1/the-key"},
		"and names a host":                         {URL: "http:///the-key"},
		"must be a URL":                            {URL: url + "%zz"},
		"its port":                                 {URL: "http://127.0.0.1:70000/the-key"},
		"a space":                                  {URL: url + " x"},
		"at most 2000 bytes":                       {URL: url + strings.Repeat("x", 2000)},
		"did you mean inbox.added":                 {URL: url, Kinds: []string{"inbox.add"}},
		"format: must be json or slack":            {URL: url, Format: "xml"},
		"dashboardUrl: must be a plain address":    {URL: url, DashboardURL: "http://h/|x><!channel"},
	} {
		if reply := s.Post("/webhooks", request).Refused(http.StatusBadRequest, "invalid", cause); strings.Contains(reply.Body, "the-key") {
			t.Errorf("the refusal quotes the URL: %s", reply.Body)
		}
	}
	s.Post("/webhooks", client.NewWebhook{URL: url, Project: "absent"}).Refused(http.StatusNotFound, "project_not_found", "absent")
	s.Delete("/webhooks/none").Refused(http.StatusNotFound, "webhook_not_found", `there is no webhook "none"`)
	s.Delete("/webhooks/whsec_the-key").Refused(http.StatusNotFound, "webhook_not_found", "there is no webhook with that id")
	s.Post("/webhooks/none/test", nil).Refused(http.StatusNotFound, "webhook_not_found")
	s.Get("/webhooks").Has("items.#", 0)
}

func TestThereIsALimitOnWebhooksAndTheirListHasPages(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	request := client.NewWebhook{URL: hooktest.Start(t, accept).URL}
	for range webhook.MaxWebhooks {
		s.Post("/webhooks", request).OK()
	}
	s.Post("/webhooks", request).Refused(http.StatusConflict, "too_many_webhooks")
	if all, err := client.Collect(s.API.Webhooks(t.Context(), client.ListWebhooksParams{Limit: new(60)}), 0); err != nil || len(all) != webhook.MaxWebhooks {
		t.Errorf("the pages have %d webhooks: %v", len(all), err)
	}
}

func TestARepeatedRequestGetsTheSameSecretWhichIsStoredOnlyWithItsWebhook(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	request := client.NewWebhook{URL: strings.Replace(hooktest.Start(t, accept).URL, "//", "//ann:the-password@", 1)}
	first := s.Call(http.MethodPost, "/webhooks", request, "Idempotency-Key", "k").OK()
	secret := first.Get("secret").String()
	s.Call(http.MethodPost, "/webhooks", request, "Idempotency-Key", "k").Has("id", first.Get("id").String(), "secret", secret)

	var stored []byte
	if err := s.conn.QueryRow(t.Context(), `SELECT reply FROM idempotency_keys`).Scan(&stored); err != nil {
		t.Fatal(err)
	}
	shown := string(stored) + s.Get("/webhooks").Has("items.#", 1).Body + s.Get("/events").Body
	if strings.Contains(shown, secret) || strings.Contains(shown, "the-password") {
		t.Errorf("a secret is in %s", shown)
	}
}

func TestATestSaysWhatTheReceiverAnsweredAndItsFailureCountsForNothing(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	h := s.subscribe(refuse, client.NewWebhook{})
	s.Post("/webhooks/"+h.id+"/test", nil).Has("delivered", false, "status", 500, "error", "the receiver answered 500 Internal Server Error")
	s.Get("/webhooks").Has("items.0.state", "ok", "items.0.pending", 0)
	h.Answer(accept)
	s.Post("/webhooks/"+h.id+"/test", nil).Has("delivered", true, "status", 200)
	if calls := h.Calls(); calls[1].Verify(h.secret) != nil || calls[1].Get("type") != "webhook.test" || calls[0].ID() == calls[1].ID() {
		t.Errorf("got %+v", calls)
	}
}
