package dispatch

import (
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Ending is how an attempt ended.
type Ending struct {
	Outcome peer.Outcome
	Cause   string
	AgentID string
	// Number is the attempt's. ExitCode is nil unless its process exited.
	Number   int
	ExitCode *int
	// Comments are the last that its worker made on the bead, the newest first. They are looked up only if the worker Asks.
	Comments []string
	// LackedInputs is true if it could not start because its host could not give it the bead's inputs.
	LackedInputs bool
	// StartsNowhere is true if its worker has failed to start on every agent that could run it, or with LackedInputs if its bead has.
	StartsNowhere bool
	Result        Result
	// Ran is what its bead is to keep of it, if it succeeded.
	Ran bead.Ran
	// Checkout is nil unless the peer was to have one. Change is the work that was recorded of it, or 0.
	Checkout *peer.CheckoutReport
	Change   int64
	// Answer is a reviewer's.
	Answer landing.Answer
	// Refused is true if it exited 0, and what it left could not be taken.
	Refused bool
	// Final is true if another attempt would not help, however many the bead has left.
	Final bool
	// Coder is nil unless its worker is a coder.
	Coder *coder.Report
	// OverBudget is true if its coder stopped at the cap that a budget gave it.
	OverBudget bool
	// Probe is true if it began while its worker had not succeeded since being held.
	Probe bool
	// RetryAt is when a worker that exited 75 asked to be tried again, or zero.
	RetryAt time.Time
	// BadRetryAt is true if it gave one that cannot be read.
	BadRetryAt bool
}

// Refuse makes an exit 0 a failure, since what the worker left cannot be taken whole.
func (e *Ending) Refuse(cause string) {
	cause = problem.Clean(cause, peer.MaxErrorBytes)
	e.Outcome, e.Cause, e.Result, e.Refused = peer.Failed, cause, Result{}, true
}

// coderEnded reports whether the outcome is that one, and its coder gave that failure as the cause.
func (e *Ending) coderEnded(outcome peer.Outcome, failure coder.Failure) bool {
	return e.Outcome == outcome && e.Coder != nil && e.Coder.Failure == failure
}

// RateLimited reports whether its coder met a rate limit.
func (e *Ending) RateLimited() bool { return e.coderEnded(peer.Postponed, coder.RateLimit) }

// Outage reports whether it failed because its coder could not use its provider.
func (e *Ending) Outage() bool { return e.coderEnded(peer.Failed, coder.Outage) }

// AtCostCap reports whether its coder stopped at the cost that it was allowed.
func (e *Ending) AtCostCap() bool { return e.coderEnded(peer.Failed, coder.Cap) }

// LoginOrBudget reports whether a refused login or a reached budget stopped its coder. Neither says anything of the bead, or of a rate limit.
func (e *Ending) LoginOrBudget() bool {
	return e.OverBudget || e.coderEnded(peer.Postponed, coder.Login)
}

// Postpones reports whether the bead is to wait and be tried again, at no cost to it. That includes a probe that meets
// an outage: what held its worker has shown that the outage is not about one bead.
func (e *Ending) Postpones() bool {
	return e.Outcome == peer.Postponed && !e.LoginOrBudget() || e.Probe && e.Outage()
}

// Spends reports whether the ending uses up one of the bead's attempts. It does
// not when the fault is Heddle's, a host's or an operator's.
func (e *Ending) Spends() bool {
	switch e.Outcome {
	case peer.Failed, peer.TimedOut, peer.Lost:
		return !e.OverBudget && !e.Postpones()
	case peer.StartFailed:
		return e.StartsNowhere
	default:
		return false
	}
}

// blamesWorker reports whether the worker ran and failed, which its bead or its host may have caused.
func (e *Ending) blamesWorker() bool {
	return !e.OverBudget && (e.Outcome == peer.Failed || e.Outcome == peer.TimedOut)
}
