package beadcmd

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/usagetext"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) usage() *cobra.Command {
	var beadID func(args []string) (*string, error)
	var by client.GetUsageParamsBy
	var since *time.Time
	cmd := &cobra.Command{
		Use:   "usage [ID]",
		Short: "Show what attempts have cost, and the budgets",
		Long: `Show the cost and the tokens of the project's attempts, or of one bead's. An
epic includes its descendants. Reviews and gates count as attempts, and so do
those that failed. An unpriced attempt has no known cost, so a sum that includes
one is a lower bound.`,
		Example:           "  heddle usage --by day\n  heddle usage app-a1b --by worker\n  heddle usage --since 8h --by bead",
		Args:              console.Args(0, 1),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, args []string) error {
			id, err := beadID(args)
			if err != nil {
				return err
			}
			params := client.GetUsageParams{Since: since, By: ptr.NilIfZero(by)}
			if id != nil {
				b, err := s.find(*id)
				if err != nil {
					return err
				}
				params.Bead = &b.ID
			}
			sums, err := s.usage(params)
			if err != nil {
				return err
			}
			return s.Result(sums, func() { beadview.Usage(s.Console, cmp.Or(ptr.OrZero(params.Bead), s.project), params, sums) })
		}),
	}
	beadID = beadFlag(cmd.Flags())
	console.ChoiceFlag(cmd, &by, "by", "", "also sum for each `group`", console.Choices[client.GetUsageParamsBy]("bead", "epic", "worker", "day"))
	console.OptionalFlag(cmd.Flags(), &since, "since", "", "count only attempts that ended after this `time`: "+sinceExamples, parseSinceNow)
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
		Short: "Show what landed, what failed, what it cost and what needs a person",
		Long: `Show what the project did in the last 24 hours, or since the given time: what
landed or closed, what failed and why, and what it cost. All that needs a person
is listed, however old. A bead that failed and then succeeded is listed only as
done.`,
		Example: "  heddle digest\n  heddle digest --since 18:00\n  heddle digest --since 3d --json",
		Args:    console.NoArgs,
		RunE: c.reading(func(s *session, _ []string) error {
			reply, err := s.api.GetDigestWithResponse(s.ctx, s.project, &client.GetDigestParams{Since: since})
			if err != nil {
				return err
			}
			return s.Result(reply.JSON200, func() { beadview.Digest(s.Console, s.project, *reply.JSON200) })
		}),
	}
	console.OptionalFlag(cmd.Flags(), &since, "since", "", "start the period at this `time`: "+sinceExamples, parseSinceNow)
	return cmd
}
