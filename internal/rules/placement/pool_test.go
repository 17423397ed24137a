package placement_test

import (
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/placement"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still give another
	m.Run()
}

var (
	now    = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	docker = placement.Needs{Spec: "spec", Runtime: "docker"}
)

func agent(id string, occupied, limit int) *placement.Agent {
	return &placement.Agent{ID: id, Online: true, Enabled: true, Limit: limit, Occupied: occupied, Runtimes: []string{"docker"}}
}

// spread places up to n peers, and counts them by agent.
func spread(n int, take func() (string, bool)) map[string]int {
	counts := map[string]int{}
	for range n {
		if id, ok := take(); ok {
			counts[id]++
		}
	}
	return counts
}

func TestBalancedFillsAgentsInProportion(t *testing.T) {
	for name, c := range map[string]struct {
		agents []*placement.Agent
		peers  int
		want   map[string]int
	}{
		"idle agents of 100 and 50":               {[]*placement.Agent{agent("a", 0, 100), agent("b", 0, 50)}, 75, map[string]int{"a": 50, "b": 25}},
		"new peers restore the ratio":             {[]*placement.Agent{agent("a", 10, 100), agent("b", 25, 50)}, 40, map[string]int{"a": 40}},
		"a tie goes to the less utilised":         {[]*placement.Agent{agent("a", 1, 4), agent("b", 0, 2)}, 1, map[string]int{"b": 1}},
		"then to the lower id":                    {[]*placement.Agent{agent("b", 0, 2), agent("a", 0, 2)}, 1, map[string]int{"a": 1}},
		"an agent above its limit gets none":      {[]*placement.Agent{agent("a", 7, 4), agent("b", 0, 2)}, 5, map[string]int{"b": 2}},
		"fractions that differ in the 12th place": {[]*placement.Agent{agent("a", 999_998, 1_000_000), agent("b", 999_997, 999_999)}, 1, map[string]int{"b": 1}},
	} {
		got := spread(c.peers, placement.NewPool(c.agents, now).For(docker).Balanced)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func someOf(names ...string) *rapid.Generator[[]string] {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(names), 0, len(names), rapid.ID)
}

func mostly(t *rapid.T, label string) bool { return rapid.IntRange(0, 7).Draw(t, label) < 7 }

func drawFleet(t *rapid.T) []placement.Agent {
	ids := someOf("a", "B", "c", "lab-10", "lab-2", "z").Draw(t, "ids")
	agents := make([]placement.Agent, len(ids))
	for i, id := range ids {
		limit := rapid.IntRange(1, 12).Draw(t, "limit")
		agents[i] = placement.Agent{
			ID: id, Online: mostly(t, "online"), Enabled: mostly(t, "enabled"), Limit: limit, Occupied: rapid.IntRange(0, limit+2).Draw(t, "occupied"),
			Runtimes: []string{"docker", "process"}[:rapid.IntRange(1, 2).Draw(t, "runtimes")],
			Labels:   someOf("gpu", "ssd").Draw(t, "labels"), Secrets: someOf("KEY").Draw(t, "secrets"), Features: someOf("bind-mounts", "immediate-stop").Draw(t, "features"),
		}
		if !mostly(t, "fit") {
			agents[i].Health.Unfit = map[string]string{"docker": "it is down"}
		}
		if !mostly(t, "not backed off") {
			agents[i].Health.HostFault("no space", now)
		}
	}
	return agents
}

func drawNeeds(t *rapid.T) placement.Needs {
	needs := docker
	if !mostly(t, "docker") {
		needs.Runtime = "process"
	}
	if !mostly(t, "unpinned") {
		needs.AgentID = rapid.SampledFrom([]string{"a", "c", "unknown"}).Draw(t, "pin")
	}
	if !mostly(t, "undemanding") {
		needs.Labels, needs.Secrets = someOf("gpu", "ssd").Draw(t, "labels"), someOf("KEY").Draw(t, "secrets")
		needs.Features = rapid.SliceOfN(rapid.SampledFrom([]placement.Feature{placement.BindMounts, placement.ImmediateStop}), 0, 2).Draw(t, "features")
	}
	return needs
}

func poolOf(agents []placement.Agent) *placement.Pool {
	copies := make([]*placement.Agent, len(agents))
	for i, a := range agents {
		copies[i] = &a
	}
	return placement.NewPool(copies, now)
}

// open is the rule as the documentation states it, with no queue and no caching.
func open(a *placement.Agent, n placement.Needs) bool {
	hasAll := func(have, want []string) bool {
		return !slices.ContainsFunc(want, func(s string) bool { return !slices.Contains(have, s) })
	}
	return a.Online && a.Enabled && a.Occupied < a.Limit && (n.AgentID == "" || n.AgentID == a.ID) &&
		slices.Contains(a.Runtimes, n.Runtime) && hasAll(a.Labels, n.Labels) && hasAll(a.Secrets, n.Secrets) &&
		!slices.ContainsFunc(n.Features, func(f placement.Feature) bool { return !slices.Contains(a.Features, string(f)) }) &&
		a.Health.Unfit[n.Runtime] == "" && a.Health.Faults.Count == 0
}

// placeOne is the reference: it looks at every agent for every peer, with exact fractions.
func placeOne(agents []placement.Agent, n placement.Needs) string {
	share := func(a *placement.Agent, more int) *big.Rat { return big.NewRat(int64(a.Occupied+more), int64(a.Limit)) }
	var best *placement.Agent
	for i := range agents {
		a := &agents[i]
		if !open(a, n) {
			continue
		}
		if best == nil {
			best = a
		}
		after, before := share(a, 1).Cmp(share(best, 1)), share(a, 0).Cmp(share(best, 0))
		if after < 0 || after == 0 && (before < 0 || before == 0 && a.ID < best.ID) {
			best = a
		}
	}
	if best == nil {
		return ""
	}
	best.Occupied++
	return best.ID
}

func TestPlacersThatShareAPoolChooseAsOnePeerAtATimeWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reference := drawFleet(t)
		pool := poolOf(reference)
		workers := rapid.SliceOfN(rapid.Custom(drawNeeds), 1, 4).Draw(t, "workers")
		placers := make([]*placement.Placer, len(workers))
		for i, needs := range workers {
			placers[i] = pool.For(needs)
		}
		for turn, i := range rapid.SliceOfN(rapid.IntRange(0, len(workers)-1), 30, 80).Draw(t, "turns") {
			obstacles := pool.Explain(workers[i])
			want := placeOne(reference, workers[i])
			if got, ok := placers[i].Balanced(); got != want || ok != (want != "") {
				t.Fatalf("peer %d went to %q, and the reference chose %q", turn, got, want)
			}
			if (len(obstacles) == 0) != (want != "") {
				t.Fatalf("peer %d went to %q, with the obstacles %v", turn, want, obstacles)
			}
		}
	})
}

func TestRandomTakesEveryOpenSlotAndNoOtherInAnOrderThatTheSeedFixes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		agents, needs, seed := drawFleet(t), drawNeeds(t), rapid.Uint64().Draw(t, "seed")
		choices := func(agents []placement.Agent) (ids []string) {
			placer, source := poolOf(agents).For(needs), rand.New(rand.NewPCG(seed, 0))
			for id, ok := placer.Random(source); ok; id, ok = placer.Random(source) {
				ids = append(ids, id)
			}
			return ids
		}
		got := choices(agents)
		if diff := cmp.Diff(got, choices(rapid.Permutation(agents).Draw(t, "order"))); diff != "" {
			t.Fatalf("the order in which agents were loaded changed the choices:\n%s", diff)
		}
		var slots []string
		for id := placeOne(agents, needs); id != ""; id = placeOne(agents, needs) {
			slots = append(slots, id)
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(slots)), slices.Sorted(slices.Values(got))); diff != "" {
			t.Fatalf("slots (-open +taken):\n%s", diff)
		}
	})
}

func TestRandomIgnoresUtilisation(t *testing.T) {
	placer := placement.NewPool([]*placement.Agent{agent("a", 0, 100_000), agent("b", 5000, 10_000)}, now).For(docker)
	source := rand.New(rand.NewPCG(1, 2))
	if got := spread(2000, func() (string, bool) { return placer.Random(source) }); got["a"] < 900 || got["b"] < 900 {
		t.Errorf("got %v, want about half on each", got)
	}
}

func TestEachReasonForNoSlotHasItsOwnCodeAndNamesTheAgent(t *testing.T) {
	with := func(change func(*placement.Agent)) []*placement.Agent {
		a := agent("lab-1", 0, 2)
		change(a)
		return []*placement.Agent{a}
	}
	asIs := func(*placement.Agent) {}
	for _, c := range []struct {
		agents       []*placement.Agent
		needs        placement.Needs
		code, detail string
	}{
		{nil, docker, "no_agents", "start agentd"},
		{with(func(a *placement.Agent) { a.Occupied = 2 }), docker, "agents_full", "lab-1 (2 of 2)"},
		{with(func(a *placement.Agent) { a.Online = false }), docker, "agents_offline", "lab-1"},
		{with(func(a *placement.Agent) { a.Enabled = false }), docker, "agents_disabled", "lab-1"},
		{with(func(a *placement.Agent) { a.Health.HostFault("no space", now) }), docker, "agents_unfit", "no space"},
		{with(asIs), placement.Needs{Runtime: "docker", Labels: []string{"gpu"}}, "no_matching_agent", "the label gpu"},
		{with(asIs), placement.Needs{Runtime: "process"}, "no_matching_agent", "the process runtime"},
		{with(asIs), placement.Needs{Runtime: "docker", AgentID: "lab-9"}, "no_matching_agent", "lab-9"},
	} {
		got := placement.NewPool(c.agents, now).Explain(c.needs)
		if len(got) != 1 || got[0].Code != c.code || !strings.Contains(got[0].Detail, c.detail) {
			t.Errorf("got %v, want %s with %q", got, c.code, c.detail)
		}
	}
}

func TestAHostFaultBacksAnAgentOffForLongerEachTimeUntilAPeerStarts(t *testing.T) {
	a, at := agent("a", 0, 9), now
	hasRoom := func(at time.Time) bool { return placement.NewPool([]*placement.Agent{a}, at).For(docker).HasRoom() }
	for _, pause := range []time.Duration{2 * time.Second, 4 * time.Second, 8 * time.Second} {
		a.Health.HostFault("the engine is down", at)
		a.Health.HostFault("the engine is down", at) // its neighbour in the same batch
		at = at.Add(pause)
		if hasRoom(at.Add(-time.Millisecond)) || !hasRoom(at) {
			t.Fatalf("it is not backed off for %s: %+v", pause, a.Health.Faults)
		}
	}
	a.Health.HostFault("the engine is down", at)
	a.Health.Started(docker.Spec)
	if !hasRoom(at) {
		t.Error("it is backed off although a peer has started")
	}
}

func TestAWorkerAvoidsWhereItCouldNotStartUntilThatIsEverywhere(t *testing.T) {
	a, b := agent("a", 0, 100), agent("b", 0, 100)
	pool := placement.NewPool([]*placement.Agent{a, b}, now)
	a.Health.Refused(docker.Spec, "no such image", now)
	if got := spread(4, pool.For(docker).Balanced); got["b"] != 4 || pool.StartsNowhere(docker) {
		t.Errorf("the worker went to %v, want b only", got)
	}
	if got := spread(4, pool.For(placement.Needs{Spec: "other", Runtime: "docker"}).Balanced); got["a"] != 4 {
		t.Errorf("another worker went to %v, want a only", got)
	}
	b.Health.Refused(docker.Spec, "no such image", now)
	if !pool.StartsNowhere(docker) || !pool.For(docker).HasRoom() {
		t.Error("a worker that starts nowhere must be known as such, and still be tried, so that it ends")
	}
}

func BenchmarkPlacing100000PeersOn1000Agents(b *testing.B) {
	source := rand.New(rand.NewPCG(1, 2))
	for name, take := range map[string]func(*placement.Placer) (string, bool){
		"balanced": (*placement.Placer).Balanced,
		"random":   func(p *placement.Placer) (string, bool) { return p.Random(source) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				agents := make([]*placement.Agent, 1000)
				for i := range agents {
					agents[i] = agent(fmt.Sprint("agent-", i), 0, 100+i%7)
				}
				placer := placement.NewPool(agents, now).For(docker)
				spread(100_000, func() (string, bool) { return take(placer) })
			}
		})
	}
}
