package beadsfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// Version is a bead as one line has it, or as it is stored.
type Version struct {
	bead.Tracked
	// Source is the line that it came from, without a byte-order mark or a line ending. It preserves the fields that
	// Heddle does not know.
	Source []byte
	// Stamped is true if its line has, or is to have, Heddle's part of the metadata.
	Stamped bool
	// StampedAt is the updated_at that its line had when Heddle wrote it.
	StampedAt time.Time
	// Targets maps the id of each edge's target to its merge.Mark, which picks the right bead if two have that id.
	Targets map[string]string
}

// Stored returns the version of a stored bead, whose comments must be loaded. source is the line that it was last
// imported from, if any. If unchanged is true, source still describes the bead; otherwise Format writes a new line.
func Stored(t *bead.Tracked, source []byte) (v Version, unchanged bool, err error) {
	v = Version{Tracked: *t, Source: source, Stamped: true}
	v.Stamps = t.Stamps.Clone()
	if source == nil {
		v.Stamps.Since = cmp.Or(t.Stamps.Since, t.CreatedAt)
		return v, false, nil
	}
	was, err := Parse(source)
	v.Stamps.Since = cmp.Or(t.Stamps.Since, was.Stamps.Since)
	v.Unreadable = was.Unreadable
	if _, ours := splitMetadata(string(t.Metadata)); ours != "" { // A release that did not read Heddle's part stored it as plain metadata.
		v.Metadata, v.Lineage, v.Stamps = was.Metadata, was.Lineage, was.Stamps.OnlyChanged()
		if v.Status == was.Status {
			v.Hold, v.Output = was.Hold, was.Output
		}
	}
	unchanged = sameTime(was.UpdatedAt, t.UpdatedAt) && maps.Equal(was.Tracked.Fields(), v.Tracked.Fields())
	if unchanged {
		v.Stamped, v.Targets = was.Stamped, was.Targets
	}
	return v, unchanged, err
}

// CompleteStamps gives a stored bead the stamps that the database leaves out: those of
// the fields that have not changed, of its comments, and of what its attempts did.
func (v *Version) CompleteStamps() error {
	v.Stamps = v.Stamps.Clone()
	v.StampAttempts()
	first := Version{Tracked: v.Tracked}
	first.Comments = nil
	if v.Source != nil {
		var err error
		first, err = Parse(v.Source)
		if err != nil {
			return err
		}
	}
	fields := v.Fields()
	v.Stamps.StartFrom(first.Fields())
	v.StampComments()
	v.Stamps.Notice(fields, v.UpdatedAt)
	return nil
}

// These start the names of the fields that only a line has.
const (
	otherField   = "other:"   // a key of bd's that Heddle does not keep in a column
	unknownField = "unknown:" // a key that bd does not know either
	unreadField  = "unread:"  // the unreadable part of a key that Heddle does know
)

// derivedKeys say nothing that the rest of the line does not.
var derivedKeys = []string{"dependency_count", "dependent_count", "comment_count", "parent", "content_hash"}

// bdsOtherKeys are those that bd keeps, and Heddle has no column for.
var bdsOtherKeys = slices.Concat(unlistedFlags, strings.Fields(`is_template closed_by_session source_system compaction_level compacted_at
	compacted_at_commit original_size sender wisp_type bonded_from await_type await_id timeout waiters source_formula source_location
	mol_type work_type event_kind actor target payload`))

// DroppedByBd reports whether bd omits the field from the lines that it writes. Its absence then does not mean that it
// was cleared; only a null does.
func DroppedByBd(field string) bool { return strings.HasPrefix(field, unknownField) }

var listKeys = []string{"labels", "dependencies", "comments"}

// Fields splits the version into fields, including those that only its line has.
func (v *Version) Fields() bead.Fields {
	fields := v.Tracked.Fields()
	for name, m := range lineOnly(v.Source) {
		fields[name] = string(bead.CanonicalJSON([]byte(m.value)))
	}
	return fields
}

// lineOnly returns, by field name, the members of a line that bead.Bead has no place for, and the unreadable parts of
// the others.
func lineOnly(source []byte) map[string]member {
	o, only := parseObject(nil, strings.TrimSpace(string(source))), map[string]member{}
	for _, m := range o {
		m.value = o.get(m.name)
		switch {
		case slices.Contains(derivedKeys, m.name):
		case slices.Contains(bdsOtherKeys, m.name):
			if !slices.Contains([]string{"", "false", "0", `""`}, m.value) { // bd leaves these out.
				only[otherField+m.name] = m
			}
		case !slices.Contains(beadKeys, m.name):
			m.value = cmp.Or(m.value, "null")
			only[bead.KeyField(unknownField, m.name)] = m
		case m.value != "":
			m.value, _ = splitUnread(m.name, m.value)
			if m.value != "" {
				only[unreadField+m.name] = m
			}
		}
	}
	return only
}

// splitUnread splits a known key's value into what cannot be read and, for a list, the items that can.
func splitUnread(key, value string) (unread string, items []string) {
	var d decoder
	if !slices.Contains(listKeys, key) || !strings.HasPrefix(value, "[") {
		d.bead(object{{name: key, value: value}})
		if len(d.warnings) > 0 && key != "priority" {
			return value, nil
		}
		return "", nil
	}
	var unreadable []string
	for _, item := range elements(value) {
		if d.readable(key, item) {
			items = append(items, item)
		} else {
			unreadable = append(unreadable, item)
		}
	}
	return array(unreadable), items
}

func (d *decoder) readable(list, item string) (ok bool) {
	switch list {
	case "dependencies":
		_, ok = d.edge(item)
	case "comments":
		_, ok = d.comment(item)
	default:
		label, _ := scalar(item)
		ok = label != ""
	}
	return ok
}

// Take gives the version the values that another has for the named fields.
func (v *Version) Take(from *Version, names []string) {
	v.Tracked.Take(&from.Tracked, names)
	own, theirs := lineOnly(v.Source), lineOnly(from.Source)
	o, changed := parseObject(nil, strings.TrimSpace(string(v.Source))), false
	for _, name := range names {
		key, value := cmp.Or(own[name].name, theirs[name].name), theirs[name].value
		if key == "" {
			continue
		}
		if _, items := splitUnread(key, o.get(key)); strings.HasPrefix(name, unreadField) && len(items) > 0 {
			value = array(append(items, elements(value)...))
		}
		o.set(key, value, beadKeys)
		changed = true
	}
	if changed {
		v.Source = []byte(o.String())
		flags := new(decoder).bead(o)
		v.Unlisted, v.Template = flags.Unlisted, flags.Template
	}
}
