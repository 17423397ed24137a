package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/duration"
	"github.com/heddle-run/heddle/internal/peer"
)

// maxRetryDelay is where the doubling of a retry's delay stops.
const maxRetryDelay = 10 * time.Minute

// Ending is how an attempt ended.
type Ending struct {
	Outcome peer.Outcome
	Cause   string
	// StartsNowhere is true if its worker has failed to start on every agent that could run it.
	StartsNowhere bool
	Result        Result
}

// Spends reports whether the ending uses up one of the bead's attempts. It does
// not when the fault is Heddle's, a host's or an operator's.
func (e *Ending) Spends() bool {
	switch e.Outcome {
	case peer.Failed, peer.TimedOut, peer.Lost:
		return true
	case peer.StartFailed:
		return e.StartsNowhere
	default:
		return false
	}
}

// Fate is what an ending does to its bead.
type Fate int

// The fates.
const (
	Done     Fate = iota // closed
	Again                // will be tried again
	GivenUp              // its attempts are spent
	LeftAsIs             // its worker set it aside
)

// Spend ends the attempt without success, and says in words what follows.
func (p *Policy) Spend(progress *bead.Progress, e *Ending, now time.Time) (Fate, string) {
	progress.Peer = 0
	if e.Outcome == peer.Postponed {
		// Never at once, or a worker that always exits 75 would spin.
		delay := max(p.RetryDelay.Std(), time.Second)
		progress.RetryAt = now.Add(delay)
		return Again, fmt.Sprintf("asked to be tried later; again in %s", duration.Duration(delay))
	}
	if !e.Spends() {
		return Again, e.Cause + "; no attempt spent"
	}
	progress.Attempts++
	progress.Failure = e.Cause
	tally := fmt.Sprintf("%s (attempt %d of %d)", e.Cause, progress.Attempts, p.MaxAttempts)
	if progress.Attempts >= p.MaxAttempts {
		return GivenUp, tally
	}
	delay := duration.Backoff(p.RetryDelay.Std(), maxRetryDelay, progress.Attempts)
	progress.RetryAt = now.Add(delay)
	return Again, fmt.Sprintf("%s; again in %s", tally, duration.Duration(delay))
}

// Settle applies the end of its current attempt to a bead, and says in words what happened.
// The query BeadFinish repeats the plain success.
func (p *Policy) Settle(t *bead.Tracked, e *Ending, now time.Time) (Fate, string) {
	reason := cmp.Or(e.Result.Reason, t.CloseReason) // the latter from the worker's own close
	t.CloseReason = ""
	setAside := t.Status != bead.InProgress
	switch {
	case e.Outcome != peer.Succeeded:
		fate, words := p.Spend(&t.Progress, e, now)
		switch {
		case fate == GivenUp:
			t.Status = bead.Blocked
		case setAside:
			t.RetryAt = time.Time{}
			return LeftAsIs, e.Cause + "; its worker set it aside"
		default:
			t.Status = bead.Open
		}
		return fate, words
	case setAside || t.DeferUntil.After(now):
		t.Peer, t.Failure = 0, ""
		if !setAside {
			t.Status = bead.Open
		}
		return LeftAsIs, strings.TrimSuffix("its worker set it aside: "+reason, ": ")
	default:
		t.SetStatus(bead.Closed, now)
		t.Attempts++
		t.CloseReason, t.Output = reason, e.Result.Output
		return Done, reason
	}
}

// Streak lists the different beads whose attempts have failed since the last success.
type Streak []string

// After accounts for an ending, and reports whether the project should now
// pause. A lost attempt says nothing about the worker, so it does not count.
func (p *Policy) After(s Streak, id string, e *Ending) (_ Streak, pause bool) {
	switch limit := *p.PauseAfterFailures; {
	case e.Outcome == peer.Succeeded || limit == 0:
		return nil, false
	case !e.Spends() || e.Outcome == peer.Lost || slices.Contains(s, id):
		return s, false
	case len(s)+1 >= limit:
		return nil, true
	default:
		return append(s, id), false
	}
}
