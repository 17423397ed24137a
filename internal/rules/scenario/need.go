package scenario

import (
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/placement"
)

// endCondition says what is known to end a join's peers.
type endCondition int

const (
	byThemselves endCondition = iota // their lifetime or time-out, or the exit that a wait-exit waits for
	untilPhase                       // only a later phase
	indefinite                       // nothing in the scenario
)

// endCondition assumes that the peers that a wait-exit waits for exit by themselves. That does not hold until an earlier
// leave has begun or an earlier wait-ready is done, since they may be waiting for that leave or for each other.
func (r *Run) endCondition(join int) endCondition {
	phases := r.Scenario.Phases
	p := &phases[join]
	if p.Lifetime != nil || p.Peer.Timeout != 0 {
		return byThemselves
	}
	condition, atExit := indefinite, byThemselves
	for i := join + 1; i < len(phases); i++ {
		switch later := &phases[i]; {
		case later.Action == StopAll:
			return untilPhase
		case later.group() != p.group():
		case later.Action == WaitExit:
			return atExit
		case later.Action == WaitReady && r.PhaseState(i) != Done:
			atExit = untilPhase
		case later.Action == Leave && r.PhaseState(i) == Pending:
			return untilPhase
		case later.Action == Leave:
			condition = untilPhase
		}
	}
	return condition
}

// need is what a run may hold from now until its next stop-all. It counts "kept" peers, which are those that only a
// later phase will stop. Where the scenario is ambiguous, it overestimates.
type need struct {
	// whileWaiting is the most peers that the run keeps while it still wants a slot. If it is 0, the run cannot cause a
	// deadlock.
	whileWaiting int
	demands      []demand
}

// demand is the part of a need that must be met by one set of agents.
type demand struct {
	needs       placement.Needs
	singleAgent bool
	kept        int
	others      bool // it also wants slots for peers that are not kept
}

// keptPeers returns how many peers the demand keeps. If it is the one that waits, and only for a kept peer, it lacks that one.
func (d demand) keptPeers(waits bool) int {
	if waits && !d.others {
		return max(0, d.kept-1)
	}
	return d.kept
}

// members counts a group's peers while a need is worked out.
type members struct{ kept, others int }

// need computes the run's need by walking the phases of the current generation, as if no peer exited before a
// wait-exit says so.
func (r *Run) need() (n need) {
	var (
		kept    int
		groups  = map[string]members{} // the kept peers here are sure to have arrived
		jobs    []int                  // background joins that may not have ended
		demands = map[string]int{}     // positions in n.demands
	)
	arrive := func(i int) {
		if p := &r.Scenario.Phases[i]; r.endCondition(i) == untilPhase {
			groups[p.group()] = members{groups[p.group()].kept + p.planned(), groups[p.group()].others}
		}
	}
	await := func(p *Phase) {
		jobs = slices.DeleteFunc(jobs, func(job int) bool {
			awaited := p.awaitsJoin(&r.Scenario.Phases[job])
			if awaited {
				arrive(job)
			}
			return awaited
		})
	}
	othersWanted := map[int]bool{} // by join
	first, end := r.generationPhases()
	for i := first; i < end; i++ {
		p := &r.Scenario.Phases[i]
		group := groups[p.group()]
		switch p.Action {
		case Join:
			d := n.demandOf(&r.Scenario, i, demands)
			if r.endCondition(i) == untilPhase {
				kept += p.planned()
				d.kept += p.planned()
			} else {
				groups[p.group()] = members{group.kept, group.others + p.planned()}
				othersWanted[i] = r.PhaseState(i) != Done
				d.others = d.others || othersWanted[i]
			}
			if p.background() {
				jobs = append(jobs, i)
			} else {
				arrive(i)
			}
		case WaitJobs:
			await(p)
		case WaitExit:
			await(p)
			kept -= groups[p.group()].kept
			delete(groups, p.group())
		case Leave:
			// The random choice may pick the group's other peers first.
			leaving := min(group.kept, max(0, orElse(p.Count, MaxPeers)-group.others))
			groups[p.group()] = members{group.kept - leaving, group.others}
			kept -= leaving
			if r.PhaseState(i) != Pending {
				n.whileWaiting = 0
			}
		default:
		}
		waiting := kept - 1 // the run does not yet hold the last kept peer while it waits for its slot
		if othersWanted[i] || slices.ContainsFunc(jobs, func(job int) bool { return othersWanted[job] }) {
			waiting = kept
		}
		n.whileWaiting = max(n.whileWaiting, waiting)
	}
	return n
}

// demandOf returns the demand that a join adds to. Joins that can run on the same agents share one.
func (n *need) demandOf(s *Scenario, join int, positions map[string]int) *demand {
	d := demand{needs: s.needs(join), singleAgent: s.Phases[join].Worker().Placement == placement.SingleAgent}
	d.needs.Spec = ""
	key := fmt.Sprintf("%#v", d)
	if _, known := positions[key]; !known {
		positions[key] = len(n.demands)
		n.demands = append(n.demands, d)
	}
	return &n.demands[positions[key]]
}

// generationPhases returns the range of phases after the last stop-all that has begun, up to the next.
func (r *Run) generationPhases() (first, end int) {
	end = len(r.Progress.Steps)
	first = end - len(r.Scenario.generationBefore(end))
	for end < len(r.Scenario.Phases) && r.Scenario.Phases[end].Action != StopAll {
		end++
	}
	return first, end
}

// joinedBefore reports whether a join comes between the last stop-all and phase i.
func (s *Scenario) joinedBefore(i int) bool {
	return slices.ContainsFunc(s.generationBefore(i), func(p Phase) bool { return p.Action == Join })
}

// Queued reports whether the run's first join, or its first after a stop-all, waits to be admitted.
func (r *Run) Queued() bool {
	begun := len(r.Progress.Steps)
	return begun > 0 && r.step(begun-1).Queued
}

// Admit lets a queued join begin. The caller must then call Advance.
func (r *Run) Admit() { r.step(len(r.Progress.Steps) - 1).Queued = false }

// admitted reports whether the run has begun to take the slots of its need.
func (r *Run) admitted() bool {
	return r.State == Running && !r.Queued() && r.Scenario.joinedBefore(len(r.Progress.Steps))
}
