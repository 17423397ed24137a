package dashboard_test

import (
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestTheAuditListsFindingsForAProjectOrOneEpic(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	c.Post("/projects/shop/apply", `{"settings": {"dispatch": {"enabled": true}}, "beads": [
		{"id": "wish", "title": "<b>Wish</b>", "type": "feature"}, {"id": "e", "title": "Epic", "type": "epic"},
		{"id": "a", "title": "First", "parent": "e", "labels": ["fp:web"], "acceptanceCriteria": "It works"},
		{"id": "b", "title": "Second", "parent": "e", "labels": ["fp:web"], "acceptanceCriteria": "It works"}]}`).OK()

	b.open("/projects/shop")
	b.click("nav a", "Audit")
	b.sees("#finding-undispatched_type", "Never dispatched")
	b.sees("#finding-undispatched_type", "<b>Wish</b>")
	b.sees("#finding-undispatched_type", "heddle update wish --type task")
	b.sees("#chain", "waits for fp:web")

	b.click(".actions button", "Pause")
	b.sees(".head .actions", "Resume")

	b.eval(find("select[name=epic]") + `.value = "e"`)
	b.click(".filters button", "Audit")
	b.holds(`location.search === "?epic=e"`)
	b.sees("#findings", "2 beads conflict over web")
	b.seesNo("#findings", "Wish")
	b.click("#finding-conflict a", "Second")
	b.sees("h1", "Second")
}
