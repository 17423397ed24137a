package beadcmd

import (
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) task() *cobra.Command {
	var kind string
	cmd := &cobra.Command{
		Use:   "task ID",
		Short: "Print the task that a coder would be given for a bead",
		Long: `Print the task of a bead's running attempt, or else of its next one. The text
lacks what only a checkout can tell, such as the files in conflict.`,
		Args:              console.Args(1, 1),
		ValidArgsFunction: c.liveID(),
		RunE: c.reading(func(s *session, args []string) error {
			b, err := s.find(args[0])
			if err != nil {
				return err
			}
			reply, err := s.api.PreviewTaskWithResponse(s.ctx, s.project, b.ID, &client.PreviewTaskParams{Kind: ptr.NilIfZero(kind)})
			if err != nil {
				return err
			}
			return s.Result(reply.JSON200, func() { s.Printf("%s", console.Indent("", reply.JSON200.Text)) })
		}),
	}
	console.ChoiceFlag(cmd, &kind, "kind", "", "the `kind` of attempt, if not the one that the bead needs next", console.Choices("work", "review", "validate", "plan"))
	return cmd
}
