package fleetcmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func (c commands) timeline() *cobra.Command {
	var from, to time.Duration
	var group, agent string
	cmd := &cobra.Command{
		Use:   "timeline RUN",
		Short: "Chart how many of a run's peers were running over time",
		Long: `Chart how many of each group's peers were running over time. --json also lists
each agent's peers.`,
		Example: "  heddle runs timeline 1 --from 10s --to 1m",
		Args:    console.IDArgs(1, 1),
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) error {
			params := client.GetRunTimelineParams{FromMs: new(from.Milliseconds()), Group: &group, Agent: &agent}
			if to != 0 {
				params.ToMs = new(to.Milliseconds())
			}
			reply, err := api.GetRunTimelineWithResponse(ctx, args[0], &params)
			if err != nil {
				return err
			}
			t := reply.JSON200
			if c.JSON {
				return c.Result(t, nil)
			}
			at := func(ms int64) string { return beadview.PreciseDuration(time.Duration(ms) * time.Millisecond) }
			return listing[client.TimelineGroup]{
				none:   "No groups match.",
				header: []string{"GROUP", "AT MOST", "FROM " + at(t.FromMs) + " TO " + at(t.ToMs)},
				row: func(g client.TimelineGroup) []any {
					return []any{g.Name, g.Running.Peak, sparkline(g.Running, t.FromMs, t.ToMs)}
				},
			}.print(c, t.Groups)
		}),
	}
	console.DurationFlag(cmd.Flags(), &from, "from", "begin this `duration` after the run's start")
	console.DurationFlag(cmd.Flags(), &to, "to", "end this `duration` after the run's start")
	cmd.Flags().StringVar(&group, "group", "", "only peers of this `group`")
	cmd.Flags().StringVar(&agent, "agent", "", "only peers on this `agent`")
	return cmd
}

// sparkline draws the highest count in each of some equal stretches of time, against the series' peak.
func sparkline(s client.TimelineSeries, from, to int64) string {
	const columns = 48
	levels := []rune("·▁▂▃▄▅▆▇█")
	line := make([]rune, columns)
	steps, peak := s.Steps, max(s.Peak, 1)
	for i := range line {
		highest, end := steps[0].Count, from+(to-from)*int64(i+1)/columns
		for len(steps) > 1 && steps[1].Ms <= end {
			steps = steps[1:]
			highest = max(highest, steps[0].Count)
		}
		line[i] = levels[(highest*(len(levels)-1)+peak-1)/peak]
	}
	return string(line)
}
