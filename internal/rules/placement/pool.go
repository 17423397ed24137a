package placement

import (
	"cmp"
	"container/heap"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Strategy is a way to choose among the agents that have room.
type Strategy string

// The strategies. The empty one is Balanced.
const (
	Balanced    Strategy = "balanced"
	Random      Strategy = "random"
	SingleAgent Strategy = "single-agent"
)

// Check refuses an unknown strategy.
func (s Strategy) Check() error {
	if s == "" || s == Balanced || s == Random || s == SingleAgent {
		return nil
	}
	return problem.Invalidf("%q is not a placement: use balanced, random or single-agent", s)
}

// Pool is the fleet at one instant. Taking slots from it changes only the pool.
type Pool struct {
	agents []*Agent // by id
	now    time.Time
	// These spare a uniform fleet the search for preferred agents at each random choice.
	hasGPUs, differInFiles bool
}

// NewPool takes over the agents.
func NewPool(agents []*Agent, now time.Time) *Pool {
	slices.SortFunc(agents, func(a, b *Agent) int { return cmp.Compare(a.ID, b.ID) })
	p := &Pool{agents: agents, now: now}
	for _, a := range agents {
		a.keepsFiles = KeepsFiles(a.Features)
		p.differInFiles = p.differInFiles || a.keepsFiles != agents[0].keepsFiles
		if len(a.GPUs) > 0 {
			p.hasGPUs = true
			a.countDevices()
		}
	}
	return p
}

// Clone returns a pool whose slots can be taken without changing this one's.
func (p *Pool) Clone() *Pool {
	copies := make([]Agent, len(p.agents))
	clone := &Pool{agents: make([]*Agent, len(p.agents)), now: p.now, hasGPUs: p.hasGPUs, differInFiles: p.differInFiles}
	for i, a := range p.agents {
		copies[i] = *a
		clone.agents[i] = &copies[i]
	}
	return clone
}

func (a *Agent) free() int { return max(0, a.Limit-a.Occupied) }

// Free counts the slots that some worker could take.
func (p *Pool) Free() (slots int) {
	for _, a := range p.agents {
		if a.Online && a.Enabled {
			slots += a.free()
		}
	}
	return slots
}

// eligible lists the agents that could run the worker now, full or not.
func (p *Pool) eligible(n *Needs) (agents []*Agent) {
	for _, a := range p.agents {
		if a.Online && a.Enabled && a.lacks(n) == "" && a.fits(n) && a.Health.fit(n.Runtime, p.now) && !slices.Contains(n.Unreachable, a.ID) && !p.lockedOut(a, n) {
			agents = append(agents, a)
		}
	}
	return agents
}

func (p *Pool) lockedOut(a *Agent, n *Needs) bool { return a.Health.Logins[n.Spec].Until.After(p.now) }

// RefusedLogins returns, by id, the enabled agents on which the coder's last login was refused.
func (p *Pool) RefusedLogins(spec string) map[string]Login {
	refused := map[string]Login{}
	for _, a := range p.agents {
		if login, found := a.Health.Logins[spec]; found && a.Enabled {
			refused[a.ID] = login
		}
	}
	return refused
}

// Limits returns, by id, the limit of each agent that could run the worker now, full or not.
func (p *Pool) Limits(n Needs) map[string]int {
	limits := map[string]int{}
	for _, a := range p.eligible(&n) {
		limits[a.ID] = a.Limit
	}
	return limits
}

// Enabled reports whether the agent is known, and nobody has disabled it.
func (p *Pool) Enabled(id string) bool {
	a := p.agent(id)
	return a != nil && a.Enabled
}

// agent returns nil for an unknown id.
func (p *Pool) agent(id string) *Agent {
	i, found := slices.BinarySearchFunc(p.agents, id, func(a *Agent, id string) int { return cmp.Compare(a.ID, id) })
	if !found {
		return nil
	}
	return p.agents[i]
}

// StartsNowhere reports whether the worker has failed to start on every agent that could run it.
func (p *Pool) StartsNowhere(n Needs) bool { return refusedByAll(p.eligible(&n), n.Spec) }

func refusedByAll(agents []*Agent, spec string) bool {
	return !slices.ContainsFunc(agents, func(a *Agent) bool { return a.Health.Refusals[spec].Count == 0 })
}

// withoutRefusals leaves out the agents where the worker lately failed to start. Once it
// has failed on all, it is tried on any, so that its attempts run out and it ends.
func (p *Pool) withoutRefusals(n *Needs) []*Agent {
	agents := p.eligible(n)
	if !refusedByAll(agents, n.Spec) {
		agents = slices.DeleteFunc(agents, func(a *Agent) bool { return a.Health.Refusals[n.Spec].Until.After(p.now) })
	}
	avoided := func(a *Agent) bool { return slices.Contains(n.Avoid, a.ID) }
	if slices.ContainsFunc(agents, func(a *Agent) bool { return !avoided(a) }) {
		agents = slices.DeleteFunc(agents, avoided)
	}
	return agents
}

// Placer takes slots for one worker. Several may share a pool.
type Placer struct {
	pool  *Pool
	needs *Needs
	open  queue // the agents that had a slot when last looked at
	heap  bool
}

// For prepares to place a worker.
func (p *Pool) For(n Needs) *Placer {
	placer := &Placer{pool: p, needs: &n}
	for _, a := range p.withoutRefusals(&n) {
		if a.free() > 0 {
			placer.open = append(placer.open, placer.entry(a))
		}
	}
	return placer
}

// with returns a placer for the same worker that chooses among other agents.
func (p *Placer) with(open queue) *Placer { return &Placer{pool: p.pool, needs: p.needs, open: open} }

// Preferring returns a placer that leaves the given agents out, if another has room and that loses no files.
func (p *Placer) Preferring(not []string) *Placer {
	others := p.with(slices.DeleteFunc(slices.Clone(p.open), func(e entry) bool { return slices.Contains(not, e.agent.ID) }))
	if others.HasRoom() && (others.hasRoomForFiles() || !p.hasRoomForFiles()) {
		return others
	}
	return p
}

// HasRoom reports whether a slot could be taken, with the worker's GPUs.
func (p *Placer) HasRoom() bool {
	return slices.ContainsFunc(p.open, func(e entry) bool { return e.agent.hasRoom(p.needs) })
}

func (p *Placer) take(a *Agent) (agentID string, ok bool) {
	a.Occupied++
	if p.needs.GPUs > 0 {
		p.pool.takeGPUs(a, p.needs)
	}
	return a.ID, true
}

// Balanced takes a slot on the agent that it leaves least utilised.
func (p *Placer) Balanced() (agentID string, ok bool) {
	if p.needs.GPUs > 0 { // An agent that lacks GPUs now has them again when a claim ends, so none may leave the queue.
		return p.with(p.withRoom()).leastUtilised()
	}
	return p.leastUtilised()
}

func (p *Placer) leastUtilised() (agentID string, ok bool) {
	if !p.heap {
		heap.Init(&p.open)
		p.heap = true
	}
	// Another placer may have filled an agent since it was queued. That only
	// makes it a worse choice, so it is enough to check the one on top.
	for len(p.open) > 0 {
		top := &p.open[0]
		switch {
		case top.agent.free() == 0:
			heap.Pop(&p.open)
		case top.occupied != top.agent.Occupied:
			*top = p.entry(top.agent)
			heap.Fix(&p.open, 0)
		default:
			return p.take(top.agent)
		}
	}
	return "", false
}

func (p *Placer) withRoom() queue {
	return slices.DeleteFunc(slices.Clone(p.open), func(e entry) bool { return !e.agent.hasRoom(p.needs) })
}

// Random takes a slot on any agent with room. The same source and fleet give the same choice.
// A placer serves one strategy: Balanced would disturb the order that this relies on.
func (p *Placer) Random(source *rand.Rand) (agentID string, ok bool) {
	p.open = slices.DeleteFunc(p.open, func(e entry) bool { return e.agent.free() == 0 })
	choices := p.open
	if p.needs.GPUs > 0 {
		choices = p.withRoom()
	}
	if p.pool.differInFiles {
		choices = keepingFiles(choices)
	}
	lastResort := func(e entry) bool { return e.agent.lastResort(p.needs) }
	if p.pool.hasGPUs && slices.ContainsFunc(choices, lastResort) && slices.ContainsFunc(choices, func(e entry) bool { return !lastResort(e) }) {
		choices = slices.DeleteFunc(slices.Clone(choices), lastResort)
	}
	if len(choices) == 0 {
		return "", false
	}
	return p.take(choices[source.IntN(len(choices))].agent)
}

// entry is an agent, as it was when it was last ordered.
type entry struct {
	agent      *Agent
	occupied   int
	lastResort bool
}

func (p *Placer) entry(a *Agent) entry { return entry{a, a.Occupied, a.lastResort(p.needs)} }

// queue orders agents by (occupied + 1) / limit, then occupied / limit, then
// id, with those of last resort after the others, and those that keep no files at the end.
// The fractions are cross-multiplied, so that ties are exact.
type queue []entry

func (q queue) Less(i, j int) bool {
	a, b := q[i], q[j]
	if a.agent.keepsFiles != b.agent.keepsFiles {
		return a.agent.keepsFiles
	}
	if a.lastResort != b.lastResort {
		return b.lastResort
	}
	return cmp.Or(
		cmp.Compare((a.occupied+1)*b.agent.Limit, (b.occupied+1)*a.agent.Limit),
		cmp.Compare(a.occupied*b.agent.Limit, b.occupied*a.agent.Limit),
		cmp.Compare(a.agent.ID, b.agent.ID),
	) < 0
}
func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(e any)   { *q = append(*q, e.(entry)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
