package bead

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/param"
)

// Fields is a bead in the parts that are changed, stamped and merged one by one. Each
// label, edge, comment and key of the metadata is a field. One with no value is absent.
type Fields map[string]string

// The names of the fields that rules single out. The others are named as in bd's file.
const (
	FieldTitle    = "title"
	FieldAssignee = "assignee"
	// FieldStatus goes with the reason and the time of a close or a deletion.
	FieldStatus = "status"
	// FieldClosed changes only with a close or a reopening, so no other change of status can outdate one.
	FieldClosed = "closed"
	// FieldOutput goes with the Ran of the attempt that gave it.
	FieldOutput = "output"
	FieldHold   = "hold"
	FieldOrigin = "origin"
	FieldPlan   = "plan"
	FieldParams = "params"
	FieldMatrix = "matrix"

	LabelField    = "label:"
	EdgeField     = "edge:"
	CommentField  = "comment:"
	MetadataField = "metadata:" // With no key after it, this is metadata that is not an object.
)

// DescribeField names a field for people.
func DescribeField(name string) string {
	switch kind, key, _ := strings.Cut(name, ":"); {
	case key == "":
		return strings.ReplaceAll(kind, "_", " ")
	case kind+":" == EdgeField:
		return "the edge to " + key
	case kind+":" == LabelField:
		return "the label " + key
	case kind+":" == CommentField:
		return "a comment"
	case kind+":" == MetadataField:
		return "the metadata " + key
	default:
		return key
	}
}

// field is one that every bead has.
type field struct {
	name string
	get  func(*Tracked) string
	take func(to, from *Tracked)
}

func plainField[T any](name string, of func(*Tracked) *T, text func(T) string) field {
	return field{name, func(t *Tracked) string { return text(*of(t)) }, func(to, from *Tracked) { *of(to) = *of(from) }}
}

func textField(name string, of func(*Tracked) *string) field {
	return plainField(name, of, func(s string) string { return s })
}

// proseFields are those whose text the history keeps when it is replaced.
var proseFields = []field{
	textField(FieldTitle, func(t *Tracked) *string { return &t.Title }),
	textField("description", func(t *Tracked) *string { return &t.Description }),
	textField("design", func(t *Tracked) *string { return &t.Design }),
	textField("acceptance_criteria", func(t *Tracked) *string { return &t.AcceptanceCriteria }),
	textField("notes", func(t *Tracked) *string { return &t.Notes }),
}

// IsProse reports whether the field is a text that people write.
func IsProse(name string) bool {
	return slices.ContainsFunc(proseFields, func(f field) bool { return f.name == name })
}

var fixedFields = append(slices.Clip(proseFields),
	textField("spec_id", func(t *Tracked) *string { return &t.SpecID }),
	textField("external_ref", func(t *Tracked) *string { return &t.ExternalRef }),
	textField(FieldAssignee, func(t *Tracked) *string { return &t.Assignee }),
	textField("owner", func(t *Tracked) *string { return &t.Owner }),
	textField(FieldPlan, func(t *Tracked) *string { return &t.Plan }),
	plainField("issue_type", func(t *Tracked) *Type { return &t.Type }, func(t Type) string { return string(t) }),
	plainField(FieldParams, func(t *Tracked) *param.Set { return &t.Params }, func(s param.Set) string { return string(s) }),
	plainField(FieldMatrix, func(t *Tracked) *bool { return &t.IsMatrix }, flagText),
	plainField("priority", func(t *Tracked) *int { return &t.Priority }, PriorityName),
	plainField("estimated_minutes", func(t *Tracked) **int { return &t.EstimatedMinutes }, numberText),
	plainField("defer_until", func(t *Tracked) *time.Time { return &t.DeferUntil }, timeText),
	plainField("due_at", func(t *Tracked) *time.Time { return &t.DueAt }, timeText),
	field{FieldStatus, (*Tracked).statusText, (*Tracked).takeStatus},
	field{FieldClosed, (*Tracked).closedText, func(_, _ *Tracked) {}},
	field{FieldOutput, (*Tracked).outputText, func(to, from *Tracked) { to.Output, to.Record.Ran = from.Output, from.Record.Ran }},
	plainField(FieldHold, func(t *Tracked) *Hold { return &t.Hold }, Hold.text),
	field{FieldOrigin, (*Tracked).originText, func(to, from *Tracked) { to.Origin, to.Generation = from.Origin, from.Generation }},
)

func flagText(set bool) string {
	if set {
		return "yes"
	}
	return ""
}

func numberText(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

// timeText rounds as bd's database does, so that a line which has been through bd has not changed.
func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Round(time.Second).UTC().Format(time.RFC3339)
}

// WakesByItself reports whether the bead is deferred only until a time.
func (b *Bead) WakesByItself() bool { return b.Status == Deferred && !b.DeferUntil.IsZero() }

func (t *Tracked) statusText() string {
	status := t.Status
	if t.WakesByItself() {
		status = Open
	}
	if t.CloseReason == "" {
		return string(status)
	}
	return string(status) + ": " + t.CloseReason
}

func (t *Tracked) takeStatus(from *Tracked) {
	t.Status, t.ClosedAt, t.CloseReason = from.Status, from.ClosedAt, from.CloseReason
	t.DeletedAt, t.DeletedBy, t.DeleteReason = from.DeletedAt, from.DeletedBy, from.DeleteReason
	if !from.StartedAt.IsZero() {
		t.StartedAt = from.StartedAt
	}
}

func (t *Tracked) closedText() string {
	return flagText(t.Status == Closed || t.Status == Tombstone)
}

func (t *Tracked) outputText() string {
	if t.Status != Closed {
		return ""
	}
	if t.Record.Ran == (Ran{}) {
		return string(t.Output)
	}
	return strings.TrimSpace(string(t.Output) + " " + EncodeJSON(t.Record.Ran))
}

func (t *Tracked) originText() string {
	if t.Origin == "" {
		return ""
	}
	return fmt.Sprintf("%s, generation %d", t.Origin, t.Generation)
}

func (h Hold) text() string {
	if !h.Travels() {
		return ""
	}
	return string(h.Kind) + ": " + h.Reason
}

func (e Edge) text() string {
	if metadata := CanonicalJSON([]byte(e.Metadata)); len(metadata) > len("{}") {
		return string(e.Type) + " " + string(metadata)
	}
	return string(e.Type)
}

func (c Comment) text() string { return c.Author + ": " + c.Text }

// commentNames names each comment by what it says and when, since files repeat comments' ids, or have none.
func commentNames(comments []Comment) []string {
	names, seen := make([]string, len(comments)), make(map[Digest]int, len(comments))
	for i, c := range comments {
		digest := DigestOf(c.Author + "\n" + timeText(c.CreatedAt) + "\n" + c.Text)
		names[i] = CommentField + string(digest)
		if seen[digest] > 0 {
			names[i] += "." + strconv.Itoa(seen[digest])
		}
		seen[digest]++
	}
	return names
}

// KeyField names the field for a key of a JSON object. PostgreSQL stores no NUL.
func KeyField(kind, key string) string { return kind + strings.ReplaceAll(key, "\x00", "\uFFFD") }

// Fields takes the bead apart, without its output, hold and lineage.
func (b *Bead) Fields() Fields { return (&Tracked{Bead: *b}).Fields() }

// Fields takes the bead apart.
func (t *Tracked) Fields() Fields {
	fields := make(Fields, 8+len(t.Labels)+len(t.Edges)+len(t.Comments))
	for _, f := range fixedFields {
		if value := f.get(t); value != "" {
			fields[f.name] = value
		}
	}
	for _, label := range t.Labels {
		fields[LabelField+label] = label
	}
	for _, edge := range t.Edges {
		fields[EdgeField+edge.Target] = edge.text()
	}
	for i, name := range commentNames(t.Comments) {
		fields[name] = t.Comments[i].text()
	}
	if len(t.Metadata) == 0 {
		return fields
	}
	metadata, isObject := members(t.Metadata)
	if !isObject {
		fields[MetadataField] = string(CanonicalJSON(t.Metadata))
	}
	for key, value := range metadata {
		fields[KeyField(MetadataField, key)] = string(CanonicalJSON(value))
	}
	return fields
}

// Differing lists, in order, the fields whose values differ.
func (f Fields) Differing(other Fields) (names []string) {
	for name, value := range f {
		if other[name] != value {
			names = append(names, name)
		}
	}
	for name := range other {
		if f[name] == "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Take gives the bead the values that another has for the named fields.
func (t *Tracked) Take(from *Tracked, names []string) {
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = true
	}
	for _, f := range fixedFields {
		if wanted[f.name] {
			f.take(t, from)
		}
	}
	t.Labels = takeMembers(t.Labels, from.Labels, wanted, eachNamed(func(label string) string { return LabelField + label }))
	t.Edges = takeMembers(t.Edges, from.Edges, wanted, eachNamed(func(e Edge) string { return EdgeField + e.Target }))
	t.Comments = takeMembers(t.Comments, from.Comments, wanted, commentNames)
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, MetadataField) }) {
		t.takeMetadata(from, wanted)
	}
}

func eachNamed[T any](name func(T) string) func([]T) []string {
	return func(items []T) (names []string) {
		for _, item := range items {
			names = append(names, name(item))
		}
		return names
	}
}

// takeMembers returns own, with the wanted members as theirs has or lacks them.
func takeMembers[T any](own, theirs []T, wanted map[string]bool, names func([]T) []string) (merged []T) {
	for i, name := range names(own) {
		if !wanted[name] {
			merged = append(merged, own[i])
		}
	}
	for i, name := range names(theirs) {
		if wanted[name] {
			merged = append(merged, theirs[i])
		}
	}
	return merged
}

func (t *Tracked) takeMetadata(from *Tracked, wanted map[string]bool) {
	own, ownIsObject := members(t.Metadata)
	theirs, theirsIsObject := members(from.Metadata)
	switch {
	case !theirsIsObject && wanted[MetadataField]:
		t.Metadata = from.Metadata
		return
	case !ownIsObject && !wanted[MetadataField]:
		return
	case !ownIsObject:
		own, _ = members(nil)
	}
	for key := range own {
		if wanted[KeyField(MetadataField, key)] {
			delete(own, key)
		}
	}
	for key, value := range theirs {
		if wanted[KeyField(MetadataField, key)] {
			own[key] = value
		}
	}
	t.Metadata = objectOf(own)
}

// Replaced gives, by field, what a change overwrote or removed of the texts that people write. Text that was only added to is not replaced.
func Replaced(before, after Fields) map[string]string {
	replaced := map[string]string{}
	for name, text := range before {
		switch {
		case IsProse(name) && !strings.HasPrefix(after[name], text), name == FieldParams && after[name] != text,
			(strings.HasPrefix(name, CommentField) || strings.HasPrefix(name, MetadataField)) && after[name] != text:
			replaced[name] = text
		}
	}
	return replaced
}
