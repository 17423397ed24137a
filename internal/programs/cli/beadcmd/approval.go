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
)

// decision is a bead after it was approved or rejected, with the change that was on its way.
type decision struct {
	beadview.Issue
	Change   *client.Change `json:"change,omitempty"`
	Released []string       `json:"released,omitempty"`

	made tracker.Decision
}

// decide applies a ruling to each bead named. A change's id goes with only one.
func (s *session) decide(ids []string, change string, rule func(client.Bead) (tracker.Decision, error), report func(decision)) error {
	if change != "" && len(ids) > 1 {
		return errors.New("--change goes with one bead")
	}
	decisions, failure := each(s, ids, func(b client.Bead) (decision, error) {
		made, err := rule(b)
		released := beadview.Each(made.Released, func(b client.Bead) string { return b.ID })
		return decision{beadview.NewIssue(made.After), made.Change, released, made}, err
	})
	return printEach(s, decisions, failure, report)
}

// changeFlag refuses an empty id, so that an unset shell variable cannot approve a change that nobody has read.
func changeFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().Func("change", "fail unless the bead's change is still the one with this `id`", func(text string) error {
		*id = text
		return tracker.CheckPathSegment("change's id", text)
	})
}

func (s *session) nothingChanged(format string, args ...any) {
	if !s.Quiet {
		s.Printf("%s, so nothing changed.\n", console.Sprintf(format, args...))
	}
}

func (c commands) heldID() cobra.CompletionFunc {
	return c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.Blocked), string(bead.InProgress)}})
}

func (c commands) approve() *cobra.Command {
	var change string
	cmd := &cobra.Command{
		Use:   "approve ID…",
		Short: "Let beads go that are held for approval, or their changes",
		Long: `Let beads go that are held for approval, or queue their changes that await it.
A plan's id approves the whole plan. A change to a protected path takes an
admin's token.`,
		Args:              argCount(1, unlimited),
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
		s.nothingChanged("Change %s of %s is %s, and did not await approval", d.Change.ID, d.ID, d.Change.State)
	default:
		s.nothingChanged("%s was not held", d.ID)
	}
}

func (c commands) reject() *cobra.Command {
	var request client.Rejection
	var change string
	cmd := &cobra.Command{
		Use:   "reject ID… --reason TEXT",
		Short: "Send beads' changes back to a worker, or close held beads",
		Long: `Send a bead's change back to a worker, which is told the reason and starts from
that work. This spends no attempt. A held bead with no change on its way is closed
with the reason, which releases those that wait on it: to run a failed bead again,
use heddle retry. A plan's id rejects the whole plan.`,
		Args:              argCount(1, unlimited),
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
	cmd.Flags().StringVarP(&request.Reason, "reason", "r", "", "`text` that says why; it is required")
	return cmd
}

func (s *session) reportRejection(d decision) {
	switch {
	case d.Change != nil:
		s.Confirmf("Rejected change %s of %s: %s (it goes back to a worker, with its work)", d.Change.ID, s.Paint(console.Cyan, d.ID), d.Title)
	case d.made.Before.Status == string(bead.Closed):
		s.nothingChanged("%s was closed already", d.ID)
	default:
		s.confirm("Rejected", d.Issue)
	}
	if s.Quiet {
		return
	}
	for _, b := range d.made.Released {
		s.Printf("  Released, to go on without it: %s\n", beadview.Summary(s.Console, beadview.NewIssue(b)))
	}
}
