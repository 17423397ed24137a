package beadcmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

func (c commands) retry() *cobra.Command {
	var failed, clean bool
	cmd := &cobra.Command{
		Use:   "retry ID… | --failed",
		Short: "Give failed or canceled beads their attempts back",
		Long: `Give failed or canceled beads their attempts back, or skip a bead's wait for its next one.
A change that waits on a red branch is tested again.`,
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Failed: new(true)}),
		RunE: c.writing(func(s *session, ids []string) error {
			switch {
			case failed == (len(ids) > 0):
				return errors.New("give either ids or --failed")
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
		s.Printf("%s\n", none)
	}
	return printEach(s, ids, nil, func(id string) { s.Confirmf(confirmation, id) })
}

func (c commands) cancel() *cobra.Command {
	var request client.Reason
	cmd := &cobra.Command{
		Use:               "cancel ID…",
		Short:             "Stop beads' peers, and leave the beads blocked until they are retried",
		Args:              argCount(1, unlimited),
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.InProgress)}}),
		RunE: c.writing(func(s *session, ids []string) error {
			return s.change("Canceled", ids, func(b client.Bead) (*client.Bead, error) {
				return beadOf(s.api.CancelBeadWithResponse(s.ctx, s.project, b.ID, request))
			})
		}),
	}
	cmd.Flags().StringVarP(&request.Reason, "reason", "r", "", "`text` that says why")
	return cmd
}
