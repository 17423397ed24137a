package stackcmd

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/support/envvars"
	"github.com/heddle-run/heddle/internal/support/probe"
	"github.com/heddle-run/heddle/internal/support/secretfile"
	"github.com/heddle-run/heddle/migrations"
)

func serveCommand(con *console.Console) *cobra.Command {
	var listen string
	var check bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run one replica of the controller, on your own PostgreSQL",
		Long: `Run one replica of the controller. Any number may share a database.

It logs to stderr, as JSON with --json. SIGTERM or Ctrl-C lets requests finish.`,
		Args: console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := replicaConfig()
			if err != nil {
				return err
			}
			cfg.Listen = cmp.Or(listen, cfg.Listen)
			if check {
				return probe.Healthy(cmd.Context(), cfg.Listen, cfg.TLSCertFile != "")
			}
			listener, err := controller.Listen(cfg.Listen)
			if err != nil {
				return err
			}
			defer listener.Close()
			controller.TuneGC()
			replica, err := controller.New(cmd.Context(), cfg, slog.New(logHandler(con, slog.LevelInfo)))
			if err != nil {
				return err
			}
			return replica.Serve(cmd.Context(), listener)
		},
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) { // Other commands then pay nothing for this text.
		cmd.Long += "\n\nIt takes its settings from these variables:\n\n" + envvars.Help(controller.Variables())
		cmd.Root().HelpFunc()(cmd, args)
	})
	cmd.Flags().StringVar(&listen, "listen", "", "listen on this `host:port`, in place of HEDDLE_LISTEN")
	cmd.Flags().BoolVar(&check, "check", false, "start nothing, and exit 0 if the replica with these settings is serving")
	return cmd
}

func replicaConfig() (controller.Config, error) {
	if err := secretfile.Load("HEDDLE_DATABASE_URL_FILE", "HEDDLE_ADMIN_TOKEN_FILE", "HEDDLE_S3_ACCESS_KEY_ID_FILE", "HEDDLE_S3_SECRET_ACCESS_KEY_FILE"); err != nil {
		return controller.Config{}, err
	}
	return controller.ConfigFromEnv()
}

func logHandler(con *console.Console, level slog.Level) slog.Handler {
	options := &slog.HandlerOptions{Level: level}
	if con.JSON {
		return slog.NewJSONHandler(con.Err, options)
	}
	return slog.NewTextHandler(con.Err, options)
}

func migrateCommand(con *console.Console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Bring the database at HEDDLE_DATABASE_URL up to this version's schema",
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "up",
		Short: "Apply the pending migrations, under a lock",
		Args:  console.NoArgs,
		RunE: onDatabase(func(cmd *cobra.Command, url string) error {
			applied, err := migrations.Up(cmd.Context(), url)
			if err != nil {
				return err
			}
			return con.Result(map[string][]string{"applied": append([]string{}, applied...)}, func() {
				for _, name := range applied {
					con.Confirmf("Applied %s", name)
				}
				con.Confirmf("The schema is up to date")
			})
		}),
	}, &cobra.Command{
		Use:   "status",
		Short: "List the migrations, applied and pending",
		Args:  console.NoArgs,
		RunE: onDatabase(func(cmd *cobra.Command, url string) error {
			steps, err := migrations.Status(cmd.Context(), url)
			if err != nil {
				return err
			}
			return printSteps(con, steps)
		}),
	})
	return cmd
}

// onDatabase gives a command the database's URL, and names the setting in its failure.
func onDatabase(run func(cmd *cobra.Command, url string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		cfg, err := replicaConfig()
		if err := cmp.Or(err, cfg.CheckDatabaseURL()); err != nil {
			return err
		}
		if err := run(cmd, cfg.DatabaseURL); err != nil {
			return fmt.Errorf("HEDDLE_DATABASE_URL: %w", err)
		}
		return nil
	}
}

func printSteps(con *console.Console, steps []migrations.Step) error {
	type status struct {
		Name      string    `json:"name"`
		State     string    `json:"state"`
		AppliedAt time.Time `json:"appliedAt,omitzero"`
	}
	var list []status
	var rows [][]any
	for _, step := range steps {
		state, at := "pending", ""
		if !step.AppliedAt.IsZero() {
			state, at = "applied", step.AppliedAt.Local().Format(time.DateTime)
		}
		list, rows = append(list, status{step.Name, state, step.AppliedAt}), append(rows, []any{step.Name, state, at})
	}
	return con.Result(list, func() { con.Table([]string{"MIGRATION", "STATE", "AT"}, rows) })
}
