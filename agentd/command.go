package agentd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/support/envvars"
)

// Main is the agentd program, and returns its exit code. SIGINT or SIGTERM is a clean shutdown.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal is not caught
	command := newCommand()
	command.SetArgs(args)
	command.SetOut(stdout)
	command.SetErr(stderr)
	if err := command.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "agentd:", err)
		return 1
	}
	return 0
}

func newCommand() *cobra.Command {
	cfg, envErr := ConfigFromEnv()
	var verbose, check bool
	command := &cobra.Command{
		Use: "agentd",
		Long: `agentd runs the peers that a Heddle controller assigns to this host.

Its token comes from HEDDLE_TOKEN, or the file that HEDDLE_TOKEN_FILE names. Any
other setting is a flag, or the variable in brackets after it.

Stopping agentd leaves its peers running, and the next one adopts them.`,
		Example:       "  HEDDLE_TOKEN=... agentd --url http://controller:7420 --capacity 50",
		Version:       heddle.Version(),
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(command *cobra.Command, _ []string) error {
			if check {
				return checkHealth(command.Context(), cfg)
			}
			// The counts are checked here because Run would replace a zero with the default.
			if err := cmp.Or(envErr, cfg.checkCounts(), cfg.loadSecretFiles()); err != nil {
				return err
			}
			options := &slog.HandlerOptions{}
			if verbose {
				options.Level = slog.LevelDebug
			}
			return Run(command.Context(), cfg, slog.New(slog.NewTextHandler(command.ErrOrStderr(), options)))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	envvars.AddFlags(flags, &cfg)
	flags.BoolVar(&verbose, "verbose", false, "log each peer's steps (a flag only)")
	flags.BoolVar(&check, "check", false, "start nothing, and exit 0 if the agentd at --metrics-listen is healthy")
	command.SetUsageTemplate(strings.ReplaceAll(command.UsageTemplate(), ".FlagUsages", ".FlagUsagesWrapped 110"))
	return command
}
