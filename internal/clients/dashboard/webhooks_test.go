package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/hooktest"
)

func TestAnAdminAddsTestsAndRemovesAWebhook(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	receiver := hooktest.Start(t, hooktest.Always(http.StatusOK))
	b.expect("400")
	b.expect("409")
	b.click("header.top a", "Webhooks")
	b.fill("[name=url]", receiver.URL)
	b.fill("[name=kinds]", "bead.create\r")
	b.sees("#error-kinds", "did you mean bead.created?")
	b.fill("[name=kinds]", "bead.created\r")
	b.sees("output", "whsec_")
	b.sees("table", "Nothing sent yet")
	b.seesNo("main", hooktest.SecretPath)
	c.Get("/webhooks").Has("items.0.dashboardUrl", b.site)

	b.click("table button", "Test")
	b.sees("#toasts", "Delivered")
	words := strings.Fields(b.eval(textOf("output")))
	if err := receiver.Calls()[0].Verify(words[len(words)-1]); err != nil {
		t.Errorf("the secret that is shown does not fit: %v", err)
	}
	receiver.Answer(hooktest.Always(http.StatusGone))
	plan(c, task("a"))
	b.sees("table", "The receiver answered 410 Gone")
	b.click("table button", "Test")
	b.sees("#toasts", "not delivered")
	b.click("table button", "Remove")
	b.click("dialog button", "Remove")
	b.sees("main", "No webhook yet")

	member := signedIn(t, c, c.Grant(`{"role": "member"}`).Token)
	member.ask("/webhooks", nil, http.StatusForbidden)
	if strings.Contains(member.ask("/", nil, http.StatusOK).body, "/webhooks") {
		t.Error("a member is offered the webhooks")
	}
}
