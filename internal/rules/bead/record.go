package bead

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// Ran is what a successful attempt was given and left, beside its output. It travels in the bead's line, and merges
// as one field with the output, so that no clone pairs one attempt's output with another's parameters or files.
type Ran struct {
	Params param.Set   `json:"params,omitempty"`
	Files  files.SetID `json:"files,omitempty"`
	// Landed says that it made a change, which running it again would not replace. It is set only beside an output or one of the others.
	Landed bool `json:"landed,omitempty"`
	// FirstClosed is when the result first closed its bead, in RFC 3339, if the bead has since been reopened and closed by hand.
	// It tells a clone that nothing ran again.
	FirstClosed string `json:"firstClosed,omitempty"`
}

// withoutFirstClosed returns only the fields that the attempt itself set.
func (r Ran) withoutFirstClosed() Ran {
	r.FirstClosed = ""
	return r
}

// Record is what a bead keeps of its last success. It is stored in this form, and is zero for most beads.
type Record struct {
	// Ran is a closed bead's.
	Ran Ran `json:"ran,omitzero"`
	// ReceivedAt is when this controller got a closed bead's result, if that is not when the bead closed: the result
	// came in a file, or the bead was reopened and then closed by hand.
	ReceivedAt time.Time `json:"receivedAt,omitzero"`
	// Shelved is a live bead's. It is never changed in place.
	Shelved *Success `json:"shelved,omitempty"`
	// Unlinked is kept through changes of status, since a dependency may be removed while an attempt runs. It is never changed in place.
	Unlinked []Unlinked `json:"unlinked,omitempty"`
}

// Equal reports whether both say the same.
func (r *Record) Equal(other *Record) bool {
	return r.Ran == other.Ran && r.ReceivedAt.Equal(other.ReceivedAt) && r.Shelved == other.Shelved && slices.Equal(r.Unlinked, other.Unlinked)
}

// Success is an attempt's result that does not close its bead at present. A close by hand takes it up, unless a later attempt has failed.
type Success struct {
	Peer peer.ID `json:"peer,omitempty"` // 0 if it ran on another controller
	// Output is stored as bytes, since PostgreSQL would respell its JSON.
	Output   []byte    `json:"output,omitempty"`
	Ran      Ran       `json:"ran,omitzero"`
	ClosedAt time.Time `json:"closedAt,omitzero"`
}

// HasResult reports whether the bead is closed on what an attempt gave, here or on another controller.
// Its parameters were then those of Record.Ran, even if that is none.
func (t *Tracked) HasResult() bool {
	return t.Status == Closed && (t.ClosedBy != 0 || len(t.Output) > 0 || t.Record.Ran.withoutFirstClosed() != Ran{})
}

// ResultParams gives the parameters that the bead's result came from or, if it has no result, those that it has.
func (t *Tracked) ResultParams() param.Set {
	if t.HasResult() {
		return t.Record.Ran.Params
	}
	return t.Params
}

// ResultAt is when this controller got a closed bead's result.
func (t *Tracked) ResultAt() time.Time {
	if t.Record.ReceivedAt.IsZero() {
		return t.ClosedAt
	}
	return t.Record.ReceivedAt
}

// FirstClosedAt is when a closed bead's result first closed it, on whichever controller that was.
func (t *Tracked) FirstClosedAt() time.Time {
	if first, err := time.Parse(time.RFC3339, t.Record.Ran.FirstClosed); err == nil {
		return first
	}
	return t.ClosedAt
}

// lastSuccess gives what the bead is to keep on its shelf while it is live, or nil.
func (t *Tracked) lastSuccess() *Success {
	if !t.HasResult() {
		return t.Record.Shelved
	}
	ran := t.Record.Ran
	ran.FirstClosed = t.FirstClosedAt().UTC().Format(time.RFC3339Nano)
	return &Success{Peer: t.ClosedBy, Output: t.Output, Ran: ran, ClosedAt: t.ResultAt()}
}

// isResultOf reports whether the bead is closed on this success. A different time, output or Ran means that a clone ran it again.
func (s *Success) isResultOf(t *Tracked) bool {
	first, err := time.Parse(time.RFC3339, s.Ran.FirstClosed)
	return err == nil && SameTime(first, t.FirstClosedAt()) &&
		s.Ran.withoutFirstClosed() == t.Record.Ran.withoutFirstClosed() && SameJSON(s.Output, t.Output)
}

// SameTime reports whether two times may be the same instant, given that bd rounds a time to the second.
func SameTime(a, b time.Time) bool { return a.Sub(b).Abs() < time.Second }

// takeUp makes a success the result of a bead that has just been closed by hand.
func (t *Tracked) takeUp(s *Success) {
	if s != nil && !t.IsMatrix {
		t.ClosedBy, t.Output, t.Record = s.Peer, s.Output, Record{Ran: s.Ran, ReceivedAt: s.ClosedAt, Unlinked: t.Record.Unlinked}
	}
}
