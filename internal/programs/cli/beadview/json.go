// Package beadview owns how beads look: bd's JSON shapes, text for people, and
// drawings of the graph. It is given values and prints them; it calls no
// controller and knows no flag.
package beadview

import (
	"encoding/json"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Issue is a bead as bd prints it, under the file's names and without empty fields.
// The two times that every line should have are always there, as beads-mcp requires them.
type Issue struct {
	ID                 string          `json:"id"`
	Title              string          `json:"title"`
	Description        string          `json:"description,omitempty"`
	Design             string          `json:"design,omitempty"`
	AcceptanceCriteria string          `json:"acceptance_criteria,omitempty"`
	Notes              string          `json:"notes,omitempty"`
	Status             string          `json:"status"`
	Priority           int             `json:"priority"`
	Type               string          `json:"issue_type"`
	Assignee           string          `json:"assignee,omitempty"`
	Owner              string          `json:"owner,omitempty"`
	EstimatedMinutes   *int            `json:"estimated_minutes,omitempty"`
	CreatedAt          time.Time       `json:"created_at"`
	CreatedBy          string          `json:"created_by,omitempty"`
	UpdatedAt          time.Time       `json:"updated_at"`
	StartedAt          time.Time       `json:"started_at,omitzero"`
	ClosedAt           time.Time       `json:"closed_at,omitzero"`
	CloseReason        string          `json:"close_reason,omitempty"`
	DueAt              time.Time       `json:"due_at,omitzero"`
	DeferUntil         time.Time       `json:"defer_until,omitzero"`
	ExternalRef        string          `json:"external_ref,omitempty"`
	SpecID             string          `json:"spec_id,omitempty"`
	Metadata           json.RawMessage `json:"metadata,omitempty"`
	Labels             []string        `json:"labels,omitempty"`
	Parent             string          `json:"parent,omitempty"`

	// The rest are Heddle's own.
	Version    int64           `json:"version,omitempty"`
	LeaseUntil time.Time       `json:"lease_until,omitzero"`
	Attempts   int             `json:"attempts,omitempty"`
	PeerID     string          `json:"peer_id,omitempty"`
	ChangeID   string          `json:"change_id,omitempty"`
	RetryAt    time.Time       `json:"retry_at,omitzero"`
	Failure    string          `json:"failure,omitempty"`
	Hold       *client.Hold    `json:"hold,omitempty"`
	Output     json.RawMessage `json:"output,omitempty"`
	Params     client.Params   `json:"params,omitempty"`
	IsMatrix   bool            `json:"is_matrix,omitempty"`
}

// NewIssue renames a bead's fields.
func NewIssue(b client.Bead) Issue {
	return Issue{
		ID: b.ID, Title: b.Title, Status: b.Status, Priority: b.Priority, Type: b.Type, Labels: b.Labels, Parent: b.Parent,
		Description: b.Description, Design: b.Design, AcceptanceCriteria: b.AcceptanceCriteria, Notes: b.Notes,
		CloseReason: b.CloseReason, ExternalRef: b.ExternalRef, EstimatedMinutes: b.EstimatedMinutes, SpecID: b.SpecID, Metadata: b.Metadata,
		Assignee: b.Assignee, Owner: b.Owner, CreatedBy: b.CreatedBy,
		CreatedAt: b.CreatedAt.UTC(), UpdatedAt: b.UpdatedAt.UTC(), StartedAt: b.StartedAt.UTC(), ClosedAt: b.ClosedAt.UTC(),
		DueAt: b.DueAt.UTC(), DeferUntil: b.DeferUntil.UTC(), LeaseUntil: b.LeaseUntil.UTC(), RetryAt: b.RetryAt.UTC(),
		Version: b.Version, Attempts: b.Attempts, PeerID: b.PeerID, ChangeID: b.ChangeID, Failure: b.Failure, Hold: inUTC(b.Hold), Output: b.OutputJSON,
		Params: b.Params, IsMatrix: b.IsMatrix,
	}
}

func inUTC(hold *client.Hold) *client.Hold {
	if hold == nil {
		return nil
	}
	return &client.Hold{Kind: hold.Kind, Reason: hold.Reason, Since: hold.Since.UTC()}
}

// Listed is a bead in a list: with its edges and counts.
type Listed struct {
	Issue
	Dependencies    []Edge `json:"dependencies,omitempty"`
	DependencyCount int    `json:"dependency_count"`
	DependentCount  int    `json:"dependent_count"`
	CommentCount    int    `json:"comment_count"`
}

// Edge is a dependency as the file has it.
type Edge struct {
	IssueID   string    `json:"issue_id"`
	Target    string    `json:"depends_on_id"`
	Type      string    `json:"type"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	CreatedBy string    `json:"created_by,omitempty"`
	Metadata  string    `json:"metadata,omitempty"`
}

// NewListed gives the shape of `list` and `ready`.
func NewListed(b client.Bead) Listed {
	listed := Listed{Issue: NewIssue(b), DependentCount: b.DependentCount, CommentCount: b.CommentCount}
	for _, d := range b.Dependencies {
		listed.Dependencies = append(listed.Dependencies, Edge{b.ID, d.ID, d.Type, d.CreatedAt.UTC(), d.CreatedBy, d.Metadata})
		if bead.EdgeType(d.Type) == bead.Blocks {
			listed.DependencyCount++
		}
	}
	return listed
}

// Blocked is a bead with what blocks it.
type Blocked struct {
	Issue
	BlockedByCount int      `json:"blocked_by_count"`
	BlockedBy      []string `json:"blocked_by"`
}

// NewBlocked gives the shape of `blocked`.
func NewBlocked(b client.Bead) Blocked { return Blocked{NewIssue(b), len(b.BlockedBy), b.BlockedBy} }

// Linked is the bead at the other end of an edge.
type Linked struct {
	Issue
	DependencyType string `json:"dependency_type"`
}

// Dependencies pairs the beads that b has an edge to with each edge's type.
func Dependencies(b client.Bead, targets []client.Bead) []Linked {
	return lists.Map(targets, func(target client.Bead) Linked { return Linked{NewIssue(target), EdgeType(b, target.ID)} })
}

// Dependents pairs the beads that have an edge to b with each edge's type.
func Dependents(b client.Bead, holders []client.Bead) []Linked {
	return lists.Map(holders, func(holder client.Bead) Linked { return Linked{NewIssue(holder), EdgeType(holder, b.ID)} })
}

// EdgeType returns the type of holder's edge to target, or "" if it has none.
func EdgeType(holder client.Bead, target string) string {
	for _, d := range holder.Dependencies {
		if d.ID == target {
			return d.Type
		}
	}
	return ""
}

// Comment is a comment as the file has it.
type Comment struct {
	ID        string    `json:"id"`
	IssueID   string    `json:"issue_id"`
	Author    string    `json:"author"`
	Text      string    `json:"text"`
	CreatedAt time.Time `json:"created_at,omitzero"`
}

// Comments gives the shape of `comments`.
func Comments(id string, comments ...client.Comment) []Comment {
	return lists.Map(comments, func(c client.Comment) Comment { return Comment{c.ID, id, c.Author, c.Text, c.CreatedAt.UTC()} })
}

// Shown is a bead with its edges and comments, as `show` prints it.
type Shown struct {
	Issue
	Dependencies []Linked  `json:"dependencies,omitempty"`
	Dependents   []Linked  `json:"dependents,omitempty"`
	Comments     []Comment `json:"comments,omitempty"`
	// Absent are its edges to beads that are deleted, external or were never imported.
	Absent []Edge `json:"absent_dependencies,omitempty"`
	// Change is the latest that its attempts have made.
	Change *client.Change `json:"change,omitempty"`
	// Plan is set for the bead that stands for one.
	Plan *client.PlanProposal `json:"plan,omitempty"`
	// Peer is the one that it has now, if any. The JSON has only its id.
	Peer *client.Peer `json:"-"`
	// Usage is nil if its workers report none and no budget applies.
	Usage *client.Usage `json:"usage,omitempty"`
	// Files are the folders that hold what it left.
	Files []client.FileFolder `json:"files,omitempty"`
	// FilesElsewhere says that its files are on another controller.
	FilesElsewhere bool `json:"files_elsewhere,omitempty"`

	EpicTotalChildren  *int  `json:"epic_total_children,omitempty"`
	EpicClosedChildren *int  `json:"epic_closed_children,omitempty"`
	EpicCloseable      *bool `json:"epic_closeable,omitempty"`
}

// NewShown gives the shape of `show`.
func NewShown(b client.Bead, targets, holders []client.Bead, comments []client.Comment) Shown {
	shown := Shown{Issue: NewIssue(b), Dependencies: Dependencies(b, targets), Dependents: Dependents(b, holders), Comments: Comments(b.ID, comments...)}
	shown.Absent = absentEdges(b, targets)
	var children, closed int
	for _, d := range shown.Dependents {
		if bead.EdgeType(d.DependencyType) == bead.ParentChild {
			children++
			if !bead.Status(d.Status).Live() {
				closed++
			}
		}
	}
	if (bead.Type(b.Type) == bead.Epic || b.IsMatrix) && children > 0 {
		shown.EpicTotalChildren, shown.EpicClosedChildren, shown.EpicCloseable = &children, &closed, new(children == closed)
	}
	return shown
}
