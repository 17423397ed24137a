package bead

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Digest stands for one value of a field.
type Digest string

const noValue Digest = "-"

// DigestOf gives a value's digest.
func DigestOf(value string) Digest {
	if value == "" {
		return noValue
	}
	sum := sha256.Sum256([]byte(value))
	return Digest(hex.EncodeToString(sum[:4]))
}

// Stamp is what a merge knows of one field: its value, when it was given that, and what it was before.
// The digest shows whether someone who writes no stamps has changed the field since.
type Stamp struct {
	Value Digest
	At    time.Time // zero if the field is not known to have changed
	// ByHand is true of a change that was found in a line, and that Heddle did not make.
	ByHand bool
	Was    []Digest // the first value, then the latest ones
}

// maxEarlierValues bounds a stamp's length.
const maxEarlierValues = 16

// Changed reports whether the field is known to have changed.
func (s Stamp) Changed() bool { return !s.At.IsZero() }

// Had reports whether the field has had the value, and has moved on from it.
func (s Stamp) Had(value Digest) bool { return slices.Contains(s.Was, value) }

// Next gives the stamp after a change to value. It is later than s, whatever the clock says.
func (s Stamp) Next(value Digest, at time.Time) Stamp {
	at = Touch(later(s.At, time.Unix(0, 0)), at.Truncate(time.Microsecond)) // A line need not have a time.
	return Stamp{Value: value, At: at.UTC()}.Over(s)
}

// Over returns s as it is after replacing the other stamp, whose values it adds to its earlier ones.
func (s Stamp) Over(other Stamp) Stamp {
	var was []Digest
	for _, value := range slices.Concat(s.Was, other.Was, []Digest{other.Value}) {
		if value != s.Value && !slices.Contains(was, value) {
			was = append(was, value)
		}
	}
	if excess := len(was) - maxEarlierValues; excess > 0 {
		was = slices.Delete(was, 1, 1+excess)
	}
	s.Was = was
	return s
}

// MarshalText writes the digest, and for a field that has changed, the time, a * if it was by hand, and the earlier digests.
func (s Stamp) MarshalText() ([]byte, error) {
	text := []byte(s.Value)
	if s.Changed() {
		text = s.At.UTC().AppendFormat(append(text, ' '), time.RFC3339Nano)
		if s.ByHand {
			text = append(text, '*')
		}
		for _, value := range s.Was {
			text = append(append(text, ' '), value...)
		}
	}
	return text, nil
}

// UnmarshalText reads what MarshalText writes.
func (s *Stamp) UnmarshalText(text []byte) error {
	malformed := func() error { return fmt.Errorf("%.80q is not a stamp", text) }
	*s = Stamp{}
	for i, token := range strings.Split(string(text), " ") {
		switch digest := Digest(token); {
		case i == 1:
			token, s.ByHand = strings.CutSuffix(token, "*")
			at, err := time.Parse(time.RFC3339, token)
			if err != nil || CheckTime(at) != nil {
				return malformed()
			}
			s.At = at.UTC().Truncate(time.Microsecond)
		case digest != noValue && (len(token) != 8 || strings.Trim(token, "0123456789abcdef") != ""):
			return malformed()
		case i == 0:
			s.Value = digest
		default:
			s.Was = append(s.Was, digest)
		}
	}
	return nil
}

// Stamps are the stamps of a bead's fields. The database keeps, in this form, only those of fields that have changed.
type Stamps struct {
	// Since is when the fields that have not changed were first seen.
	Since  time.Time        `json:"since,omitzero"`
	Fields map[string]Stamp `json:"stamps"`
}

// Of gives a field's stamp. A field that has none has never had a value.
func (s *Stamps) Of(name string) Stamp {
	if stamp, known := s.Fields[name]; known {
		return stamp
	}
	return Stamp{Value: noValue}
}

// Set gives a field a stamp.
func (s *Stamps) Set(name string, stamp Stamp) {
	if s.Fields == nil {
		s.Fields = map[string]Stamp{}
	}
	if stamp.Value == noValue && !stamp.Changed() {
		delete(s.Fields, name)
	} else {
		s.Fields[name] = stamp
	}
}

// Clone returns a copy that later changes do not reach.
func (s Stamps) Clone() Stamps { return Stamps{Since: s.Since, Fields: maps.Clone(s.Fields)} }

// OnlyChanged returns the stamps that the database keeps.
func (s Stamps) OnlyChanged() Stamps {
	s = s.Clone()
	maps.DeleteFunc(s.Fields, func(_ string, stamp Stamp) bool { return !stamp.Changed() })
	return s
}

// StartFrom gives each of the fields that has no stamp one that says it has not changed.
func (s *Stamps) StartFrom(fields Fields) {
	for name, value := range fields {
		if _, known := s.Fields[name]; !known {
			s.Set(name, Stamp{Value: DigestOf(value)})
		}
	}
}

// Notice stamps each field whose value is not the one in its stamp, and names them.
func (s *Stamps) Notice(fields Fields, at time.Time) (names []string) {
	notice := func(name string) {
		if stamp, value := s.Of(name), DigestOf(fields[name]); stamp.Value != value {
			s.Set(name, stamp.Next(value, at))
			names = append(names, name)
		}
	}
	for name := range s.Fields {
		notice(name)
	}
	for name := range fields {
		notice(name)
	}
	return names
}

// StampAttempts stamps what the start and the success of an attempt changed. Those two are
// stored with no stamps, which would cost more than the rest of an attempt, and are stamped when the bead is next read.
func (t *Tracked) StampAttempts() {
	if t.LastAttempt == 0 {
		return
	}
	fields, untried := t.Fields(), Fields{FieldStatus: string(Open)}
	t.Stamps = t.Stamps.Clone()
	for _, name := range []string{FieldStatus, FieldClosed, FieldOutput} {
		stamp, value := t.Stamps.Of(name), DigestOf(fields[name])
		if !stamp.Changed() {
			stamp.Value = DigestOf(untried[name])
		}
		if stamp.Value == value {
			continue
		}
		stamp = stamp.Next(value, t.UpdatedAt)
		if name == FieldStatus {
			stamp = stamp.Over(Stamp{Value: DigestOf(string(InProgress))})
		}
		t.Stamps.Set(name, stamp)
	}
}

// StampComments stamps each comment that has no stamp with the time when it was written.
func (t *Tracked) StampComments() {
	for i, name := range commentNames(t.Comments) {
		if _, known := t.Stamps.Fields[name]; known {
			continue
		}
		stamp := Stamp{Value: DigestOf(t.Comments[i].text())}
		if at := t.Comments[i].CreatedAt; at.After(t.Stamps.Since) {
			stamp = t.Stamps.Of(name).Next(stamp.Value, at)
		}
		t.Stamps.Set(name, stamp)
	}
}

// Stamp marks a change: in the bead's version, in its fields' stamps and, if its line differs, in updated_at.
func (t *Tracked) Stamp(before *Tracked, diff Diff, now time.Time) {
	t.Version++
	if before == nil {
		return
	}
	if diff.OnlyProgress && t.closedByAttempt(before) { // StampAttempts stamps this change later.
		t.UpdatedAt = Touch(before.UpdatedAt, now)
		return
	}
	stamped := *before
	stamped.Stamps = t.Stamps
	stamped.StampAttempts()
	t.Stamps = stamped.Stamps.Clone()
	was, is := before.Fields(), t.Fields()
	changed := was.Differing(is)
	for _, name := range changed {
		stamp := t.Stamps.Of(name)
		stamp.Value = DigestOf(was[name])
		t.Stamps.Set(name, stamp.Next(DigestOf(is[name]), now))
	}
	woke := before.Status == Deferred && t.Status == Open // The line already gave the time at which the deferral would end.
	if len(changed) > 0 || diff.InFile() && !woke {
		t.UpdatedAt = Touch(before.UpdatedAt, now)
	}
}

// closedByAttempt reports whether the bead's attempt has closed it, and no field but its status and its output has changed.
func (t *Tracked) closedByAttempt(before *Tracked) bool {
	return before.Peer != 0 && t.Status == Closed && t.Attempts > before.Attempts && t.Assignee == before.Assignee && t.Hold.Kind == before.Hold.Kind
}
