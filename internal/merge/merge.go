// Package merge owns how the versions of a bead become one: the stored bead, and its
// lines in a bd file. It merges field by field, by the stamps that Heddle writes in a
// line. Any order of merging ends in the same bead. It knows no SQL, HTTP or clock.
package merge

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/beadsfile"
)

// Version is a bead as one side has it.
type Version = beadsfile.Version

// Result is what the versions of a bead come to.
type Result struct {
	// Version is the merged bead. Its Source is its line.
	Version
	// Before and After are the fields of the stored bead, if there is one, and of the merged one.
	Before, After bead.Fields
	// Outdated is true if none of the lines says all that the merged bead does.
	Outdated  bool
	Conflicts []Conflict
}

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

// side is a version that is being merged.
type side struct {
	Version
	fields bead.Fields
	// stale is true if Source must be written again before it can stand for the version.
	stale bool
	// silent are the fields on which the version has nothing to say, whatever their values.
	silent map[string]bool
}

// Stored is the bead that a controller has.
type Stored struct {
	Version        // Its Source is the line that it was last imported from.
	Line    []byte // that an export would give
}

// Merge merges lines for one bead with each other and with the stored bead, which is nil if there is none.
func Merge(stored *Stored, lines []Version) (Result, error) {
	if stored == nil && len(lines) == 1 && !lines[0].Stamped { // This is all of a first import from bd.
		return Result{Version: lines[0]}, nil
	}
	sides := make([]*side, len(lines))
	for i, line := range lines {
		sides[i] = readLine(line)
	}
	// Stamped lines come first, since their stamps are history to compare the others with.
	slices.SortFunc(sides, func(a, b *side) int {
		return cmp.Or(compareBool(b.Stamped, a.Stamped), a.UpdatedAt.Compare(b.UpdatedAt), bytes.Compare(a.Source, b.Source))
	})
	var m merger
	var before bead.Fields
	rest := sides
	if stored == nil {
		m.merged, rest = sides[0], sides[1:]
	} else {
		before = stored.Fields()
		m.merged = &side{Version: stored.Version, fields: before}
		if err := m.merged.CompleteStamps(); err != nil {
			return Result{}, err
		}
		m.merged.Source = stored.Line
		if last, err := beadsfile.Parse(stored.Source); err == nil && !last.Stamped {
			m.lastPlain = readLine(last)
		}
	}
	for _, line := range rest {
		if !line.Stamped {
			m.inferStamps(line, sides)
		}
		m.add(line)
	}
	if m.merged.stale {
		var err error
		if m.merged.Source, err = beadsfile.Format(&m.merged.Version); err != nil {
			return Result{}, err
		}
	}
	final, err := beadsfile.Parse(m.merged.Source)
	final.Stamps = m.merged.Stamps
	outdated := !slices.ContainsFunc(sides, func(s *side) bool { return maps.Equal(s.fields, m.merged.fields) })
	return Result{Version: final, Before: before, After: m.merged.fields, Outdated: outdated, Conflicts: m.conflicts}, err
}

// Adds reports whether a line has anything that another with its id lacks, which may be nil.
func Adds(line, other []byte) bool {
	mine, mineErr := beadsfile.Parse(line)
	theirs, theirsErr := beadsfile.Parse(other)
	if mineErr != nil || theirsErr != nil || !sameBead(&mine, &theirs) {
		return true
	}
	result, err := Merge(&Stored{Version: theirs, Line: other}, []Version{mine})
	return err != nil || !maps.Equal(result.Before, result.After)
}

// readLine stamps what someone has changed in a line since Heddle wrote it.
func readLine(line Version) *side {
	s := &side{Version: line, fields: line.Fields()}
	s.Stamps, s.UpdatedAt = s.Stamps.Clone(), s.UpdatedAt.Truncate(time.Microsecond)
	if s.Stamped {
		maps.DeleteFunc(s.Stamps.Fields, func(name string, _ bead.Stamp) bool { return beadsfile.DroppedByBd(name) && s.fields[name] == "" })
		s.stale = s.Stamps.Notice(s.fields, s.UpdatedAt)
	} else {
		s.Stamps.StartFrom(s.fields)
	}
	return s
}

type merger struct {
	merged *side
	// lastPlain is the line that the stored bead was last imported from, if that had no stamps.
	lastPlain *side
	conflicts []Conflict
}

// add merges one more line.
func (m *merger) add(line *side) {
	ours := m.merged
	// What is no field, such as the spelling of the line, comes from the later side.
	later, earlier := line, ours
	if line.UpdatedAt.Before(ours.UpdatedAt) {
		later, earlier = ours, line
	}
	stamps := bead.Stamps{Since: ours.Stamps.Since}
	var fromEarlier []string
	for _, name := range fieldNames(ours, line) {
		winner, stamp := m.decide(name, ours, line)
		if stamps.Set(name, stamp); winner.fields[name] != later.fields[name] {
			fromEarlier = append(fromEarlier, name)
		}
	}
	merged := &side{Version: later.Version}
	merged.Stamps, merged.Stamped = stamps, true
	merged.Take(&earlier.Version, fromEarlier)
	merged.Targets = mergeTargets(ours, line)
	if merged.CreatedAt.IsZero() || !earlier.CreatedAt.IsZero() && earlier.CreatedAt.Before(merged.CreatedAt) && !createdTogether(&earlier.Version, &later.Version) {
		merged.CreatedAt, merged.CreatedBy = earlier.CreatedAt, earlier.CreatedBy
	}
	m.reconcile(merged, ours, line)
	merged.fields = merged.Fields()
	merged.Stamps.Notice(merged.fields, merged.UpdatedAt)

	sameAsOurs := maps.Equal(merged.fields, ours.fields)
	switch {
	case later == line && line.standsFor(merged, ours):
		merged.Version, merged.stale = line.Version, line.stale
	case sameAsOurs && merged.CreatedAt.Equal(ours.CreatedAt) && !line.UpdatedAt.After(ours.UpdatedAt) && (ours.Stamped && sameStamps(merged, ours) || !ours.Stamped && !line.Stamped):
		merged.Version, merged.stale = ours.Version, ours.stale
	default:
		merged.stale = true
		if len(fromEarlier) > 0 || !sameAsOurs && line.UpdatedAt.Equal(ours.UpdatedAt) { // bd would not take a line that is no later than its own.
			merged.UpdatedAt = bead.Touch(merged.UpdatedAt, time.Unix(0, 0)) // A line need not have a time.
		}
	}
	merged.Stamps, m.merged = stamps, merged
}

// standsFor reports whether the line, as it is, says all that the merge has come to.
func (s *side) standsFor(merged, ours *side) bool {
	switch {
	case !maps.Equal(s.fields, merged.fields) || !s.CreatedAt.Equal(merged.CreatedAt):
		return false
	case s.Stamped:
		return sameStamps(s, merged)
	case s.UpdatedAt.Equal(ours.UpdatedAt):
		return maps.Equal(s.fields, ours.fields)
	}
	return !ours.Stamped
}

// sameStamps leaves out the earlier values, so that learning of one changes no line.
func sameStamps(a, b *side) bool {
	return maps.EqualFunc(a.Stamps.Fields, b.Stamps.Fields, func(x, y bead.Stamp) bool { return x.Value == y.Value && x.At.Equal(y.At) })
}

func fieldNames(a, b *side) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.Stamps.Fields)), maps.Keys(b.Stamps.Fields))
	slices.Sort(names)
	return slices.Compact(names)
}

func mergeTargets(a, b *side) map[string]string {
	targets := map[string]string{}
	maps.Copy(targets, b.Targets)
	maps.Copy(targets, a.Targets)
	return targets
}

// decide gives the side whose value a field takes, and the field's stamp.
func (m *merger) decide(name string, ours, line *side) (*side, bead.Stamp) {
	if line.silent[name] {
		return ours, ours.Stamps.Of(name)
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
