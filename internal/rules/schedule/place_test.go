package schedule_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/schedule"
)

// world is a fleet and some projects, as the database would hold them.
type world struct {
	agents   []*placement.Agent
	projects []*project
}

type project struct {
	admit.Project
	queue   map[*attempt.Request]admit.LockKey // with the lock that each is moved on
	running []schedule.Start
}

func agent(id string, limit int, labels ...string) *placement.Agent {
	return &placement.Agent{ID: id, Online: true, Enabled: true, Limit: limit, Runtimes: []string{"process"}, Labels: labels}
}

func work(id string, since int, labels ...string) *attempt.Request {
	return &attempt.Request{Rank: attempt.Rank{SinceUs: int64(since), BeadID: id}, Kind: attempt.Work, Worker: bead.DefaultWorker, Labels: labels}
}

func newProject(policy dispatch.Policy, requests ...*attempt.Request) *project {
	p := &project{Project: dispatching(policy), queue: map[*attempt.Request]admit.LockKey{}}
	p.Settings.EpicValidation.Worker = bead.DefaultWorker
	for i, key := range admit.SharedKeys(&policy, requests) {
		p.queue[requests[i]] = key
	}
	return p
}

func drawWorld(t *rapid.T, projects int) *world {
	w := &world{}
	for i := range rapid.IntRange(1, 4).Draw(t, "agents") {
		w.agents = append(w.agents, agent(fmt.Sprint("a", i), rapid.IntRange(1, 4).Draw(t, "limit"), rapid.SampledFrom([]string{"gpu", "plain"}).Draw(t, "label")))
	}
	for range rapid.IntRange(1, projects).Draw(t, "projects") {
		var requests []*attempt.Request
		for i := range rapid.IntRange(0, 20).Draw(t, "requests") {
			r := work(fmt.Sprint("b", i), rapid.IntRange(0, 9).Draw(t, "since"), labelSets.Draw(t, "labels")...)
			switch rapid.IntRange(0, 7).Draw(t, "sort") {
			case 0:
				r.Kind, r.Worker, r.Labels, r.Priority = attempt.Validate, "", nil, -1
			case 1:
				r.Worker = "big"
			case 2:
				r.Failures.On = []string{"a0"}
			}
			requests = append(requests, r)
		}
		policy := policies.Draw(t, "policy")
		policy.Mode = rapid.SampledFrom([]dispatch.Mode{dispatch.Rolling, dispatch.Rolling, dispatch.Wave}).Draw(t, "mode")
		w.projects = append(w.projects, newProject(policy, requests...))
	}
	return w
}

func (p *project) byRank() []*attempt.Request {
	return slices.SortedFunc(maps.Keys(p.queue), func(a, b *attempt.Request) int { return a.Compare(b.Rank) })
}

// snapshot has up to perLane requests of each lane.
func (w *world) snapshot(perLane int) schedule.Snapshot {
	s := schedule.Snapshot{Pool: placement.NewPool(slices.Clone(w.agents), now).Clone()}
	for i, p := range w.projects {
		snapshot, lanes := &schedule.Project{Project: p.Project, ID: int64(i), LastSlotAt: now.Add(time.Duration(i))}, map[schedule.LaneKey]*schedule.Lane{}
		for _, r := range p.byRank() {
			key := schedule.LaneKey{Kind: r.Kind, Worker: r.Worker, WaitsOn: p.queue[r]}
			if lanes[key] == nil {
				lanes[key] = &schedule.Lane{LaneKey: key}
				snapshot.Lanes = append(snapshot.Lanes, lanes[key])
			}
			if lane := lanes[key]; len(lane.Requests) < perLane {
				lane.Requests = append(lane.Requests, r)
			} else {
				lane.More = true
			}
		}
		for _, start := range p.running {
			snapshot.Holders = append(snapshot.Holders, admit.Holder{BeadID: start.BeadID, Kind: start.Kind, Footprint: start.Footprint})
		}
		s.Projects = append(s.Projects, snapshot)
	}
	return s
}

const whole = 1 << 20

func (w *world) agent(id string) *placement.Agent {
	return w.agents[slices.IndexFunc(w.agents, func(a *placement.Agent) bool { return a.ID == id })]
}

// apply carries a plan out, and reports whether it changed anything.
func (w *world) apply(plan schedule.Plan) (changed bool) {
	for i, p := range w.projects {
		for _, start := range plan.Projects[i].Starts {
			delete(p.queue, start.Request)
			p.running = append(p.running, start)
			w.agent(start.AgentID).Occupied++
			changed = true
		}
		for _, moved := range plan.Projects[i].Moved {
			for r := range p.queue {
				if r.BeadID == moved.BeadID {
					p.queue[r] = moved.WaitsOn
				}
			}
			changed = true
		}
	}
	return changed
}

// endOne ends one of the running attempts, and reports whether there was any.
func (w *world) endOne(t *rapid.T) bool {
	busy := slices.DeleteFunc(slices.Clone(w.projects), func(p *project) bool { return len(p.running) == 0 })
	if len(busy) == 0 {
		return false
	}
	p := busy[rapid.IntRange(0, len(busy)-1).Draw(t, "project")]
	i := rapid.IntRange(0, len(p.running)-1).Draw(t, "ends")
	w.agent(p.running[i].AgentID).Occupied--
	p.running = slices.Delete(p.running, i, i+1)
	return true
}

// placeAll makes passes until one changes nothing, as the scheduler does.
func (w *world) placeAll(t *rapid.T) {
	for passes := 0; w.apply(schedule.Place(w.snapshot(whole))); passes++ {
		if passes > 40 {
			t.Fatal("the passes do not come to rest")
		}
	}
}

func (w *world) checkLimits(t *rapid.T) {
	for _, a := range w.agents {
		if a.Occupied > a.Limit {
			t.Fatalf("%s has %d peers, and its limit is %d", a.ID, a.Occupied, a.Limit)
		}
	}
	for _, p := range w.projects {
		var labels [][]string
		for _, start := range p.running {
			if start.RunBy == "big" && !slices.Contains(w.agent(start.AgentID).Labels, "gpu") {
				t.Fatalf("%s is on %s, which cannot run it", start.BeadID, start.AgentID)
			}
			if start.Kind == attempt.Work {
				labels = append(labels, start.Labels)
			}
		}
		policy := &p.Settings.Dispatch
		if conflict := clash(policy, labels); conflict != "" {
			t.Fatalf("%q run at once, though %s", labels, conflict)
		}
		if validators := len(p.running) - len(labels); validators > 1 || policy.Width > 0 && len(labels) > policy.Width {
			t.Fatalf("%d beads and %d validators run at once, with a width of %d", len(labels), validators, policy.Width)
		}
	}
}

func TestNoPlanPassesALimitAndAllThatCanRunDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, 3)
		for running := true; running; running = w.endOne(t) {
			w.placeAll(t)
			w.checkLimits(t)
		}
		hasGPU := slices.ContainsFunc(w.agents, func(a *placement.Agent) bool { return slices.Contains(a.Labels, "gpu") })
		for _, p := range w.projects {
			for r := range p.queue {
				if r.Worker != "big" || hasGPU {
					t.Fatalf("%s never started", r.BeadID)
				}
			}
		}
	})
}

func TestWhatPassesLeaveInTheQueueHasAnObstacle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, 3)
		for running := true; running; running = w.endOne(t) {
			w.placeAll(t)
			s := w.snapshot(whole)
			for i, p := range w.projects {
				for _, r := range p.byRank() {
					refused := schedule.ChecksBefore(s.Projects[i], s.Pool, r.Rank).Check(r).Refused()
					if !refused && len(p.Unplaceable(s.Pool, r.Kind.Rules().Worker(p.Settings, r.Worker), r.Failures)) == 0 {
						t.Fatalf("%s %q has no obstacle, and did not start", r.BeadID, r.Labels)
					}
				}
			}
		}
	})
}

func TestASnapshotGivesTheSamePlanEachTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawWorld(t, 3).snapshot(3)
		if diff := cmp.Diff(schedule.Place(s), schedule.Place(s)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAPlanFromPartOfAQueueIsTheStartOfThePlanFromAllOfIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, 1)
		for running := true; running; running = w.endOne(t) {
			part, all := schedule.Place(w.snapshot(rapid.IntRange(1, 3).Draw(t, "page"))).Projects[0], schedule.Place(w.snapshot(whole))
			want := all.Projects[0].Starts
			if part.Short != nil {
				want = want[:min(len(want), len(part.Starts))]
			}
			if !slices.EqualFunc(want, part.Starts, func(a, b schedule.Start) bool { return cmp.Equal(a, b) }) {
				t.Fatalf("(-from all +from part):\n%s", cmp.Diff(want, part.Starts))
			}
			w.apply(all)
		}
	})
}

func many(n int, labels func(i int) []string) (requests []*attempt.Request) {
	for i := range n {
		requests = append(requests, work(fmt.Sprint("b", i), i, labels(i)...))
	}
	return requests
}

func TestProjectsShareTheFreeSlotsEvenlyAndTheLongestWaitingGoesFirst(t *testing.T) {
	plain := func(int) []string { return nil }
	w := &world{agents: []*placement.Agent{agent("a", 9)}, projects: []*project{
		newProject(dispatch.Policy{}, many(100, plain)...), newProject(dispatch.Policy{}, many(2, plain)...), newProject(dispatch.Policy{}, many(100, plain)...),
	}}
	var got []int
	for _, p := range schedule.Place(w.snapshot(whole)).Projects {
		got = append(got, len(p.Starts))
	}
	if want := []int{4, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("the projects got %v slots, want %v", got, want)
	}
}

func TestAStartReadsTwoRequestsHoweverManyWantItsResource(t *testing.T) {
	p := newProject(dispatch.Policy{}, many(2000, func(i int) []string { return []string{"res:gpu", fmt.Sprint("fp:file-", i)} })...)
	w := &world{agents: []*placement.Agent{agent("a", 100)}, projects: []*project{p}}
	for i := range 10 {
		plan := schedule.Place(w.snapshot(2))
		if got := plan.Projects[0]; got.Short != nil || len(got.Moved) > 0 || len(got.Starts) != 1 || got.Starts[0].BeadID != fmt.Sprint("b", i) {
			t.Fatalf("start %d has the plan %+v", i, got)
		}
		w.apply(plan)
		p.running = nil
	}
}
