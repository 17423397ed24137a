package beadcmd

import (
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// comment makes the command that bd has twice: comment, and comments add.
func (c commands) comment(name string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " ID TEXT…",
		Short: "Comment on a bead",
		Example: `  heddle comment app-a1b "The cause is in the parser"
  heddle comments add app-a1b --file notes.md`,
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.liveID(),
	}
	read := c.messageInput(cmd, "comment")
	cmd.RunE = c.writing(func(s *session, args []string) error {
		text, err := read(args[1:])
		if err != nil {
			return err
		}
		b, err := s.find(args[0])
		if err != nil {
			return err
		}
		reply, err := s.api.AddCommentWithResponse(s.ctx, s.project, b.ID, nil, client.NewComment{Text: text})
		if err != nil {
			return err
		}
		return s.Result(beadview.Comments(b.ID, *reply.JSON201)[0], func() { s.Confirmf("Comment added to %s", b.ID) })
	})
	synonym(cmd.Flags(), "actor", "author", "a")
	return cmd
}

func (c commands) comments() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "comments ID",
		Short:             "List a bead's comments",
		Args:              console.Args(1, 1),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, args []string) error {
			b, err := s.find(args[0])
			if err != nil {
				return err
			}
			comments, err := s.tracker().Comments(s.ctx, b)
			if err != nil {
				return err
			}
			thread := beadview.Comments(b.ID, comments...)
			return s.Result(thread, func() {
				beadview.Thread(s.Console, "", thread)
				if len(thread) == 0 {
					s.Printf("%s has no comments.\n", b.ID)
				}
			})
		}),
	}
	console.AcceptBdFlags(cmd.Flags(), "local-time")
	cmd.AddCommand(c.comment("add"))
	return cmd
}
