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
	format := client.ExportRunParamsFormat("jsonl")
	var dir string
	var phases, force bool
	var cmd *cobra.Command
	cmd = &cobra.Command{
		Use:   "export RUN",
		Short: "Print a record of each of a run's peers, as JSON lines or CSV",
		Long: `Print a record of each of a run's peers: its agent, its drawn lifetime, the
times of its states, and its outcome.`,
		Example: `  heddle runs export 1 --format csv > peers.csv
  heddle runs export 1 --files results`,
		Args: console.IDArgs(1, 1),
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) error {
			if c.JSON && format == "csv" {
				return errors.New("--json and --format csv do not go together: give one of them")
			}
			if cmd.Flags().Changed("files") || force {
				if err := c.exportFiles(ctx, api, args[0], dir, force); err != nil {
					return err
				}
			}
			params := &client.ExportRunParams{Format: &format}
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
	console.ChoiceFlag(cmd, &format, "format", "", "print in this `format`, where json and jsonl (the default) are the same", map[string]client.ExportRunParamsFormat{
		"csv": "csv", "json": "jsonl", "jsonl": "jsonl",
	})
	cmd.Flags().BoolVar(&phases, "phases", false, "print a record of each phase instead")
	cmd.Flags().StringVar(&dir, "files", "", "also download the files that its peers left, into GROUP-INDEX under this `folder`")
	cmd.Flags().BoolVarP(&force, "force", "f", false, "with --files: replace local files that differ")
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
