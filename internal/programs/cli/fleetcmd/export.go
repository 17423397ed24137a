package fleetcmd

import (
	"context"
	"encoding/csv"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func (c commands) export() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "export RUN",
		Short: "Print each peer's agent, drawn lifetime, times and outcome, as JSON lines or CSV",
		Args:  argsFromUsage,
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) error {
			write := c.exportLines
			if format == "csv" && !c.JSON {
				write = c.exportCSV
			} else if format != "jsonl" {
				return fmt.Errorf("--format is %q: use jsonl or, without --json, csv", format)
			}
			// A mistyped id must not pass for a run that had no peers.
			if _, err := api.GetRunWithResponse(ctx, args[0]); err != nil {
				return err
			}
			return write(api.Peers(ctx, client.ListPeersParams{Run: &args[0], Limit: new(client.MaxLimit)}))
		}),
	}
	cmd.Flags().StringVar(&format, "format", "jsonl", "jsonl or csv")
	return cmd
}

func (c commands) exportLines(peers iter.Seq2[client.Peer, error]) error {
	for p, err := range peers {
		if err != nil {
			return err
		}
		if err := c.PrintJSONLine(p); err != nil {
			return err
		}
	}
	return nil
}

// columns have the names of the fields in JSON.
var columns = []string{
	"id", "runId", "group", "index", "agentId", "address", "lifetimeMs", "state", "outcome", "exitCode",
	"reservedAt", "startingAt", "runningAt", "stoppingAt", "exitedAt", "removedAt", "stopReason", "error",
}

func record(p client.Peer) []string {
	lifetime := ""
	if p.LifetimeMs > 0 {
		lifetime = strconv.FormatInt(p.LifetimeMs, 10)
	}
	return []string{
		p.ID, p.RunID, p.Group, number(p.Index), p.AgentID, cell(p.Address), lifetime, string(p.State), string(p.Outcome), number(p.ExitCode),
		formatSortableTime(p.ReservedAt), formatSortableTime(p.StartingAt), formatSortableTime(p.RunningAt), formatSortableTime(p.StoppingAt), formatSortableTime(p.ExitedAt), formatSortableTime(p.RemovedAt),
		cell(p.StopReason), cell(p.Error),
	}
}

func (c commands) exportCSV(peers iter.Seq2[client.Peer, error]) error {
	out := csv.NewWriter(c.Out)
	if err := out.Write(columns); err != nil {
		return err
	}
	for p, err := range peers {
		if err != nil {
			return err
		}
		if err := out.Write(record(p)); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func number(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

// formatSortableTime formats a time with a fixed width, so that times sort as text and every reader infers one format.
func formatSortableTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000Z")
}

// cell escapes an agent's text, so that a terminal does not act on it and a spreadsheet does not take it for a formula.
func cell(text string) string {
	text = string(console.Line(text))
	if strings.IndexAny(text, "=+-@") == 0 {
		return "'" + text
	}
	return text
}
