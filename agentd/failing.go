package agentd

import (
	"fmt"
	"time"
)

// reportFailingAfter keeps a step that works on one of its next tries from being reported.
const reportFailingAfter = 3 * time.Second

// stepFailed sees to it that no step is retried for long with only the log knowing. The peer is given
// up if it is to end anyway. Until then the controller hears the cause, with the peer or else with its runtime.
func (r *reconciler) stepFailed(f facts, err error) {
	if r.unreachable(r.life) {
		r.blind = true
		r.stepWorked() // the outage is reported in its own right, and ends no peer
		return
	}
	if r.failingSince.IsZero() {
		r.failingSince = time.Now()
		r.log.Warn("a step failed, and will be tried again", "peer", r.peer.ID, "error", err)
	}
	lasted := time.Since(r.failingSince)
	switch end, mayGiveUp := giveUp(f, err.Error()); {
	case lasted >= r.cfg.Budgets.Retry && mayGiveUp:
		r.stopWatching()
		r.recordEnd(end)
		r.stepWorked()
	case lasted < reportFailingAfter:
	case f.record.End != nil && f.want != wantUnlisted:
		r.publish(func(seen *observed) {
			if seen.removalError == "" { // a cause whose words vary would be news at each try
				seen.removalError = err.Error()
			}
		})
	default:
		r.fitness.setStuck(r.peer.ID, r.record.Runtime, fmt.Sprintf("a step keeps failing for peer %s: %s", r.peer.ID, err))
		r.news.ring()
	}
}

// stepWorked withdraws what stepFailed said of the runtime.
func (r *reconciler) stepWorked() {
	if !r.failingSince.IsZero() {
		r.failingSince = time.Time{}
		r.fitness.clearStuck(r.peer.ID)
		r.news.ring()
	}
}
