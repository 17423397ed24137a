// Package ratelimit owns the holding of a worker that has met a rate limit, and its recovery.
// Values go in and decisions come out; it knows no SQL, HTTP or clock.
package ratelimit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	// holdAfter is how many different beads must exit 75, with no success between, to show a limit.
	holdAfter = 3

	firstHold, longestHold = 5 * time.Second, 15 * time.Minute
	// farthestReset covers a weekly limit. A reset that is said to be later is not believed.
	farthestReset = 8 * 24 * time.Hour

	// After a hold the width is 1. It gains one with each success, and doubles for each doublingTime
	// that an attempt runs without meeting the limit. At fullWidth the worker has recovered.
	// Time must count too: a coder may run for an hour, and waiting for its success would keep the fleet idle.
	doublingTime = 30 * time.Second
	fullWidth    = 64
	// forgetAfter ends a recovery that has had too little work to finish.
	forgetAfter = time.Hour
)

// Unlimited is the width of a worker that has no limit.
const Unlimited = math.MaxInt32

// Workers is a project's workers that have met a limit, or may have, by name. It is stored in this form.
// A limit belongs to a worker and not to a host, because an account's limit is the same on every host.
type Workers map[string]State

// State is the limit of one worker.
type State struct {
	// Postponed lists the different beads that have exited 75 since the last success or hold.
	Postponed []Postponement `json:"postponed,omitempty"`

	// Holds counts those since the last success, the first of which began at Since. The last began at HeldAt.
	Holds  int       `json:"holds,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	HeldAt time.Time `json:"heldAt,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	Cause  string    `json:"cause,omitempty"`
	// Reported is true if a coder named the limit, so that it cannot be beads that only poll.
	Reported bool `json:"reported,omitempty"`
	// Gained is the width that successes have added since the hold.
	Gained int `json:"gained,omitempty"`
}

// Postponement is one bead's exit 75.
type Postponement struct {
	BeadID  string    `json:"beadId"`
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// Signal is what the end of an attempt says about its worker's limit.
type Signal int

// The signals.
const (
	Nothing   Signal = iota
	Succeeded        // there is room
	Postponed        // exit 75 or a provider's error, either of which may concern only that bead
	Limited          // a coder reported the limit
)

// End is the end of one attempt.
type End struct {
	Signal         Signal
	BeadID, Cause  string
	Began, RetryAt time.Time
}

// After accounts for the end of one of the worker's attempts, and reports whether a hold has begun or grown. It changes nothing in w.
func (w Workers) After(worker string, e End, now time.Time) (_ Workers, held bool) {
	was, known := w[worker]
	if e.Signal == Nothing || e.Signal == Succeeded && !known {
		return w, false
	}
	is := was.after(e, now)
	next := Workers{}
	maps.Copy(next, w)
	next[worker] = is
	if is.Until.IsZero() && len(is.Postponed) == 0 {
		delete(next, worker)
	}
	return next, is.Until.After(was.Until)
}

func (s State) after(e End, now time.Time) State {
	if !s.limited(now) {
		s = State{Postponed: s.Postponed}
	}
	switch straggler := e.Began.Before(s.HeldAt); {
	case straggler && e.Signal == Succeeded: // It may have had its last answer before the limit, so it lifts nothing.
		s.Holds = min(s.Holds, 1)
	case straggler && e.Signal == Limited && e.RetryAt.After(s.Until) && e.RetryAt.After(now):
		s.Holds = max(0, s.Holds-1) // It is the same limit, with a later reset.
		return s.hold(e.Cause, e.RetryAt, true, now)
	case straggler: // Attempts that met the same limit together count once.
	case e.Signal == Succeeded:
		return s.succeeded(now.Sub(e.Began), now)
	case e.Signal == Limited:
		return s.hold(e.Cause, e.RetryAt, true, now)
	case s.Holds > 0: // One bead's retryAt may concern only that bead, so it holds the others no longer than doubling could.
		return s.hold(e.BeadID+" probed, and ended with: "+e.Cause, earlier(e.RetryAt, now.Add(longestHold)), false, now)
	default:
		return s.postponed(Postponement{e.BeadID, e.RetryAt}, e.Cause, now)
	}
	return s
}

func (s State) succeeded(ran time.Duration, now time.Time) State {
	width := widen(s.Gained+2, ran)
	if !s.limited(now) || width == Unlimited {
		return State{}
	}
	s.Postponed, s.Holds, s.Since, s.Gained = nil, 0, time.Time{}, width-1
	return s
}

// postponed holds the worker once enough beads agree. The reset is known only if each of them gave one.
func (s State) postponed(p Postponement, cause string, now time.Time) State {
	s.Postponed = append(slices.DeleteFunc(slices.Clone(s.Postponed), func(other Postponement) bool { return other.BeadID == p.BeadID }), p)
	if len(s.Postponed) < holdAfter {
		return s
	}
	var beads []string
	for _, p := range s.Postponed {
		beads = append(beads, p.BeadID)
	}
	earliest := slices.MinFunc(s.Postponed, func(a, b Postponement) int { return a.RetryAt.Compare(b.RetryAt) })
	return s.hold(problem.Few(beads)+" were turned away with no success between, the last with: "+cause, earliest.RetryAt, false, now)
}

func (s State) hold(cause string, reset time.Time, reported bool, now time.Time) State {
	held := State{Holds: s.Holds + 1, Since: cmp.Or(s.Since, now), HeldAt: now, Until: earlier(reset, now.Add(farthestReset)), Cause: cause, Reported: reported}
	if !reset.After(now) {
		held.Until = now.Add(duration.Backoff(firstHold, longestHold, held.Holds))
	}
	return held
}

func earlier(a, b time.Time) time.Time {
	if a.After(b) {
		return b
	}
	return a
}

func widen(width int, ran time.Duration) int {
	for ; ran >= doublingTime && width < fullWidth; ran -= doublingTime {
		width *= 2
	}
	if width >= fullWidth {
		return Unlimited
	}
	return width
}

func (s State) limited(now time.Time) bool { return now.Before(s.Until.Add(forgetAfter)) }

// IsProbe reports whether an attempt that began then was started after a hold, with no success since to show that the limit has ended.
func (s State) IsProbe(began, now time.Time) bool {
	return s.limited(now) && s.Holds > 0 && !began.Before(s.Since)
}

// Held reports whether the worker may start nothing.
func (s State) Held(now time.Time) bool { return s.Until.After(now) }

// Allowance is what a worker may start at one instant.
type Allowance struct {
	State
	// Width is how many attempts it may have, and Running how many it has. Those that began before the hold do not count.
	Width, Running int
}

// Allow gives the allowance of a worker whose attempts began at the given times.
func (s State) Allow(began []time.Time, now time.Time) Allowance {
	a := Allowance{State: s, Width: Unlimited}
	if !s.limited(now) {
		return a
	}
	var longest time.Duration
	for _, at := range began {
		if !at.Before(s.HeldAt) {
			a.Running++
			longest = max(longest, now.Sub(at))
		}
	}
	a.Width = widen(s.Gained+1, longest)
	if s.Held(now) {
		a.Width = 0
	}
	return a
}

// Room is how many more attempts may start.
func (a Allowance) Room() int { return max(0, a.Width-a.Running) }

// LeastRecentFirst reports whether beads start in the order in which they were last tried, and not by rank. The probe always does.
// After exits 75 the whole recovery does, or a few beads that only poll would soon have the worker held again.
func (a Allowance) LeastRecentFirst() bool {
	return a.Width == 1 || a.Width > 1 && a.Width < Unlimited && !a.Reported
}

// Describe says why the worker has no Room.
func (a Allowance) Describe(worker string) string {
	if a.Width == 0 {
		return a.DescribeHold(worker)
	}
	return fmt.Sprintf("worker %s is recovering from a hold, and for now runs %d at once", worker, a.Width)
}

// DescribeHold says until when the worker is held, and why.
func (s State) DescribeHold(worker string) string {
	return fmt.Sprintf("worker %s is held until %s: %s", worker, problem.Time(s.Until), s.Cause)
}

// NextRelease is when the first hold that is in force ends, or zero.
func (w Workers) NextRelease(now time.Time) (first time.Time) {
	for _, s := range w {
		if s.Held(now) && (first.IsZero() || s.Until.Before(first)) {
			first = s.Until
		}
	}
	return first
}

// Released ends every hold now. Each worker still begins with a probe. It changes nothing in w.
func (w Workers) Released(now time.Time) Workers {
	released := maps.Clone(w)
	for name, s := range w {
		if s.Held(now) {
			s.Until, s.Holds = now, 1
			released[name] = s
		}
	}
	return released
}
