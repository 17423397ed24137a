package beadcmd

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/usagetext"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
)

func (c commands) usage() *cobra.Command {
	var id *string
	var by client.GetUsageParamsBy
	var since *time.Time
	cmd := &cobra.Command{
		Use:   "usage [ID]",
		Short: "Sum up what attempts have cost, and show the budgets",
		Long: `Sum up the cost and the tokens of the project's attempts, or of one bead's. An epic's
include its descendants'. Reviews and gates count as attempts too, however any of
them ended. One that is unpriced has no known cost, so its sum is a lower bound.`,
		Example:           "  heddle usage --by day\n  heddle usage app-a1b --by worker\n  heddle usage --since 8h --by bead",
		Args:              argCount(0, 1),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, args []string) error {
			if id != nil {
				args = append(args, *id)
			}
			if len(args) > 1 {
				return errors.New("name the bead once: as an argument, or with --bead")
			}
			params := client.GetUsageParams{Since: since, By: nilIfZero(by)}
			if len(args) > 0 {
				b, err := s.find(args[0])
				if err != nil {
					return err
				}
				params.Bead = &b.ID
			}
			sums, err := s.usage(params)
			if err != nil {
				return err
			}
			return s.Result(sums, func() { beadview.Usage(s.Console, cmp.Or(orZero(params.Bead), s.project), params, sums) })
		}),
	}
	optional(cmd.Flags(), &id, "bead", "", "count only this `bead`, as ID does", parseUTF8)
	choice(cmd, &by, "by", "", "also sum for each `group`", map[string]client.GetUsageParamsBy{"bead": "bead", "epic": "epic", "worker": "worker", "day": "day"})
	optional(cmd.Flags(), &since, "since", "", "count only attempts that ended after this `time`: "+sinceExamples, parseSinceNow)
	return cmd
}

func (s *session) usage(params client.GetUsageParams) (client.Usage, error) {
	reply, err := s.api.GetUsageWithResponse(s.ctx, s.project, &params)
	if err != nil {
		return client.Usage{}, err
	}
	return *reply.JSON200, nil
}

// usageIfAny is nil where no worker reports usage and no budget applies.
func (s *session) usageIfAny(params client.GetUsageParams) (*client.Usage, error) {
	sums, err := s.usage(params)
	if err != nil || !usagetext.Total(sums).Metered() && len(sums.Budgets) == 0 {
		return nil, err
	}
	return &sums, nil
}

func (c commands) digest() *cobra.Command {
	var since *time.Time
	cmd := &cobra.Command{
		Use:   "digest",
		Short: "Say what landed, what failed and why, what it cost, and what waits for you",
		Long: `Say what the project did in the last 24 hours, or since the given time: what landed
or closed, what failed and why, and what it cost. What waits for you is listed
whenever it came. A bead that failed and then succeeded is only listed as done.`,
		Example: "  heddle digest\n  heddle digest --since 18:00\n  heddle digest --since 3d --json",
		Args:    argCount(0, 0),
		RunE: c.reading(func(s *session, _ []string) error {
			reply, err := s.api.GetDigestWithResponse(s.ctx, s.project, &client.GetDigestParams{Since: since})
			if err != nil {
				return err
			}
			return s.Result(reply.JSON200, func() { beadview.Digest(s.Console, s.project, *reply.JSON200) })
		}),
	}
	optional(cmd.Flags(), &since, "since", "", "the `time` that the period starts: "+sinceExamples, parseSinceNow)
	return cmd
}
