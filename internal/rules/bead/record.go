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
	// Landed says that it made a change, which running it again would not replace. It is set only beside one of the others.
	Landed bool `json:"landed,omitempty"`
}

// Record is what a bead keeps of its last success. It is stored in this form, and is zero for most beads.
type Record struct {
	// Ran is a closed bead's.
	Ran Ran `json:"ran,omitzero"`
	// FirstClosedAt is when the result of a bead that was reopened, and then closed by hand, first closed it.
	FirstClosedAt time.Time `json:"firstClosedAt,omitzero"`
	// Shelved is a live bead's. It is never changed in place.
	Shelved *Success `json:"shelved,omitempty"`
	// Unlinked is kept through changes of status, since a dependency may be removed while an attempt runs. It is never changed in place.
	Unlinked []Unlinked `json:"unlinked,omitempty"`
}

// Equal reports whether both say the same.
func (r *Record) Equal(other *Record) bool {
	return r.Ran == other.Ran && r.FirstClosedAt.Equal(other.FirstClosedAt) && r.Shelved == other.Shelved && slices.Equal(r.Unlinked, other.Unlinked)
}

// Unlinked is an edge that a bead once had: a dependency whose result an attempt was given, or a combination's place in its matrix.
type Unlinked struct {
	ID string `json:"id"`
	Period
	Matrix bool `json:"matrix,omitempty"`
}

// Period is the time from Since up to, but not including, Until.
type Period struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// Contains reports whether the instant lies in the period.
func (p Period) Contains(instant time.Time) bool {
	return !p.Since.After(instant) && p.Until.After(instant)
}

// NoteUnlinked records the removed edges that a result may have come through. A dependency replaces an earlier record
// of the same target. Every stay in a matrix is kept, since each may have fed a different dependent.
func (t *Tracked) NoteUnlinked(before *Tracked, removed []Edge, now time.Time) {
	var unlinked []Unlinked
	replaced := map[string]bool{}
	for _, edge := range removed {
		had := Period{Since: edge.CreatedAt, Until: now}
		switch {
		case edge.Type.Waits() && before.ranWith(edge):
			unlinked = append(unlinked, Unlinked{ID: edge.Target, Period: had})
			replaced[edge.Target] = true
		case edge.Type == ParentChild && t.LeftMatrix():
			unlinked = append(unlinked, Unlinked{ID: edge.Target, Period: had, Matrix: true})
		}
	}
	if len(unlinked) > 0 {
		earlier := slices.DeleteFunc(slices.Clone(t.Record.Unlinked), func(u Unlinked) bool { return replaced[u.ID] })
		t.Record.Unlinked = slices.Concat(earlier, unlinked)
	}
}

// DependenciesSince lists the beads that it has come to wait for since the given time, and those that it no longer waits for.
// One that was removed and put back is in neither list.
func (t *Tracked) DependenciesSince(then time.Time) (gained, lost []string) {
	had := map[string]bool{}
	for _, u := range t.Record.Unlinked {
		had[u.ID] = !u.Matrix && u.Contains(then)
	}
	for _, e := range t.Edges {
		if !e.Type.Waits() {
			continue
		}
		if e.CreatedAt.After(then) && !had[e.Target] {
			gained = append(gained, e.Target)
		}
		delete(had, e.Target)
	}
	for _, u := range t.Record.Unlinked {
		if had[u.ID] {
			lost = append(lost, u.ID)
		}
	}
	return gained, lost
}

// StaysIn lists the periods in which a combination was in the matrix before it left it, earliest first.
func (t *Tracked) StaysIn(matrix string) (stays []Period) {
	for _, u := range t.Record.Unlinked {
		if u.Matrix && u.ID == matrix {
			stays = append(stays, u.Period)
		}
	}
	return stays
}

// ranWith reports whether the edge was there for the bead's running attempt, or for its last success on this controller.
func (t *Tracked) ranWith(e Edge) bool {
	s := t.lastSuccess()
	return t.Peer != 0 || s != nil && s.Peer != 0 && (s.ClosedAt.IsZero() || !e.CreatedAt.After(s.ClosedAt))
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
	return t.Status == Closed && (t.ClosedBy != 0 || len(t.Output) > 0 || t.Record.Ran != Ran{})
}

// ResultParams gives the parameters that the bead's result came from or, if it has no result, those that it has.
func (t *Tracked) ResultParams() param.Set {
	if t.HasResult() {
		return t.Record.Ran.Params
	}
	return t.Params
}

// ResultAt is when a closed bead's result first closed it.
func (t *Tracked) ResultAt() time.Time {
	if t.Record.FirstClosedAt.IsZero() {
		return t.ClosedAt
	}
	return t.Record.FirstClosedAt
}

// lastSuccess gives what the bead is to keep on its shelf while it is live, or nil.
func (t *Tracked) lastSuccess() *Success {
	if t.HasResult() {
		return &Success{Peer: t.ClosedBy, Output: t.Output, Ran: t.Record.Ran, ClosedAt: t.ResultAt()}
	}
	return t.Record.Shelved
}

// takeUp makes a success the result of a bead that has just been closed by hand.
func (t *Tracked) takeUp(s *Success) {
	if s != nil && !t.IsMatrix {
		t.ClosedBy, t.Output, t.Record = s.Peer, s.Output, Record{Ran: s.Ran, FirstClosedAt: s.ClosedAt, Unlinked: t.Record.Unlinked}
	}
}
