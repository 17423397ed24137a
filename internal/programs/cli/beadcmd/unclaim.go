package beadcmd

import (
	"errors"
	"fmt"

	"github.com/oapi-codegen/nullable"
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

func (c commands) unclaim() *cobra.Command {
	var reason string
	var holder *string
	var force bool
	cmd := &cobra.Command{
		Use:               "unclaim ID…",
		Short:             "Release claimed beads, leaving them open and unassigned",
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.InProgress)}}),
		RunE: c.writing(func(s *session, ids []string) error {
			if holder == nil {
				holder = new(s.Actor(s.ctx))
			} else if *holder == "" {
				return errors.New("--if-assignee needs a name")
			}
			return s.change("Unclaimed", ids, func(b client.Bead) (*client.Bead, error) {
				if err := checkClaim(b, *holder, force); err != nil {
					return nil, err
				}
				return s.release(b, reason)
			})
		}),
	}
	flags := cmd.Flags()
	reasonFlag(flags, &reason, "add this `text` as a comment")
	console.OptionalFlag(flags, &holder, "if-assignee", "", "release the claim of this `name`, in place of your own", parseUTF8)
	flags.BoolVarP(&force, "force", "f", false, "release the claim, whoever has it")
	cmd.MarkFlagsMutuallyExclusive("force", "if-assignee")
	return cmd
}

// checkClaim refuses a bead that holder has not claimed, or with force, that nobody has.
func checkClaim(b client.Bead, holder string, force bool) error {
	switch status := bead.Status(b.Status); {
	case status != bead.Open && status != bead.InProgress:
		return fmt.Errorf("%s is %s, so it has no claim to release", b.ID, b.Status)
	case status == bead.InProgress && b.PeerID != "":
		return fmt.Errorf("%s is not claimed but dispatched, to peer %s; `heddle cancel %[1]s` stops that", b.ID, b.PeerID)
	case b.Assignee == "" && status == bead.Open:
		return fmt.Errorf("%s is not claimed", b.ID)
	case b.Assignee != "" && b.Assignee != holder && !force:
		return fmt.Errorf("%s is claimed by %s, not %s; --force releases it anyway", b.ID, b.Assignee, holder)
	}
	return nil
}

// release opens a bead unless it has changed since it was read, so that a newer claim is never undone.
func (s *session) release(b client.Bead, reason string) (*client.Bead, error) {
	released, err := s.patch(b, client.BeadPatch{IfVersion: b.Version, Status: new(string(bead.Open)), Assignee: nullable.NewNullNullable[string]()})
	if err != nil || reason == "" {
		return released, err
	}
	if _, err := s.api.AddCommentWithResponse(s.ctx, s.project, b.ID, nil, client.NewComment{Text: reason}); err != nil {
		return nil, fmt.Errorf("%s is released, but the reason was not stored: %w", b.ID, err)
	}
	return beadOf(s.api.GetBeadWithResponse(s.ctx, s.project, b.ID))
}
