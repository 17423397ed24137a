package bead

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// A matrix is a bead that stands for its children, one for each combination of its values. It is never
// ready or dispatched, and it is closed exactly when none of them is live.
// Since these are ordinary beads, bd can read them, and readiness, scopes, canceling and the inbox need no new case.

// What the matrices of one request may come to in all. Each child has a copy of its entry's texts.
const (
	MaxExpanded      = 50_000
	MaxExpandedBytes = 64 << 20
)

func (d *Draft) checkParams() error {
	if err := d.Params.Check(); err != nil || d.Matrix == nil {
		return problem.Under(err, "params")
	}
	if ParseType(d.Type) == Epic {
		return problem.Invalidf("an epic is given to no worker, so it cannot have a matrix: put one on a task under it").At("matrix")
	}
	return problem.Under(d.Matrix.Check(d.Params), "matrix")
}

// CheckExpansion refuses drafts whose matrices have too many children in all, before any is made. It names a draft by its index.
func CheckExpansion(drafts []Draft, limit int) error {
	children, bytes := 0, 0
	for i, d := range drafts {
		if d.Matrix == nil {
			continue
		}
		if err := d.checkParams(); err != nil {
			return problem.Under(err, i)
		}
		size := d.Matrix.Size()
		children += size
		for _, values := range d.Matrix {
			bytes += len(EncodeJSON(values)) * (size / len(values))
		}
		d.Matrix = nil
		bytes += size * len(EncodeJSON(d))
		switch {
		case children > limit:
			return problem.Invalidf("this brings the matrices to %d combinations, and at most %d can be filed at once", children, limit).At(i, "matrix")
		case bytes > MaxExpandedBytes:
			return problem.Invalidf("each combination gets a copy of the entry's texts and values, which would be over %d MiB in all", MaxExpandedBytes>>20).At(i, "matrix")
		}
	}
	return nil
}

// Children gives a draft for each combination of the matrix, if there is one. The draft must have its id, and have passed CheckExpansion.
func (d *Draft) Children() (children []Draft, err error) {
	if d.Matrix == nil {
		return nil, nil
	}
	child := *d
	child.Matrix, child.Parent, child.Blocks = nil, d.ID, nil
	child.Dependencies = slices.DeleteFunc(slices.Clone(d.Dependencies), func(dep Dependency) bool { return ParseEdgeType(dep.Type) == ParentChild })
	for _, values := range d.Matrix.Combinations() {
		child.ID = d.ID + "." + values.Slug()
		if len(child.ID) > MaxIDBytes {
			return nil, problem.Invalidf("the ids of its combinations would have more than %d bytes: shorten this one", MaxIDBytes).At("id")
		}
		child.Title = problem.Clean(d.Title, MaxTitleBytes/2) + " (" + problem.Clean(values.Describe(), MaxTitleBytes/4) + ")"
		child.Params = values
		maps.Copy(child.Params, d.Params)
		children = append(children, child)
	}
	return children, nil
}

// Expand puts after each of a plan's drafts the children of its matrix, and gives for each result the index of the draft that it came from.
// A draft that has a matrix must have its id.
func Expand(drafts []Draft, limit int) (expanded []Draft, origins []int, err error) {
	if err := CheckExpansion(drafts, limit); err != nil {
		return nil, nil, err
	}
	taken := make(map[string]bool, len(drafts))
	for i := range drafts {
		taken[drafts[i].ID] = true
	}
	for i := range drafts {
		children, err := drafts[i].Children()
		if err != nil {
			return nil, nil, problem.Under(err, i)
		}
		expanded, origins = append(expanded, drafts[i]), append(origins, i)
		for _, child := range children {
			if taken[child.ID] {
				return nil, nil, problem.Invalidf("one of its combinations has the id %s, and so has another bead of the plan", child.ID).At(i, "matrix")
			}
			taken[child.ID] = true
			expanded, origins = append(expanded, child), append(origins, i)
		}
	}
	return expanded, origins, nil
}

// MatrixComplete reports whether the bead is a matrix that is due to close.
func (t *Tracked) MatrixComplete() bool {
	return t.IsMatrix && t.Status.Live() && t.LiveChild == "" && !t.Hold.NeedsApproval() && !t.Withdrawn()
}

// FollowChildren closes a matrix that has no live child, and reopens one that has. One that was rejected stays closed.
func (t *Tracked) FollowChildren(now time.Time) {
	switch {
	case t.MatrixComplete():
		t.SetStatus(Closed, now)
		t.CloseReason = "all its combinations are closed"
	case t.IsMatrix && t.Status == Closed && t.LiveChild != "" && !t.Hold.NeedsApproval():
		t.SetStatus(Open, now)
	}
}

// FollowKind restarts a bead whose entry has gained or lost its matrix, since any earlier or running attempt did different work.
func (t *Tracked) FollowKind(before *Tracked, now time.Time) {
	switch {
	case t.IsMatrix == before.IsMatrix:
	case t.Status == Closed && !t.Hold.NeedsApproval(), t.Hold.Kind == HoldFailed:
		t.SetStatus(Open, now)
	case t.Busy():
		t.Interrupt()
	}
}

func (t *Tracked) matrixError() error {
	return conflict("open_children", "%s is a matrix, and closes by itself when its combinations have, such as %s: close those, or take their values out", t.ID, t.LiveChild)
}

// CheckReopenable refuses a matrix that would only close again.
func (t *Tracked) CheckReopenable() error {
	if t.IsMatrix && t.Status == Closed && !t.Hold.NeedsApproval() {
		return problem.Invalidf("%s is a matrix, and is open only while one of its combinations is: use heddle rerun", t.ID)
	}
	return nil
}

// formerMatrix marks the edge from a combination to the matrix that no longer has its values. Its type is one that bd knows, and that blocks nothing.
var formerMatrix = Edge{Type: "related", Metadata: `{"matrix":"former"}`}

// ToFormerMatrix reports whether the edge leads from a combination to the matrix that it has left.
func (e Edge) ToFormerMatrix() bool {
	return e.Type == formerMatrix.Type && string(CanonicalJSON([]byte(e.Metadata))) == formerMatrix.Metadata
}

// LeftMatrix reports whether the bead is a combination that its matrix no longer has.
func (b *Bead) LeftMatrix() bool { return slices.ContainsFunc(b.Edges, Edge.ToFormerMatrix) }

// LeaveMatrix takes a combination out of its matrix, which then neither waits for it nor passes its result on.
func (b *Bead) LeaveMatrix(by string, now time.Time) {
	b.PutEdge(Edge{Target: b.Parent(), Type: formerMatrix.Type, Metadata: formerMatrix.Metadata, CreatedAt: now, CreatedBy: by})
}

// rejoinMatrix undoes LeaveMatrix for a combination that is planned again, and reports whether there was anything to undo.
func (b *Bead) rejoinMatrix(planned *Bead) bool {
	if !slices.ContainsFunc(b.Edges, func(e Edge) bool { return e.Target == planned.Parent() && e.ToFormerMatrix() }) {
		return false
	}
	b.PutEdge(Edge{Target: planned.Parent(), Type: ParentChild, CreatedAt: planned.CreatedAt, CreatedBy: planned.CreatedBy})
	return true
}

// setParams replaces the bead's parameters, unless values is nil.
func (b *Bead) setParams(values param.Values) error {
	switch {
	case values == nil:
		return nil
	case b.IsMatrix:
		return problem.Invalidf("%s is a matrix, and each of its combinations has its own parameters: change its entry, or theirs", b.ID).At("params")
	}
	b.Params = values.Set()
	return problem.Under(values.Check(), "params")
}

// FormerOrPresentMatrix gives the id of the bead that would be its matrix if it is a combination, or "".
func (b *Bead) FormerOrPresentMatrix() string {
	for _, e := range b.Edges {
		if (e.Type == ParentChild || e.ToFormerMatrix()) && strings.HasPrefix(b.ID, e.Target+".") {
			return e.Target
		}
	}
	return ""
}

// CheckAxes refuses new parameters for a combination that change one of the values that its id stands for.
func (b *Bead) CheckAxes(matrix *Bead, values param.Values) error {
	if !matrix.IsMatrix {
		return nil
	}
	own, shared := b.Params.Values(), matrix.Params.Values()
	for _, name := range own.Names() {
		if values[name] != own[name] && shared[name] == "" && param.SlugMayName(strings.TrimPrefix(b.ID, matrix.ID+"."), name) {
			return problem.Invalidf("%s stands for its value of %s, which is an axis of the matrix %s: edit the matrix instead, and apply it", b.ID, name, matrix.ID).At("params", name)
		}
	}
	return nil
}

// ByCreation orders beads as their plan or their matrix listed them.
func ByCreation(a, b *Tracked) int {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
}
