package bead

import (
	"time"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Hold says why a bead is not dispatched until a person acts. The zero value is no hold.
type Hold struct {
	Kind   HoldKind
	Reason string
	Since  time.Time
}

// HoldKind says what a held bead waits for.
type HoldKind string

// The kinds of hold.
const (
	HoldFailed   HoldKind = "failed"   // its attempts are spent
	HoldCanceled HoldKind = "canceled" // a person set it aside, so it is not in the inbox
	HoldQuestion HoldKind = "question" // a worker set it aside
	HoldApproval HoldKind = "approval" // a worker or a planner filed it, and needs approval to do so
	HoldStuck    HoldKind = "stuck"    // its line in a bd file could not be read whole
)

const maxHoldReasonBytes = 4000

// NewHold makes a hold. Its reason may be a worker's text.
func NewHold(kind HoldKind, reason string, now time.Time) Hold {
	return Hold{Kind: kind, Reason: problem.Clean(reason, maxHoldReasonBytes), Since: now}
}

// NeedsApproval reports whether only an approval ends the hold. Any other ends when the bead's status changes.
func (h Hold) NeedsApproval() bool { return h.Kind == HoldApproval || h.Kind == HoldStuck }

// Travels reports whether the hold is written in the bead's line. A hold that the line itself causes need not be written.
func (h Hold) Travels() bool {
	return h.Kind == HoldFailed || h.Kind == HoldCanceled || h.Kind == HoldQuestion || h.Kind == HoldApproval
}

// HoldForApproval keeps the bead from dispatch until it is approved. Its status
// says so too, for bd, which knows no holds.
func (t *Tracked) HoldForApproval(reason string, now time.Time) {
	if t.Status.Live() {
		t.SetStatus(Blocked, now)
	}
	t.Hold = NewHold(HoldApproval, reason, now)
}

// Approve releases a bead that was held for approval. Approving one that is not held changes nothing.
func (t *Tracked) Approve() error {
	switch hold := t.Hold; {
	case hold.Kind == "":
		return nil
	case hold.Kind == HoldQuestion:
		return conflict("not_held", "%s needs no approval: it has a question, which heddle answer answers", t.ID)
	case !hold.NeedsApproval():
		return conflict("not_held", "%s needs no approval: its hold is of the kind %s, and heddle retry runs it again", t.ID, hold.Kind)
	case !t.Status.Live():
		return conflict("not_held", "%s is %s: reopen it before approving it", t.ID, t.Status)
	case hold.Kind == HoldApproval && t.Status == Blocked:
		t.Status = Open
	}
	t.Hold = Hold{}
	return nil
}

// WasRejected reports whether the bead was closed while it awaited approval, by a rejection or by hand.
func (t *Tracked) WasRejected() bool { return t.Status == Closed && t.Hold.Kind == HoldApproval }

// BlocksAsRejected reports whether a planner filed the bead and a person rejected it. Nobody has done its work, so it blocks although it is closed.
func (t *Tracked) BlocksAsRejected() bool { return t.WasRejected() && t.IsPlanned() }

// IsPlanned reports whether a planner filed the bead.
func (b *Bead) IsPlanned() bool {
	m, _ := members(b.Metadata)
	return m["plannedFrom"] != nil
}

// Reject closes a held bead. One that needed approval still does if it is reopened.
// Other holds end with the close, so a repeated rejection is recognised by its reason, and changes nothing.
func (t *Tracked) Reject(reason string, now time.Time) error {
	switch {
	case t.Status == Closed && (t.Hold.Kind != "" || t.CloseReason == reason):
		return nil
	case t.Status == Closed:
		return conflict("not_held", "%s is closed and not held, so there is nothing to reject", t.ID)
	case t.Hold.Kind == "":
		return conflict("not_held", "%s is not held, so there is nothing to reject: use heddle close", t.ID)
	}
	t.SetStatus(Closed, now)
	t.CloseReason = reason
	return nil
}
