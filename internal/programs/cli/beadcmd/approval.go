package beadcmd

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// decision is a bead after it was approved or rejected, with the change that was on its way.
type decision struct {
	beadview.Issue
	Change *client.Change `json:"change,omitempty"`

	// The routes also succeed when they have nothing to do, which only the state before them tells.
	before       client.Bead
	changeBefore *client.Change
}

// ruling is an approval or a rejection, as it applies to a bead and to one change.
type ruling struct {
	onBead   func(id string) (*client.Bead, error)
	onChange func(id string) error
	report   func(decision)
}

// decide applies a ruling to each bead named. With a change's id, it applies to that change and to no later one.
func (s *session) decide(ids []string, change string, r ruling) error {
	if change != "" && len(ids) > 1 {
		return errors.New("--change goes with one bead")
	}
	decisions, failure := each(s, ids, func(b client.Bead) (d decision, err error) {
		d.before = b
		if id := cmp.Or(change, b.ChangeID); id != "" {
			if d.changeBefore, err = s.changeOf(b.ID, id); err != nil {
				return d, err
			}
		}
		after, err := r.apply(s, b.ID, change)
		if err != nil {
			return d, err
		}
		d.Issue = beadview.NewIssue(*after)
		if d.changeBefore != nil {
			d.Change, err = s.getChange(d.changeBefore.ID)
		}
		return d, err
	})
	return printEach(s, decisions, failure, r.report)
}

func (r ruling) apply(s *session, bead, change string) (*client.Bead, error) {
	if change == "" {
		return r.onBead(bead)
	}
	if err := r.onChange(change); err != nil {
		return nil, err
	}
	return beadOf(s.api.GetBeadWithResponse(s.ctx, s.project, bead))
}

// changeFlag refuses an empty id, so that an unset shell variable cannot approve a change that nobody has read.
func changeFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().Func("change", "fail unless the bead's change is still the one with this `id`", func(text string) error {
		*id = text
		return checkPathSegment("change's id", text)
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
A change to a protected path takes an admin's token.`,
		Args:              argCount(1, unlimited),
		ValidArgsFunction: c.heldID(),
		RunE: c.writing(func(s *session, ids []string) error {
			return s.decide(ids, change, ruling{
				onBead: func(id string) (*client.Bead, error) {
					return beadOf(s.api.ApproveBeadWithResponse(s.ctx, s.project, id))
				},
				onChange: func(id string) error {
					_, err := s.api.ApproveChangeWithResponse(s.ctx, s.project, id)
					return err
				},
				report: s.reportApproval,
			})
		}),
	}
	changeFlag(cmd, &change)
	return cmd
}

func (s *session) reportApproval(d decision) {
	switch {
	case d.Change != nil && d.Change.ApprovedBy != d.changeBefore.ApprovedBy:
		s.Confirmf("Approved change %s of %s: %s (it is now %s)", d.Change.ID, s.Paint(console.Cyan, d.ID), d.Title, d.Change.State)
	case d.before.Hold != nil:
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
with the reason, which releases those that wait on it.`,
		Args:              argCount(1, unlimited),
		ValidArgsFunction: c.heldID(),
		RunE: c.writing(func(s *session, ids []string) error {
			if strings.TrimSpace(request.Reason) == "" {
				return errors.New("say why with --reason TEXT")
			}
			return s.decide(ids, change, ruling{
				onBead: func(id string) (*client.Bead, error) {
					return beadOf(s.api.RejectBeadWithResponse(s.ctx, s.project, id, request))
				},
				onChange: func(id string) error {
					_, err := s.api.RejectChangeWithResponse(s.ctx, s.project, id, request)
					return err
				},
				report: s.reportRejection,
			})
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
	case d.before.Status == string(bead.Closed):
		s.nothingChanged("%s was closed already", d.ID)
	default:
		s.confirm("Rejected", d.Issue)
	}
}
