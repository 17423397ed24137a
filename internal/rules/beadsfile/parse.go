package beadsfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// unlistedFlags each keep a bead off the ready list.
var unlistedFlags = []string{"pinned", "ephemeral", "wisp", "no_history"}

// Parse reads a bead's line.
func Parse(source []byte) (Version, error) {
	_, v, err := parse(source)
	return v, err
}

func parse(source []byte) (object, Version, error) {
	o, err := parseLine(nil, source)
	if err != nil {
		return nil, Version{}, problem.Invalidf("%v", err)
	}
	v, err := new(decoder).version(o)
	if err != nil {
		return nil, Version{}, problem.Invalidf("%v", err)
	}
	v.Source = source
	return o, v, nil
}

// decoder reads the fields of one bead. A value that it cannot use gives a warning: the value stays in the source and
// is left out of the bead.
type decoder struct {
	warnings []string
	// unreadable is the first warning about a field that decides whether the bead is dispatched.
	unreadable   string
	unreadableAt int // its index in warnings
	err          error
}

// dispatchFields are the fields that must be readable to decide whether to dispatch a bead.
var dispatchFields = []string{
	"dependencies", "the dependency", "the edge type", "labels", "the label", "status", "issue_type", "assignee", "defer_until", "is_template",
	"pinned", "ephemeral", "wisp", "no_history",
}

func (d *decoder) ignore(what, raw, want string) {
	if slices.Contains(dispatchFields, what) && raw != `""` && raw != "null" {
		warning := fmt.Sprintf("%s %.60s is not %s", what, raw, want)
		if d.unreadable == "" {
			d.unreadable, d.unreadableAt = warning, len(d.warnings)
		}
		d.warnings = append(d.warnings, warning+"; it is kept as written")
		return
	}
	d.warnings = append(d.warnings, fmt.Sprintf("%s %.60s is not %s; it is kept as written and has no effect", what, raw, want))
}

func (d *decoder) version(o object) (v Version, err error) {
	v.Bead = d.bead(o)
	if d.err != nil {
		return v, d.err
	}
	err = v.readMetadata(o.get("metadata"))
	return v, err
}

func (d *decoder) bead(o object) bead.Bead {
	b := bead.Bead{
		ID:       d.text(o, "id"),
		Title:    d.text(o, "title"),
		Status:   bead.ParseStatus(d.text(o, "status")),
		Type:     bead.ParseType(d.text(o, "issue_type")),
		Priority: d.priority(o.get("priority")),
		Labels:   d.labels(o),

		Description:        d.text(o, "description"),
		Design:             d.text(o, "design"),
		AcceptanceCriteria: d.text(o, "acceptance_criteria"),
		Notes:              d.text(o, "notes"),
		CloseReason:        d.text(o, "close_reason"),
		SpecID:             d.text(o, "spec_id"),
		ExternalRef:        d.text(o, "external_ref"),

		Assignee:         d.text(o, "assignee"),
		Owner:            d.text(o, "owner"),
		CreatedBy:        d.text(o, "created_by"),
		EstimatedMinutes: d.minutes(o.get("estimated_minutes")),

		CreatedAt:  d.time(o, "created_at"),
		UpdatedAt:  d.strictTime(o, "updated_at"),
		StartedAt:  d.time(o, "started_at"),
		ClosedAt:   d.time(o, "closed_at"),
		DeferUntil: d.strictTime(o, "defer_until"),
		DueAt:      d.time(o, "due_at"),

		DeletedAt:    d.time(o, "deleted_at"),
		DeletedBy:    d.text(o, "deleted_by"),
		DeleteReason: d.text(o, "delete_reason"),

		Edges:    d.edges(o),
		Comments: d.comments(o),
	}
	switch b.Status {
	case "":
		b.Status = bead.Open
	case "deleted": // as some versions of bd wrote it
		b.Status = bead.Tombstone
	default:
	}
	for _, name := range unlistedFlags {
		b.Unlisted = d.flag(o, name) || b.Unlisted
	}
	b.Template = d.flag(o, "is_template")
	b.Unreadable = d.unreadable
	switch {
	case strings.TrimSpace(b.ID) == "":
		d.err = errors.New(`the bead has no "id"`)
	case len(b.ID) > bead.MaxIDBytes:
		d.err = fmt.Errorf("the id %.40q… is over the limit of %d bytes", b.ID, bead.MaxIDBytes)
	case b.IsPlan(): // It would be left out of the next export.
		d.err = fmt.Errorf("%s has the type %s, which is Heddle's own", b.ID, b.Type)
	case b.Title == "":
		d.err = fmt.Errorf(`%s has no "title"`, b.ID)
	case len(b.Worker()) > bead.MaxLabelBytes || slices.ContainsFunc(b.Edges, func(e bead.Edge) bool { return len(e.Type) > bead.MaxLabelBytes }):
		d.err = fmt.Errorf("%s has a worker's name or an edge's type over the limit of %d bytes", b.ID, bead.MaxLabelBytes) // both are indexed
	case d.err != nil:
		d.err = fmt.Errorf("%s: %w", b.ID, d.err)
	}
	return b
}

func (d *decoder) text(o object, name string) string {
	raw := o.get(name)
	text, ok := scalar(raw)
	if !ok {
		d.ignore(name, raw, "text")
	}
	return text
}

func (d *decoder) flag(o object, name string) bool {
	raw := o.get(name)
	if raw == "" {
		return false
	}
	set, err := strconv.ParseBool(strings.Trim(raw, `"`))
	if err != nil {
		d.ignore(name, raw, "true or false")
	}
	return set
}

// parseWhole parses a whole number written as 1, 1.0 or "1", ignoring any of the characters in prefixes before it.
func parseWhole(raw, prefixes string) (float64, bool) {
	text, _ := scalar(raw)
	n, err := strconv.ParseFloat(strings.TrimLeft(strings.TrimSpace(text), prefixes), 64)
	return n, err == nil && n == math.Trunc(n)
}

// ParsePriority reads a priority as bd's users type it, 1 or P1.
func ParsePriority(s string) (int, error) {
	n, ok := parseWhole(bead.EncodeJSON(s), "Pp")
	if !ok || n < 0 || n > bead.LeastUrgent {
		return 0, fmt.Errorf("%.40q is no priority: use 0 (the most urgent) to %d, or P0 to P%[2]d", s, bead.LeastUrgent)
	}
	return int(n), nil
}

func (d *decoder) priority(raw string) int {
	if raw == "" {
		return 0
	}
	n, ok := parseWhole(raw, "Pp")
	if !ok {
		n = bead.DefaultPriority
	}
	priority := int(min(max(n, 0), bead.LeastUrgent))
	if !ok || float64(priority) != n {
		d.warnings = append(d.warnings, fmt.Sprintf("priority %.60s is not one of 0 to %d; it counts as %d", raw, bead.LeastUrgent, priority))
	}
	return priority
}

func (d *decoder) minutes(raw string) *int {
	if raw == "" {
		return nil
	}
	n, ok := parseWhole(raw, "")
	if !ok || n < 0 || n > math.MaxInt32 {
		d.ignore("estimated_minutes", raw, "a number of minutes")
		return nil
	}
	return new(int(n))
}

func (d *decoder) time(o object, name string) time.Time {
	t, ok := ParseTime(d.text(o, name), time.UTC)
	if !ok {
		d.ignore(name, o.get(name), "a time such as 2026-01-31T09:30:00Z")
	}
	return t
}

// strictTime reads a time that decides which change wins or whether work starts. An unreadable string is an error and
// not a warning, since going on without it would be a silent guess.
func (d *decoder) strictTime(o object, name string) time.Time {
	raw := o.get(name)
	if !strings.HasPrefix(raw, `"`) {
		return d.time(o, name)
	}
	t, ok := ParseTime(d.text(o, name), time.UTC)
	if !ok {
		d.err = fmt.Errorf("%s %.60s is ambiguous or no time; write it year first, as 2026-01-31 or 2026-01-31T09:30:00Z", name, raw)
	}
	return t
}

func (d *decoder) list(o object, name string) []string {
	raw := o.get(name)
	if raw != "" && raw[0] != '[' {
		d.ignore(name, raw, "a list")
	}
	return elements(raw)
}

func (d *decoder) labels(o object) (labels []string) {
	seen := map[string]bool{}
	for _, raw := range d.list(o, "labels") {
		label, _ := scalar(raw)
		if label == "" {
			d.ignore("the label", raw, "a name")
		} else if !seen[label] {
			seen[label] = true
			labels = append(labels, label)
		}
	}
	return labels
}

func (d *decoder) edges(o object) (edges []bead.Edge) {
	seen := map[string]bool{}
	for _, raw := range d.list(o, "dependencies") {
		if edge, ok := d.edge(raw); ok && !seen[edge.Target] {
			seen[edge.Target] = true
			edges = append(edges, edge)
			d.checkEdgeType(edge.Type)
		}
	}
	return edges
}

// edgeSpellings are the names that people write for the types that hold work.
var edgeSpellings = []struct {
	name  string
	means bead.EdgeType
}{
	{"blocks", bead.Blocks},
	{"blocked-by", bead.Blocks},
	{"depends-on", bead.Blocks},
	{"conditional-blocks", bead.ConditionalBlocks},
	{"waits-for", bead.WaitsFor},
	{"parent-child", bead.ParentChild},
	{"parent", bead.ParentChild},
	{"child-of", bead.ParentChild},
}

// checkEdgeType warns of a misspelling of a type that blocks work. bd takes it for a custom type, which blocks nothing,
// so the edge keeps the type as written.
func (d *decoder) checkEdgeType(t bead.EdgeType) {
	if t.Structural() {
		return
	}
	for _, s := range edgeSpellings {
		if problem.Resembles(string(t), s.name) {
			d.ignore("the edge type", bead.EncodeJSON(string(t)), fmt.Sprintf("%q, which it seems to mean", s.means))
			return
		}
	}
}

func (d *decoder) edge(raw string) (bead.Edge, bool) {
	o := parseObject(make(object, 0, 8), raw)
	target, _ := scalar(o.get("depends_on_id"))
	if strings.TrimSpace(target) == "" || len(target) > bead.MaxIDBytes {
		d.ignore("the dependency", raw, "an edge with an id in depends_on_id")
		return bead.Edge{}, false
	}
	edge := bead.Edge{
		Target:    target,
		Type:      bead.ParseEdgeType(d.text(o, "type")),
		CreatedAt: d.time(o, "created_at"),
		CreatedBy: d.text(o, "created_by"),
	}
	if edge.Type == "" {
		edge.Type = bead.Blocks
	}
	// bd wraps the metadata in a string; other writers leave it as it is.
	var wrapped bool
	edge.Metadata, wrapped = scalar(o.get("metadata"))
	if !wrapped {
		edge.Metadata = o.get("metadata")
	}
	return edge, true
}

func (d *decoder) comments(o object) (comments []bead.Comment) {
	for _, raw := range d.list(o, "comments") {
		if comment, ok := d.comment(raw); ok {
			comments = append(comments, comment)
		}
	}
	return comments
}

func (d *decoder) comment(raw string) (bead.Comment, bool) {
	if raw[0] != '{' {
		d.ignore("the comment", raw, "an object")
		return bead.Comment{}, false
	}
	o := parseObject(make(object, 0, 8), raw)
	return bead.Comment{
		ID:        d.text(o, "id"),
		Author:    d.text(o, "author"),
		Text:      d.text(o, "text"),
		CreatedAt: d.time(o, "created_at"),
	}, true
}
