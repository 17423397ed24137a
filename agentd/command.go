package agentd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle"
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
other setting is a flag or a variable: --url is HEDDLE_URL, --id is
HEDDLE_AGENT_ID, --state-dir is HEDDLE_AGENT_STATE_DIR, and so on.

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
	flags.StringVar(&cfg.URL, "url", cfg.URL, "the controller's `address`, or several with commas between")
	flags.StringVar(&cfg.ID, "id", cfg.ID, "this agent's `name` (unset: the host name)")
	flags.IntVar(&cfg.Capacity, "capacity", cfg.Capacity, "peers at once, unless the controller overrides it")
	flags.StringVar(&cfg.StateDir, "state-dir", cfg.StateDir, "the journal's `folder` (unset: ~/.local/state/heddle/agentd/ID)")
	flags.StringSliceVar(&cfg.Runtimes, "runtimes", cfg.Runtimes, "a `list` of docker, process or both (unset: docker)")
	flags.StringSliceVar(&cfg.Labels, "labels", cfg.Labels, "a `list` of labels that workers can require")
	flags.StringSliceVar(&cfg.Secrets, "secrets", cfg.Secrets, "a `list` of agentd's variables that workers may ask for")
	flags.StringSliceVar(&cfg.Repositories, "repositories", cfg.Repositories, "a `list` of the URLs, or prefixes ending in /, that git may be used for")
	flags.StringSliceVar(&cfg.GPUs, "gpus", cfg.GPUs, "a `list` of the GPUs to give out, by index or by UUID")
	flags.StringSliceVar(&cfg.Capabilities, "capabilities", cfg.Capabilities, "a `list` of the Linux capabilities that containers may keep, or *")
	flags.BoolVar(&cfg.HostNetwork, "host-network", cfg.HostNetwork, "let containers share this host's network, or another container's")
	flags.BoolVar(&cfg.BindMounts, "bind-mounts", cfg.BindMounts, "let workers mount this host's folders")
	flags.IntVar(&cfg.Parallelism, "parallelism", cfg.Parallelism, "creates at once")
	flags.StringVar(&cfg.CacheSize, "cache-size", cfg.CacheSize, "the `size` of the cache of inputs and uploads (unset: "+defaultCacheSize+")")
	flags.StringVar(&cfg.WorkerURL, "worker-url", cfg.WorkerURL, "the controller's `address` as seen from a container")
	flags.StringVar(&cfg.MetricsListen, "metrics-listen", cfg.MetricsListen, "serve /metrics and /healthz on this `host:port`")
	flags.BoolVar(&verbose, "verbose", false, "log each peer's steps (a flag only)")
	flags.BoolVar(&check, "check", false, "start nothing, and exit 0 if the agentd at --metrics-listen is healthy")
	return command
}
