package stackcmd

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/localstack"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
)

const (
	// exitGrace is how long the peers that fill a stuck scenario's slots get to exit by themselves.
	exitGrace = 30 * time.Second
	// removalGrace lets an agent that has just started try a removal again, when nothing else is left to do.
	removalGrace = 3 * time.Second
	// retryGrace lets the controller begin a new try at a branch or a remote, whose trouble may date from an earlier run.
	retryGrace = 3 * time.Second
)

// neverReached stands for an unreachable remote that has not worked in this run, which is more likely a wrong URL or login than an outage.
const neverReached = "never_reached"

// fixedFleet reports whether no agent can join the controller's fleet.
func (c *connection) fixedFleet() bool {
	return c.stack != nil && c.stack.Owner.Purpose != localstack.Up
}

// stallLimit is how long a run waits on an obstacle while none of its work can go on.
func stallLimit(code string, fixedFleet bool) time.Duration {
	switch code {
	case obstacle.BudgetReached, obstacle.BudgetUnenforceable, obstacle.LoginRefused: // The controller has just seen these, and only a person ends them soon.
		return 0
	case obstacle.NoMatchingAgent, obstacle.AgentsDisabled, obstacle.ResourceLost:
		if fixedFleet {
			return 0
		}
		return 30 * time.Second // Someone may be about to start an agent.
	case obstacle.BranchRed, obstacle.PushRefused, obstacle.NoGitHost, neverReached:
		if fixedFleet {
			return retryGrace
		}
		return 30 * time.Second // Someone may be about to push a fix.
	default:
		if fixedFleet {
			return 30 * time.Second
		}
		return outageTimeout // A host, or the remote, may be restarting.
	}
}

// shouldGiveUp reports whether a run should end that has been stalled for so long.
func shouldGiveUp(obstacles []client.Obstacle, stalledFor time.Duration, fixedFleet bool) bool {
	var limit time.Duration
	for _, o := range obstacles {
		switch o.Code {
		case obstacle.Paused:
			return true
		case obstacle.Width, obstacle.Wave, obstacle.AgentsFull, obstacle.BehindRuns, obstacle.RateLimited: // These follow from another, or end by themselves.
		default:
			limit = max(limit, stallLimit(o.Code, fixedFleet))
		}
	}
	return stalledFor >= limit
}

// shouldGiveUpScenario is shouldGiveUp for a scenario that has been stuck in the inbox for so long.
func shouldGiveUpScenario(obstacles []client.Obstacle, stuckFor time.Duration, fixedFleet bool) bool {
	full := slices.ContainsFunc(obstacles, func(o client.Obstacle) bool { return o.Code == obstacle.AgentsFull || o.Code == obstacle.BehindRuns })
	return shouldGiveUp(obstacles, stuckFor, fixedFleet) && (!full || stuckFor >= exitGrace)
}

// onlyRemovalsLeft reports whether a stalled project has no work to do, and only peers that cannot be removed.
func onlyRemovalsLeft(p client.Progress) bool {
	return p.Running-p.Claimed+p.Dispatchable+p.Retrying == 0 && !slices.ContainsFunc(p.Obstacles, func(o client.Obstacle) bool { return o.Code != obstacle.Unremovable })
}

// endsStalled reports whether the run should end although its project has not settled. It sets w.stuck if work cannot go on.
func (w *watch) endsStalled(now time.Time) bool {
	if !w.progress.Stalled {
		w.stalledSince = time.Time{}
		return false
	}
	if w.stalledSince.IsZero() {
		w.stalledSince = now
	}
	stalledFor := now.Sub(w.stalledSince)
	if onlyRemovalsLeft(w.progress) {
		return stalledFor >= removalGrace
	}
	obstacles := slices.Clone(w.progress.Obstacles)
	for i, o := range obstacles {
		if o.Code == obstacle.RepositoryUnreachable && !w.reachedRemote {
			obstacles[i].Code = neverReached
		}
	}
	if shouldGiveUp(obstacles, stalledFor, w.run.conn.fixedFleet()) {
		w.stuck = w.progress.Obstacles
	}
	return w.stuck != nil
}
