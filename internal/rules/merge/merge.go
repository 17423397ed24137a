// Package merge owns how the versions of a bead become one: the stored bead, and its
// lines in a bd file. It merges field by field, by the stamps that Heddle writes in a
// line. Any order of merging ends in the same bead. It knows no SQL, HTTP or clock.
package merge

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
)

// Version is a bead as one side has it.
type Version = beadsfile.Version

// Result is the outcome of merging a bead's versions.
type Result struct {
	// Version is the merged bead. Its Source is its line.
	Version
	// Before and After are the fields of the stored bead, if there is one, and of the merged one.
	Before, After bead.Fields
	// Outdated is true if no line agrees with the merged bead.
	Outdated  bool
	Conflicts []Conflict
}

// side is a version that is being merged.
type side struct {
	Version
	fields bead.Fields
	// stale is true if Source no longer matches the version, and must be formatted again.
	stale bool
	// edited are the fields that were changed by hand, after its stamps were written.
	edited []string
	// ignored are the fields in which the version is only out of date, whatever their values.
	ignored map[string]bool
}

// Stored is the bead that a controller has.
type Stored struct {
	Version        // Its Source is the line that it was last imported from.
	Line    []byte // the line that an export would write
}

// Merge merges lines for one bead with each other and with the stored bead, which is nil if there is none.
func Merge(stored *Stored, lines []Version) (Result, error) {
	if stored == nil && len(lines) == 1 && !lines[0].Stamped { // Every bead of a first import from bd takes this path.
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
			m.lastUnstamped = readLine(last)
		}
	}
	for _, line := range rest {
		if line.Stamped {
			m.inferUndoing(line)
		} else {
			m.inferStamps(line, sides)
		}
		m.add(line)
	}
	if m.merged.stale {
		var err error
		m.merged.Source, err = beadsfile.Format(&m.merged.Version)
		if err != nil {
			return Result{}, err
		}
	}
	final, err := beadsfile.Parse(m.merged.Source)
	final.Stamps = m.merged.Stamps
	outdated := !slices.ContainsFunc(sides, func(s *side) bool { return s.agreesWith(m.merged) })
	return Result{Version: final, Before: before, After: m.merged.fields, Outdated: outdated, Conflicts: m.conflicts}, err
}

// Adds reports whether a line has anything that other, a line with the same id, lacks. other may be nil.
func Adds(line, other []byte) bool {
	mine, mineErr := beadsfile.Parse(line)
	theirs, theirsErr := beadsfile.Parse(other)
	if mineErr != nil || theirsErr != nil || !sameBead(&mine, &theirs) {
		return true
	}
	result, err := Merge(&Stored{Version: theirs, Line: other}, []Version{mine})
	return err != nil || !maps.Equal(result.Before, result.After)
}

// readLine makes a side of a line, and stamps the fields that were edited since Heddle wrote it.
func readLine(line Version) *side {
	s := &side{Version: line, fields: line.Fields()}
	s.Stamps = s.Stamps.Clone()
	s.UpdatedAt = s.UpdatedAt.Truncate(time.Microsecond)
	if s.Stamped {
		maps.DeleteFunc(s.Stamps.Fields, func(name string, _ bead.Stamp) bool { return beadsfile.DroppedByBd(name) && s.fields[name] == "" })
		if s.Status.Live() && s.Stamps.Of(bead.FieldClosed).Value != bead.DigestOf("") { // It was reopened, perhaps by its status alone.
			s.CloseReason = ""
			s.fields = s.Fields()
		}
		s.edited = s.Stamps.Notice(s.fields, s.UpdatedAt)
		for _, name := range s.edited {
			stamp := s.Stamps.Of(name)
			stamp.ByHand = true
			s.Stamps.Set(name, stamp)
		}
		s.stale = len(s.edited) > 0
	} else {
		s.Stamps.StartFrom(s.fields)
	}
	return s
}

// agreesWith reports whether the line has the merged bead's value of every field that it could state.
func (s *side) agreesWith(merged *side) bool {
	return !slices.ContainsFunc(s.fields.Differing(merged.fields), func(name string) bool { return s.Stamped || !slices.Contains(heddleFields, name) })
}

type merger struct {
	merged *side
	// lastUnstamped is the line that the stored bead was last imported from, if that had no stamps.
	lastUnstamped *side
	conflicts     []Conflict
}

// add merges one more line. If that line, or the bead so far, already matches the result, its text is kept unchanged.
func (m *merger) add(line *side) {
	ours := m.merged
	// Whatever is not a field, such as the line's formatting, comes from the later side.
	later, earlier := line, ours
	if line.UpdatedAt.Before(ours.UpdatedAt) {
		later, earlier = ours, line
	}
	merged := m.combine(line, later, earlier)
	stamps := merged.Stamps
	switch {
	case later == line && line.canKeepLine(merged, ours):
		merged.Version, merged.stale = line.Version, line.stale
	case !line.UpdatedAt.After(ours.UpdatedAt) && ours.canKeepOurs(merged, line):
		merged.Version, merged.stale = ours.Version, ours.stale
	default:
		merged.stale = true
		// bd ignores a line unless it is later than the one that bd has.
		if !maps.Equal(merged.fields, later.fields) || line.UpdatedAt.Equal(ours.UpdatedAt) && !maps.Equal(merged.fields, ours.fields) {
			merged.UpdatedAt = bead.Touch(merged.UpdatedAt, time.Unix(0, 0)) // A line need not have a time.
		}
	}
	merged.Stamps = stamps
	m.merged = merged
}

// combine returns the later side, with the fields that the earlier one wins.
func (m *merger) combine(line, later, earlier *side) *side {
	ours, merged := m.merged, &side{Version: later.Version}
	merged.Stamps = bead.Stamps{Since: ours.Stamps.Since}
	merged.Stamped = true
	merged.Targets = mergeTargets(ours, line)
	var fromEarlier []string
	for _, name := range fieldNames(ours, line) {
		winner, stamp := m.decide(name, ours, line)
		merged.Stamps.Set(name, stamp)
		if winner.fields[name] != later.fields[name] {
			fromEarlier = append(fromEarlier, name)
		}
	}
	merged.Take(&earlier.Version, fromEarlier)
	createdFirst := !earlier.CreatedAt.IsZero() && earlier.CreatedAt.Before(later.CreatedAt) && !createdTogether(&earlier.Version, &later.Version)
	if createdFirst || later.CreatedAt.IsZero() {
		merged.CreatedAt, merged.CreatedBy = earlier.CreatedAt, earlier.CreatedBy
	}
	m.reconcile(merged, ours, line)
	merged.fields = merged.Fields()
	merged.Stamps.Notice(merged.fields, merged.UpdatedAt)
	return merged
}

// canKeepOurs reports whether s, the bead so far, needs no new line. An unstamped bead does need one once a stamped
// line has lost to it, or that line's controller would keep treating it as out of date.
func (s *side) canKeepOurs(merged, line *side) bool {
	switch {
	case !maps.Equal(s.fields, merged.fields) || !s.CreatedAt.Equal(merged.CreatedAt):
		return false
	case s.Stamped:
		return sameStamps(s, merged)
	}
	return !line.Stamped
}

// canKeepLine reports whether s, the incoming line, already matches the merged bead as it is written.
func (s *side) canKeepLine(merged, ours *side) bool {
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

// sameStamps compares stamps without their earlier values, so that learning of an earlier value never changes a line.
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
