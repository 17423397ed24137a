package fleetcmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func (c commands) export() *cobra.Command {
	var format, dir string
	var phases, force bool
	var cmd *cobra.Command
	cmd = &cobra.Command{
		Use:   "export RUN",
		Short: "Print each peer's agent, drawn lifetime, times and outcome, as JSON lines or CSV",
		Args:  argsFromUsage,
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) error {
			if format != "jsonl" && (format != "csv" || c.JSON) {
				return fmt.Errorf("--format is %q: use jsonl or, without --json, csv", format)
			}
			if cmd.Flags().Changed("files") || force {
				if err := c.exportFiles(ctx, api, args[0], dir, force); err != nil {
					return err
				}
			}
			params := &client.ExportRunParams{Format: new(client.ExportRunParamsFormat(format))}
			if phases {
				params.Rows = new(client.ExportRunParamsRowsPhases)
			}
			reply, err := api.ExportRun(ctx, args[0], params)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			return c.copyExport(reply.Body)
		}),
	}
	cmd.Flags().StringVar(&format, "format", "jsonl", "jsonl or csv")
	cmd.Flags().BoolVar(&phases, "phases", false, "print each phase's name and times instead")
	cmd.Flags().StringVar(&dir, "files", "", "also download the files that its peers left, into GROUP-INDEX under this `folder`")
	cmd.Flags().BoolVar(&force, "force", false, "with --files: replace local files that differ")
	return cmd
}

// copyExport prints whole lines only. JSON may hold characters that a terminal would obey; CSV comes with them escaped.
func (c commands) copyExport(export io.Reader) error {
	lines := bufio.NewReader(export)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("the export broke off: %w", err)
		}
		if _, err := c.Out.Write(console.SafeJSON(line)); err != nil {
			return err
		}
	}
}
