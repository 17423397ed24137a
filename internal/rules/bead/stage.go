package bead

import (
	"time"

	"github.com/heddle-run/heddle/internal/rules/landing"
)

// This file says whether a bead is ready or dispatchable, and gives its stage. The database stores these answers, so that no query repeats a rule.

// OnFrontier reports whether the bead is ready, or will be once HeldUntil has passed.
func (t *Tracked) OnFrontier() bool { return t.Status == Open && t.Listed() && !t.Blocked() }

// Ready applies bd's ready rule.
func (t *Tracked) Ready(now time.Time) bool { return t.OnFrontier() && !t.HeldUntil.After(now) }

// Queueable reports whether the bead is of a kind that can be dispatched, and needs no approval.
func (t *Tracked) Queueable() bool { return t.Workable() && !t.Hold.NeedsApproval() }

// WantsWork reports whether nothing but the clock keeps the bead from dispatch.
func (t *Tracked) WantsWork() bool { return t.Status == Open && t.unclaimedAndFree() }

// ReadyUnqueued reports whether the bead is on the frontier and yet is not to be dispatched.
// The ready list merges an index of these beads with the queue. An index of all ready beads would change at each
// release and each start, and PostgreSQL could not make those updates heap-only (HOT).
func (t *Tracked) ReadyUnqueued() bool { return t.OnFrontier() && !t.WantsWork() }

func (t *Tracked) unclaimedAndFree() bool {
	return !t.Busy() && t.Assignee == "" && !t.Blocked() && !t.Gated && t.Queueable()
}

// DeferredUntil is when the last deferral of the bead and of its ancestors ends.
func (t *Tracked) DeferredUntil() time.Time { return later(t.HeldUntil, t.AncestorsUntil) }

// Dispatchable reports whether the bead would be started now, given a worker and a slot.
func (t *Tracked) Dispatchable(now time.Time) bool {
	return t.WantsWork() && !later(t.DeferredUntil(), t.RetryAt).After(now)
}

// Unattended reports whether the bead's status says that it is under way, while nobody has it and nothing else holds it.
func (t *Tracked) Unattended() bool {
	underWay := t.Status.Live() && t.Status != Open && t.Status != Blocked && t.Status != Deferred
	return underWay && t.Hold.Kind == "" && t.unclaimedAndFree()
}

// ExpiresAt is when the clock alone will open the bead, because its deferral or its claim's lease ends. It is zero if it never will.
func (t *Tracked) ExpiresAt() time.Time {
	if t.Status == Deferred && t.Hold.Kind == "" && t.Peer == 0 {
		return t.DeferUntil
	}
	return t.LeaseUntil
}

// Stage is the column of the board that a bead is in. Every count of beads goes by it.
type Stage string

// The stages.
const (
	StageFailed  Stage = "failed"
	StageBlocked Stage = "blocked"
	StageReady   Stage = "ready"
	StageRunning Stage = "running"
	StageDone    Stage = "done"
)

// Stage gives the bead's stage once its deferral and its retry's delay are over. Until then, the view staged_beads counts a ready bead as blocked.
func (t *Tracked) Stage() Stage {
	switch {
	case !t.Status.Live():
		return StageDone
	case t.Peer != 0:
		return StageRunning
	case t.Landing.State == landing.AwaitingApproval:
		return StageBlocked
	case t.Phase == Parked || t.Phase == Degraded || t.Hold.Kind == HoldFailed || t.Hold.Kind == HoldCanceled:
		return StageFailed
	case t.Status == InProgress:
		return StageRunning
	case t.OnFrontier() && t.Hold.Kind == "" && (t.Type != Epic || !t.Gated):
		return StageReady
	default:
		return StageBlocked
	}
}
