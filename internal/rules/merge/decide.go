package merge

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// This file decides each field between two stamped versions.

// Conflict is a field that both sides changed.
type Conflict struct {
	Field, Kept, Lost string
	// Doubtful is true if the line may be merely out of date: it has no stamps, and its value is one that the field had
	// before.
	Doubtful bool
}

// String says what became of the field.
func (c Conflict) String() string {
	quoted := func(value string) string {
		const shown = 60
		if runes := []rune(value); len(runes) > shown {
			value = string(runes[:shown]) + "…"
		}
		switch {
		case value == "":
			return "nothing"
		case c.Field == bead.FieldStatus && value == string(bead.Tombstone):
			return "its deletion"
		}
		return strconv.Quote(value)
	}
	if c.Doubtful {
		return fmt.Sprintf("its line seems out of date in %s: kept %s over %s", bead.DescribeField(c.Field), quoted(c.Kept), quoted(c.Lost))
	}
	return fmt.Sprintf("both sides changed %s: kept %s over %s", bead.DescribeField(c.Field), quoted(c.Kept), quoted(c.Lost))
}

// decide returns the side whose value a field takes, and the field's stamp.
func (m *merger) decide(name string, ours, line *side) (*side, bead.Stamp) {
	if line.ignored[name] {
		return ours, ours.Stamps.Of(name)
	}
	// Only an approval ends an approval hold, and an edit by hand does not. The hold gets a newer stamp, so that it is
	// restored in every clone that took the edit.
	if stamp := line.Stamps.Of(name); name == bead.FieldHold && stamp.ByHand && ours.Hold.Kind == bead.HoldApproval && line.Hold.Kind != bead.HoldApproval {
		own := ours.Stamps.Of(name)
		return ours, stamp.Next(own.Value, own.At).Over(own)
	}
	winner, loser := ours, line
	if prefer(name, line, ours) {
		winner, loser = line, ours
	}
	kept, lost := winner.Stamps.Of(name), loser.Stamps.Of(name)
	contested := kept.Value != lost.Value && (lost.Changed() || loser.fields[name] != "")
	extended := bead.IsProse(name) && loser.fields[name] != "" && strings.HasPrefix(winner.fields[name], loser.fields[name]+"\n") // as by appending
	if contested && !kept.Had(lost.Value) && !extended {
		m.conflict(name, winner.fields[name], loser.fields[name])
	}
	switch {
	case kept.Changed():
		return winner, kept.Over(lost)
	case contested && ours.Plan != "" && line.Plan != "":
		// Each side has one version of the plan. The loser is not recorded as a past value, so it can still be applied.
		return winner, bead.Stamp{Value: kept.Value, At: winner.Stamps.Since}
	case contested:
		// Neither side is known to have changed. Stamping the winner makes every other clone decide the same way.
		return winner, lost.Next(kept.Value, winner.Stamps.Since)
	}
	return winner, kept
}

// prefer reports whether a field takes its value from a rather than from b.
func prefer(name string, a, b *side) bool {
	isState := name == bead.FieldStatus || name == bead.FieldClosed
	switch deleted := compareBool(a.Status == bead.Tombstone, b.Status == bead.Tombstone); {
	case isState && deleted != 0:
		return deleted > 0
	case name == bead.FieldStatus && a.fields[bead.FieldClosed] != b.fields[bead.FieldClosed]:
		name = bead.FieldClosed
	}
	x, y := a.Stamps.Of(name), b.Stamps.Of(name)
	if x.Changed() || y.Changed() {
		return cmp.Or(x.At.Compare(y.At), compareBool(x.Had(y.Value), y.Had(x.Value)), cmp.Compare(x.Value, y.Value)) > 0
	}
	// With no common base to compare with, a value is kept rather than its absence.
	return cmp.Or(compareBool(a.fields[name] != "", b.fields[name] != ""), a.Stamps.Since.Compare(b.Stamps.Since), cmp.Compare(x.Value, y.Value)) > 0
}

func (m *merger) conflict(name, kept, lost string) {
	// These fields are not reported: the status's conflict already covers them, or they only describe the bead's past.
	if name != bead.FieldClosed && name != bead.FieldPlan && name != bead.FieldOrigin && !strings.HasPrefix(name, bead.LabelField) {
		m.conflicts = append(m.conflicts, Conflict{Field: name, Kept: kept, Lost: lost})
	}
}

// reconcile fixes fields that were each merged correctly, but are inconsistent with each other.
func (m *merger) reconcile(merged, a, b *side) {
	statusFrom := func(match func(*side) bool) bool {
		return match(a) && a.Status == merged.Status || match(b) && b.Status == merged.Status
	}
	if merged.Status == bead.Deferred && !statusFrom(func(s *side) bool { return !s.WakesByItself() }) && merged.DeferUntil.IsZero() {
		merged.Status = bead.Open // The other side has taken away the time that it was deferred until.
	}
	if !merged.Hold.NeedsApproval() && !statusFrom(func(s *side) bool { return s.Hold.Kind == merged.Hold.Kind }) {
		merged.Hold = bead.Hold{}
	}
	if merged.Status == bead.Tombstone && statusFrom(func(s *side) bool { return len(s.Edges) == 0 }) {
		merged.Edges = nil
	}
	if ours, theirs := a.Parents(), b.Parents(); len(ours) == 1 && len(theirs) == 1 && len(merged.Parents()) == 2 {
		m.keepOneParent(merged, ours[0], theirs[0])
	}
}

// keepOneParent settles a bead that each side has moved under another parent.
func (m *merger) keepOneParent(merged *side, kept, lost string) {
	x, y := merged.Stamps.Of(bead.EdgeField+kept), merged.Stamps.Of(bead.EdgeField+lost)
	if !x.Changed() && !y.Changed() {
		return
	}
	if cmp.Or(x.At.Compare(y.At), cmp.Compare(kept, lost)) < 0 {
		kept, lost = lost, kept
	}
	merged.RemoveEdges(func(e bead.Edge) bool { return e.Target == lost })
	m.conflict("parent", kept, lost)
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
