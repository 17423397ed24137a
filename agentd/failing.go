package agentd

import (
	"fmt"
	"time"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/client"
)

// reportFailingAfter is how long a step must keep failing before it is reported, so that transient failures are not.
const reportFailingAfter = 3 * time.Second

// stepFailed handles a failed step, so that a lasting failure shows in more than the log. After the retry budget, it
// gives up on a peer that is due to end anyway. Until then it reports the cause to the controller, either as the peer's
// removal error or as a reason why the runtime is unfit.
func (r *reconciler) stepFailed(f facts, err error) {
	if r.unreachable(r.session.ctx) {
		r.sawOutage = true
		r.stepWorked() // an outage is reported separately, and is no reason to give up on a peer
		return
	}
	if r.failingSince.IsZero() {
		r.failingSince = time.Now()
		r.agent.log.Warn("a step failed, and will be tried again", "peer", r.peer.id(), "error", err)
	}
	lasted := time.Since(r.failingSince)
	switch end, mayGiveUp := giveUp(f, err.Error()); {
	case lasted >= r.agent.cfg.Limits.Retry && mayGiveUp:
		r.stopWatching()
		r.recordEnd(end)
		r.stepWorked()
	case lasted >= r.agent.cfg.Limits.Retry && mustCollect(f.record):
		r.recordSaved(gitmirror.Saved{Refusal: "nothing was saved, because its host failed at " + err.Error()})
		r.stepWorked()
	case lasted >= r.agent.cfg.Limits.Retry && mustStore(f.record):
		r.recordStored(client.FilesReport{Refusal: "no file was kept, because its host failed at " + err.Error()})
		r.stepWorked()
	case lasted < reportFailingAfter:
	case f.record.End != nil && !mustCollect(f.record) && !mustStore(f.record) && f.desired != desiredUnlisted:
		r.publish(func(seen *observed) {
			if seen.removalError == "" { // an error whose text varies would otherwise trigger a report at each retry
				seen.removalError = err.Error()
			}
		})
	default:
		r.agent.fitness.setStuck(r.peer.id(), r.record.Runtime, fmt.Sprintf("a step keeps failing for peer %s: %s", r.peer.id(), err))
		r.agent.reportDue.notify()
	}
}

// stepWorked clears the failure that stepFailed reported against the runtime.
func (r *reconciler) stepWorked() {
	if !r.failingSince.IsZero() {
		r.failingSince = time.Time{}
		r.agent.fitness.clearStuck(r.peer.id())
		r.agent.reportDue.notify()
	}
}
