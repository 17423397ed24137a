package schedule_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/schedule"
)

// gpuWorkers are named by the number of GPUs that each needs.
var gpuWorkers = map[string]peer.Worker{"0": {}, "1": {GPUs: 1}, "2": {GPUs: 2, Placement: placement.Random}, "3": {GPUs: 3}}

func gpuAgent(id string, limit, gpus int) *placement.Agent {
	a := agent(id, limit)
	for i := range gpus {
		a.GPUs = append(a.GPUs, strconv.Itoa(i))
	}
	return a
}

// lab is a world whose projects never run out of work: each request that starts is replaced by a newer one for the same worker.
type lab struct {
	world
	lastSlot, lastGPU map[int]time.Time
	peers             []labPeer
	clock, serial     int
	started           map[string]int // by project and worker
}

type labPeer struct {
	id      int64
	agent   *placement.Agent
	devices []string
	ends    int
}

func (l *lab) ask(p *project, worker string) {
	l.serial++
	request := work(fmt.Sprint("b", l.serial), l.serial)
	request.Worker = worker
	p.queue[request] = ""
}

func drawLab(t *rapid.T) *lab {
	l := &lab{lastSlot: map[int]time.Time{}, lastGPU: map[int]time.Time{}, started: map[string]int{}}
	l.agents = []*placement.Agent{gpuAgent("large", 40, rapid.IntRange(3, 4).Draw(t, "gpus"))}
	for i := range rapid.IntRange(0, 2).Draw(t, "agents") {
		l.agents = append(l.agents, gpuAgent(fmt.Sprint("a", i), rapid.IntRange(1, 3).Draw(t, "limit"), rapid.IntRange(0, 2).Draw(t, "gpus")))
	}
	for i := range rapid.IntRange(1, 3).Draw(t, "projects") {
		p := newProject(dispatch.Policy{})
		p.Name, p.Settings.Workers = fmt.Sprint("p", i), gpuWorkers
		for _, worker := range rapid.SliceOfN(rapid.SampledFrom([]string{"0", "1", "1", "2", "3"}), 1, 4).Draw(t, "streams") {
			l.ask(p, worker)
		}
		l.projects = append(l.projects, p)
	}
	return l
}

// pass carries out a plan as the controller does, and fails if that gives out a device which is not free.
func (l *lab) pass(t *rapid.T) {
	snapshot, at := l.snapshot(whole), now.Add(time.Duration(l.clock)*time.Second)
	for i, p := range snapshot.Projects {
		p.LastSlotAt, p.LastGPUAt = l.lastSlot[i], l.lastGPU[i]
	}
	for i, plan := range schedule.Place(snapshot).Projects {
		p := l.projects[i]
		if plan.GotGPUs {
			l.lastGPU[i] = at
		}
		for _, start := range plan.Starts {
			l.lastSlot[i] = at
			l.started[p.Name+" "+start.RunBy]++
			delete(p.queue, start.Request)
			l.start(t, l.agent(start.AgentID), gpuWorkers[start.RunBy].GPUs)
		}
		for request := range p.queue {
			if request.Worker == "0" {
				t.Fatalf("%s needs no GPU, and was held up although there are slots", request.BeadID)
			}
		}
		for _, start := range plan.Starts {
			l.ask(p, start.RunBy)
		}
	}
}

func (l *lab) start(t *rapid.T, a *placement.Agent, gpus int) {
	l.serial++
	p := labPeer{id: int64(l.serial), agent: a, ends: l.clock + rapid.IntRange(1, 3).Draw(t, "length")}
	p.devices = a.GPUHolders.Take(a.GPUs, gpus, gpu.Holder{Peer: p.id})
	a.Occupied++
	shares := func(other labPeer) bool { return other.agent == a && gpu.Overlap(other.devices, p.devices) }
	if len(p.devices) != gpus || a.Occupied > a.Limit || slices.ContainsFunc(l.peers, shares) {
		t.Fatalf("a peer that needs %d GPUs got %v on %+v", gpus, p.devices, a)
	}
	l.peers = append(l.peers, p)
}

func (l *lab) tick() {
	l.clock++
	l.peers = slices.DeleteFunc(l.peers, func(p labPeer) bool {
		if p.ends <= l.clock {
			p.agent.Occupied--
			p.agent.GPUHolders.Release(p.id)
		}
		return p.ends <= l.clock
	})
}

func TestEachDeviceHasOneHolderAndNoStreamOfWorkStarvesAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLab(t)
		// Each of at most 12 requests may wait for all the others, and a peer holds its devices for at most 3 ticks.
		const longestWait = 12*3 + 4
		for range 2 {
			clear(l.started)
			for range longestWait {
				l.pass(t)
				l.tick()
			}
			for _, p := range l.projects {
				for request := range p.queue {
					if l.started[p.Name+" "+request.Worker] == 0 {
						t.Fatalf("project %s has not started its worker of %s GPUs for %d ticks: %v", p.Name, request.Worker, longestWait, l.started)
					}
				}
			}
		}
	})
}

func TestARehearsalHasAsManyBeadsInAWaveAsTheGPUsAllow(t *testing.T) {
	for name, c := range map[string]struct {
		online     bool
		want, left string
	}{
		"with an agent online": {true, "a b plain | c | d", "huge: no agent can run it: it needs 3 GPUs, and the largest host has 2 in HEDDLE_AGENT_GPUS"},
		"with none":            {false, "a b huge plain | c | d", ""},
	} {
		host := gpuAgent("lab", 1, 2)
		host.Online, host.Occupied = c.online, 1
		var beads []*bead.Tracked
		for id, worker := range map[string]string{"a": "1", "b": "1", "c": "2", "d": "1", "huge": "3", "plain": "0"} {
			beads = append(beads, openTask(id, []string{"worker:" + worker}))
		}
		project := admit.Project{Settings: &dispatch.Settings{Workers: gpuWorkers}, Now: now}
		preview := schedule.Rehearse(project, beads, func(string) bool { return true }, placement.NewPool([]*placement.Agent{host}, now))
		var waves []string
		var left string
		for _, wave := range preview.Waves {
			var ids []string
			for _, note := range wave {
				ids = append(ids, note.ID)
				if strings.Contains(note.Reason, "3 GPUs") != (note.ID == "huge") {
					t.Errorf("%s: %s has the remark %q", name, note.ID, note.Reason)
				}
			}
			waves = append(waves, strings.Join(ids, " "))
		}
		for _, note := range preview.Left {
			left += note.ID + ": " + note.Reason
		}
		if diff := cmp.Diff([]string{c.want, c.left}, []string{strings.Join(waves, " | "), left}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
