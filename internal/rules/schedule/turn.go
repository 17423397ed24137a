package schedule

import (
	"container/heap"
	"math/rand/v2"
	"time"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

// turn walks one project's lanes in the order of their requests' ranks.
type turn struct {
	project *Project
	pool    *placement.Pool
	checks  *admit.Checks // nil until it is first offered a slot
	plan    *ProjectPlan

	lanes      cursors
	placers    map[string]*placement.Placer // by worker
	random     *rand.Rand
	claimedFor string  // the worker that GPUs are kept for, or ""
	budget     *budget // of the whole plan
	noCapacity bool    // a lane was left because no agent had room for its worker, or its rate limit had none
}

func newTurn(p *Project, pool *placement.Pool, b *budget) *turn {
	// A project that the slots run out on may have more to start, so it wants one until its walk has ended.
	return &turn{project: p, pool: pool, budget: b, plan: &ProjectPlan{WantsSlot: len(p.Lanes) > 0}}
}

func (t *turn) begin() {
	p := t.project
	t.checks, t.placers = admit.New(p.Project, p.Scope, p.Holders), map[string]*placement.Placer{}
	t.random = rand.New(rand.NewPCG(uint64(p.ID), uint64(p.Now.UnixMicro())))
	halted := len(p.Halted()) > 0
	for _, lane := range p.Lanes {
		worker := lane.RunBy(p.Settings)
		if _, defined := p.Settings.Workers[worker]; defined && len(lane.Requests) > 0 && (!halted || lane.Kind.Rules().OnRequest) {
			t.lanes = append(t.lanes, &cursor{Lane: lane, worker: worker})
		}
	}
	heap.Init(&t.lanes)
}

func (t *turn) LastSlotAt() time.Time { return t.project.LastSlotAt }

func (t *turn) Place(_ *placement.Pool, n int) (placed int) {
	if t.checks == nil {
		if t.budget.projects == 0 {
			return 0
		}
		t.begin()
	}
	for ; placed < n && t.budget.attempts > 0; placed++ {
		request, worker := t.next()
		if request == nil {
			t.plan.WantsSlot = t.noCapacity || t.plan.Short != nil
			break
		}
		agentID := t.takeSlot(worker, request.Failures)
		t.plan.Starts = append(t.plan.Starts, Start{
			Request: request, RunBy: worker, AgentID: agentID, Footprint: t.checks.Start(request), LosesFiles: t.pool.LosesFiles(agentID),
		})
		t.plan.GotGPUs = t.plan.GotGPUs || worker == t.claimedFor
		t.budget.attempts--
		if len(t.plan.Starts) == 1 {
			t.budget.projects--
		}
	}
	return placed
}

// next returns the next request that passes the checks and that an agent has room for, or nil.
func (t *turn) next() (request *attempt.Request, worker string) {
	for len(t.lanes) > 0 {
		lane := t.lanes[0]
		switch barred := t.checks.Barred(lane.Kind, lane.worker); {
		case t.checks.Room(lane.Kind) == 0:
			heap.Pop(&t.lanes)
			continue
		case len(barred) > 0:
			t.noCapacity = t.noCapacity || barred.Has(obstacle.RateLimited) // A recovering worker's width grows with time alone.
			heap.Pop(&t.lanes)
			continue
		case !t.placer(lane.worker).HasRoom(): // This comes before the offer: a writer that cannot be placed must keep no reader out.
			t.noCapacity = true
			heap.Pop(&t.lanes)
			continue
		case lane.taken == len(lane.Requests):
			t.plan.Short, t.plan.Room = lane.Lane, t.checks.Room(lane.Kind)
			return nil, ""
		}
		request := lane.Requests[lane.taken]
		refusal := t.checks.Offer(request)
		if refusal.WaitsOn(lane.WaitsOn) { // The rest of the lane waits on that lock too.
			heap.Pop(&t.lanes)
			continue
		}
		t.advance()
		switch {
		case len(refusal.Keys) > 0 && !lane.LeastRecentFirst:
			t.plan.Moved = append(t.plan.Moved, Moved{request.BeadID, refusal.Keys[0]})
		case refusal.Refused():
		case request.Failures.Any() && !t.retryPlacer(lane.worker, request.Failures).HasRoom():
			t.noCapacity = true
		default:
			return request, lane.worker
		}
	}
	return nil, ""
}

// advance moves past the first lane's next request.
func (t *turn) advance() {
	lane := t.lanes[0]
	lane.taken++
	if lane.taken == len(lane.Requests) && !lane.More {
		heap.Pop(&t.lanes)
	} else {
		heap.Fix(&t.lanes, 0)
	}
}

func (t *turn) placer(worker string) *placement.Placer {
	if t.placers[worker] == nil {
		t.placers[worker] = t.pool.For(t.project.Needs(worker))
	}
	return t.placers[worker]
}

// retryPlacer prefers the agents on which a bead has not failed.
func (t *turn) retryPlacer(worker string, failures attempt.Failures) *placement.Placer {
	return t.pool.For(t.project.NeedsAfter(worker, failures)).Preferring(failures.On)
}

// takeSlot is for a request that next has returned, so an agent has room.
func (t *turn) takeSlot(worker string, failures attempt.Failures) (agentID string) {
	placer := t.placer(worker)
	if failures.Any() {
		placer = t.retryPlacer(worker, failures)
	}
	if t.project.Settings.Workers[worker].Placement == placement.Random {
		agentID, _ = placer.Random(t.random)
	} else {
		agentID, _ = placer.Balanced()
	}
	return agentID
}

// ChecksBefore gives the project's checks as they stand when the turn of the given rank comes, if nothing starts before it.
// They then know which of the requests ahead wait to write.
func ChecksBefore(p *Project, pool *placement.Pool, rank attempt.Rank) *admit.Checks {
	ahead := *p
	ahead.Lanes = nil
	for _, lane := range p.Lanes {
		n := 0
		for n < len(lane.Requests) && lane.Requests[n].Compare(rank) < 0 {
			n++
		}
		ahead.Lanes = append(ahead.Lanes, &Lane{LaneKey: lane.LaneKey, Requests: lane.Requests[:n]})
	}
	t := newTurn(&ahead, pool, nil)
	t.begin()
	for len(t.lanes) > 0 {
		t.next()
	}
	return t.checks
}

// cursor is a place in a lane.
type cursor struct {
	*Lane
	worker string
	taken  int
}

// rank is that of the lane's next request. Past the last that the snapshot has, it is that one's: the next ranks no higher.
func (c *cursor) rank() attempt.Rank { return c.Requests[min(c.taken, len(c.Requests)-1)].Rank }

// cursors is a heap, with the lowest rank first.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].rank().Compare(h[j].rank()) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
