// Package fleetcmd owns the commands for the fleet: agents, runs, peers and
// their logs, tokens and webhooks. Each parses, calls the controller and prints. It
// knows no rule of capacity or placement.
package fleetcmd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/duration"
)

// Commands returns the package's commands. rerun is `runs rerun`, which may start a local stack and so is another package's.
func Commands(con *console.Console, rerun *cobra.Command) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{c.agents(), c.runs(rerun), c.peers(), c.logs(), c.files(), c.token(), c.webhook()}
}

type commands struct{ *console.Console }

type (
	runFunc  = func(*cobra.Command, []string) error
	callFunc func(ctx context.Context, api *client.Client, args []string) error
)

func (c commands) reading(call callFunc) runFunc { return connected(c.Reader, call) }
func (c commands) writing(call callFunc) runFunc { return connected(c.Writer, call) }

func connected(connect func(context.Context) (*client.Client, error), call callFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		api, err := connect(cmd.Context())
		if err != nil {
			return err
		}
		return call(cmd.Context(), api, args)
	}
}

// commandGroup groups commands under one word. The word alone runs list.
func commandGroup(name, alias, short string, list *cobra.Command, others ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use:     name,
		Aliases: []string{alias},
		Short:   short,
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return console.NoSuchCommand(cmd, args)
			}
			return list.RunE(cmd, args)
		},
	}
	parent.Flags().AddFlagSet(list.Flags())
	parent.AddCommand(append(others, list)...)
	return parent
}

// argsFromUsage accepts the arguments that a command's Use line names.
func argsFromUsage(cmd *cobra.Command, args []string) error {
	named := strings.Fields(cmd.Use)[1:]
	variadic := strings.HasSuffix(cmd.Use, "…")
	if slices.Contains(args, "") {
		return fmt.Errorf("an argument is empty; usage: %s", cmd.UseLine())
	}
	if len(args) < len(named) || len(args) > len(named) && !variadic {
		return fmt.Errorf("usage: %s", cmd.UseLine())
	}
	return nil
}

// each changes several things in turn, and goes on past one that is refused.
func each[T any](c commands, ids []string, change func(id string) (T, error), confirm func(T)) error {
	changed := []T{}
	var failure error
	for _, id := range ids {
		item, err := change(id)
		switch {
		case err != nil && console.Status(err) == 0:
			return err
		case err != nil:
			c.Report(err)
			failure = console.ErrReported
		case c.JSON:
			changed = append(changed, item)
		default:
			confirm(item)
		}
	}
	if err := c.Result(changed, func() {}); err != nil {
		return err
	}
	return failure
}

// table prints a list for people, or as JSON.
func table[T any](c commands, items []T, none string, header []string, row func(T) []any) error {
	return c.Result(items, func() {
		if len(items) == 0 {
			c.Printf("%s\n", none)
		}
		rows := make([][]any, len(items))
		for i, item := range items {
			rows[i] = row(item)
		}
		c.Table(header, rows)
	})
}

// details prints names and values in two columns, leaving out the values that are empty.
func (c commands) details(rows [][]any) {
	var shown [][]any
	for _, row := range rows {
		if fmt.Sprint(row[1]) != "" {
			shown = append(shown, []any{c.Paint(console.Dim, row[0]), row[1]})
		}
	}
	c.Table(nil, shown)
}

// formatLocalTime formats a time in the local zone. The zero time gives "".
func formatLocalTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// formatDuration formats a duration, rounded for people to read.
func formatDuration(d time.Duration) string {
	unit := time.Second
	switch {
	case d < 10*time.Second:
		unit = 100 * time.Millisecond
	case d > time.Hour:
		unit = time.Minute
	}
	return duration.Duration(max(d, 0).Round(unit)).String()
}

// nilIfZero returns nil for an empty filter.
func nilIfZero(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
