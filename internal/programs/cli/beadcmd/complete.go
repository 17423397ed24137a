package beadcmd

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// completeIDs offers beads' ids to the shell, and nothing if the controller is slow to answer.
func (c commands) completeIDs(params client.ListBeadsParams) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Second) // The local stack may have to start first.
		defer cancel()
		if s, err := c.open(ctx, c.con.Reader); err == nil {
			params.PartialID = ptr.NilIfZero(typed)
			beads, _ := client.Collect(s.api.Beads(ctx, s.project, params), 100)
			for _, b := range beads {
				if strings.HasPrefix(b.ID, typed) {
					ids = append(ids, string(console.Sprintf("%s\t%s", b.ID, b.Title)))
				}
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}

func (c commands) anyID() cobra.CompletionFunc { return c.completeIDs(client.ListBeadsParams{}) }
func (c commands) liveID() cobra.CompletionFunc {
	return c.completeIDs(client.ListBeadsParams{Live: new(true)})
}
