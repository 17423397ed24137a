package scheduler_test

import (
	"strings"
	"testing"
)

// A second project stands for a clone with a controller of its own.
func TestOutputsHoldsAndAncestryTravelInTheFile(t *testing.T) {
	const there = "/projects/there"
	c := start(t, one, `"maxAttempts": 1, "followUps": {"depth": 1}`, task("a"), task("broken"))
	agent := c.Agent("host", 8)
	agent.Sync(agent.Begin("broken").Exit(1), agent.Begin("a").Result(`{"output": {"n": 21}, "followUps": [{"id": "f1", "title": "T"}]}`))
	agent.Sync(agent.Begin("f1").Result(`{"followUps": [{"id": "f2", "title": "T"}]}`))
	c.Await(path("f2"), "hold.kind", "approval")
	c.Patch(project+"/dispatch", `{"enabled": false}`).OK()
	c.Post(project+"/beads", `{"id": "sum", "title": "T", "dependsOn": ["a"]}`).OK()

	c.Put(there, `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "followUps": {"depth": 2}}}`).OK()
	// bd knows no holds, so one of its users may set the bead open.
	file := c.Get(project + "/export").Body
	c.Post(there+"/import", strings.Replace(file, `"title":"T","status":"blocked"`, `"title":"T","status":"open"`, 2)).OK()
	c.As(agent.Begin("sum").Spec.Token).Get("/bead-file").Has("results.0.output.n", 21)
	c.Get(there+"/beads/f2").Has("status", "open", "hold.kind", "approval")
	c.Get("/inbox?project=there").Has("items.#.kind", []string{"failed", "approval"})
	c.Get("/peers?project=there").Has("items.#.beadId", []string{"sum"})

	c.Post(path("f2")+"/approve", nil).OK()
	c.Post(there+"/import", c.Get(project+"/export").Body).OK()
	agent.Sync(agent.Begin("f2").Result(`{"followUps": [{"id": "f3", "title": "T"}]}`))
	c.Await(there+"/beads/f3", "hold.kind", "approval") // It is the third generation there too.
}
