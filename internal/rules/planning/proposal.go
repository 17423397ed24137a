package planning

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Proposal is what a planner's answer came to, when it was taken. It is stored in this form.
type Proposal struct {
	Summary string        `json:"summary,omitempty"`
	Beads   []PlannedBead `json:"beads,omitempty"`
	Changes []Change      `json:"changes,omitempty"`
	// Shape is that of the plan's beads, or of a replan's once it is applied. Before is set for a replan.
	Shape    audit.Shape     `json:"shape"`
	Before   *audit.Shape    `json:"before,omitempty"`
	Findings []audit.Finding `json:"findings,omitempty"`
	Notes    []string        `json:"notes,omitempty"`
}

// PlannedBead is a bead of a plan.
type PlannedBead struct {
	ID                 string   `json:"id"`
	Title              string   `json:"title"`
	Type               string   `json:"type"`
	Priority           int      `json:"priority"`
	Parent             string   `json:"parent,omitempty"`
	Labels             []string `json:"labels,omitempty"`
	DependsOn          []string `json:"dependsOn,omitempty"`
	AcceptanceCriteria string   `json:"acceptanceCriteria,omitempty"`
	// Existing is true of a bead that was there already, and that the plan leaves as it is.
	Existing bool `json:"existing,omitempty"`
}

// PlannedBeadOf describes a bead as it stands.
func PlannedBeadOf(t *bead.Tracked, action Action) PlannedBead {
	p := PlannedBead{
		ID: t.ID, Title: t.Title, Type: string(t.Type), Priority: t.Priority, Parent: t.Parent(), Labels: t.Labels,
		AcceptanceCriteria: t.AcceptanceCriteria, Existing: action == Keep,
	}
	for _, e := range t.Edges {
		if e.Type.Waits() {
			p.DependsOn = append(p.DependsOn, e.Target)
		}
	}
	return p
}

// IsEmpty reports whether there is nothing to approve.
func (p *Proposal) IsEmpty() bool {
	return len(p.Changes) == 0 && !slices.ContainsFunc(p.Beads, func(b PlannedBead) bool { return !b.Existing })
}

const foundNothing = "its planner found nothing to add or change"

// Describe says what approving it would do, given how many of its beads are still held.
func (p *Proposal) Describe(held int) string {
	switch {
	case p.IsEmpty():
		return foundNothing
	case p.Before != nil:
		return fmt.Sprintf("its planner would change %s, and the width would go from %d to %d", countBeads(len(p.Changes)), p.Before.Width, p.Shape.Width)
	}
	return fmt.Sprintf("its planner filed %s, held until the plan is approved", countBeads(held))
}

func countBeads(n int) string {
	if n == 1 {
		return "1 bead"
	}
	return fmt.Sprintf("%d beads", n)
}

// Conclude ends the planner's attempt, whose answer was taken. The plan's bead is held for approval, or closed if there is nothing to approve.
func Conclude(plan *bead.Tracked, empty bool, now time.Time) {
	if empty {
		plan.SetStatus(bead.Closed, now)
		plan.CloseReason = foundNothing
		return
	}
	plan.HoldForApproval("its planner has answered", now)
}

// HoldReason is that of each bead that the plan files.
func HoldReason(planID string) string { return "it is part of the plan " + planID }

// CheckFindings refuses an answer that leaves one of the beads such that it would never be dispatched. Lesser findings are for whoever approves it to weigh.
func CheckFindings(findings []audit.Finding, own func(id string) bool) error {
	var reasons []string
	for _, f := range findings {
		if f.Never && slices.ContainsFunc(f.BeadIDs(), own) {
			reasons = append(reasons, f.String())
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return problem.Invalidf("%s", strings.Join(reasons, "; and "))
}

// State is how far a plan has come.
type State string

// The states.
const (
	Planning         State = "planning"
	Failed           State = "failed"
	AwaitingApproval State = "awaiting-approval"
	Approved         State = "approved"
	Rejected         State = "rejected"
	Empty            State = "empty"
)

// Standing is what a plan's state follows from.
type Standing struct {
	Bead     *bead.Tracked // the one that stands for the plan
	Proposal *Proposal     // nil until an answer is taken
	Approved bool          // as a whole
	Members  []*bead.Tracked
}

// Held lists the plan's beads that still await approval.
func (s Standing) Held() []*bead.Tracked {
	return slices.DeleteFunc(slices.Clone(s.Members), func(t *bead.Tracked) bool { return !t.Status.Live() || t.Hold.Kind != bead.HoldApproval })
}

// State counts a plan whose beads were all decided one by one as approved, if any of them was.
func (s Standing) State() State {
	live, held := s.Bead.Status.Live(), s.Bead.Hold.Kind == bead.HoldApproval
	switch {
	case live && !held && s.Bead.Status == bead.Blocked:
		return Failed
	case live && !held:
		return Planning
	case s.Proposal == nil:
		return Rejected
	case s.Proposal.IsEmpty():
		return Empty
	case live && len(s.Proposal.Changes)+len(s.Held()) > 0:
		return AwaitingApproval
	case s.Approved, live && slices.ContainsFunc(s.Members, func(t *bead.Tracked) bool { return t.Status != bead.Tombstone && t.Hold.Kind != bead.HoldApproval }):
		return Approved
	}
	return Rejected
}

// Stands reports whether the plan makes another of the same request needless. A replan does only
// until its planner has answered, since the beads that it looked at go on changing.
func (s Standing) Stands(replan bool) bool {
	switch s.State() {
	case Planning:
		return true
	case AwaitingApproval, Empty:
		return !replan
	case Approved:
		return !replan && (len(s.Members) == 0 || slices.ContainsFunc(s.Members, func(t *bead.Tracked) bool { return t.Status != bead.Tombstone }))
	default:
		return false
	}
}
