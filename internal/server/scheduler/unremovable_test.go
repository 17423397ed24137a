package scheduler_test

import (
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func refuseRemoval(agent *controllertest.Agent, p controllertest.Peer) {
	report := p.Exit(0)
	report.State, report.RemovalError = client.PeerStateExited, "device is busy"
	agent.Sync(report)
}

func TestWhyNamesThePeerThatCannotBeRemoved(t *testing.T) {
	c := start(t, one, "", labelled("a", "area:x"), task("b", `"dependsOn": ["a"]`, `"labels": ["area:x"]`))
	agent := c.Agent("host", 2)
	refuseRemoval(agent, agent.Begin("a"))

	mentions(t, why(c, "b", "footprint_held", "unremovable"), "obstacles.1.detail", "of a: device is busy")
	c.Await(project+"/progress", "done", 1, "stalled", true)
	c.Get(inbox).Has("items.#.holdsWork", []bool{true})
}

func TestAProjectIsStalledWhenAnothersUnremovablePeersKeepEverySlot(t *testing.T) {
	c := start(t, one, "", task("a"))
	agent := c.Agent("host", 1)
	a := agent.Begin("a")
	c.Put("/projects/q", settings("", "")).OK()
	c.Post("/projects/q/beads", task("b")).OK()
	c.Get("/projects/q/progress").Has("obstacles.#.code", []string{"agents_full"})
	if c.Get("/projects/q/progress").Get("stalled").Bool() {
		t.Error("it is stalled behind a peer that runs")
	}

	refuseRemoval(agent, a)
	c.Await("/projects/q/progress", "stalled", true, "obstacles.#.code", []string{"agents_full", "unremovable"})
	c.Get("/projects/q/beads/b/why").Has("obstacles.#.code", []string{"agents_full", "unremovable"})
	mentions(t, c.Get("/inbox?project=q").Has("items.#.holdsWork", []bool{true}), "items.0.detail", "device is busy")

	agent.Sync(a.Exit(0))
	agent.Begin("b")
	c.Get("/inbox").Has("items", []any{})
}
