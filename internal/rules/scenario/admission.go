package scenario

import (
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/placement"
)

// Contention is a snapshot of the runs that compete for the fleet's slots.
type Contention struct {
	// Runs holds, by id, the running runs and any others that still have peers.
	Runs     map[int64]*Run
	Holdings []Holding
	// Unremovable counts, by agent, the peers of runs and beads whose removal keeps failing.
	Unremovable map[string]int
	// UnremovableGPUs counts their devices.
	UnremovableGPUs map[string]int
	Pool            *placement.Pool
	Now             time.Time
}

// Holding counts a join's peers on one agent that have not ended, and were not told to stop.
type Holding struct {
	RunID   int64
	Phase   int
	AgentID string
	Peers   int
	Newest  time.Time // when the last of them was reserved
	GPUs    int       // of them all
}

func (c *Contention) ids() []int64 { return slices.Sorted(maps.Keys(c.Runs)) }

// Alone reports whether no other run could keep the queued run with this id waiting, whatever the fleet's size. It
// reads only Runs.
func (c *Contention) Alone(id int64) bool {
	for other, run := range c.Runs {
		if other < id && run.Queued() || run.admitted() && run.need().whileWaiting > 0 {
			return false
		}
	}
	return true
}

// MayLeavePeers reports whether the run may have peers that nothing will stop. Queue needs the holdings of only such
// runs.
func (r *Run) MayLeavePeers() bool { return r.anyJoin(r.neverStops) }

// anyJoin reports whether a join that has begun matches.
func (r *Run) anyJoin(match func(join int) bool) bool {
	for i := range r.Progress.Steps {
		if r.Scenario.Phases[i].Action == Join && match(i) {
			return true
		}
	}
	return false
}

// neverStops reports whether nothing will stop the peers of a join.
func (r *Run) neverStops(join int) bool {
	end := r.endCondition(join)
	return end == indefinite || end == untilPhase && r.State.Ended()
}

// Queue returns, for each queued run, the runs that it must wait behind. A run with none may be admitted.
//
// A run waits behind the admitted runs that it could deadlock with. It may overtake an older queued run, unless that
// run is blocked only by younger ones: a stream of small runs would otherwise starve a large one.
func (c *Contention) Queue() map[int64][]int64 {
	unstoppable := map[string]int{}
	for _, h := range c.Holdings {
		if c.Runs[h.RunID].neverStops(h.Phase) {
			unstoppable[h.AgentID] += h.Peers
		}
	}
	var ahead, queued []claim
	for _, id := range c.ids() {
		switch run := c.Runs[id]; {
		case run.Queued():
			queued = append(queued, c.claim(id, unstoppable))
		case run.admitted():
			ahead = append(ahead, c.claim(id, unstoppable))
		}
	}
	behind := map[int64][]int64{}
	for _, next := range queued {
		behind[next.runID] = next.deadlocksWith(ahead)
		older := slices.DeleteFunc(slices.Clone(ahead), func(other claim) bool { return other.runID > next.runID })
		if len(next.deadlocksWith(older)) == 0 {
			ahead = append(ahead, next)
		}
	}
	return behind
}

// slots counts, by agent, the slots that are or will become free. Slots that beads hold are included, since beads end.
type slots map[string]int

func (s slots) total() (n int) {
	for _, count := range s {
		n += count
	}
	return n
}

// shared counts the slots that both have, and reports whether they have any agent in common.
func (s slots) shared(other slots) (n int, overlap bool) {
	if len(other) < len(s) {
		s, other = other, s
	}
	for id, count := range s {
		if _, both := other[id]; both {
			n += count
			overlap = true
		}
	}
	return n, overlap
}

// claim is a run's need, with the slots that each of its demands can use.
type claim struct {
	runID int64
	need  need
	slots []slots
	gpus  []slots // the devices on those agents, for a demand that needs any
}

func (c *Contention) claim(id int64, unstoppable map[string]int) claim {
	cl := claim{runID: id, need: c.Runs[id].need()}
	for _, d := range cl.need.demands {
		usable := slots(c.Pool.Limits(d.needs))
		for agent, limit := range usable {
			usable[agent] = max(0, limit-unstoppable[agent])
		}
		if len(usable) == 0 { // An absent agent still gets an entry, since another run may be waiting for the same one.
			usable[d.needs.AgentID] = 0
		}
		cl.slots, cl.gpus = append(cl.slots, usable), append(cl.gpus, c.usableGPUs(d.needs))
	}
	return cl
}

// deadlocksWith returns the runs among others that this one could deadlock with. Like the banker's algorithm, it
// repeatedly drops each run that is sure to get its slots, since that run will then free them.
func (cl claim) deadlocksWith(others []claim) (ids []int64) {
	atRisk := append(slices.Clone(others), cl)
	for before := 0; len(atRisk) != before; {
		before = len(atRisk)
		atRisk = slices.DeleteFunc(slices.Clone(atRisk), func(one claim) bool { return !one.couldStarve(atRisk) })
	}
	if !slices.ContainsFunc(atRisk, func(one claim) bool { return one.runID == cl.runID }) {
		return nil
	}
	for _, other := range atRisk {
		if other.runID != cl.runID && other.need.whileWaiting > 0 && cl.overlaps(other) {
			ids = append(ids, other.runID)
		}
	}
	slices.Sort(ids)
	return ids
}

// couldStarve reports whether the runs in all, while they wait, could hold every slot that one of this run's joins can
// use.
func (cl claim) couldStarve(all []claim) bool {
	for i, d := range cl.need.demands {
		choices := []slots{cl.slots[i]}
		if d.singleAgent {
			choices = nil
			for agent, count := range cl.slots[i] {
				choices = append(choices, slots{agent: count})
			}
		}
		if slices.ContainsFunc(choices, func(usable slots) bool { return cl.keptWhileWaiting(i, usable, all) >= usable.total() }) {
			return true
		}
		if d.needs.GPUs > 0 && slices.ContainsFunc(choices, func(usable slots) bool { return cl.couldLackGPUs(i, usable, all) }) {
			return true
		}
	}
	return false
}

// keptWhileWaiting returns the most usable slots that the runs in all could hold while this run waits for a slot for
// the demand at index wanted.
func (cl claim) keptWhileWaiting(wanted int, usable slots, all []claim) (total int) {
	for _, one := range all {
		kept := 0
		for i, d := range one.need.demands {
			peers := d.keptPeers(one.runID == cl.runID && i == wanted)
			room, _ := one.slots[i].shared(usable)
			kept += min(peers, room)
		}
		total += min(kept, one.need.whileWaiting)
	}
	return total
}

func (cl claim) overlaps(other claim) bool {
	for _, mine := range cl.slots {
		for _, theirs := range other.slots {
			if _, overlap := mine.shared(theirs); overlap {
				return true
			}
		}
	}
	return false
}
