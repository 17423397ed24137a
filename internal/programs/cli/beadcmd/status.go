package beadcmd

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
)

func (c commands) status() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Aliases: []string{"stats"},
		Short:   "Show the project at a glance",
		Long: `Show the project's beads by status, its branch and its cost, what is running,
and what needs a person.`,
		Args: console.NoArgs,
		RunE: c.reading(showStatus),
	}
	console.AcceptBdFlags(cmd.Flags(), "all", "no-activity")
	return cmd
}

func showStatus(s *session, _ []string) error {
	project, err := s.api.GetProjectWithResponse(s.ctx, s.project)
	if err != nil {
		return err
	}
	stats, err := s.api.GetStatsWithResponse(s.ctx, s.project)
	if err != nil {
		return err
	}
	status := beadview.NewStatus(*project.JSON200, *stats.JSON200)
	if project.JSON200.Repository != nil { // This comes before the inbox, which a look at the remote may change.
		status.Branch, err = s.currentBranch()
		if err != nil {
			return err
		}
	}
	progress, err := s.api.GetProgressWithResponse(s.ctx, s.project, &client.GetProgressParams{})
	if err != nil {
		return err
	}
	status.Running = progress.JSON200.Attempts
	status.RateLimits = slices.DeleteFunc(progress.JSON200.Obstacles, func(o client.Obstacle) bool { return o.Code != obstacle.RateLimited })
	status.Usage, err = s.usageIfAny(client.GetUsageParams{})
	if err != nil {
		return err
	}
	status.Inbox, status.InboxTotal, err = s.inboxItems()
	if err != nil {
		return err
	}
	return s.Result(status, func() { status.Print(s.Console) })
}
