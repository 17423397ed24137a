package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// advancePhase advances an active phase, and reports whether it is done. begins is true on the phase's first call.
func (r *Run) advancePhase(i int, begins bool, peers Peers, now time.Time) (done bool, err error) {
	p, step := &r.Scenario.Phases[i], r.step(i)
	switch p.Action {
	case Join:
		if step.Starting > 0 {
			step.Starting, err = peers.Starting(i, max(p.maxStarting(), 1))
		}
		return step.Reserved == p.planned() && step.Starting == 0, err
	case WaitReady:
		if begins {
			step.Due = now.Add(orElse(p.Timeout, defaultTimeout).Std())
		}
		return r.awaitReady(i, peers, now)
	case WaitExit:
		if begins && p.Timeout != nil {
			step.Due = now.Add(p.Timeout.Std())
		}
		return r.awaitExit(i, peers, now)
	case Leave:
		return r.advanceLeave(i, begins, peers)
	case Wait:
		if begins {
			step.Due = now.Add(p.Duration.Draw(r.Scenario.source(i, forWaiting, 0)))
		}
		return !now.Before(step.Due), nil
	case WaitJobs:
		return len(r.awaitedJobs(i)) == 0, nil
	default:
		if begins {
			if err := r.newGeneration(peers, i, fmt.Sprintf("phase %d stopped all peers", i+1), now); err != nil {
				return false, err
			}
		}
		return allRemoved(peers, "")
	}
}

// allRemoved reports whether the peers have been removed. It ignores lost peers, because a dead host must not hold up
// the scenario.
func allRemoved(peers Peers, reason string) (bool, error) {
	lingering, err := peers.Lingering(reason)
	return !lingering, err
}

// awaitReady advances a wait-ready. It expects every peer that the group's joins have planned, whether or not it has
// started, except those that were told to stop.
func (r *Run) awaitReady(i int, peers Peers, now time.Time) (done bool, err error) {
	p, step := &r.Scenario.Phases[i], r.step(i)
	group, err := peers.Readiness(p.group(), r.Generation)
	if err != nil {
		return false, err
	}
	expected := plannedFor(r.Scenario.generationBefore(i), p.group()) - group.Dismissed
	// In floating point 0.07 × 100 is just over 7.
	needed := int(math.Ceil(orElse(p.Ratio, 1)*float64(expected) - 1e-9))
	step.Missing = needed - group.Ready
	switch {
	case step.Missing <= 0:
		return true, nil
	case expected-group.Dead < needed:
		return false, r.failWait(peers, i, fmt.Sprintf("%d of %d peers must be ready, and %d of them ended", needed, expected, group.Dead), now)
	case !now.Before(step.Due):
		timeout := orElse(p.Timeout, defaultTimeout)
		return false, r.failWait(peers, i, fmt.Sprintf("timed out after %s with %d of %d peers ready, and %d needed", timeout, group.Ready, expected, needed), now)
	}
	return false, nil
}

// awaitExit advances a wait-exit. It also waits for the peers that the group's background joins have yet to start.
// A peer has ended once it has an outcome, which its agent reports only after storing its files. A lost peer has one too.
func (r *Run) awaitExit(i int, peers Peers, now time.Time) (done bool, err error) {
	p, step := &r.Scenario.Phases[i], r.step(i)
	step.Missing, err = peers.Unended(p.group())
	if err != nil {
		return false, err
	}
	joining := false
	for _, earlier := range r.active() {
		if join := &r.Scenario.Phases[earlier]; p.awaitsJoin(join) {
			joining = true
			step.Missing += join.planned() - r.step(earlier).Reserved
		}
	}
	switch {
	case step.Missing == 0:
		return !joining, nil
	case p.Timeout != nil && !now.Before(step.Due):
		planned := plannedFor(r.Scenario.generationBefore(i), p.group())
		return false, r.failWait(peers, i, fmt.Sprintf("timed out after %s with %d of %d peers yet to end", p.Timeout, step.Missing, planned), now)
	}
	return false, nil
}

// failWait fails a wait-ready or a wait-exit, and adds what is known of why peers have ended.
func (r *Run) failWait(peers Peers, i int, cause string, now time.Time) error {
	_, failures, err := r.describeFailures(peers)
	if err != nil {
		return err
	}
	if failures != "" {
		cause += "; " + failures
	}
	return r.fail(peers, i, cause, now)
}

func (r *Run) advanceLeave(i int, begins bool, peers Peers) (done bool, err error) {
	p := &r.Scenario.Phases[i]
	stop, reason := peers.Stop, fmt.Sprintf("it left in phase %d", i+1)
	if p.kills() {
		stop, reason = peers.Kill, fmt.Sprintf("it was killed in phase %d", i+1)
	}
	switch {
	case begins:
		members, err := peers.Members(p.group())
		leavers := r.leavers(i, members)
		for _, m := range leavers {
			stop(m.ID, reason)
		}
		return len(leavers) == 0, err
	case p.kills(): // A peer that was already stopping keeps its first reason.
		lingering, err := peers.KilledLingering()
		return !lingering, err
	default:
		return allRemoved(peers, reason)
	}
}

// leavers chooses random members of a group: it draws a rank for each, and takes the lowest. A rank depends only on the
// member's index, so a member that has ended does not change which others are chosen. Only a kill takes members that are
// already stopping, and only after all the others, so that it shrinks the group as a graceful leave would. Members that have
// exited come last. They do not shrink it, and are taken only so that a leave of the whole group waits for their files.
func (r *Run) leavers(i int, members []Member) []Member {
	p := &r.Scenario.Phases[i]
	var staying, stopping, exited []Member
	for _, m := range members {
		switch {
		case m.Stopping && !p.kills():
		case m.Exited:
			exited = append(exited, m)
		case m.Stopping:
			stopping = append(stopping, m)
		default:
			staying = append(staying, m)
		}
	}
	count := orElse(p.Count, len(members))
	chosen := r.lowestRanked(i, staying, count)
	chosen = append(chosen, r.lowestRanked(i, stopping, count-len(chosen))...)
	return append(chosen, r.lowestRanked(i, exited, count-len(chosen))...)
}

func (r *Run) lowestRanked(i int, members []Member, count int) []Member {
	if count >= len(members) {
		return members
	}
	ranks := make(map[int]uint64, len(members))
	for _, m := range members {
		ranks[m.Index] = r.Scenario.source(i, forLeaving, m.Index).Uint64()
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(ranks[a.Index], ranks[b.Index]) })
	return members[:count]
}

// awaitedJobs names the jobs that a wait-jobs phase still waits for.
func (r *Run) awaitedJobs(i int) (jobs []string) {
	for _, earlier := range r.active() {
		if join := &r.Scenario.Phases[earlier]; r.Scenario.Phases[i].awaitsJoin(join) {
			jobs = append(jobs, join.Job)
		}
	}
	return jobs
}

// WaitingFor says what an active phase waits for and, if that is a slot, why it cannot get one. pool is read only if
// WantsSlot is true. behind is the run's entry in the result of Queue.
func (r *Run) WaitingFor(i int, pool *placement.Pool, behind []int64, now time.Time) (string, []problem.Obstacle) {
	if r.PhaseState(i) != Active {
		return "", nil
	}
	switch step := r.step(i); r.Scenario.Phases[i].Action {
	case Join:
		return r.joinWaitsFor(i, pool, behind, now)
	case WaitReady:
		return fmt.Sprintf("%d more to be ready", step.Missing), nil
	case WaitExit:
		return fmt.Sprintf("%d more to end", step.Missing), nil
	case Wait:
		return fmt.Sprintf("%s more to pass", duration.Duration(max(step.Due.Sub(now), 0).Round(time.Second))), nil
	case WaitJobs:
		return "job " + problem.Few(r.awaitedJobs(i)), nil
	default:
		return "the agents to remove its peers", nil
	}
}

func (r *Run) joinWaitsFor(i int, pool *placement.Pool, behind []int64, now time.Time) (string, []problem.Obstacle) {
	switch {
	case r.step(i).Queued:
	case r.step(i).Due.After(now):
		return "its next arrival", nil
	case !r.wantsSlot(i, now):
		return "its peers to start", nil
	}
	obstacles := pool.Explain(r.needs(i))
	if len(behind) > 0 {
		var queue problem.Obstacles
		queue.Add(obstacle.BehindRuns, "it begins after %s: there are too few slots for all their peers, so they could deadlock", nameRuns(behind))
		obstacles = append(queue, obstacles...)
	}
	if len(obstacles) == 0 {
		return "its turn", nil
	}
	return "a slot: " + obstacles.Details(), obstacles
}
