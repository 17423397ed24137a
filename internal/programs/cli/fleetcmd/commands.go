// Package fleetcmd owns the commands for the fleet: agents, runs, peers and
// their logs, tokens and webhooks. Each parses, calls the controller and prints. It
// knows no rule of capacity or placement.
package fleetcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/lists"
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

// each changes several things in turn, and confirms each change.
func each[T any](ctx context.Context, c commands, ids []string, change func(id string) (T, error), confirm func(T)) error {
	changed, failure := console.Each(ctx, c.Console, ids, change)
	return console.PrintEach(c.Console, changed, failure, confirm)
}

// listing is how a list of things looks to people.
type listing[T any] struct {
	none   string // It is printed for an empty list.
	header []string
	row    func(T) []any
	// endsInDetail keeps a terminal from cutting the last column, which says how each thing ended.
	endsInDetail bool
}

// print prints the items as a table, or as JSON.
func (l listing[T]) print(c commands, items []T) error {
	return c.Result(items, func() {
		switch rows := lists.Map(items, l.row); {
		case len(rows) == 0:
			c.Printf("%s\n", l.none)
		case l.endsInDetail:
			c.DetailTable(l.header, rows)
		default:
			c.Table(l.header, rows)
		}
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
