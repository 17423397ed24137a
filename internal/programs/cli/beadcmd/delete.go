package beadcmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
)

func (c commands) delete() *cobra.Command {
	var force, dryRun bool
	var reason string
	cmd := &cobra.Command{
		Use:   "delete ID…",
		Short: "Delete beads for good",
		Long: `Delete beads, leaving tombstones so that no file brings them back.
As in bd, it only shows what it would delete unless --force is given.`,
		Args:              argCount(1, unlimited),
		ValidArgsFunction: c.anyID(),
		RunE: c.writing(func(s *session, ids []string) error {
			if dryRun || !force {
				return s.previewDelete(ids, dryRun)
			}
			deleted, failure := each(s, ids, func(b client.Bead) (string, error) {
				_, err := s.api.DeleteBeadWithResponse(s.ctx, s.project, b.ID, &client.DeleteBeadParams{Force: &force, Reason: nilIfZero(reason)})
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

func (s *session) previewDelete(ids []string, dryRun bool) error {
	toDelete, failure := each(s, ids, s.details)
	how := "add --force"
	if dryRun {
		how = "give --force without --dry-run"
	}
	if len(toDelete) > 0 {
		defer s.Notef("Nothing was deleted. To delete, %s.\n", how)
	}
	return printEach(s, toDelete, failure, func(b beadview.Shown) {
		s.Printf("Would delete %s\n", beadview.Summary(s.Console, b.Issue))
		for _, holder := range b.Dependents {
			s.Printf("  it has a %s edge from %s\n", holder.DependencyType, beadview.Summary(s.Console, holder.Issue))
		}
	})
}
