package fleetcmd_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/testkit/hooktest"
)

func TestAWebhookIsAddedTestedListedAndRemoved(t *testing.T) {
	s := newShell(t)
	s.Put("/projects/shop", `{}`).OK()
	receiver := hooktest.Start(t, hooktest.Always(http.StatusOK))
	s.ok("webhook", "^No webhooks\\.")
	s.fails("webhook add "+receiver.URL+" --kind change.lande", "did you mean change.landed")

	add := &command{t: t, line: "webhook add - --project shop --kind bead.created,change.landed"}
	add.start(s, console.New(strings.NewReader(receiver.URL+"\n"), &add.stdout, &add.stderr))
	secret := strings.TrimSpace(add.ends(0, "for bead.created, change.landed in shop").stdout.String())
	id := s.Get("/webhooks").Get("items.0.id").String()
	s.ok("webhook test "+id, "Delivered: the receiver answered 200")
	if err := receiver.Calls()[0].Verify(secret); err != nil {
		t.Errorf("standard output was %q: %v", secret, err)
	}

	receiver.Answer(hooktest.Always(http.StatusNotFound))
	s.fails("webhook test "+id, "not delivered: the receiver answered 404 Not Found")
	s.fails("webhook test --json "+id, `"delivered": false`)
	s.Post("/projects/shop/beads", `{"title": "T"}`).OK()
	s.Await("/webhooks", "items.0.state", "retrying")
	if list := s.ok("webhook list", id+` http://127.0.0.1:\d+ json shop \w+ing 1`, "404 Not Found; the next try is at"); strings.Contains(list, hooktest.SecretPath) {
		t.Errorf("the list shows the URL's path:\n%s", list)
	}
	s.ok("webhook remove "+id, "Removed webhook "+id)
	s.ok("webhook list --json", `^\[\]$`)
}
