package bead

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// Landing is the state of a bead's changes to its project's branch. It is stored in this form.
type Landing struct {
	Underway
	// Floor is the last attempt whose saved work a later one does not start from.
	Floor int `json:"floor,omitempty"`
	// Conflicts counts the changes that came back for a conflict.
	Conflicts int `json:"conflicts,omitempty"`
	// Merges is the commit of the remote's HEAD that the bead is to merge, if that is its job.
	Merges string `json:"merges,omitempty"`
}

// Underway is a bead's change that is on its way. The merge queue keeps it up to date, so that the bead alone says which peer it wants.
type Underway struct {
	Change int64             `json:"change,omitempty"`
	State  landing.State     `json:"state,omitempty"`
	Check  landing.CheckKind `json:"check,omitempty"`
	// Position ranks its check among those of other changes.
	Position int64 `json:"position,omitempty"`
	// FailedOn is an agent on which that check has failed, or "".
	FailedOn string `json:"failedOn,omitempty"`
}

// Busy reports whether the bead has a running attempt, or a change in the merge queue.
func (t *Tracked) Busy() bool { return t.Peer != 0 || t.Landing.Change != 0 }

// Follow brings the bead up to date with its change.
func (t *Tracked) Follow(c *landing.Change) {
	t.Peer = c.Bead.Running
	t.Landing.Underway = Underway{Change: c.ID, State: c.State, Check: c.Wants.Kind, Position: c.Position, FailedOn: c.FailedOn()}
	t.Landing.Merges = c.Work.Merges
}

// ChangeFacts gives what the merge queue needs to know of the bead.
func (t *Tracked) ChangeFacts() landing.BeadFacts {
	manual := slices.ContainsFunc(t.Labels, isManualMerge)
	return landing.BeadFacts{Known: true, Title: t.Title, Description: t.Description, Manual: manual, Running: t.Peer}
}

func isManualMerge(label string) bool { return fold(label) == LabelManualMerge }

// StartAfresh has the next attempt begin without the work of those before it. A change that is on its way is given up.
func (t *Tracked) StartAfresh() {
	if t.Landing.Change != 0 {
		t.GiveUpChange()
	}
	t.Landing.Floor = t.LastAttempt
}

// GiveUpChange leaves the bead to be tried again, from the work of its change. A status that somebody gave it meanwhile stays.
func (t *Tracked) GiveUpChange() {
	t.Peer, t.RetryAt, t.Landing.Underway = 0, time.Time{}, Underway{}
	if t.Status == InProgress {
		t.Status = Open
	}
}

// ResumeAttempt makes the peer whose change has landed the bead's attempt again, so that its success can be applied.
// Whatever was done to the bead while that change was being pushed gives way, since the code is on the branch.
func (t *Tracked) ResumeAttempt(id peer.ID, now time.Time) {
	t.SetStatus(InProgress, now)
	t.Peer, t.Landing = id, Landing{Floor: t.LastAttempt}
}
