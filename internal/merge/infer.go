package merge

import (
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/bead"
)

// This file works out what a line with no stamps has changed, from the history of the bead that it is merged with.

// ownFields are in Heddle's part of a line, so a line without that says nothing of them.
var ownFields = []string{bead.FieldOutput, bead.FieldHold, bead.FieldOrigin, bead.FieldPlan}

func isComment(name string) bool { return strings.HasPrefix(name, bead.CommentField) }

// inferStamps stamps the fields that the line has changed, and silences those in which it is only out of date.
// Any other is left with no common base. file has all the bead's lines.
func (m *merger) inferStamps(line *side, file []*side) {
	ours, last := m.merged, m.lastPlain
	followsLast, sharesBase := m.followsLastPlain(line, file), m.sharesBase(line, file)
	older := line.UpdatedAt.Before(ours.Stamps.Since)
	// Only an edit of a closed bead's line leaves it live and with the time of its close.
	reopened := line.Status.Live() && !line.ClosedAt.IsZero() && ours.Status == bead.Closed && line.UpdatedAt.After(ours.UpdatedAt)
	line.silent = map[string]bool{}
	for _, name := range ours.fields.Differing(line.fields) {
		stamp, value := ours.Stamps.Of(name), line.Stamps.Of(name).Value
		switch {
		case slices.Contains(ownFields, name):
			line.silent[name] = true
		case reopened && (name == bead.FieldStatus || name == bead.FieldClosed):
			line.Stamps.Set(name, stamp.Next(value, line.UpdatedAt))
		case followsLast && line.fields[name] == last.fields[name]:
			line.silent[name] = true
		case followsLast && ours.fields[name] == last.fields[name]:
			line.Stamps.Set(name, stamp.Next(value, line.UpdatedAt))
		case followsLast:
			line.Stamps.Set(name, last.Stamps.Of(name).Next(value, line.UpdatedAt))
		case stamp.Had(value), stamp.Changed() && line.fields[name] == "":
			line.silent[name] = true
		case older && len(file) == 1 && !isComment(name): // It is from an old commit, far more often than from another branch.
			line.silent[name] = true
		case stamp.Changed() && !older:
			line.Stamps.Set(name, bead.Stamp{Value: value, At: line.UpdatedAt})
		case sharesBase:
			line.Stamps.Set(name, stamp.Next(value, line.UpdatedAt))
		}
	}
	if line.silent[bead.FieldClosed] && line.Status != bead.Tombstone {
		line.silent[bead.FieldStatus] = true
	}
	m.noteDoubts(line, file)
}

// noteDoubts reports where a line may have meant to undo an edit made with bd, which looks just like not having heard of it.
// That is likely if the line changes nothing else, and matters if it reopens the bead.
func (m *merger) noteDoubts(line *side, file []*side) {
	ours, last := m.merged, m.lastPlain
	if last == nil || !line.UpdatedAt.After(last.UpdatedAt) || len(file) > 1 {
		return
	}
	differing := ours.fields.Differing(line.fields)
	changesNothing := !slices.ContainsFunc(differing, func(name string) bool { return !line.silent[name] })
	for _, name := range differing {
		undoes := line.silent[name] && ours.fields[name] == last.fields[name] && name != bead.FieldClosed
		if undoes && (changesNothing || name == bead.FieldStatus) {
			m.conflicts = append(m.conflicts, Conflict{Field: name, Kept: ours.fields[name], Lost: line.fields[name], Doubtful: true})
		}
	}
}

// followsLastPlain reports whether the line was made by editing the one that was last imported:
// it is later, and has one of the changes that that brought, or differs from it in just one thing.
func (m *merger) followsLastPlain(line *side, file []*side) bool {
	last := m.lastPlain
	if last == nil || !line.UpdatedAt.After(last.UpdatedAt) {
		return false
	}
	differing := slices.DeleteFunc(last.fields.Differing(line.fields), func(name string) bool {
		return name == bead.FieldClosed && (line.Status == bead.Open || !line.Status.Live())
	})
	if len(differing) == 1 && !standsBeside(last.UpdatedAt, line, file) {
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

// sharesBase reports whether the line comes from the version in which the bead was first seen.
// It does not if it is older, or stands beside that version, or lacks a comment or a close that that had.
func (m *merger) sharesBase(line *side, file []*side) bool {
	ours := m.merged
	if since := ours.Stamps.Since; line.UpdatedAt.Before(since) || standsBeside(since, line, file) {
		return false
	}
	for name, stamp := range ours.Stamps.Fields {
		if !stamp.Changed() && line.fields[name] == "" && (isComment(name) || name == bead.FieldClosed) {
			return false
		}
	}
	return true
}

// standsBeside reports whether the file has the version of that time as well as the line, as it does when each was made on its own branch.
func standsBeside(updatedAt time.Time, line *side, file []*side) bool {
	return slices.ContainsFunc(file, func(other *side) bool {
		return other != line && !other.Stamped && other.UpdatedAt.Equal(updatedAt)
	})
}
