package fleetcmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
)

func (c commands) timeline() *cobra.Command {
	var from, to time.Duration
	var group, agent string
	cmd := &cobra.Command{
		Use:   "timeline RUN",
		Short: "Show how many of each group's peers were running over time; --json also has each agent's peers",
		Args:  argsFromUsage,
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
			at := func(ms int64) string { return formatDuration(time.Duration(ms) * time.Millisecond) }
			return table(c, t.Groups, "It has no such group of peers.", []string{"GROUP", "AT MOST", "FROM " + at(t.FromMs) + " TO " + at(t.ToMs)},
				func(g client.TimelineGroup) []any {
					return []any{g.Name, g.Running.Peak, sparkline(g.Running, t.FromMs, t.ToMs)}
				})
		}),
	}
	cmd.Flags().DurationVar(&from, "from", 0, "begin this long after the run's start")
	cmd.Flags().DurationVar(&to, "to", 0, "end this long after the run's start")
	cmd.Flags().StringVar(&group, "group", "", "count only this group's peers")
	cmd.Flags().StringVar(&agent, "agent", "", "count only this agent's peers")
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
