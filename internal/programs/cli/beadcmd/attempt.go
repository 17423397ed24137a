package beadcmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

func (c commands) retry() *cobra.Command {
	var failed, clean bool
	cmd := &cobra.Command{
		Use:   "retry ID… | --failed",
		Short: "Run failed or canceled beads again",
		Long: `Give failed or canceled beads their attempts back, so that they run again. A
bead that is waiting for its next attempt stops waiting, and a change that waits
on a failing branch is tested again.

To run a closed bead again, use "heddle rerun".`,
		Example: `  heddle retry app-a1b
  heddle retry --failed`,
		Args:              argsUnless("failed", console.Unlimited),
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Failed: new(true)}),
		RunE: c.writing(func(s *session, ids []string) error {
			switch {
			case failed && len(ids) > 0:
				return errors.New("give either ids or --failed, and not both")
			case failed && clean:
				return errors.New("--clean sets saved work aside, so it needs the beads' ids")
			case clean:
				return s.change("Starting afresh", ids, func(b client.Bead) (*client.Bead, error) {
					return beadOf(s.api.RetryBeadCleanWithResponse(s.ctx, s.project, b.ID))
				})
			case failed:
				return s.retryFailed()
			}
			return s.change("Retrying", ids, func(b client.Bead) (*client.Bead, error) {
				return beadOf(s.api.RetryBeadWithResponse(s.ctx, s.project, b.ID))
			})
		}),
	}
	cmd.Flags().BoolVar(&failed, "failed", false, "retry every failed bead, and end a pause that failures caused")
	cmd.Flags().BoolVar(&clean, "clean", false, "start from the branch's tip, without the work that earlier attempts saved")
	return cmd
}

func (s *session) retryFailed() error {
	before, err := s.api.GetProjectWithResponse(s.ctx, s.project)
	if err != nil {
		return err
	}
	reply, err := s.api.RetryFailedWithResponse(s.ctx, s.project)
	if err != nil {
		return err
	}
	if s.JSON {
		byID, err := s.beadsByID(reply.JSON200.Ids, nil)
		if err != nil {
			return err
		}
		retried := []beadview.Issue{}
		for _, id := range reply.JSON200.Ids {
			if b, found := byID[id]; found {
				retried = append(retried, beadview.NewIssue(b))
			}
		}
		return s.Result(retried, nil)
	}
	if pause := before.JSON200.Pause; pause != nil && pause.Fault {
		s.Confirmf("Ended the pause that failures caused")
	}
	return s.printIDs(reply.JSON200.Ids, "Retrying %s", "No bead has failed.")
}

func (s *session) printIDs(ids []string, confirmation, none string) error {
	if len(ids) == 0 && !s.JSON {
		s.Infof("%s", none)
	}
	return console.PrintEach(s.Console, ids, nil, func(id string) { s.Confirmf(confirmation, id) })
}

func (c commands) cancel() *cobra.Command {
	var request client.Reason
	cmd := &cobra.Command{
		Use:   "cancel ID…",
		Short: "Stop beads, and keep them from running until they are retried",
		Long: `Stop the peers of beads and of their descendants. The beads stay blocked until
"heddle retry".`,
		Example:           `  heddle cancel app-a1b --reason "The design has changed"`,
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.InProgress)}}),
		RunE: c.writing(func(s *session, ids []string) error {
			return s.change("Canceled", ids, func(b client.Bead) (*client.Bead, error) {
				return beadOf(s.api.CancelBeadWithResponse(s.ctx, s.project, b.ID, request))
			})
		}),
	}
	reasonFlag(cmd.Flags(), &request.Reason, "record this `text` as the reason")
	return cmd
}
