package beadcmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/cli/beadview"
)

func (c commands) close() *cobra.Command {
	var request client.CloseRequest
	var suggest bool
	var cmd *cobra.Command
	cmd = &cobra.Command{
		Use:               "close ID…",
		Aliases:           []string{"done"},
		Short:             "Close beads, releasing those that wait on them",
		Args:              takes(1, many),
		ValidArgsFunction: c.liveID(),
		RunE: c.writing(func(s *session, ids []string) error {
			if last := len(ids) - 1; cmd.CalledAs() == "done" && last > 0 && !cmd.Flags().Changed("reason") {
				ids, request.Reason = ids[:last], ids[last] // bd's `done ID REASON`
			}
			closed, failure := s.changeEach(ids, func(b client.Bead) (*client.Bead, error) {
				return forcible(beadOf(s.api.CloseBeadWithResponse(s.ctx, s.project, b.ID, request)))
			})
			if suggest && failure == nil {
				return s.printUnblocked(closed)
			}
			return printEach(s, closed, failure, s.confirmClosed)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&request.Reason, "reason", "r", "Closed", "`text` that says what was done")
	flags.BoolVarP(&request.Force, "force", "f", false, "close it although it is blocked, or an epic with open children")
	flags.BoolVar(&suggest, "suggest-next", false, "list the beads that this makes ready")
	synonym(flags, "reason", "message", "m")
	aliases(flags, map[string]string{"resolution": "reason", "comment": "reason"})
	return cmd
}

func (s *session) confirmClosed(i beadview.Issue) {
	if bead.Status(i.Status) != bead.Closed && i.ID == ownBead() {
		s.Confirmf("Recorded the reason; %s closes when this worker exits 0", i.ID)
	} else {
		s.confirm("Closed", i)
	}
}

func (s *session) printUnblocked(closed []beadview.Issue) error {
	var unblocked []client.Bead
	seen := map[string]bool{}
	for _, i := range closed {
		holders, err := s.dependents(client.Bead{ID: i.ID})
		if err != nil {
			return err
		}
		for n, link := range beadview.Dependents(client.Bead{ID: i.ID}, holders) {
			if holders[n].Ready && bead.EdgeType(link.DependencyType).Waits() && !seen[link.ID] {
				seen[link.ID] = true
				unblocked = append(unblocked, holders[n])
			}
		}
	}
	var result any = closed // bd's shape changes only if something was released
	if len(unblocked) > 0 {
		result = map[string]any{"closed": closed, "unblocked": beadview.Each(unblocked, beadview.NewIssue)}
	}
	return s.Result(result, func() {
		for _, i := range closed {
			s.confirmClosed(i)
		}
		for _, b := range unblocked {
			s.Printf("Now ready: %s\n", beadview.Summary(s.Console, beadview.NewIssue(b)))
		}
	})
}

func (c commands) reopen() *cobra.Command {
	var request client.Reason
	cmd := &cobra.Command{
		Use:               "reopen ID…",
		Short:             "Set beads back to open, and unassigned",
		Args:              takes(1, many),
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.Closed)}}),
		RunE: c.writing(func(s *session, ids []string) error {
			return s.change("Reopened", ids, func(b client.Bead) (*client.Bead, error) {
				return beadOf(s.api.ReopenBeadWithResponse(s.ctx, s.project, b.ID, nil, request))
			})
		}),
	}
	cmd.Flags().StringVarP(&request.Reason, "reason", "r", "", "`text` that says why")
	return cmd
}

func (c commands) delete() *cobra.Command {
	var force, dryRun bool
	var reason string
	cmd := &cobra.Command{
		Use:   "delete ID…",
		Short: "Delete beads for good",
		Long: `Delete beads, leaving tombstones so that no file brings them back.
As in bd, it only shows what it would delete unless --force is given.`,
		Args:              takes(1, many),
		ValidArgsFunction: c.anyID(),
		RunE: c.writing(func(s *session, ids []string) error {
			if dryRun || !force {
				return s.previewDelete(ids)
			}
			deleted, failure := each(s, ids, func(b client.Bead) (string, error) {
				_, err := s.api.DeleteBeadWithResponse(s.ctx, s.project, b.ID, &client.DeleteBeadParams{Force: &force, Reason: given(reason)})
				return b.ID, err
			})
			if !s.JSON || len(deleted) == 0 {
				return printEach(s, deleted, failure, func(id string) { s.Confirmf("Deleted %s", id) })
			}
			result := map[string]any{"deleted": deleted, "deleted_count": len(deleted)}
			if len(ids) == 1 {
				result["deleted"] = deleted[0]
			}
			return errors.Join(s.Result(result, nil), failure)
		}),
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "delete them, even if others wait on them")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would be deleted")
	cmd.Flags().StringVar(&reason, "reason", "", "`text` that says why")
	return cmd
}

func (s *session) previewDelete(ids []string) error {
	doomed, failure := each(s, ids, s.details)
	if len(doomed) > 0 {
		defer s.Notef("Nothing was deleted. To delete, give --force without --dry-run.\n")
	}
	return printEach(s, doomed, failure, func(b beadview.Shown) {
		s.Printf("Would delete %s\n", beadview.Summary(s.Console, b.Issue))
		for _, holder := range b.Dependents {
			s.Printf("  it has a %s edge from %s\n", holder.DependencyType, beadview.Summary(s.Console, holder.Issue))
		}
	})
}
