package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// presumedServerAfter is how long peers that nothing stops must have run before they are presumed to be servers. Until
// then they could be jobs, which will exit and free their slots.
const presumedServerAfter = 5 * time.Minute

// Stuck is a run that gets no slot until a person acts.
type Stuck struct {
	RunID int64
	Cause string
	// Agents are the agents that its join can use, if any. Holders are the runs whose peers fill those agents.
	Agents  []string
	Holders []int64
	// ShortOfSlots are those of the agents on which a higher capacity would let it go on. The others lack GPUs.
	ShortOfSlots []string
	// Waiting are the runs that are blocked only by this run and other stuck runs.
	Waiting []int64
}

// Stuck lists the runs that have a join for which no slot will become free. A run that only waits for one of those has
// the same cause, so it appears in that run's Waiting and is not listed itself.
func (c *Contention) Stuck() (stuck []Stuck) {
	noCapacity, halted := c.findJoinsWithoutCapacity()
	behind := c.Queue()
	for _, id := range c.ids() {
		for _, join := range slices.Sorted(maps.Keys(noCapacity[id])) {
			found := noCapacity[id][join]
			if !c.onlyWaitsForOthers(found, halted) {
				stuck = append(stuck, found)
				delete(behind, id)
				break
			}
			behind[id] = append(behind[id], found.Holders...)
		}
	}
	c.addWaiting(stuck, behind, halted)
	return stuck
}

// LongLivedHoldings lists the holdings that keep their slots until a person acts.
func (c *Contention) LongLivedHoldings() []Holding {
	_, halted := c.findJoinsWithoutCapacity()
	return slices.DeleteFunc(slices.Clone(c.Holdings), func(h Holding) bool { return !c.stays(h, halted[h.RunID]) })
}

// findJoinsWithoutCapacity returns, by run and join, the joins that will get no slot. It also returns which runs are halted, meaning
// that they cannot reach their next phase.
func (c *Contention) findJoinsWithoutCapacity() (noCapacity map[int64]map[int]Stuck, halted map[int64]bool) {
	byAgent := map[string][]Holding{}
	for _, h := range c.Holdings {
		byAgent[h.AgentID] = append(byAgent[h.AgentID], h)
	}
	// Each run is taken to be halted until it is shown to get a slot.
	halted = map[int64]bool{}
	for id, run := range c.Runs {
		halted[id] = run.State == Running
	}
	noCapacity = map[int64]map[int]Stuck{}
	for changed := true; changed; {
		changed = false
		for id, run := range c.Runs {
			noCapacity[id] = map[int]Stuck{}
			for _, join := range run.joinsWantingSlots(c.Now) {
				if found, ok := c.lacksCapacity(id, join, byAgent, halted); ok {
					noCapacity[id][join] = found
				}
			}
			if halted[id] && !slices.ContainsFunc(slices.Collect(maps.Keys(noCapacity[id])), run.waitsForJoin) {
				halted[id] = false
				changed = true
			}
		}
	}
	return noCapacity, halted
}

// addWaiting fills in each stuck run's Waiting: the runs that wait behind it, and behind no run that makes progress. A
// queued run waits only behind admitted runs and older queued ones, so one round in that order finds them all.
func (c *Contention) addWaiting(stuck []Stuck, behind map[int64][]int64, halted map[int64]bool) {
	admitted := slices.DeleteFunc(c.ids(), func(id int64) bool { return c.Runs[id].Queued() })
	queued := slices.DeleteFunc(c.ids(), func(id int64) bool { return !c.Runs[id].Queued() })
	for _, id := range slices.Concat(admitted, queued) {
		if len(behind[id]) == 0 || slices.ContainsFunc(behind[id], func(ahead int64) bool { return !halted[ahead] }) {
			continue
		}
		halted[id] = halted[id] || c.Runs[id].Queued()
		for i, s := range stuck {
			if slices.ContainsFunc(behind[id], func(ahead int64) bool { return ahead == s.RunID || slices.Contains(s.Waiting, ahead) }) {
				stuck[i].Waiting = append(stuck[i].Waiting, id)
			}
		}
	}
}

// Describe gives the cause, and the runs that wait on it.
func (s Stuck) Describe() string {
	if len(s.Waiting) == 0 {
		return "it waits in " + s.Cause
	}
	return "it waits in " + s.Cause + ". It holds up " + nameRuns(s.Waiting)
}

// MayKeepPeers reports whether the run has begun a join whose peers do not end by themselves. Stuck needs the holdings of only
// such runs.
func (r *Run) MayKeepPeers() bool {
	return r.anyJoin(func(join int) bool { return r.endCondition(join) != byThemselves })
}

// waitsForJoin reports whether the run gets no further until an active join is done.
func (r *Run) waitsForJoin(join int) bool {
	last := len(r.Progress.Steps) - 1
	p := &r.Scenario.Phases[last]
	return last == join || r.step(last).State != Active || p.background() || p.awaitsJoin(&r.Scenario.Phases[join]) && p.Timeout == nil
}

// lacksCapacity reports whether every slot that a join can use is held by a peer that will not end without a person.
func (c *Contention) lacksCapacity(id int64, join int, byAgent map[string][]Holding, halted map[int64]bool) (Stuck, bool) {
	run := c.Runs[id]
	limits := c.Pool.Limits(run.needs(join))
	if len(limits) == 0 {
		obstacles := c.Pool.Explain(run.needs(join))
		// An unfit agent is retried automatically, so it needs no person.
		retried := slices.ContainsFunc(obstacles, func(o problem.Obstacle) bool { return o.Code == obstacle.AgentsUnfit })
		return Stuck{RunID: id, Cause: run.inPhase(join, obstacles.Details())}, !retried
	}
	held, unremovable := map[int64]int{}, 0
	var shortOfSlots []string
	what, wantedGPUs, gpuLimits := "slot", run.needs(join).GPUs, c.Pool.GPULimits(run.needs(join))
	for agent, limit := range limits {
		staying, stayingGPUs := c.Unremovable[agent], c.UnremovableGPUs[agent]
		unremovable += staying
		for _, h := range byAgent[agent] {
			if c.stays(h, h.RunID == id || halted[h.RunID]) {
				staying += h.Peers
				stayingGPUs += h.GPUs
				held[h.RunID] += h.Peers
			}
		}
		switch hasGPUs := wantedGPUs == 0 || stayingGPUs+wantedGPUs <= gpuLimits[agent]; {
		case hasGPUs && staying < limit:
			return Stuck{}, false
		case hasGPUs:
			shortOfSlots = append(shortOfSlots, agent)
		case staying < limit:
			what = "GPU that it could have"
		}
	}
	slices.Sort(shortOfSlots)
	found := Stuck{RunID: id, Agents: slices.Sorted(maps.Keys(limits)), Holders: slices.Sorted(maps.Keys(held)), ShortOfSlots: shortOfSlots}
	var shares []string
	for _, holder := range found.Holders {
		shares = append(shares, c.describeHolder(id, holder, held[holder]))
	}
	if unremovable > 0 {
		shares = append(shares, fmt.Sprintf("%d that cannot be removed", unremovable))
	}
	missing := run.Scenario.Phases[join].planned() - run.step(join).Reserved
	found.Cause = run.inPhase(join, fmt.Sprintf("it has %d more to start, and every %s on %s is held by a peer that nothing stops meanwhile: %s",
		missing, what, problem.Few(found.Agents), problem.Few(shares)))
	return found, true
}

// stays reports whether the peers keep their slots until a person acts. runWaits says whether their own run is blocked.
func (c *Contention) stays(h Holding, runWaits bool) bool {
	run := c.Runs[h.RunID]
	switch end := run.endCondition(h.Phase); {
	case end == byThemselves:
		return false
	case run.State.Ended():
		return true
	case end == untilPhase:
		return runWaits
	default:
		return c.Now.Sub(h.Newest) >= presumedServerAfter
	}
}

func (c *Contention) describeHolder(waiting, holder int64, peers int) string {
	switch {
	case holder == waiting:
		return fmt.Sprintf("%d of its own", peers)
	case c.Runs[holder].State.Ended():
		return fmt.Sprintf("%d that run %d left", peers, holder)
	default:
		return fmt.Sprintf("%d of run %d", peers, holder)
	}
}

// onlyWaitsForOthers reports whether the run holds nothing, and its slots are all held by runs that are stuck themselves.
func (c *Contention) onlyWaitsForOthers(s Stuck, halted map[int64]bool) bool {
	return len(s.Holders) > 0 &&
		!slices.ContainsFunc(s.Holders, func(holder int64) bool { return !halted[holder] }) &&
		!slices.ContainsFunc(c.Holdings, func(h Holding) bool { return h.RunID == s.RunID })
}

func nameRuns(ids []int64) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = "run " + strconv.FormatInt(id, 10)
	}
	return problem.Few(names)
}
