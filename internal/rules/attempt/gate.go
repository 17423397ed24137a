package attempt

import (
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// Gate is a test of the commit that a bead's change would land as, or of the branch without it.
var Gate = define("gate", Rules{
	Noun:     "gate of attempt",
	Judges:   true,
	Exempt:   true,
	ReadOnly: "a gate changes nothing but by its exit code",
	Request:  requestGate,
	Worker:   func(s *dispatch.Settings, _ string) string { return s.Repository.GateWorker() },
	End:      endGate,
})

// requestGate ranks gates in the order of the merge queue.
func requestGate(t *bead.Tracked, r *Request) bool {
	requestCheck(t, r, gatePriority)
	return t.Landing.Check == landing.Gate || t.Landing.Check == landing.Baseline
}

func requestCheck(t *bead.Tracked, r *Request, priority int) {
	r.Rank, r.Number = Rank{Priority: priority, SinceUs: t.Landing.Position, BeadID: t.ID}, t.LastAttempt
	r.Failures.On, r.DeferredUntil = nil, time.Time{}
	if t.Landing.FailedOn != "" {
		r.Failures.On = []string{t.Landing.FailedOn}
	}
}

// endGate takes a gate that starts on no host for a red one. The queue then finds out whether the branch or the change is why.
// Exit 75 is red too: a change's own code can choose it, and would then hold up the queue for ever.
func endGate(t *bead.Tracked, ending *dispatch.Ending, policy *dispatch.Policy, now time.Time) Outcome {
	ending.NoteLackedInputs(&t.Hosts)
	result := landing.NoVerdict
	switch {
	case ending.Outcome == peer.Succeeded:
		result = landing.Pass
	case ending.Outcome == peer.Postponed, ending.Spends() && ending.Outcome != peer.Lost:
		result = landing.Fail
	}
	return endCheck(t, ending, policy, now, landing.Verdict{Result: result, Cause: ending.Cause})
}

func endCheck(t *bead.Tracked, ending *dispatch.Ending, policy *dispatch.Policy, now time.Time, verdict landing.Verdict) Outcome {
	verdict.Peer, verdict.AgentID = t.Peer, ending.AgentID
	if ending.Checkout != nil {
		verdict.Commit, verdict.Missing = ending.Checkout.Commit, ending.Checkout.Missing
	}
	t.Peer = 0
	if verdict.Result == landing.NoVerdict && ending.Postpones() || verdict.ReviewerFailed {
		t.RetryAt = now.Add(policy.Delay(ending, now))
	}
	outcome := Outcome{Fate: dispatch.Again, Verdict: &verdict}
	if verdict.Result == landing.NoVerdict {
		outcome.Events = []Event{{Kind: "attempt.ended", Detail: "its " + string(t.Landing.Check) + " gave no verdict: " + ending.Cause + "; no attempt spent"}}
	}
	return outcome
}
