package agentd

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/agentd/journal"
)

// idleCheckEvery returns how often a peer with this idle time-out is asked whether it has printed.
func idleCheckEvery(timeout time.Duration) time.Duration {
	return min(max(timeout/10, 100*time.Millisecond), maxInspectInterval)
}

// countSilence returns a peer's silence after a check that found the mark, at gap after the last check. Only time in
// which the agent was watching counts: a gap far above the usual means that it was down, or that its host was suspended.
func countSilence(was journal.Silence, mark string, gap, timeout time.Duration) journal.Silence {
	if mark != was.Mark {
		return journal.Silence{Mark: mark}
	}
	return journal.Silence{Mark: mark, Length: was.Length + min(gap, 2*idleCheckEvery(timeout))}
}

// checkSilence brings the silence of a running peer up to date. It journals it now and then, so that an agent that is
// often restarted still stops a peer that hangs.
func (r *reconciler) checkSilence(ctx context.Context) {
	timeout := r.record.IdleTimeout
	if timeout == 0 || !r.record.StoppedAt.IsZero() {
		return
	}
	mark, err := r.runtime().OutputMark(ctx, r.peer.identity)
	if err != nil {
		// Its timeout and a stop must still be enforced, so this is no failed step. The time does not count as silence.
		r.agent.log.Debug("cannot tell whether a peer has printed", "peer", r.peer.id(), "error", err)
		return
	}
	now := time.Now()
	if r.silenceCheckedAt.IsZero() {
		r.silence, r.silenceCheckedAt = r.record.Silence, now
	}
	r.silence, r.silenceCheckedAt = countSilence(r.silence, mark, now.Sub(r.silenceCheckedAt), timeout), now
	var journalled time.Duration
	if r.record.Silence.Mark == mark {
		journalled = r.record.Silence.Length
	}
	if r.silence.Length-journalled >= max(timeout/20, time.Second) {
		r.saveBestEffort(func(record *journal.Record) { record.Silence = r.silence })
	}
}
