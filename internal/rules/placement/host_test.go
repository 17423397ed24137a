package placement_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

func TestAWorkerIsKeptOffAHostThatIsTooSmallOrHasNotConsented(t *testing.T) {
	small := placement.Agent{CPUs: 2, Memory: 4 << 30, GPUs: []string{"0"}, Capabilities: []string{"CHOWN"}, Features: []string{"no-host-network"}}
	for name, c := range map[string]struct {
		host  placement.Agent
		needs placement.Needs
		lacks string // "" if it is placed
	}{
		"all that it has":          {small, placement.Needs{CPUs: 2, Memory: 4 << 30, GPUs: 1, Capabilities: []string{"CHOWN"}}, ""},
		"CPUs":                     {small, placement.Needs{CPUs: 2.5}, "it needs 2.5 CPUs, and the largest host has 2"},
		"memory":                   {small, placement.Needs{Memory: 5 << 30}, "it needs 5 GiB of memory, and the largest host has 4 GiB"},
		"GPUs":                     {small, placement.Needs{GPUs: 2}, "it needs 2 GPUs, and the largest host has 1 in HEDDLE_AGENT_GPUS"},
		"a capability":             {small, placement.Needs{Capabilities: []string{"CHOWN", "NET_ADMIN"}}, "NET_ADMIN in HEDDLE_AGENT_CAPABILITIES"},
		"the host's network":       {small, placement.Needs{HostNetwork: true}, "HEDDLE_AGENT_HOST_NETWORK"},
		"any capability":           {placement.Agent{Capabilities: []string{"*"}}, placement.Needs{Capabilities: []string{"NET_ADMIN"}}, ""},
		"an older agentd, as ever": {placement.Agent{}, placement.Needs{CPUs: 64, Memory: 1 << 40, HostNetwork: true}, ""},
		"an older one's GPUs":      {placement.Agent{}, placement.Needs{GPUs: 1}, "1 GPU, and the largest host has 0"},
		"an older one's consent":   {placement.Agent{}, placement.Needs{Capabilities: []string{"CHOWN"}}, "CHOWN in"},
	} {
		c.host.ID, c.host.Online, c.host.Enabled, c.host.Limit, c.host.Runtimes, c.needs.Runtime = "a", true, true, 1, []string{"docker"}, "docker"
		pool := placement.NewPool([]*placement.Agent{&c.host}, now)
		why := pool.Explain(c.needs)
		explained := why.Has("no_matching_agent") && strings.Contains(why.Details(), c.lacks)
		if _, placed := pool.For(c.needs).Balanced(); placed != (c.lacks == "") || placed == explained {
			t.Errorf("%s: placed is %t, with the obstacles %v", name, placed, why)
		}
	}
}

func TestAWorkerThatIsTooLargeIsToldWhatKeepsItOffEachHost(t *testing.T) {
	wide, deep := agent("wide", 0, 1), agent("deep", 0, 1)
	wide.CPUs, wide.Memory, deep.CPUs, deep.Memory, deep.Labels = 8, 1<<30, 2, 8<<30, []string{"lab"}
	for want, needs := range map[string]placement.Needs{
		"it needs 4 CPUs and 2 GiB of memory, and no one host has all of that": {CPUs: 4, Memory: 2 << 30},
		"that would otherwise do has 2; the rest lack the label lab":           {CPUs: 4, Labels: []string{"lab"}},
		"pinned to agent deep: it needs 4 CPUs, and that host has 2":           {CPUs: 4, AgentID: "deep"},
	} {
		needs.Runtime = "docker"
		if why := placement.NewPool([]*placement.Agent{wide, deep}, now).Explain(needs).Details(); !strings.HasSuffix(why, want) {
			t.Errorf("got %q, want %q", why, want)
		}
	}
}

func TestWorkThatWaitsForADisabledAgentIsToldWhatTheRestLack(t *testing.T) {
	own := agent("own", 0, 1)
	own.Enabled, own.Labels = false, []string{"lab"}
	why := placement.NewPool([]*placement.Agent{own, agent("guest", 0, 1)}, now).Explain(placement.Needs{Runtime: "docker", Labels: []string{"lab"}})
	if want := "it waits for an agent that is disabled or drained: own; the rest lack the label lab"; why.Details() != want {
		t.Errorf("got %q, want %q", why.Details(), want)
	}
}

func withGPUs(a *placement.Agent, devices ...string) *placement.Agent {
	a.GPUs = devices
	return a
}

func needing(gpus int, spec string) placement.Needs {
	return placement.Needs{Spec: spec, Runtime: "docker", GPUs: gpus}
}

func TestOtherWorkLeavesASlotForEachGPUWhileAnotherHostHasRoom(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for name, take := range map[string]func(*placement.Placer) (string, bool){
		"balanced": (*placement.Placer).Balanced,
		"random":   func(p *placement.Placer) (string, bool) { return p.Random(source) },
	} {
		placer := placement.NewPool([]*placement.Agent{withGPUs(agent("gpu", 0, 5), "0", "1", "2"), agent("plain", 0, 20)}, now).For(docker)
		next := func() (string, bool) { return take(placer) }
		if diff := cmp.Diff([]map[string]int{{"gpu": 2, "plain": 20}, {"gpu": 3}}, []map[string]int{spread(22, next), spread(9, next)}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAClaimKeepsDevicesOnlyWhereTheRestWillBecomeFree(t *testing.T) {
	for _, lasting := range []bool{false, true} {
		a := withGPUs(agent("a", 1, 9), "0", "1")
		a.GPUHolders = gpu.Holders{"0": {Peer: 41, Lasting: lasting}}
		pool := placement.NewPool([]*placement.Agent{a}, now)
		claimed := pool.ClaimGPUs(needing(2, "large"))
		why := pool.Explain(needing(1, "small")).Details()
		want := "it needs 1 GPU, and waits for a (1 of 2 free; 1 GPU kept for work that is ahead of it; in use by peer 41)"
		if lasting {
			want = ""
		}
		if claimed == lasting || why != want || !pool.For(docker).HasRoom() {
			t.Errorf("with a holder whose lasting is %t: claimed is %t, and smaller work has the obstacle %q", lasting, claimed, why)
		}
	}
}
