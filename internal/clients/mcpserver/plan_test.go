package mcpserver_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPlanAndAReplanAreReadAndApprovedByTheirIDs(t *testing.T) {
	c, a := start(t, `{"beads": [], "settings": {"workers": {"default": {"command": ["work"]}}, "planning": {"worker": "default"}}}`)
	host := c.Agent("host", 1)
	propose := func(route, request string, beads ...string) string {
		id := c.Post(shop+route, request).OK().Get("id").Str
		host.Sync(host.Begin(id).Result(`{"beads": [` + strings.Join(beads, ",") + `]}`))
		c.Await(shop+"/plans/"+id, "state", "awaiting-approval")
		a.call("inbox", `{}`).has("items.#.kind", `["approval"]`, "items.0.beadId", id)
		return `"id": "` + id + `"`
	}
	var beads []string
	for i := range 25 {
		beads = append(beads, fmt.Sprintf(`{"id": "room-%d", "title": "Paint room %[1]d", "acceptanceCriteria": "It is blue", "labels": ["fp:brush"]}`, i))
	}

	plan := propose("/plans", `{"documents": [{"name": "house.md", "text": "Paint the house"}]}`, beads...)
	shown := a.call("show", "{"+plan+"}").has("plan.state", "awaiting-approval", "plan.beads.#", "20", "plan.width", "1",
		"more", `["all 25 beads of the plan: call again with field plan"]`)
	if whole := a.readAll("show", plan+`, "field": "plan"`); strings.Count(whole, "It is blue") != 25 {
		t.Errorf("the whole plan is:\n%s", whole)
	}
	a.call("ready", `{}`).has("total", "0")
	if note := a.call("approve", "{"+plan+"}").get("note"); !strings.Contains(note, "room-0") {
		t.Errorf("the approval says %q, and not what it let go", note)
	}
	a.call("ready", `{}`).has("total", "25")

	first := shown.get("plan.beads.0.id")
	replan := propose("/replans", `{}`, `{"id": "`+first+`", "labels": ["fp:roller"]}`)
	a.call("show", "{"+replan+"}").has("plan.widthBefore", "1", "plan.width", "2", "plan.changes.0.addLabels", `["fp:roller"]`)
	a.call("reject", "{"+replan+`, "reason": "There is no roller"}`)
	a.call("show", `{"id": "`+first+`"}`).has("labels", `["fp:brush"]`)
	a.refused("show", `{"id": "`+first+`", "field": "plan"}`, "is not a plan")
}
