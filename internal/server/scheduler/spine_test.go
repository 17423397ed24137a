package scheduler_test

import (
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAGraphRunsInTheOrderOfItsEdges(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 2}, "",
		task("a"), task("b", `"dependsOn": ["a"]`), task("c", `"dependsOn": ["a"]`), task("d", `"dependsOn": ["b", "c"]`))
	agent := c.Agent("host", 8)

	a := agent.Begin("a")
	agent.AwaitCount(1)
	c.Get(path("a")).Has("status", "in_progress", "peerId", a.ID)
	c.Get(path("d")+"/why").Has("obstacles.#.code", []string{"blocked", "blocked", "blocked", "blocked", "running"})
	c.Get(project+"/progress").Has("running", 1, "waiting", 3, "settled", false, "attempts.0.agentId", "host")

	agent.Sync(a.Result(`{"reason": "built", "output": {"sum": 7}}`))
	b, other := agent.Begin("b"), agent.Begin("c")
	c.As(b.Spec.Token).Get("/bead-file").Has("id", "b", "attempt", 1, "results.0.reason", "built", "results.0.output.sum", 7)
	agent.Sync(b.Exit(0))
	c.Await(path("b"), "status", "closed")
	c.Get(path("d")).Has("status", "open", "blockedBy", []string{"c"})

	agent.Sync(other.Exit(0))
	agent.Sync(agent.Begin("d").Exit(0))
	c.Await(project+"/progress", "done", 4, "settled", true)
	c.Get("/agents/host").Has("occupied", 0)
	c.Get("/events?project=p&bead=a").Has(`items.#(kind!="inbox.added")#.kind`, []string{"bead.created", "attempt.started", "bead.closed"})
}
