package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestABeadThatWaitsForAFootprintHoldsUpNoOther(t *testing.T) {
	c := start(t, one, `"areas": {"api": ["routes", "spec"]}`,
		labelled("area", "area:api"), labelled("routes", "fp:routes"), labelled("reader", "fp:read:spec"), labelled("db", "area:db"), task("free"))
	agent := c.Agent("host", 8)
	holding(c, agent, "area", "db", "free")
	mentions(t, why(c, "routes", "footprint_held"), "obstacles.0.detail", "routes", "area holds")

	// What it holds was fixed at its start, and lasts until its removal.
	area := agent.Begin("area")
	c.Patch(path("area"), `{"labels": []}`).OK()
	agent.Sync(client.PeerReport{ID: area.ID, State: client.PeerStateExited, ExitCode: new(0)})
	c.Await(path("area"), "status", "closed")
	holding(c, agent, "area", "db", "free")

	agent.Sync(area.Exit(0))
	holding(c, agent, "db", "free", "routes", "reader")
}

func TestAnUrgentWriterIsNotStarvedByReaders(t *testing.T) {
	c := start(t, one, "", labelled("r1", "fp:read:x"), labelled("r2", "fp:read:x"))
	agent := c.Agent("host", 8)
	r1, r2 := agent.Begin("r1"), agent.Begin("r2")

	plan(c, labelled("r3", "fp:read:x"), task("writer", `"priority": 0, "labels": ["fp:x"]`))
	agent.Sync(r1.Exit(0))
	holding(c, agent, "r2")
	mentions(t, why(c, "r3", "footprint_held"), "obstacles.0.detail", "writer is waiting")

	agent.Sync(r2.Exit(0))
	holding(c, agent, "writer")
	agent.Sync(agent.Begin("writer").Exit(0))
	holding(c, agent, "r3")
}

func TestAWriterThatNoAgentCanRunKeepsNoReaderOut(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, one)
	c.Put(project, `{"workers": {"default": {"command": ["work"]}, "gpu": {"command": ["work"], "agentLabels": ["gpu"]}}, "dispatch": {"enabled": true}}`).OK()
	plan(c, labelled("r1", "fp:read:x"))
	agent := c.Agent("host", 8)
	agent.Begin("r1")

	plan(c, task("writer", `"priority": 0, "labels": ["fp:x", "worker:gpu"]`), labelled("r2", "fp:read:x"))
	holding(c, agent, "r1", "r2")
}

func TestAResourceIsCounted(t *testing.T) {
	c := start(t, one, `"resources": {"gpu": 2}`, append(tasks("gpu", 3, `"labels": ["res:gpu"]`), tasks("db", 2, `"labels": ["res:db"]`)...)...)
	agent := c.Agent("host", 8)
	holding(c, agent, "gpu0", "gpu1", "db0")
	why(c, "gpu2", "resource_held")

	agent.Sync(agent.Begin("gpu0").Exit(0))
	holding(c, agent, "gpu1", "db0", "gpu2")
}

func TestBeadsWithNoFootprintCanBeRunOneAtATime(t *testing.T) {
	c := start(t, one, `"serialWithoutFootprint": true`, task("a"), task("b"), labelled("marked", "fp:x"))
	agent := c.Agent("host", 8)
	holding(c, agent, "a", "marked")
	mentions(t, why(c, "b", "footprint_held"), "obstacles.0.detail", "one at a time")
}

// randomLabels draws a footprint over three tokens and one resource.
func randomLabels(random *rand.Rand) []string {
	labels := []string{}
	for _, token := range []string{"x", "y", "z"} {
		if n := random.IntN(6); n < 3 {
			labels = append(labels, []string{"fp:", "fp:read:", "fp:read:"}[n]+token)
		}
	}
	if random.IntN(5) == 0 {
		labels = append(labels, "res:db")
	}
	return labels
}

// excludes says, from the labels alone, whether the first bead holds something that the second may not use.
func excludes(a, b []string) bool {
	return slices.ContainsFunc(a, func(label string) bool {
		return !strings.HasPrefix(label, "fp:read:") && (slices.Contains(b, label) || slices.Contains(b, strings.Replace(label, "fp:", "fp:read:", 1)))
	})
}

func TestConflictingFootprintsNeverOverlapAcrossTheFleet(t *testing.T) {
	random, labels := rand.New(rand.NewPCG(1, 1)), map[string][]string{}
	var beads []string
	for i := range 60 {
		id := fmt.Sprint("b", i)
		labels[id] = randomLabels(random)
		beads = append(beads, labelled(id, labels[id]...))
	}
	c := start(t, controllertest.Options{Replicas: 3}, `"pauseAfterFailures": 0, "maxAttempts": 100`, beads...)
	for i := range 4 {
		random := rand.New(rand.NewPCG(2, uint64(i)))
		c.Agent(fmt.Sprint("host", i), 3).Work(func(p controllertest.Peer) *client.PeerReport {
			return []*client.PeerReport{nil, new(p.Exit(1)), new(p.Exit(0)), new(p.Exit(0)), new(p.Exit(0))}[random.IntN(5)]
		})
	}
	c.Await(project+"/progress", "done", len(beads), "settled", true)

	overlaps := 0
	peers := c.Get("/peers?limit=1000").Get("items").Array()
	for i, earlier := range peers {
		for _, later := range peers[i+1:] {
			if !later.Get("reservedAt").Time().Before(earlier.Get("removedAt").Time()) {
				continue
			}
			overlaps++
			if a, b := labels[earlier.Get("beadId").String()], labels[later.Get("beadId").String()]; excludes(a, b) || excludes(b, a) {
				t.Errorf("%q and %q overlapped:\n%s\n%s", a, b, earlier, later)
			}
		}
	}
	if overlaps == 0 {
		t.Error("no two peers ran at once")
	}
}
