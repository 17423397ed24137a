// Package schedule owns the plan of a pass: which of the queued attempts and which runs get the fleet's
// free slots, and where. A snapshot goes in and a plan comes out. The package knows no SQL, HTTP or
// clock, and placing reads no bead.
package schedule

import (
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

// A plan is bounded, so that those who wait for the locks of its pass never wait long.
const (
	maxPeers = 20_000
	// MaxAttempts is how many of those may be beads' peers, which cost several times what a run's do.
	MaxAttempts = 4000
	// maxProjects is how many projects may start something, since each costs statements of its own.
	maxProjects = 100
)

// budget is what is left of a plan's bounds on projects.
type budget struct{ attempts, projects int }

// Snapshot is the fleet and all that wants a slot of it, at one instant.
type Snapshot struct {
	Pool     *placement.Pool
	Projects []*Project
	Runs     []Contender
}

// Project is one project's queue, with what its attempts hold.
type Project struct {
	admit.Project
	ID         int64
	LastSlotAt time.Time       // when it last got a slot
	LastGPUAt  time.Time       // when its first request for GPUs last got them
	Scope      map[string]bool // the beads that a narrowed run dispatches; nil for all
	Requested  []string        // the beads that wait for an attempt which is OnRequest; a pass reads them
	Holders    []admit.Holder
	Lanes      []*Lane
}

// ScopeIDs lists the beads of Scope, or is nil for all.
func (p *Project) ScopeIDs() []string { return slices.Collect(maps.Keys(p.Scope)) }

// LaneKey is what the requests of a lane share. What stops one of them for these reasons stops them all,
// so a plan reads no further in that lane, and a start costs the same at any length of queue.
type LaneKey struct {
	Kind    attempt.Kind
	Worker  string
	WaitsOn admit.LockKey // a part of the footprint of each, or ""
}

// RunBy names the worker that runs the lane's requests.
func (k LaneKey) RunBy(s *dispatch.Settings) string { return k.Kind.Rules().Worker(s, k.Worker) }

// Lane is the start of one lane of a queue.
type Lane struct {
	LaneKey
	Requests []*attempt.Request // by rank
	More     bool               // the lane may go on past them
	// LeastRecentFirst marks a lane that stands for all of its kind and worker, whatever they wait on. Its requests
	// are in the order in which they were last tried. A worker's lanes are read so after a rate limit.
	LeastRecentFirst bool
}

// Contender is a project or a run that wants slots. It chooses its own agents, and remembers them.
type Contender interface {
	LastSlotAt() time.Time
	// LastGPUAt orders the calls of ClaimGPUs, in which it claims the devices for its first peer that needs any.
	LastGPUAt() time.Time
	ClaimGPUs(pool *placement.Pool)
	// Place takes up to n slots from the pool. Fewer means that it wants no more in this plan.
	Place(pool *placement.Pool, n int) (placed int)
}

// Plan is what a pass should do.
type Plan struct {
	Projects []*ProjectPlan // in the snapshot's order
	// Full is true if the plan reached its bound while slots were free, so that another pass should follow.
	Full bool
}

// ProjectPlan is one project's part of a plan.
type ProjectPlan struct {
	Starts []Start
	Moved  []Moved
	// WantsSlot is true if the project may have more to start once a slot is free.
	WantsSlot bool
	// GotGPUs is true if it starts the worker that the project claimed GPUs for.
	GotGPUs bool
	// Short is a lane of which the snapshot had too little, or nil. The project's turn ended there, because the next request might outrank all others.
	Short *Lane
	// Room is how many more attempts of that lane's kind the project could have started.
	Room int
}

// Start gives a request a slot.
type Start struct {
	*attempt.Request
	RunBy     string // the worker
	AgentID   string
	Footprint dispatch.Footprint
	// LosesFiles is true if other agents would have kept its files, and this one will not.
	LosesFiles bool
}

// Moved sends a request to the lane of the lock that it waits for.
type Moved struct {
	BeadID  string
	WaitsOn admit.LockKey
}

// Place deals out the free slots in rounds, beginning with whoever has waited longest. It changes nothing in the snapshot but its runs.
func Place(s Snapshot) Plan {
	pool, allowed := s.Pool.Clone(), &budget{MaxAttempts, maxProjects}
	var plan Plan
	var contenders []Contender
	for _, p := range s.Projects {
		t := newTurn(p, pool, allowed)
		plan.Projects, contenders = append(plan.Projects, t.plan), append(contenders, t)
	}
	contenders = append(contenders, s.Runs...)
	claimGPUs(pool, contenders)
	slices.SortStableFunc(contenders, func(a, b Contender) int { return a.LastSlotAt().Compare(b.LastSlotAt()) })
	for left := min(pool.Free(), maxPeers); left > 0 && len(contenders) > 0; {
		next := contenders[0]
		contenders = contenders[1:]
		// One slot at a time while there is another, who may want the same few agents.
		n := 1
		if len(contenders) == 0 {
			n = left
		}
		placed := next.Place(pool, n)
		left -= placed
		if placed == n {
			contenders = append(contenders, next)
		}
	}
	plan.Full = (len(contenders) > 0 || allowed.attempts == 0 || allowed.projects == 0) && pool.Free() > 0
	return plan
}
