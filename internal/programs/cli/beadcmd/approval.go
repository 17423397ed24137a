package beadcmd

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// decision is a bead after it was approved or rejected, with the change that was on its way.
type decision struct {
	beadview.Issue
	Change   *client.Change `json:"change,omitempty"`
	Released []string       `json:"released,omitempty"`

	made tracker.Decision
}

// decide applies a decision to each bead named. A change's id goes with only one.
func (s *session) decide(ids []string, change string, send func(client.Bead) (tracker.Decision, error), report func(decision)) error {
	if change != "" && len(ids) > 1 {
		return errors.New("--change goes with one bead")
	}
	decisions, failure := each(s, ids, func(b client.Bead) (decision, error) {
		made, err := send(b)
		released := lists.Map(made.Released, func(b client.Bead) string { return b.ID })
		return decision{beadview.NewIssue(made.After), made.Change, released, made}, err
	})
	return console.PrintEach(s.Console, decisions, failure, report)
}

// changeFlag refuses an empty id, so that an unset shell variable cannot approve a change that nobody has read.
func changeFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().Func("change", "fail unless the bead's latest change still has this `id`", func(text string) error {
		*id = text
		return tracker.CheckPathSegment("change id", text)
	})
}

func (c commands) heldID() cobra.CompletionFunc {
	return c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.Blocked), string(bead.InProgress)}})
}

func (c commands) approve() *cobra.Command {
	var change string
	cmd := &cobra.Command{
		Use:   "approve ID…",
		Short: "Approve beads, plans or changes that wait for a person",
		Long: `Approve beads that are held for approval, so that they can run. If a bead's
change awaits approval, the change joins the merge queue. A plan's id approves
the whole plan.

Read a change first with "heddle diff", and a plan with "heddle show". A change
to a protected path needs an admin's token.`,
		Example: `  heddle approve app-a1b
  heddle approve app-a1b --change 7`,
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.heldID(),
		RunE: c.writing(func(s *session, ids []string) error {
			return s.decide(ids, change, func(b client.Bead) (tracker.Decision, error) {
				return s.tracker().Approve(s.ctx, b, change)
			}, s.reportApproval)
		}),
	}
	changeFlag(cmd, &change)
	return cmd
}

func (s *session) reportApproval(d decision) {
	switch {
	case d.made.ApprovedChange():
		s.Confirmf("Approved change %s of %s: %s (it is now %s)", d.Change.ID, s.Paint(console.Cyan, d.ID), d.Title, d.Change.State)
	case d.made.Before.Hold != nil && d.made.Before.Type == string(bead.PlanType) && d.CloseReason != "":
		s.Confirmf("Approved %s: %s (%s)", s.Paint(console.Cyan, d.ID), d.Title, d.CloseReason)
	case d.made.Before.Hold != nil:
		s.confirm("Approved", d.Issue)
	case d.Change != nil:
		s.Infof("Change %s of %s is %s, and did not await approval, so nothing changed.", d.Change.ID, d.ID, d.Change.State)
	default:
		s.Infof("%s was not held, so nothing changed.", d.ID)
	}
}

func (c commands) reject() *cobra.Command {
	var request client.Rejection
	var change string
	cmd := &cobra.Command{
		Use:   "reject ID… --reason TEXT",
		Short: "Send changes back to a worker, or close held beads",
		Long: `Send a bead's change back to a worker, which is given the reason and goes on
from that work. This spends no attempt.

A held bead that has no change on its way is closed instead, and the beads that
wait on it then run without it. To run a failed bead again, use "heddle retry".
A plan's id rejects the whole plan.`,
		Example:           `  heddle reject app-a1b --reason "Keep the old route working"`,
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.heldID(),
		RunE: c.writing(func(s *session, ids []string) error {
			if strings.TrimSpace(request.Reason) == "" {
				return errors.New("say why with --reason TEXT")
			}
			return s.decide(ids, change, func(b client.Bead) (tracker.Decision, error) {
				return s.tracker().Reject(s.ctx, b, change, request.Reason)
			}, s.reportRejection)
		}),
	}
	changeFlag(cmd, &change)
	reasonFlag(cmd.Flags(), &request.Reason, "record this `text` as the reason (required)")
	return cmd
}

func (s *session) reportRejection(d decision) {
	switch {
	case d.Change != nil:
		s.Confirmf("Rejected change %s of %s: %s (it goes back to a worker, with its work)", d.Change.ID, s.Paint(console.Cyan, d.ID), d.Title)
	case d.made.Before.Status == string(bead.Closed):
		s.Infof("%s was closed already, so nothing changed.", d.ID)
	default:
		s.confirm("Rejected", d.Issue)
	}
	for _, b := range d.made.Released {
		s.Infof("  Released, to go on without it: %s", beadview.Summary(s.Console, beadview.NewIssue(b)))
	}
}
