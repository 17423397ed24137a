package scheduler_test

import (
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

const gpuSettings = `{"dispatch": {"enabled": true}, "workers": {
	"default": {"image": "x"}, "one": {"image": "x", "gpus": 1}, "two": {"image": "x", "gpus": 2}, "three": {"image": "x", "gpus": 3}}}`

func startWithTwoGPUs(t *testing.T) (*controllertest.Cluster, *controllertest.Agent) {
	t.Helper()
	c := start(t, one, "")
	c.Put(project, gpuSettings).OK()
	return c, c.Agent("lab", 9, func(r *client.Registration) { r.Gpus = []string{"0", "1"} })
}

func TestADeviceIsKeptForAnotherProjectThatWaitsForTwoAndWhySaysSo(t *testing.T) {
	c, agent := startWithTwoGPUs(t)
	plan(c, tasks("s", 4, `"labels": ["worker:one"]`)...)
	holding(c, agent, "s0", "s1")
	small := agent.Sync()
	c.Put("/projects/q", gpuSettings).OK()
	// The work that needs no GPU makes q the project that last got a slot.
	c.Post("/projects/q/apply", `{"beads": [`+labelled("large", "worker:two")+`,`+task("plain")+`]}`).OK()
	holding(c, agent, "s0", "s1", "plain")

	agent.Sync(small[0].Exit(0))
	holding(c, agent, "s1", "plain")
	mentions(t, why(c, "s2", "agents_full"), "obstacles.0.detail", "1 of 2 free", "1 GPU kept for work that is ahead of it", "peer "+small[1].ID)
	mentions(t, c.Get("/projects/q/beads/large/why"), "obstacles.0.detail", "it needs 2 GPUs", "1 of 2 free")
	c.Get("/inbox").Has("items", []any{})

	agent.Sync(small[1].Exit(0))
	large := agent.Begin("large")
	c.Post("/projects/q/beads", labelled("next", "worker:two")).OK()
	agent.Sync(large.Exit(0))
	holding(c, agent, "plain", "s2") // The projects take turns, and the other device is kept for q again.
}

func TestADeviceIsKeptForARunThatWaitsForTwo(t *testing.T) {
	c, agent := startWithTwoGPUs(t)
	plan(c, tasks("s", 3, `"labels": ["worker:one"]`)...)
	holding(c, agent, "s0", "s1")
	small := agent.Sync()
	run := c.Run("{action: join, peer: {image: x, gpus: 2}}")
	c.Await(run, "phases.0.obstacles.#.code", []string{"agents_full"})
	agent.Sync(small[0].Exit(0))
	holding(c, agent, "s1")
	why(c, "s2", "agents_full")
	agent.Sync(small[1].Exit(0))
	c.Await(run, "groups.0.reserved", 1)
}

func TestWorkThatWillNeverGetItsGPUsIsInTheInboxAndKeepsNoneFromOthers(t *testing.T) {
	c, agent := startWithTwoGPUs(t)
	agent.Work(controllertest.Linger)
	c.Await(c.Run("{action: join, peer: {image: x, gpus: 1}}"), "state", "completed")
	plan(c, labelled("a-huge", "worker:three"), labelled("b-large", "worker:two"), labelled("c-small", "worker:one"))

	c.Await(path("c-small"), "status", "in_progress")
	items := c.Await(inbox, "items.#", 2)
	mentions(t, items, `items.#(beadId=="a-huge").detail`, "it needs 3 GPUs, and the largest host has")
	mentions(t, items, `items.#(beadId=="b-large").detail`, "no GPU will become free", "run 1")
	why(c, "b-large", "agents_full", "slots_kept")
	c.Post(project+"/apply", `{"dryRun": true}`).Has("preview.left.#.id", []string{"a-huge"})
}

func TestARunThatWantsMoreGPUsThanThereAreIsStuck(t *testing.T) {
	c, agent := startWithTwoGPUs(t)
	agent.Work(controllertest.Linger)
	c.Run("{action: join, count: 3, parallel: true, peer: {image: x, gpus: 1}}", "{action: stop-all}")
	mentions(t, c.Await("/inbox", "items.#.runId", []string{"1"}), "items.0.detail", "1 more to start", "every GPU", "2 of its own")
}

func TestAWorkerWaitsForAHostWhoseEngineIsLargeEnough(t *testing.T) {
	c := start(t, one, "")
	agent := c.Agent("laptop", 9, func(r *client.Registration) {
		r.Host = &client.HostStatus{Cpus: 16, MemoryBytes: 64 << 30, EngineCpus: 4, EngineMemoryBytes: 8 << 30}
	})
	c.Put(project, `{"dispatch": {"enabled": true}, "workers": {"default": {"image": "x", "memory": "16g"}}}`).OK()
	plan(c, task("a"))
	holding(c, agent)
	mentions(t, why(c, "a", "no_matching_agent"), "obstacles.0.detail", "needs 16 GiB of memory", "the largest host has 8 GiB")
	testkit.Must(agent.Send(t.Context(), client.Report{Host: &client.HostStatus{EngineCpus: 4, EngineMemoryBytes: 16 << 30}}))
	agent.Begin("a")
}
