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

// Proposal is the outcome of a planner's answer, as of when it was accepted. It is stored in this form.
type Proposal struct {
	Summary string   `json:"summary,omitempty"`
	Beads   []Listed `json:"beads,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Shape is that of the plan's beads, or of a replan's once it is applied. Before is set for a replan.
	Shape    audit.Shape     `json:"shape"`
	Before   *audit.Shape    `json:"before,omitempty"`
	Findings []audit.Finding `json:"findings,omitempty"`
	Notes    []string        `json:"notes,omitempty"`
}

// Listed names a bead of a plan.
type Listed struct {
	ID string `json:"id"`
	// Existing is true of a bead that was there already, and that the plan does not hold.
	Existing bool `json:"existing,omitempty"`
}

// IDs lists the plan's beads, in its order.
func (p *Proposal) IDs() []string {
	ids := make([]string, len(p.Beads))
	for i, b := range p.Beads {
		ids[i] = b.ID
	}
	return ids
}

// PlannedBead is a bead of a plan, as it stands now.
type PlannedBead struct {
	Listed
	Title              string   `json:"title"`
	Type               string   `json:"type"`
	Priority           int      `json:"priority"`
	Parent             string   `json:"parent,omitempty"`
	Labels             []string `json:"labels,omitempty"`
	DependsOn          []string `json:"dependsOn,omitempty"`
	Description        string   `json:"description,omitempty"`
	AcceptanceCriteria string   `json:"acceptanceCriteria,omitempty"`
	// Remark says what sets it apart from a bead that is held with the plan and then runs, or "".
	Remark string `json:"remark,omitempty"`
}

// Describe gives one of the plan's beads.
func (s Standing) Describe(l Listed, t *bead.Tracked, now time.Time) PlannedBead {
	p := PlannedBead{
		Listed: l, Title: t.Title, Type: string(t.Type), Priority: t.Priority, Parent: t.Parent(), Labels: t.Labels,
		DependsOn: t.Awaited(), Description: t.Description, AcceptanceCriteria: t.AcceptanceCriteria,
	}
	switch {
	case t.Status == bead.Tombstone:
		p.Remark = "deleted"
	case l.Existing && t.Status.Live():
		p.Remark = "there already"
	case t.WasRejected():
		p.Remark = "rejected"
	case !t.Status.Live():
		p.Remark = string(t.Status)
	case !slices.ContainsFunc(s.Members, func(member *bead.Tracked) bool { return member.ID == t.ID }):
		p.Remark = "now in a later plan"
	case t.Assignee != "":
		p.Remark = "assigned to " + t.Assignee
	case t.DeferUntil.After(now):
		p.Remark = "deferred until " + problem.Time(t.DeferUntil)
	case t.Hold.Kind != bead.HoldApproval && s.Bead.Status.Live():
		p.Remark = "approved by itself"
	}
	return p
}

// IsEmpty reports whether there is nothing to approve.
func (p *Proposal) IsEmpty() bool {
	return len(p.Changes) == 0 && !slices.ContainsFunc(p.Beads, func(b Listed) bool { return !b.Existing })
}

const foundNothing = "its planner found nothing to add or change"

// Describe says what approving it would do, given how many of its beads are still held.
func (p *Proposal) Describe(held int) string {
	switch {
	case p.IsEmpty():
		return foundNothing
	case p.Before != nil:
		return fmt.Sprintf("its planner would change %s, and the width would go from %d to %d", countBeads(len(p.Changes)), p.Before.Width, p.Shape.Width)
	case len(p.Changes) > 0:
		return fmt.Sprintf("it holds %s until it is approved, and would give %s new prerequisites", countBeads(held), countBeads(len(p.Changes)))
	}
	return fmt.Sprintf("it holds %s until it is approved", countBeads(held))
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

// HoldReason returns the reason for which a plan's beads are held.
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

// Reusable reports whether a repeated request gets this plan, in place of a new one.
// If the request wants a fresh answer, it gets only a plan whose planner has yet to give one.
func (s Standing) Reusable(wantsFresh bool) bool {
	switch s.State() {
	case Planning:
		return true
	case AwaitingApproval, Empty:
		return !wantsFresh
	case Approved:
		return !wantsFresh && (len(s.Members) == 0 || slices.ContainsFunc(s.Members, func(t *bead.Tracked) bool { return t.Status != bead.Tombstone }))
	default:
		return false
	}
}
