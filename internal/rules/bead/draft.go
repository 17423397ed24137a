package bead

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"math/big"
	"strings"
	"time"
	"unicode"

	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Draft is a bead as someone asks for it: in a request, a plan or a worker's
// result. A plan's drafts are stored in this form.
type Draft struct {
	ID                 string          `json:"id,omitempty"`
	Title              string          `json:"title"`
	Type               string          `json:"type,omitempty"`
	Priority           *int            `json:"priority,omitempty"`
	Labels             []string        `json:"labels,omitempty"`
	Parent             string          `json:"parent,omitempty"`
	InheritLabels      *bool           `json:"inheritLabels,omitempty"`
	Dependencies       []Dependency    `json:"dependencies,omitempty"`
	DependsOn          []string        `json:"dependsOn,omitempty"`
	Blocks             []string        `json:"blocks,omitempty"`
	Description        string          `json:"description,omitempty"`
	Design             string          `json:"design,omitempty"`
	AcceptanceCriteria string          `json:"acceptanceCriteria,omitempty"`
	Notes              string          `json:"notes,omitempty"`
	ExternalRef        string          `json:"externalRef,omitempty"`
	SpecID             string          `json:"specId,omitempty"`
	Metadata           json.RawMessage `json:"metadata,omitempty"`
	Params             param.Values    `json:"params,omitempty"`
	Matrix             param.Matrix    `json:"matrix,omitempty"`
	Assignee           string          `json:"assignee,omitempty"`
	Owner              string          `json:"owner,omitempty"`
	EstimatedMinutes   *int            `json:"estimatedMinutes,omitempty"`
	DeferUntil         time.Time       `json:"deferUntil,omitzero"`
	DueAt              time.Time       `json:"dueAt,omitzero"`
}

// Dependency is an edge as someone asks for it.
type Dependency struct {
	ID       string `json:"id"`
	Type     string `json:"type,omitempty"`
	Metadata string `json:"metadata,omitempty"`
}

// Edge checks the dependency and makes its edge.
func (d Dependency) Edge(by string, now time.Time) (Edge, error) {
	e := Edge{Target: d.ID, Type: ParseEdgeType(d.Type), Metadata: d.Metadata, CreatedAt: now, CreatedBy: by}
	if e.Type == "" {
		e.Type = Blocks
	}
	switch {
	case d.ID == "" || len(d.ID) > MaxIDBytes:
		return e, problem.Invalidf("an edge needs the id of its target, of at most %d bytes", MaxIDBytes)
	case len(e.Type) > MaxLabelBytes:
		return e, problem.Invalidf("an edge's type may have at most %d bytes", MaxLabelBytes)
	case e.Type == ParentChild && External(d.ID):
		return e, problem.Invalidf("a parent must be a bead of this project")
	case len(d.Metadata) > MaxMetadataBytes:
		return e, problem.Invalidf("an edge's metadata may have at most %d bytes", MaxMetadataBytes)
	case d.Metadata != "" && !json.Valid([]byte(d.Metadata)):
		return e, problem.Invalidf("an edge's metadata must be JSON text")
	}
	return e, nil
}

// dependencies lists every edge that the draft asks for, and where it does.
func (d *Draft) dependencies(yield func(Dependency, []any) bool) {
	if d.Parent != "" && !yield(Dependency{ID: d.Parent, Type: string(ParentChild)}, []any{"parent"}) {
		return
	}
	for i, dep := range d.Dependencies {
		if !yield(dep, []any{"dependencies", i}) {
			return
		}
	}
	for i, id := range d.DependsOn {
		if !yield(Dependency{ID: id}, []any{"dependsOn", i}) {
			return
		}
	}
}

// Where returns the field in which the draft asks for an edge to the target.
func (d *Draft) Where(target string) []any {
	for dep, field := range d.dependencies {
		if dep.ID == target {
			return field
		}
	}
	return nil
}

// Build checks the draft and makes an open bead of it. Its id may still be empty.
func (d *Draft) Build(by string, now time.Time) (Bead, error) {
	b := Bead{
		ID: d.ID, Title: d.Title, Status: Open, Type: ParseType(d.Type), Priority: DefaultPriority,
		Description: d.Description, Design: d.Design, AcceptanceCriteria: d.AcceptanceCriteria, Notes: d.Notes,
		ExternalRef: d.ExternalRef, SpecID: d.SpecID, Assignee: d.Assignee, Owner: d.Owner, CreatedBy: by,
		EstimatedMinutes: d.EstimatedMinutes, CreatedAt: now, UpdatedAt: now, DeferUntil: d.DeferUntil, DueAt: d.DueAt,
		Params: d.Params.Set(), IsMatrix: d.Matrix != nil,
	}
	set(&b.Priority, d.Priority)
	if err := d.check(b.Priority); err != nil {
		return b, err
	}
	if err := b.EditMetadata(d.Metadata, nil); err != nil {
		return b, problem.Under(err, "metadata")
	}
	b.AddLabels(d.Labels...)
	types := map[string]EdgeType{}
	for dep, field := range d.dependencies {
		edge, err := dep.Edge(by, now)
		if err != nil {
			return b, problem.Under(err, field...)
		}
		if earlier, twice := types[edge.Target]; !twice {
			types[edge.Target] = edge.Type
			b.Edges = append(b.Edges, edge)
		} else if earlier != edge.Type {
			return b, twoEdges(cmp.Or(d.ID, "the new bead"), edge, earlier).At(field...)
		}
	}
	return b, nil
}

func twoEdges(id string, edge Edge, earlier EdgeType) *problem.Error {
	if earlier == ParentChild && edge.Type.Waits() {
		return waitsOnParent(id, edge.Target)
	}
	return problem.Invalidf("there can be one edge to %s, not both %s and %s", edge.Target, earlier, edge.Type)
}

func (d *Draft) check(priority int) error {
	if d.ID != "" {
		if len(d.ID) > MaxIDBytes || External(d.ID) || d.ID == "." || d.ID == ".." || strings.ContainsFunc(d.ID, unfitForID) {
			return problem.Invalidf("%.300q cannot be an id: use at most %d bytes, with no spaces or slashes", d.ID, MaxIDBytes).At("id")
		}
	}
	if priority < 0 || priority > LeastUrgent {
		return problem.Invalidf("must be from 0 to %d", LeastUrgent).At("priority")
	}
	return cmp.Or(ParseType(d.Type).CheckSettable(), checkTitle(d.Title), checkLabels(d.Labels), d.checkParams())
}

func unfitForID(r rune) bool { return r == '/' || unicode.IsSpace(r) || !unicode.IsPrint(r) }

func checkTitle(title string) error {
	switch {
	case strings.TrimSpace(title) == "":
		return problem.Invalidf("a bead needs a title").At("title")
	case len(title) > MaxTitleBytes:
		return problem.Invalidf("a title may have at most %d bytes; put the rest in the description", MaxTitleBytes).At("title")
	}
	return nil
}

func checkLabels(labels []string) error {
	if len(labels) > MaxLabels {
		return problem.Invalidf("a bead may have at most %d labels", MaxLabels).At("labels")
	}
	for _, label := range labels {
		if strings.TrimSpace(label) == "" || len(label) > MaxLabelBytes {
			return problem.Invalidf("a label must have from 1 to %d bytes", MaxLabelBytes).At("labels")
		}
	}
	return nil
}

// DiffEdges compares two versions of a bead's edges. One that changed its type is in both results.
func DiffEdges(before, after []Edge) (added, removed []Edge) {
	missing := func(edges, from []Edge) (lacking []Edge) {
		byTarget := make(map[string]Edge, len(from))
		for _, e := range from {
			byTarget[e.Target] = e
		}
		for _, e := range edges {
			if !byTarget[e.Target].Same(e) {
				lacking = append(lacking, e)
			}
		}
		return lacking
	}
	return missing(after, before), missing(before, after)
}

// HashID makes an id of the prefix and a few base-36 characters of the seed's hash.
func HashID(prefix, seed string, length int) string {
	sum := sha256.Sum256([]byte(seed))
	digits := new(big.Int).SetBytes(sum[:]).Text(36)
	return prefix + "-" + digits[len(digits)-length:]
}

// TitleID is the id of a bead that is known by its title, whatever its case and spacing.
func TitleID(prefix, title string) string {
	return HashID(prefix, strings.Join(strings.Fields(strings.ToLower(title)), " "), 8)
}

var prefixed = lazyregexp.New(`^([A-Za-z0-9][A-Za-z0-9._-]{0,62})-[^-]+$`)

// CommonPrefix returns the prefix that most of the ids share, or "". The id of a matrix's child, such as train.rate-1, has no prefix of its own.
func CommonPrefix(ids []string) string {
	counts, best := map[string]int{}, ""
	known := make(map[string]bool, len(ids))
	for _, id := range ids {
		known[id] = true
	}
	for _, id := range ids {
		if m := prefixed().FindStringSubmatch(id); m != nil && !extendsAny(m[1], known) {
			counts[m[1]]++
			if counts[m[1]] > counts[best] {
				best = m[1]
			}
		}
	}
	return best
}

// extendsAny reports whether the text is one of the ids, then a dot, then more.
func extendsAny(text string, ids map[string]bool) bool {
	for i := range text {
		if text[i] == '.' && ids[text[:i]] {
			return true
		}
	}
	return false
}
