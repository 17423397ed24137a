package merge

import (
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/beadsfile"
)

// This file works out what a line has changed where its stamps do not say, from the history of the bead that it is merged with.

// ownFields are in Heddle's part of a line, so a line without that says nothing of them.
var ownFields = []string{bead.FieldOutput, bead.FieldHold, bead.FieldOrigin, bead.FieldPlan}

func isComment(name string) bool { return strings.HasPrefix(name, bead.CommentField) }

// inferStamps stamps the fields that the line has changed, and ignores those in which it is only out of date.
// Any other is left with no common base. file has all the bead's lines.
func (m *merger) inferStamps(line *side, file []*side) {
	ours, last := m.merged, m.lastUnstamped
	followsLast, sharesBase := m.followsLastUnstamped(line), m.sharesBase(line, file)
	older := line.UpdatedAt.Before(ours.Stamps.Since)
	// Only an edit of a closed bead's line leaves it live and with the time of its close.
	reopened := line.Status.Live() && !line.ClosedAt.IsZero() && ours.Status == bead.Closed && line.UpdatedAt.After(ours.UpdatedAt)
	// Only the bead's own line, with its stamps removed, has the very microsecond that Heddle gave that.
	stripped := ours.Stamped && len(file) == 1 && line.UpdatedAt.Equal(ours.UpdatedAt) && line.UpdatedAt.Nanosecond() != 0 &&
		line.UpdatedAt.After(ours.Stamps.Since)
	line.ignored = map[string]bool{}
	for _, name := range ours.fields.Differing(line.fields) {
		stamp, value := ours.Stamps.Of(name), line.Stamps.Of(name).Value
		switch {
		case slices.Contains(ownFields, name), beadsfile.DroppedByBd(name) && line.fields[name] == "":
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
		case older && len(file) == 1 && !isComment(name): // It is from an old commit, far more often than from another branch.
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
	m.noteDoubts(line, file)
}

// noteDoubts reports where a line may have meant to undo a change, which looks just like not having heard of it. That
// is likely if the line is the latest and changes nothing else. It matters if it may reopen a bead that bd closed.
func (m *merger) noteDoubts(line *side, file []*side) {
	ours, last := m.merged, m.lastUnstamped
	if !line.UpdatedAt.After(ours.UpdatedAt) || len(file) > 1 {
		return
	}
	differing := slices.DeleteFunc(ours.fields.Differing(line.fields), func(name string) bool {
		return name == bead.FieldClosed || slices.Contains(ownFields, name) || beadsfile.DroppedByBd(name)
	})
	changesNothing := !slices.ContainsFunc(differing, func(name string) bool { return !line.ignored[name] })
	for _, name := range differing {
		mayReopen := name == bead.FieldStatus && last != nil && ours.fields[name] == last.fields[name]
		if line.ignored[name] && (changesNothing || mayReopen) {
			m.conflicts = append(m.conflicts, Conflict{Field: name, Kept: ours.fields[name], Lost: line.fields[name], Doubtful: true})
		}
	}
}

// followsLastUnstamped reports whether the line was made by editing the one that was last imported:
// it is later, and has one of the changes that that brought, or differs from it in just one thing.
func (m *merger) followsLastUnstamped(line *side) bool {
	last := m.lastUnstamped
	if last == nil || line.UpdatedAt.Before(last.UpdatedAt) {
		return false
	}
	differing := slices.DeleteFunc(last.fields.Differing(line.fields), func(name string) bool {
		return name == bead.FieldClosed && (line.Status == bead.Open || !line.Status.Live())
	})
	if line.UpdatedAt.Equal(last.UpdatedAt) { // bd may leave the time alone when it adds a label or a comment, so this may be the line from before.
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

// sharesBase reports whether the line comes from the version in which the bead was first seen. It does not if it is older, or lacks
// a comment or a close that that had, or if the file has both, as it does when each was made on its own branch.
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

// inferUndoing stamps the fields that a line has set back, by hand, to the values in its stamps. The line itself cannot show that.
// It was made from one whose edit is known here if it has a part of that edit, or if it was touched and shows no edit at all.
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
			undone.ByHand, line.stale = true, true
			line.Stamps.Set(name, undone)
		}
	}
}
