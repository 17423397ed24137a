package merge

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/bead"
)

// This file decides each field between two stamped versions.

// Conflict is a field that both sides changed.
type Conflict struct {
	Field, Kept, Lost string
	// Doubtful is true if the line may not have changed it: a line with no stamps has a value that the field had before.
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
		return fmt.Sprintf("its line seems out of date in %s: kept %s over %s", bead.FieldWords(c.Field), quoted(c.Kept), quoted(c.Lost))
	}
	return fmt.Sprintf("both sides changed %s: kept %s over %s", bead.FieldWords(c.Field), quoted(c.Kept), quoted(c.Lost))
}

// decide gives the side whose value a field takes, and the field's stamp.
func (m *merger) decide(name string, ours, line *side) (*side, bead.Stamp) {
	if line.ignored[name] {
		return ours, ours.Stamps.Of(name)
	}
	// Only an approval ends the wait for one. The hold is stamped anew, so that it comes back wherever the edit was taken.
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
	case contested && ours.Plan != "" && line.Plan != "": // Each has one version of the plan. The other is no past value, so it can still be applied.
		return winner, bead.Stamp{Value: kept.Value, At: winner.Stamps.Since}
	case contested: // Neither is known to have changed. A stamp has every other clone decide alike.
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
	// The status says what these would, or they only describe the bead's past.
	if name != bead.FieldClosed && name != bead.FieldPlan && name != bead.FieldOrigin && !strings.HasPrefix(name, bead.LabelField) {
		m.conflicts = append(m.conflicts, Conflict{Field: name, Kept: kept, Lost: lost})
	}
}

// reconcile corrects fields that were each merged rightly, and cannot stand together.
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
	if ours, theirs := parents(a), parents(b); len(ours) == 1 && len(theirs) == 1 && len(parents(merged)) == 2 {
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

func parents(s *side) (ids []string) {
	for _, e := range s.Edges {
		if e.Type == bead.ParentChild {
			ids = append(ids, e.Target)
		}
	}
	return ids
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
