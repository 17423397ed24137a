package plans_test

import (
	"net/http"
	"testing"
)

// chain can run only one bead at a time, and never runs d.
var chain = []string{
	entry("a", `"labels": ["fp:all", "backend"]`),
	entry("b", `"labels": ["fp:all"]`, `"dependsOn": ["a"]`),
	entry("c", `"labels": ["fp:all"]`),
	entry("d", `"type": "feature"`),
}

var wider = []string{
	`{"id": "a", "labels": ["fp:a"]}`,
	`{"id": "b", "labels": ["fp:b"], "dependsOn": []}`,
	`{"id": "c", "title": "Do c", "labels": ["fp:all"]}`,
	`{"title": "Do d", "type": "task", "dependsOn": ["a"], "priority": 0}`,
}

func TestAReplanChangesNothingUntilItIsApproved(t *testing.T) {
	w := start(t, chain...)
	before := w.Get(project + "/export").Body
	id := w.replan(wider...)

	proposed := w.Await(planPath(id), "state", "awaiting-approval").Has("shapeBefore.width", 1, "shape.width", 3, "changes.#.id", []string{"a", "b", "d"})
	w.mentions(proposed, "notes.0", "d keeps its priority")
	w.mentions(w.Get("/inbox").Has("items.#.beadId", []string{id}), "items.0.detail", "3 beads", "from 1 to 3")
	if after := w.Get(project + "/export").Body; after != before {
		t.Errorf("before its approval, a replan made\n%s\nof\n%s", after, before)
	}

	w.Patch(beadPath("a"), `{"addLabels": ["fp:mine"]}`).OK()
	w.Post(beadPath(id)+"/approve", nil).OK()
	w.Get(beadPath("a")).Has("labels", []string{"backend", "fp:mine", "fp:a"})
	w.Get(beadPath("b")).Has("ready", true)
	w.Get(beadPath("d")).Has("type", "task", "priority", 2, "blockedBy", []string{"a"})
	w.Get(project+"/audit").Has("shape.width", 3)
	w.Get("/inbox").Has("total", 0)
}

func TestAReplanLeavesAloneWhatRunsOrIsClosedWhenItIsMadeAndWhenItIsApproved(t *testing.T) {
	w := start(t, entry("epic", `"type": "epic"`), entry("runs", `"parent": "epic"`), entry("closed"), entry("starts"), entry("closes"), entry("open"))
	w.Post(beadPath("runs")+"/claim", `{"assignee": "ann"}`).OK()
	w.Post(beadPath("closed")+"/close", nil).OK()
	var all []string
	for _, id := range []string{"epic", "runs", "closed", "starts", "closes"} {
		all = append(all, `{"id": "`+id+`", "dependsOn": ["open"]}`)
	}
	id := w.replan(append(all, `{"id": "open", "labels": ["fp:x"]}`)...)
	w.Await(planPath(id), "changes.#.id", []string{"starts", "closes", "open"}).Has("notes", []string{
		"epic is above runs, which is under way, so it stays as it is", "runs is under way, so it stays as it is", "closed is closed, so it stays as it is",
	})

	w.Post(beadPath("closes")+"/close", nil).OK()
	w.Put(project+"/dispatch/lease", `{"ttl": "1m", "only": "starts"}`).OK()
	running := w.agent.Begin("starts")
	w.mentions(w.Post(beadPath(id)+"/approve", nil), "closeReason", "changed: open", "starts is under way", "closes is closed")
	for _, id := range []string{"epic", "closed", "starts", "closes"} {
		w.Get(beadPath(id)).Has("dependencies.#", 0)
	}
	w.Get("/peers/"+running.ID).Has("desired", "run")
	w.Get(beadPath("open")).Has("labels", []string{"fp:x"})
}

func TestAReplanOfAnEpicChangesOnlyItsBeadsAndKeepsEdgesToFinishedWork(t *testing.T) {
	w := start(t, entry("epic", `"type": "epic"`), entry("done"), entry("outside"), entry("in", `"parent": "epic"`, `"type": "feature"`, `"dependsOn": ["done", "outside"]`))
	w.Post(beadPath("done")+"/close", nil).OK()
	id := w.Post(project+"/replans", `{"epic": "epic"}`).OK().Get("id").String()
	told := w.respond(id, answer(`{"id": "in", "type": "task", "dependsOn": []}`, `{"id": "outside", "labels": ["fp:x"]}`))
	told.Has("planning.replan", true, "planning.openBeads.2.remark", "it is outside the epic", "planning.openBeads.1.dependsOn", []string{"outside"})
	w.mentions(told, "planning.findings.0", "feature")

	w.Await(planPath(id), "changes.#.id", []string{"in"})
	w.Post(beadPath(id)+"/approve", nil).OK()
	w.Get(beadPath("in")).Has("dependencies.#.id", []string{"epic", "done"})
	w.Get(beadPath("outside")).Has("labels.#", 0)
}

func TestAReplanThatWouldBreakTheGraphIsTriedAgainWithTheReason(t *testing.T) {
	for cause, change := range map[string]string{
		"cycle":                  `{"id": "a", "dependsOn": ["b"]}`,
		"a replan adds none":     entry("new"),
		"story":                  `{"id": "c", "type": "story"}`,
		`there is no bead "far"`: `{"id": "c", "dependsOn": ["far"]}`,
	} {
		t.Run(cause, func(t *testing.T) {
			w := start(t, chain...)
			id := w.replan(change)
			w.mentions(w.respond(id, answer()), "lastFailure.cause", cause)
			w.Await(planPath(id), "state", "empty")
			w.Get(beadPath("a")).Has("dependencies.#", 0)
		})
	}
}

func TestAReplanThatNoLongerFitsIsNotAppliedAtAllAndANewOneReplacesIt(t *testing.T) {
	w := start(t, chain...)
	id := w.replan(`{"id": "d", "type": "task"}`, `{"id": "c", "dependsOn": ["b"]}`)
	w.Await(planPath(id), "state", "awaiting-approval")
	w.Put(beadPath("a")+"/dependencies/c", `{}`).OK()

	w.Post(beadPath(id)+"/approve", nil).Refused(http.StatusConflict, "plan_stale", "cycle")
	w.Get(beadPath("d")).Has("type", "feature")
	next := w.replan(`{"id": "d", "type": "task"}`)
	w.Await("/inbox", "items.#.beadId", []string{next})
}

func TestMovingABeadKeepsWhatItWaitsFor(t *testing.T) {
	w := start(t, entry("epic", `"type": "epic"`), entry("a"), entry("b", `"dependsOn": ["a"]`))
	id := w.replan(`{"id": "b", "dependencies": [{"id": "epic", "type": "parent-child"}]}`)
	w.Await(planPath(id), "changes.0.newParent", "epic")
	w.Post(beadPath(id)+"/approve", nil).OK()
	w.Get(beadPath("b")).Has("dependencies.#.id", []string{"a", "epic"})
}

func TestABeadThatLosesTheFootprintOfARunningOneWaitsForIt(t *testing.T) {
	w := start(t, entry("a", `"labels": ["fp:all"]`), entry("b", `"labels": ["fp:all"]`), entry("c", `"labels": ["fp:c"]`))
	id := w.replan(`{"id": "a", "labels": ["fp:db"]}`, `{"id": "b", "labels": ["fp:db"]}`, `{"id": "c", "labels": ["fp:d"]}`)
	w.Await(planPath(id), "state", "awaiting-approval")
	w.configure(`"enabled": true, "width": 1`)
	w.agent.Begin("a")

	w.mentions(w.Post(beadPath(id)+"/approve", nil), "closeReason", "b waits for a")
	w.Get(beadPath("b")).Has("labels", []string{"fp:db"}, "blockedBy", []string{"a"})
	w.Get(beadPath("c")).Has("ready", true)
}

func TestAReplanThatFindsNothingLeavesTheLastOneStanding(t *testing.T) {
	w := start(t, chain...)
	first := w.replan(wider...)
	w.Await(planPath(first), "state", "awaiting-approval")
	w.Await(planPath(w.replan()), "state", "empty")
	w.Get("/inbox").Has("items.#.beadId", []string{first})
}

func TestABeadWhoseEdgeToARunningOneWasToBecomeAFootprintGoesOnWaiting(t *testing.T) {
	w := start(t, entry("a", `"labels": ["fp:x"]`), entry("b", `"labels": ["fp:y"]`, `"dependsOn": ["a"]`), entry("c", `"dependsOn": ["a"]`))
	id := w.replan(`{"id": "a", "labels": ["fp:db"]}`, `{"id": "b", "labels": ["fp:db"], "dependsOn": []}`, `{"id": "c", "dependsOn": []}`)
	w.Await(planPath(id), "state", "awaiting-approval")
	w.configure(`"enabled": true, "width": 1`)
	w.agent.Begin("a")

	w.Post(beadPath(id)+"/approve", nil).OK()
	w.Get(beadPath("b")).Has("labels", []string{"fp:db"}, "blockedBy", []string{"a"})
	w.Get(beadPath("c")).Has("ready", true)
}
