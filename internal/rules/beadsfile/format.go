package beadsfile

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// The orders in which bd writes keys.
var (
	beadKeys = []string{
		"_type", "id", "title", "description", "design", "acceptance_criteria", "notes", "spec_id", "status", "priority",
		"issue_type", "assignee", "owner", "estimated_minutes", "created_at", "created_by", "updated_at",
		"started_at", "closed_at", "close_reason", "due_at", "defer_until", "external_ref", "metadata", "labels",
		"dependencies", "comments", "deleted_at", "deleted_by", "delete_reason", "original_type", "pinned", "is_template",
	}
	edgeKeys    = []string{"issue_id", "depends_on_id", "type", "created_at", "created_by", "metadata"}
	commentKeys = []string{"id", "issue_id", "author", "text", "created_at"}
)

// Format returns the version's line, without a line ending. It changes only the fields
// in which the version differs from its Source; with none, it writes a line as bd would.
func Format(v *Version) ([]byte, error) {
	line := patch{order: beadKeys}
	var was Version
	if len(v.Source) == 0 {
		was.Priority = -1 // so that a new line states even priority 0
		line.set("_type", `"issue"`)
	} else {
		var err error
		line.object, was, err = parse(v.Source)
		if err != nil {
			return nil, err
		}
	}
	if was.ID != v.ID {
		line.issueID(v.ID)
	}
	is := v.Bead
	if v.Stamped { // bd refuses a line whose status and closed_at disagree, as they may after an edit by hand.
		is.ClosedAt = closedAt(&is)
	}
	line.fields(&was.Bead, &is)
	line.labels(was.Labels, v.Labels)
	line.edges(&was.Bead, &v.Bead)
	line.comments(&v.Bead)
	line.metadata(&was, v)
	if !line.changed {
		return v.Source, nil
	}
	return []byte(line.String()), nil
}

func closedAt(b *bead.Bead) time.Time {
	switch b.Status {
	case bead.Closed:
		return cmp.Or(b.ClosedAt, b.UpdatedAt)
	case bead.Tombstone:
		return b.ClosedAt
	default:
		return time.Time{}
	}
}

// patch edits an object. Its methods take a field's old and new values, and write the field only if they differ.
type patch struct {
	object
	order   []string
	changed bool
}

func (p *patch) set(name, value string) {
	p.object.set(name, value, p.order)
	p.changed = true
}

func (p *patch) value(name, was, is string) {
	if was != is {
		p.set(name, is)
	}
}

func (p *patch) text(name, was, is string) {
	switch is {
	case was:
	case "":
		p.set(name, "")
	default:
		p.set(name, bead.EncodeJSON(is))
	}
}

func (p *patch) time(name string, was, is time.Time) {
	switch {
	case sameTime(was, is):
	case is.IsZero():
		p.set(name, "")
	default:
		p.set(name, bead.EncodeJSON(is.UTC().Format(time.RFC3339Nano)))
	}
}

func (p *patch) list(name string, items []string) {
	if !slices.Equal(items, elements(p.get(name))) {
		p.set(name, array(items))
	}
}

// count updates a derived count, if the line has it.
func (p *patch) count(name string, was, is int) {
	if p.get(name) != "" {
		p.value(name, strconv.Itoa(was), strconv.Itoa(is))
	}
}

// issueID writes the bead's new id into the line's edges and comments.
func (p *patch) issueID(id string) {
	for _, list := range []string{"dependencies", "comments"} {
		items := elements(p.get(list))
		for i, raw := range items {
			if item := parseObject(nil, raw); item.get("issue_id") != "" {
				item.set("issue_id", bead.EncodeJSON(id), nil)
				items[i] = item.String()
			}
		}
		p.list(list, items)
	}
}

func (p *patch) fields(was, is *bead.Bead) {
	p.text("id", was.ID, is.ID)
	p.text("title", was.Title, is.Title)
	p.text("description", was.Description, is.Description)
	p.text("design", was.Design, is.Design)
	p.text("acceptance_criteria", was.AcceptanceCriteria, is.AcceptanceCriteria)
	p.text("notes", was.Notes, is.Notes)
	p.text("spec_id", was.SpecID, is.SpecID)
	p.text("status", string(was.Status), string(is.Status))
	p.value("priority", strconv.Itoa(was.Priority), strconv.Itoa(is.Priority))
	p.text("issue_type", string(was.Type), string(is.Type))
	p.text("assignee", was.Assignee, is.Assignee)
	p.text("owner", was.Owner, is.Owner)
	p.value("estimated_minutes", optional(was.EstimatedMinutes), optional(is.EstimatedMinutes))
	p.time("created_at", was.CreatedAt, is.CreatedAt)
	p.text("created_by", was.CreatedBy, is.CreatedBy)
	p.time("updated_at", was.UpdatedAt, is.UpdatedAt)
	p.time("started_at", was.StartedAt, is.StartedAt)
	p.time("closed_at", was.ClosedAt, is.ClosedAt)
	p.text("close_reason", was.CloseReason, is.CloseReason)
	p.time("due_at", was.DueAt, is.DueAt)
	p.time("defer_until", was.DeferUntil, is.DeferUntil)
	p.text("external_ref", was.ExternalRef, is.ExternalRef)
	p.time("deleted_at", was.DeletedAt, is.DeletedAt)
	p.text("deleted_by", was.DeletedBy, is.DeletedBy)
	p.text("delete_reason", was.DeleteReason, is.DeleteReason)
	p.text("original_type", originalType(was), originalType(is))
	if is.Template != was.Template {
		p.set("is_template", strconv.FormatBool(is.Template))
	}
	switch is.Unlisted {
	case was.Unlisted:
	case true:
		p.set("pinned", "true")
	default:
		for _, name := range unlistedFlags {
			p.set(name, "")
		}
	}
}

func optional(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

func originalType(b *bead.Bead) string {
	if b.Status != bead.Tombstone {
		return ""
	}
	return string(b.Type)
}

// labels compares labels as sets, so that the order in which they were stored never changes a line.
func (p *patch) labels(was, is []string) {
	had, has := setOf(was), setOf(is)
	items := slices.DeleteFunc(elements(p.get("labels")), func(raw string) bool {
		label, _ := scalar(raw)
		return had[label] && !has[label]
	})
	for _, label := range is {
		if !had[label] {
			items = append(items, bead.EncodeJSON(label))
		}
	}
	p.list("labels", items)
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func (p *patch) edges(was, is *bead.Bead) {
	wanted := make(map[string]bead.Edge, len(is.Edges))
	for _, edge := range is.Edges {
		wanted[edge.Target] = edge
	}
	var items []string
	written := map[string]bool{}
	for _, raw := range elements(p.get("dependencies")) {
		edge, usable := new(decoder).edge(raw)
		now, kept := wanted[edge.Target]
		switch {
		case !usable || written[edge.Target]:
			items = append(items, raw)
		case kept: // If the target is not kept, every edge to it is dropped, or a duplicate would take the first one's place.
			written[edge.Target] = true
			items = append(items, formatEdge(is.ID, raw, edge, now))
		}
	}
	for _, edge := range is.Edges {
		if !written[edge.Target] {
			items = append(items, formatEdge(is.ID, "", bead.Edge{}, edge))
		}
	}
	before := p.get("dependencies")
	p.list("dependencies", items)
	if p.get("dependencies") == before {
		return
	}
	p.count("dependency_count", blockers(was), blockers(is))
	if p.get("parent") != "" {
		p.text("parent", was.Parent(), is.Parent())
	}
}

// blockers is what bd calls dependency_count.
func blockers(b *bead.Bead) (n int) {
	for _, edge := range b.Edges {
		if edge.Type == bead.Blocks {
			n++
		}
	}
	return n
}

func formatEdge(beadID, raw string, was, is bead.Edge) string {
	p := patch{object: parseObject(nil, raw), order: edgeKeys}
	if raw == "" {
		p.text("issue_id", "", beadID)
	}
	p.text("depends_on_id", was.Target, is.Target)
	p.text("type", string(was.Type), string(is.Type))
	p.time("created_at", was.CreatedAt, is.CreatedAt)
	p.text("created_by", was.CreatedBy, is.CreatedBy)
	p.text("metadata", was.Metadata, is.Metadata)
	if !p.changed {
		return raw
	}
	return p.String()
}

// comments adds and removes comments. A comment is never edited, and files repeat or omit ids, so a comment is
// identified by its author, text and time.
func (p *patch) comments(is *bead.Bead) {
	type commentKey struct {
		author, text string
		at           int64
	}
	keyOf := func(c bead.Comment) commentKey { return commentKey{c.Author, c.Text, c.CreatedAt.UnixMicro()} }
	wanted, written := map[commentKey]int{}, map[commentKey]int{}
	for _, comment := range is.Comments {
		wanted[keyOf(comment)]++
	}
	had := 0
	items := slices.DeleteFunc(elements(p.get("comments")), func(raw string) bool {
		comment, usable := new(decoder).comment(raw)
		if !usable {
			return false
		}
		had++
		written[keyOf(comment)]++
		return written[keyOf(comment)] > wanted[keyOf(comment)]
	})
	for _, comment := range is.Comments {
		written[keyOf(comment)]--
		if written[keyOf(comment)] < 0 {
			at := len(items) // A comment from another clone may be older than the last one here.
			for ; at > 0; at-- {
				if earlier, _ := new(decoder).comment(items[at-1]); comment.CreatedAt.IsZero() || !earlier.CreatedAt.After(comment.CreatedAt) {
					break
				}
			}
			items = slices.Insert(items, at, formatComment(is.ID, comment))
		}
	}
	p.list("comments", items)
	p.count("comment_count", had, len(is.Comments))
}

func formatComment(beadID string, c bead.Comment) string {
	p := patch{order: commentKeys}
	// Older versions of bd read only numbers here.
	if n, err := strconv.Atoi(c.ID); err == nil && strconv.Itoa(n) == c.ID {
		p.set("id", c.ID)
	} else {
		p.text("id", "", c.ID)
	}
	p.text("issue_id", "", beadID)
	p.set("author", bead.EncodeJSON(c.Author))
	p.set("text", bead.EncodeJSON(c.Text))
	p.time("created_at", time.Time{}, c.CreatedAt)
	return p.String()
}
