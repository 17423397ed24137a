package sweep

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file says what has changed among the beads whose results a bead was given.

// lastChange says how recent an input is. Peers' ids rise with time, so an input that a later peer made
// is newer even if it closed first. Only what no attempt did is dated by the clock.
type lastChange struct {
	open bool
	by   peer.ID
	at   time.Time
	// These are the latest ResultAt and FirstClosedAt of any result. They serve a dependent that ran on another controller, and so has no peer id to compare.
	resultAt, firstClosedAt time.Time
	// otherValues has the periods in which a matrix had other combinations than it has now.
	otherValues periods
}

func (c *lastChange) include(t *bead.Tracked) {
	c.open, c.by = c.open || t.Status.Live(), max(c.by, t.ClosedBy)
	if t.IsMatrix {
		return
	}
	if t.ClosedBy == 0 && t.ResultAt().After(c.at) {
		c.at = t.ResultAt()
	}
	if t.ResultAt().After(c.resultAt) {
		c.resultAt = t.ResultAt()
	}
	if t.HasResult() && t.FirstClosedAt().After(c.firstClosedAt) {
		c.firstClosedAt = t.FirstClosedAt()
	}
}

// after reports whether the input is newer than the result of a bead that was given its inputs at the time.
func (c *lastChange) after(t *bead.Tracked, started time.Time) bool {
	if t.ClosedBy == 0 {
		closed := t.FirstClosedAt()
		return c.resultAt.After(started) || c.firstClosedAt.After(closed) && !bead.SameTime(c.firstClosedAt, closed)
	}
	return c.by > t.ClosedBy || c.at.After(started)
}

func (h *History) lastChange(input *bead.Tracked) lastChange {
	c, known := h.inputs[input.ID]
	if known {
		return c
	}
	c.include(input)
	for _, arc := range h.Incoming[input.ID] {
		switch child := h.Beads[arc.From]; {
		case child == nil:
		case arc.Type == bead.ParentChild:
			c.include(child)
			c.otherValues = append(c.otherValues, gapsUntil(arc.LinkedAt, child.Memberships(input.ID))...)
		case arc.ToFormerMatrix():
			c.otherValues = append(c.otherValues, child.Memberships(input.ID)...)
		}
	}
	c.otherValues = c.otherValues.merged()
	h.inputs[input.ID] = c
	return c
}

func (h *History) inputChanges(t *bead.Tracked, started time.Time) (changes []string) {
	gained, unlinked := t.DependenciesSince(started)
	gained = slices.DeleteFunc(gained, func(id string) bool { return h.input(id) == nil })
	slices.Sort(gained)
	var newer []string
	for _, e := range t.Edges {
		input := h.input(e.Target)
		if _, isNew := slices.BinarySearch(gained, e.Target); isNew || input == nil || !e.Type.Waits() {
			continue
		}
		c := h.lastChange(input)
		reopened := c.open && e.Type != bead.WaitsFor // That waits only for the children, so its target may never have closed.
		switch {
		case c.otherValues.contain(started):
			changes = append(changes, "its input "+input.ID+" has gained or lost a value")
		case reopened || c.after(t, started):
			newer = append(newer, input.ID)
		}
	}
	if len(newer) == 1 {
		changes = append(changes, "its input "+newer[0]+" has changed")
	} else if len(newer) > 1 {
		changes = append(changes, "its inputs "+problem.Few(newer)+" have changed")
	}
	if len(gained) > 0 {
		changes = append(changes, "it now depends on "+problem.Few(gained))
	}
	if lost := h.withoutDeleted(unlinked); len(lost) > 0 {
		changes = append(changes, "it no longer depends on "+problem.Few(lost))
	}
	return changes
}

// withoutDeleted names the lost dependencies, except those that went because their beads were deleted, as bd drops such edges.
func (h *History) withoutDeleted(unlinked []bead.Unlinked) (ids []string) {
	for _, u := range unlinked {
		if t := h.Beads[u.ID]; t != nil && (t.Status != bead.Tombstone || t.UpdatedAt.After(u.Until)) {
			ids = append(ids, u.ID)
		}
	}
	return ids
}

// input returns nil for a bead that is absent or deleted.
func (h *History) input(id string) *bead.Tracked {
	if t := h.Beads[id]; t != nil && t.Status != bead.Tombstone {
		return t
	}
	return nil
}
