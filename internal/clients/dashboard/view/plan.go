package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/planning"
)

// Plan is the page of a plan or a replan. b is the bead that stands for it.
func Plan(b BeadData, p client.PlanProposal) Page {
	return Page{title: p.ID, section: "/projects", live: true, body: planBody(b, p)}
}

// RequestedPlanPath is where a person goes who has just asked for the plan.
func RequestedPlanPath(project string, p client.PlanProposal) string {
	return BeadPath(project, p.ID) + when(p.Repeated, "?repeated=yes")
}

func planState(p client.PlanProposal) planning.State { return planning.State(p.State) }

func planStatus(p client.PlanProposal) status {
	tones := map[planning.State]tone{planning.Planning: running, planning.Failed: failed, planning.AwaitingApproval: warning, planning.Approved: done, planning.Rejected: halted}
	if planState(p) == planning.Planning && p.PeerID == "" {
		return status{ready, "Waiting for its planner"}
	}
	return status{cmp.Or(tones[planState(p)], idle), plain(p.State)}
}

func planChoices(p client.PlanProposal) choices {
	state := planState(p)
	return choices{
		approve: state == planning.AwaitingApproval,
		retry:   state == planning.Failed,
		reject:  state == planning.AwaitingApproval || unanswered(p),
	}
}

// unanswered reports whether the plan still lacks an answer from its planner that could be taken.
func unanswered(p client.PlanProposal) bool {
	return planState(p) == planning.Planning || planState(p) == planning.Failed
}

// approvalEffect says what approving the plan would do.
func approvalEffect(p client.PlanProposal) string {
	if p.Replan {
		return "Nothing changes until it is approved. A bead that has started or closed by then is left alone."
	}
	return "Approving it lets " + Counted(len(p.Held), "held bead") + " go."
}

// rejectionEffect says what rejecting the plan would do.
func rejectionEffect(p client.PlanProposal) string {
	switch {
	case planState(p) == planning.Planning:
		return "Its planner is stopped, and no bead is filed or changed."
	case len(p.Held) == 0:
		return "It is closed with your reason, and no bead is filed or changed."
	default:
		return "It is closed with your reason, and so is each bead that it holds: " + number(len(p.Held)) + " in all. Beads that need those are held for a decision of their own."
	}
}

// plannedTree has a plan's beads by the id of their parent, in the plan's order. Those whose parent is not in the plan are under "".
type plannedTree map[string][]client.PlannedBead

func treeOf(beads []client.PlannedBead) plannedTree {
	inPlan := map[string]bool{}
	for _, b := range beads {
		inPlan[b.ID] = true
	}
	tree := plannedTree{}
	for _, b := range beads {
		parent := when(inPlan[b.Parent], b.Parent)
		tree[parent] = append(tree[parent], b)
	}
	return tree
}

// adviceOnly drops the findings' commands, so that the plan's own buttons are the only things to choose from.
func adviceOnly(findings []client.AuditFinding) []client.AuditFinding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Commands = nil
	}
	return findings
}

// shapeFigure gives a measure of the plan's shape, after that of the shape before it if the plan is a replan.
func shapeFigure(p client.PlanProposal, measure func(*client.AuditShape) int) string {
	if p.ShapeBefore == nil {
		return number(measure(p.Shape))
	}
	return number(measure(p.ShapeBefore)) + " → " + number(measure(p.Shape))
}

func widthOf(s *client.AuditShape) int { return s.Width }
func wavesOf(s *client.AuditShape) int { return len(s.Waves) }

// aboutHeldPlan reports whether an item is that of a plan which awaits approval.
func aboutHeldPlan(item client.InboxItem) bool {
	return item.ID == inbox.ID("plan", item.Project, item.BeadID)
}

// planOfHold returns the id of the plan that a bead is held with, or "".
func planOfHold(hold client.Hold) string {
	id, found := strings.CutPrefix(hold.Reason, planning.HoldReason(""))
	return when(found && bead.HoldKind(hold.Kind) == bead.HoldApproval, id)
}
