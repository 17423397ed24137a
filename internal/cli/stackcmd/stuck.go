package stackcmd

import (
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/localstack"
)

// stallLimit is how long a run waits on an obstacle while none of its work can go on.
// A fleet is fixed if no agent can join it.
func stallLimit(code string, fixedFleet bool) time.Duration {
	switch code {
	case "no_matching_agent", "agents_disabled", "resource_lost":
		if fixedFleet {
			return 0
		}
		return 30 * time.Second // Someone may be about to start an agent.
	default:
		if fixedFleet {
			return 30 * time.Second
		}
		return outagePatience // A host may be restarting.
	}
}

// givesUp reports whether a run should end that has been stalled for so long.
func givesUp(obstacles []client.Obstacle, stalledFor time.Duration, fixedFleet bool) bool {
	var limit time.Duration
	for _, o := range obstacles {
		switch o.Code {
		case "paused":
			return true
		case "width", "wave", "agents_full": // These follow from another.
		default:
			limit = max(limit, stallLimit(o.Code, fixedFleet))
		}
	}
	return stalledFor >= limit
}

// findStuck sets w.stuck if the run should end with work that cannot go on.
func (w *watch) findStuck(now time.Time) {
	if !w.progress.Stalled {
		w.stalledSince = time.Time{}
		return
	}
	if w.stalledSince.IsZero() {
		w.stalledSince = now
	}
	fixedFleet := w.stack != nil && w.stack.Owner.Purpose != localstack.Up
	if givesUp(w.progress.Obstacles, now.Sub(w.stalledSince), fixedFleet) {
		w.stuck = w.progress.Obstacles
	}
}
