package beadcmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) delete() *cobra.Command {
	var force, dryRun bool
	var reason string
	cmd := &cobra.Command{
		Use:   "delete ID…",
		Short: "Delete beads for good",
		Long: `Delete beads for good. Each leaves a tombstone, so that importing an older file
does not bring it back. As in bd, this only shows what it would delete unless
--force is given.`,
		Example:           "  heddle delete app-a1b --force",
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.anyID(),
		RunE: c.writing(func(s *session, ids []string) error {
			if dryRun || !force {
				return s.previewDelete(ids, dryRun)
			}
			deleted, failure := each(s, ids, func(b client.Bead) (string, error) {
				_, err := s.api.DeleteBeadWithResponse(s.ctx, s.project, b.ID, &client.DeleteBeadParams{Force: &force, Reason: ptr.NilIfZero(reason)})
				return b.ID, err
			})
			if !s.JSON || len(deleted) == 0 {
				return console.PrintEach(s.Console, deleted, failure, func(id string) { s.Confirmf("Deleted %s", id) })
			}
			result := map[string]any{"deleted": deleted, "deleted_count": len(deleted)}
			if len(ids) == 1 {
				result["deleted"] = deleted[0]
			}
			return errors.Join(s.Result(result, nil), failure)
		}),
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "delete them, even if others wait on them")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing: show what would be deleted")
	reasonFlag(cmd.Flags(), &reason, "record this `text` as the reason")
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
	return console.PrintEach(s.Console, toDelete, failure, func(b beadview.Shown) {
		s.Printf("Would delete %s\n", beadview.Summary(s.Console, b.Issue))
		for _, holder := range b.Dependents {
			s.Printf("  it has a %s edge from %s\n", holder.DependencyType, beadview.Summary(s.Console, holder.Issue))
		}
	})
}
