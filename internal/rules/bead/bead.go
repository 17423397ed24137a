// Package bead owns what a bead is and the rules about it: when it is ready,
// which edges could never be satisfied, and what an edit, a claim or a close
// does. Values go in and decisions come out; it knows no SQL, HTTP or clock.
package bead

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Bead is a task in the graph, with the fields that bd's file gives it.
// A zero time means that there is none.
type Bead struct {
	ID       string
	Title    string
	Status   Status
	Type     Type
	Priority int // 0 is the most urgent
	Labels   []string
	// Unlisted is true of a pinned, ephemeral or history-less bead, which is never ready.
	Unlisted bool
	// Template is true of a pattern for other beads, which is never dispatched.
	Template bool
	// IsMatrix is true of a bead that stands for its children, and is never dispatched itself.
	IsMatrix bool
	Params   param.Set
	// Unreadable says what, in the bead's line, decides on its dispatch and could not be read. It becomes a hold.
	Unreadable string

	Description        string
	Design             string
	AcceptanceCriteria string
	Notes              string
	CloseReason        string
	ExternalRef        string
	SpecID             string
	// Metadata is other tools' data: a JSON object, unless a file brought something else.
	Metadata json.RawMessage `json:",omitempty"`

	Assignee         string
	Owner            string
	CreatedBy        string
	EstimatedMinutes *int

	CreatedAt  time.Time
	UpdatedAt  time.Time
	StartedAt  time.Time
	ClosedAt   time.Time
	DeferUntil time.Time
	DueAt      time.Time

	DeletedAt    time.Time
	DeletedBy    string
	DeleteReason string

	Edges    []Edge // at most one to each target
	Comments []Comment
}

// Edge leads from the bead that holds it to one that it waits on, or to its parent.
type Edge struct {
	Target    string
	Type      EdgeType
	Metadata  string // JSON text, as bd keeps it
	CreatedAt time.Time
	CreatedBy string
}

// MarkLength is the length of the hash that ends the id of a bead that a merge has renamed.
const MarkLength = 6

// Comment is a remark on a bead.
type Comment struct {
	ID        string
	Author    string
	Text      string
	CreatedAt time.Time
}

// Status is an open set: a file may bring any.
type Status string

// The statuses that Heddle gives a meaning.
const (
	Open       Status = "open"
	InProgress Status = "in_progress"
	Blocked    Status = "blocked"
	Deferred   Status = "deferred"
	Closed     Status = "closed"
	Pinned     Status = "pinned"
	Tombstone  Status = "tombstone"
)

// ParseStatus normalises a spelling such as "Open" or "In Progress".
func ParseStatus(s string) Status {
	folded := fold(s)
	if folded == "in-progress" || folded == "in progress" {
		return InProgress
	}
	return Status(folded)
}

// Known reports whether bd or Heddle gives the status a meaning.
func (s Status) Known() bool { return s == Tombstone || slices.Contains(settableStatuses, s) }

// Live reports whether a bead of this status can block another.
func (s Status) Live() bool { return s != Closed && s != Pinned && s != Tombstone }

// Type is an open set: a file may bring any.
type Type string

// The types that Heddle gives a meaning.
const (
	Task  Type = "task"
	Bug   Type = "bug"
	Chore Type = "chore"
	Epic  Type = "epic"
)

// PlanType is the type of the bead that stands for a plan, and that its planner's attempts belong to. Only Heddle makes one.
// It is no piece of the project's work, so the queries leave it out of lists, counts and the bd file.
const PlanType Type = "heddle:plan"

// IsPlan reports whether the bead stands for a plan.
func (b *Bead) IsPlan() bool { return b.Type == PlanType }

// CheckSettable refuses a type that only Heddle may give.
func (t Type) CheckSettable() error {
	if t == PlanType {
		return problem.Invalidf("the type %s is Heddle's own: use heddle plan", t).At("type")
	}
	return nil
}

// ParseType normalises a spelling such as "Bug". An empty one means a task.
func ParseType(s string) Type {
	if folded := fold(s); folded != "" {
		return Type(folded)
	}
	return Task
}

// otherTypes are those of bd's that are listed as ready, and that Heddle does not dispatch by default.
var otherTypes = []Type{Epic, "feature", "decision", "spike", "story", "milestone", "event", "convoy"}

// Known reports whether bd or Heddle gives the type a meaning.
func (t Type) Known() bool {
	return slices.Contains(defaultTypes, t) || slices.Contains(otherTypes, t) || slices.Contains(unlistedTypes, t) || t == PlanType
}

// EdgeType is an open set, of which four affect readiness.
type EdgeType string

// The edge types that Heddle gives a meaning.
const (
	Blocks            EdgeType = "blocks"
	ConditionalBlocks EdgeType = "conditional-blocks"
	WaitsFor          EdgeType = "waits-for"
	ParentChild       EdgeType = "parent-child"
	DiscoveredFrom    EdgeType = "discovered-from"
)

// ParseEdgeType normalises a spelling such as "Blocks". As in bd,
// "parent_child" is another type than "parent-child", and means nothing.
func ParseEdgeType(s string) EdgeType { return EdgeType(fold(s)) }

// Waits reports whether an edge of this type names a prerequisite.
func (t EdgeType) Waits() bool { return t == Blocks || t == ConditionalBlocks || t == WaitsFor }

// Structural reports whether an edge of this type affects readiness.
func (t EdgeType) Structural() bool { return t.Waits() || t == ParentChild }

func fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// Parent returns the target of the bead's first parent-child edge, or "".
func (b *Bead) Parent() string {
	for _, e := range b.Edges {
		if e.Type == ParentChild {
			return e.Target
		}
	}
	return ""
}

// Awaited lists the targets of the bead's edges to its prerequisites.
func (b *Bead) Awaited() (ids []string) {
	for _, e := range b.Edges {
		if e.Type.Waits() {
			ids = append(ids, e.Target)
		}
	}
	return ids
}

// Parents lists the targets of the bead's parent-child edges. Only a file can give it more than one.
func (b *Bead) Parents() (ids []string) {
	for _, e := range b.Edges {
		if e.Type == ParentChild {
			ids = append(ids, e.Target)
		}
	}
	return ids
}

// HasLabel reports whether the bead carries the label.
func (b *Bead) HasLabel(label string) bool { return slices.Contains(b.Labels, label) }
