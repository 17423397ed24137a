package runs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestIdleAgentsOf100And50Take75PeersAs50And25(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("big", 100).Work(controllertest.Linger)
	c.Agent("small", 50).Work(controllertest.Linger)
	c.Await(c.Run(join(75, "parallelism: 16")), "phases.0.state", "done")
	c.Get("/agents").Has("items.#.occupied", []int{50, 25})
}

func TestRunningPeersStayPutAndNewOnesRestoreTheRatio(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("first", 10).Work(controllertest.Linger)
	c.Await(c.Run(join(6)), "phases.0.state", "done")
	c.Agent("second", 10).Work(controllertest.Linger)
	c.Pass()
	c.Get("/agents").Has("items.#.occupied", []int{6, 0})
	c.Await(c.Run(join(8)), "phases.0.state", "done")
	c.Get("/agents").Has("items.#.occupied", []int{7, 7})
}

func TestTheSameSeedAndFleetGiveTheSameAgentsAndLifetimes(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 2})
	for _, id := range []string{"a", "b", "c"} {
		c.Agent(id, 100).Work(controllertest.Linger)
	}
	draws := func(seed string, parallelism int) (agents, lifetimes []string, shownSeed string) {
		phase := join(20, fmt.Sprint("parallelism: ", parallelism), "placement: random", "lifetime: {distribution: gamma, shape: 9, scale: 1h}")
		run := "/runs/" + c.Post("/runs", "seed: "+seed+"\nphases: ["+phase+"]").OK().Get("id").String()
		shownSeed = c.Await(run, "phases.0.state", "done").Get("seed").Raw
		peers := c.Get(peersOf(run))
		return peers.Strings("items.#.agentId"), peers.Strings("items.#.lifetimeMs"), shownSeed
	}
	agents, lifetimes, chosen := draws("null", 20)
	if a, l, _ := draws(chosen, 3); !slices.Equal(a, agents) || !slices.Equal(l, lifetimes) || len(l) != 20 {
		t.Errorf("seed %s gave %v %v, and then %v %v", chosen, agents, lifetimes, a, l)
	}
	if a, l, _ := draws("-1", 20); slices.Equal(a, agents) || slices.Equal(l, lifetimes) {
		t.Errorf("another seed gave %v %v too", a, l)
	}
}

func TestASingleAgentJoinWaitsForItsAgentAndChoosesAgainOnRepeat(t *testing.T) {
	c := start(t, controllertest.Options{})
	a, b := c.Agent("a", 2), c.Agent("b", 2)
	run := c.Run(join(3, "repeat: 2", "placement: single-agent"))
	first := a.AwaitCount(2)
	a.Sync(report(first, running)...)
	c.Pass()
	c.Get(run).Has("groups.0.reserved", 2, "phases.0.waitingFor", "a slot: there is no free slot on a (2 of 2)")

	a.Sync(first[0].Exit(0))
	c.Await(run, "groups.0.reserved", 3)
	a.Sync(report(a.Sync(), running)...)
	b.AwaitCount(2)
	c.Get(peersOf(run)).Has("items.#.agentId", []string{"a", "a", "a", "b", "b"})
}

func TestAJoinWaitsForAnAgentWithItsLabelOrID(t *testing.T) {
	c := start(t, controllertest.Options{})
	labelled, pinned := c.Run(join(2, "agentLabels: [gpu]")), c.Run(join(1, "agentId: lab-3"))
	c.Await(labelled, "phases.0.obstacles.#.code", []string{"no_agents"})
	c.Agent("plain", 9)
	c.Pass()
	c.Get(labelled).Has("phases.0.waitingFor", "a slot: no agent can run it: each lacks the label gpu")
	c.Get(pinned).Has("phases.0.waitingFor", "a slot: it is pinned to agent lab-3, which has never registered")

	c.Agent("gpu-1", 9, func(r *client.Registration) { r.Labels = []string{"ssd", "gpu"} }).AwaitCount(2)
	c.Agent("lab-3", 9).AwaitCount(1)
	c.Get("/agents/plain").Has("occupied", 0)
}

func TestAThousandUrgentBeadsPinnedToAFullHostHideNoOtherWork(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("full", 1)
	free := c.Agent("free", 2)
	c.Put("/projects/p", `{"workers": {"default": {"image": "x"}, "pinned": {"image": "x", "agentId": "full"}}, "dispatch": {"enabled": true}}`).OK()
	var plan client.Plan
	for i := range 1001 {
		plan.Beads = append(plan.Beads, client.NewBead{ID: fmt.Sprint("urgent-", i), Title: "urgent", Priority: new(0), Labels: []string{"worker:pinned"}})
	}
	c.Post("/projects/p/apply", plan).OK()
	c.Run(join(1000, "agentId: full"))
	c.Await("/agents/full", "occupied", 1)

	c.Post("/projects/p/beads", `{"id": "unpinned", "title": "any time", "priority": 4}`).OK()
	c.Run(join(1))
	c.Pass()
	c.Get("/agents/free").Has("occupied", 2)
	free.Begin("unpinned")
}

func TestRunsAndProjectsTakeAScarceSlotInTurn(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Put("/projects/p", `{"workers": {"default": {"image": "x"}}, "dispatch": {"enabled": true}}`).OK()
	for range 3 {
		c.Post("/projects/p/beads", `{"title": "work"}`).OK()
	}
	c.Run(join(50))
	c.Run(join(50))
	c.Pass()

	a := c.Agent("a", 1)
	var owners []string
	for range 9 {
		p := a.AwaitCount(1)[0]
		owners = append(owners, p.Spec.Env["HEDDLE_PROJECT"]+p.Spec.Env["HEDDLE_RUN_ID"])
		a.Sync(p.Exit(0))
	}
	for round := range slices.Chunk(owners, 3) {
		if strings.Join(slices.Sorted(slices.Values(round)), "") != "12p" {
			t.Fatalf("the slot went to %v", owners)
		}
	}
}

func TestAJoinLargerThanAPassIsPlacedWithNoReportToDriveItAndStoppedWhole(t *testing.T) {
	c := start(t, controllertest.Options{})
	for i := range 5 {
		c.Agent(fmt.Sprint("agent-", i), 1000)
	}
	run := c.Run(join(4500))
	c.Await("/agents", "items.#.occupied", slices.Repeat([]int{900}, 5))
	c.Post(run+"/stop", nil).OK()
	var wanted int
	if err := c.Connect().QueryRow(t.Context(), "SELECT count(*) FROM peers WHERE stop_reason = ''").Scan(&wanted); err != nil || wanted > 0 {
		t.Errorf("%d peers were not told to stop (%v)", wanted, err)
	}
}
