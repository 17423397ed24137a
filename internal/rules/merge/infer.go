package merge

import (
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
)

// This file infers what a line has changed when its stamps do not say, from the history of the bead that it is merged
// with.

// heddleFields are stored in Heddle's part of a line's metadata, so a line without that part says nothing about them.
var heddleFields = []string{bead.FieldOutput, bead.FieldHold, bead.FieldOrigin, bead.FieldPlan, bead.FieldParams, bead.FieldMatrix}

func isComment(name string) bool { return strings.HasPrefix(name, bead.CommentField) }

// inferStamps stamps the fields that an unstamped line has changed, and ignores those in which it is only out of date.
// Any other field is merged as if there were no common base. file holds all of the bead's lines.
func (m *merger) inferStamps(line *side, file []*side) {
	ours, last := m.merged, m.lastUnstamped
	followsLast, sharesBase := m.followsLastUnstamped(line), m.sharesBase(line, file)
	older := line.UpdatedAt.Before(ours.Stamps.Since)
	// A line that is live and yet has a closed_at can only come from editing a closed bead's line.
	reopened := line.Status.Live() && !line.ClosedAt.IsZero() && ours.Status == bead.Closed && line.UpdatedAt.After(ours.UpdatedAt)
	// If the line matches the bead's updated_at to the microsecond, it is the bead's own line with its stamps removed.
	stripped := ours.Stamped && len(file) == 1 && line.UpdatedAt.Equal(ours.UpdatedAt) && line.UpdatedAt.Nanosecond() != 0 &&
		line.UpdatedAt.After(ours.Stamps.Since)
	line.ignored = map[string]bool{}
	for _, name := range ours.fields.Differing(line.fields) {
		stamp, value := ours.Stamps.Of(name), line.Stamps.Of(name).Value
		switch {
		case slices.Contains(heddleFields, name), beadsfile.DroppedByBd(name) && line.fields[name] == "":
			line.ignored[name] = true
		case stripped, reopened && (name == bead.FieldStatus || name == bead.FieldClosed):
			line.Stamps.Set(name, stamp.Next(value, line.UpdatedAt))
		case followsLast && line.fields[name] == last.fields[name]:
			line.ignored[name] = true
		case followsLast && ours.fields[name] == last.fields[name]:
			line.Stamps.Set(name, stamp.Next(value, line.UpdatedAt))
		case followsLast:
			line.Stamps.Set(name, last.Stamps.Of(name).Next(value, line.UpdatedAt))
		case stamp.Had(value), stamp.Changed() && line.fields[name] == "":
			line.ignored[name] = true
		case older && len(file) == 1 && !isComment(name): // Such a line comes from an old commit far more often than from another branch.
			line.ignored[name] = true
		case stamp.Changed() && !older:
			line.Stamps.Set(name, bead.Stamp{Value: value, At: line.UpdatedAt})
		case sharesBase:
			line.Stamps.Set(name, stamp.Next(value, line.UpdatedAt))
		}
	}
	if line.ignored[bead.FieldClosed] && line.Status != bead.Tombstone {
		line.ignored[bead.FieldStatus] = true
	}
	m.reportDoubts(line, file)
}

// reportDoubts adds a doubtful conflict for each ignored field in which the line may have meant to undo a change, which
// looks the same as being out of date. It does so if the line is the latest and either changes nothing else, which
// makes an undo likely, or may reopen a bead that bd closed.
func (m *merger) reportDoubts(line *side, file []*side) {
	ours, last := m.merged, m.lastUnstamped
	if !line.UpdatedAt.After(ours.UpdatedAt) || len(file) > 1 {
		return
	}
	differing := slices.DeleteFunc(ours.fields.Differing(line.fields), func(name string) bool {
		return name == bead.FieldClosed || slices.Contains(heddleFields, name) || beadsfile.DroppedByBd(name)
	})
	changesNothing := !slices.ContainsFunc(differing, func(name string) bool { return !line.ignored[name] })
	for _, name := range differing {
		mayReopen := name == bead.FieldStatus && last != nil && ours.fields[name] == last.fields[name]
		if line.ignored[name] && (changesNothing || mayReopen) {
			m.conflicts = append(m.conflicts, Conflict{Field: name, Kept: ours.fields[name], Lost: line.fields[name], Doubtful: true})
		}
	}
}

// followsLastUnstamped reports whether the line was made by editing the last imported line. That is assumed if it is
// later, and either keeps one of that line's changes or differs from it in just one field.
func (m *merger) followsLastUnstamped(line *side) bool {
	last := m.lastUnstamped
	if last == nil || line.UpdatedAt.Before(last.UpdatedAt) {
		return false
	}
	differing := slices.DeleteFunc(last.fields.Differing(line.fields), func(name string) bool {
		return name == bead.FieldClosed && (line.Status == bead.Open || !line.Status.Live())
	})
	// bd may not update the time when it adds a label or a comment, so a line with the same time may be the earlier one.
	if line.UpdatedAt.Equal(last.UpdatedAt) {
		return slices.Equal(differing, []string{bead.FieldStatus})
	}
	if len(differing) == 1 {
		return true
	}
	if slices.ContainsFunc(differing, func(name string) bool { return isComment(name) && line.fields[name] == "" }) {
		return false
	}
	for name, stamp := range m.merged.Stamps.Fields {
		if stamp.At.Equal(last.UpdatedAt) && stamp.Changed() && stamp.Value == line.Stamps.Of(name).Value {
			return true
		}
	}
	return false
}

// sharesBase reports whether the line descends from the version in which the bead was first seen. It does not if it is
// older, if it lacks a comment or a close that the first version had, or if the file has both lines, as it does when
// each was made on its own branch.
func (m *merger) sharesBase(line *side, file []*side) bool {
	ours := m.merged
	isBase := func(other *side) bool {
		return other != line && !other.Stamped && other.UpdatedAt.Equal(ours.Stamps.Since)
	}
	if line.UpdatedAt.Before(ours.Stamps.Since) || slices.ContainsFunc(file, isBase) {
		return false
	}
	for name, stamp := range ours.Stamps.Fields {
		if !stamp.Changed() && line.fields[name] == "" && (isComment(name) || name == bead.FieldClosed) {
			return false
		}
	}
	return true
}

// inferUndoing stamps the fields that were reverted by hand to the values in the line's stamps, which the line alone
// cannot show. The line is taken to descend from an earlier edit by hand that is known here if it keeps a part of that
// edit, or if its updated_at has changed and it shows no edit at all.
func (m *merger) inferUndoing(line *side) {
	ours := m.merged
	if line.StampedAt.IsZero() || sameMoment(line.UpdatedAt, line.StampedAt) {
		return
	}
	isEarlierEdit := func(stamp bead.Stamp) bool {
		return stamp.ByHand && stamp.At.After(line.StampedAt) && stamp.At.Before(line.UpdatedAt)
	}
	var edit time.Time
	for name, stamp := range ours.Stamps.Fields {
		shared := slices.Contains(line.edited, name) && stamp.Value == line.Stamps.Of(name).Value
		if isEarlierEdit(stamp) && (shared || len(line.edited) == 0) && stamp.At.After(edit) {
			edit = stamp.At
		}
	}
	for _, name := range ours.fields.Differing(line.fields) {
		stamp, value := ours.Stamps.Of(name), line.Stamps.Of(name).Value
		absenceMeansNothing := isComment(name) && len(line.edited) > 0 || beadsfile.DroppedByBd(name) && line.fields[name] == ""
		if isEarlierEdit(stamp) && stamp.At.Equal(edit) && stamp.Had(value) && !absenceMeansNothing {
			undone := stamp.Next(value, line.UpdatedAt)
			undone.ByHand = true
			line.stale = true
			line.Stamps.Set(name, undone)
		}
	}
}
