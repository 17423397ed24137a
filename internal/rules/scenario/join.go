package scenario

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/placement"
)

// maxCatchUp is how far a parallel join may fall behind its arrival times and still make them up. Passes are seconds
// apart at worst. A longer gap is an outage, and a burst after it would distort the scenario.
const maxCatchUp = 5 * time.Second

// Arrival is a peer that a join has found a slot for.
type Arrival struct {
	Phase    int
	Group    string
	Index    int
	AgentID  string
	Lifetime time.Duration // 0 means no limit
}

// WantsSlot reports whether the run waits to be admitted, or has a join that is waiting only for a slot.
func (r *Run) WantsSlot(now time.Time) bool { return r.Queued() || len(r.joinsWantingSlots(now)) > 0 }

func (r *Run) joinsWantingSlots(now time.Time) []int {
	return slices.DeleteFunc(r.active(), func(i int) bool { return !r.wantsSlot(i, now) })
}

func (r *Run) wantsSlot(i int, now time.Time) bool {
	p, step := &r.Scenario.Phases[i], r.step(i)
	switch {
	case step.Queued || step.Reserved == p.planned() || step.Due.After(now):
		return false
	case step.Reserved%p.count() == 0: // a repeat begins only once the previous one's peers have started
		return step.Starting == 0
	default:
		return p.maxStarting() == 0 || step.Starting < p.maxStarting()
	}
}

// needs says where a join's next peer may run.
func (r *Run) needs(i int) placement.Needs {
	needs := r.Scenario.needs(i)
	needs.AgentID = cmp.Or(r.step(i).Agent, needs.AgentID)
	return needs
}

// Joiner places a run's peers during one pass.
type Joiner struct {
	run   *Run
	pool  *placement.Pool
	now   time.Time
	joins []*joinPlacer // those that may still place a peer, the next one first
}

// joinPlacer places one join's peers during one pass.
type joinPlacer struct {
	phase      int
	firstIndex int // a join's indexes follow those planned before it, however the joins interleave
	strategy   placement.Strategy
	placer     *placement.Placer
}

// Joiner prepares to take slots from the pool.
func (r *Run) Joiner(pool *placement.Pool, now time.Time) *Joiner {
	j := &Joiner{run: r, pool: pool, now: now}
	wanting := r.joinsWantingSlots(now)
	next, _ := slices.BinarySearch(wanting, r.Progress.NextJoin)
	for _, i := range slices.Concat(wanting[next:], wanting[:next]) {
		p := &r.Scenario.Phases[i]
		j.joins = append(j.joins, &joinPlacer{
			phase: i, firstIndex: plannedFor(r.Scenario.Phases[:i], p.group()),
			strategy: p.Worker().Placement, placer: pool.For(r.needs(i)),
		})
	}
	return j
}

// Next takes a slot for the next join, in round-robin order. A join that can get no slot does not hold up the others.
func (j *Joiner) Next() (Arrival, bool) {
	for len(j.joins) > 0 {
		join := j.joins[0]
		j.joins = j.joins[1:]
		if !j.run.wantsSlot(join.phase, j.now) {
			continue
		}
		if agentID, ok := j.choose(join); ok {
			j.joins = append(j.joins, join)
			return j.run.arrive(join, agentID, j.now), true
		}
	}
	return Arrival{}, false
}

func (j *Joiner) choose(join *joinPlacer) (agentID string, ok bool) {
	step := j.run.step(join.phase)
	if join.strategy == placement.Random {
		return join.placer.Random(j.run.Scenario.source(join.phase, forPlacement, step.Reserved))
	}
	agentID, ok = join.placer.Balanced()
	if ok && join.strategy == placement.SingleAgent && step.Agent == "" {
		step.Agent = agentID
		join.placer = j.pool.For(j.run.needs(join.phase))
	}
	return agentID, ok
}

func (r *Run) arrive(join *joinPlacer, agentID string, now time.Time) Arrival {
	i := join.phase
	p, step := &r.Scenario.Phases[i], r.step(i)
	n := step.Reserved
	arrival := Arrival{Phase: i, Group: p.group(), Index: join.firstIndex + n, AgentID: agentID}
	if p.Lifetime != nil {
		arrival.Lifetime = max(p.Lifetime.Draw(r.Scenario.source(i, forLifetime, n)).Round(time.Millisecond), time.Millisecond)
	}
	step.Reserved++
	step.Starting++
	r.Progress.NextJoin = i + 1
	if step.Reserved%p.count() == 0 {
		step.Agent = ""
	}
	// Counting from when this peer was due, not from the pass that placed it, keeps the rate of arrivals exact.
	from := step.Due
	if !p.parallel() || now.Sub(from) > maxCatchUp {
		from = now
	}
	step.Due = time.Time{}
	if p.Interval != nil && step.Reserved < p.planned() {
		step.Due = from.Add(p.Interval.Draw(r.Scenario.source(i, forInterval, n)))
	}
	return arrival
}

// EndPass clears the due time of each join whose next peer was due but was not placed. Its arrivals then restart from
// that peer, instead of coming in a burst once there is room.
func (r *Run) EndPass(now time.Time) {
	for _, i := range r.active() {
		if step := r.step(i); r.Scenario.Phases[i].Action == Join && !step.Due.After(now) {
			step.Due = time.Time{}
		}
	}
	r.Progress.WantsSlot = r.WantsSlot(now)
}
