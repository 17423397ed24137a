// Package cli owns the heddle command as a whole: which commands it has, their
// groups in the help, and how a failure becomes a message and an exit code.
// What a command does is in the packages below it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/cli/beadcmd"
	"github.com/heddle-run/heddle/internal/cli/console"
	"github.com/heddle-run/heddle/internal/cli/doctorcmd"
	"github.com/heddle-run/heddle/internal/cli/filecmd"
	"github.com/heddle-run/heddle/internal/cli/fleetcmd"
	"github.com/heddle-run/heddle/internal/cli/stackcmd"
)

// addCommands lists every command, in the order of the help's groups.
func addCommands(root *cobra.Command, con *console.Console) {
	addGroup(root, "Run work, and Heddle itself", append(stackcmd.Commands(con), doctorcmd.Command(con)))
	addGroup(root, "Set up a project, and keep it with its repository", filecmd.Commands(con))
	addGroup(root, "Find work", beadcmd.Finding(con))
	addGroup(root, "Change beads", beadcmd.Changing(con))
	addGroup(root, "Steer dispatch", beadcmd.Steering(con))
	addGroup(root, "Brief coding agents", beadcmd.Teaching(con))
	addGroup(root, "Operate the fleet", fleetcmd.Commands(con))
	root.AddCommand(versionCommand(con))
}

// Main runs the process's command line, and exits.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends a slow shutdown
	os.Exit(Run(ctx, os.Args, console.New(os.Stdin, os.Stdout, os.Stderr)))
}

// Run runs a command line, whose first word is the program, and returns its exit code.
func Run(ctx context.Context, args []string, con *console.Console) int {
	if con.Local == nil {
		con.Local = stackcmd.Local(con)
	}
	root := newRoot(filepath.Base(args[0]), con)
	root.SetArgs(args[1:])
	err := root.ExecuteContext(ctx)
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		err = errors.New("interrupted")
	}
	closeErr := con.Close()
	for _, err := range []error{err, closeErr} {
		if err != nil {
			con.Report(err)
		}
	}
	switch {
	case err == nil && closeErr == nil:
		return 0
	case errors.Is(err, stackcmd.ErrWaiting) && closeErr == nil:
		return 2
	}
	return 1
}

func newRoot(program string, con *console.Console) *cobra.Command {
	if program != "bd" {
		program = "heddle"
	}
	root := &cobra.Command{
		Use:   program,
		Short: "Run a graph of work on a fleet of hosts",
		Long: `Heddle runs a graph of work (beads) on a fleet of hosts (agents).

Commands call the controller at HEDDLE_URL with HEDDLE_TOKEN, or else the local
stack. Linked as bd, this program stands in for bd.`,
		Version:       heddle.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(con.In)
	root.SetOut(con.Out)
	root.SetErr(con.Err)
	root.SetVersionTemplate("heddle version {{.Version}}\n")
	root.Flags().BoolP("version", "V", false, "print the version")
	root.SetFlagErrorFunc(explainFlagError)
	con.AddFlags(root.PersistentFlags())
	addCommands(root, con)
	root.InitDefaultCompletionCmd()
	refuseUnknownCommands(root)
	root.RunE = noSuchCommand
	return root
}

// addGroup adds commands under one heading of the help.
func addGroup(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

func refuseUnknownCommands(parent *cobra.Command) {
	for _, child := range parent.Commands() {
		refuseUnknownCommands(child)
	}
	if !parent.Runnable() {
		parent.Args, parent.RunE = cobra.ArbitraryArgs, console.NoSuchCommand
	}
}

// insteadOfBds answers the commands of bd's that its hooks, and its advice to coding agents, are full of.
var insteadOfBds = map[string]string{
	"dolt":     "there is no database to push or pull, as every change is stored at once; `bd sync` writes .beads/issues.jsonl for you to commit",
	"hooks":    "Heddle needs no git hooks, so remove bd's from .git/hooks, or from where core.hooksPath points",
	"onboard":  "`bd prime` teaches the commands",
	"edit":     "use `bd update ID --description TEXT`, or --body-file",
	"note":     "use `bd update ID --append-notes TEXT`",
	"assign":   "use `bd update ID --assignee NAME`",
	"priority": "use `bd update ID --priority N`",
	"tag":      "use `bd label add ID LABEL`",
	"link":     "use `bd dep add ID OTHER`",
	"q":        "use `bd create TITLE --silent`",
	"stale":    "use `bd list --updated-before -30d`",
	"forget":   "replace the memory with `bd remember --key KEY TEXT`",
}

func noSuchCommand(root *cobra.Command, args []string) error {
	if len(args) > 0 && insteadOfBds[args[0]] != "" {
		return fmt.Errorf("bd's command %q is not in Heddle: %s", args[0], insteadOfBds[args[0]])
	}
	return console.NoSuchCommand(root, args)
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if _, unknown := errors.AsType[*pflag.NotExistError](err); !unknown {
		return err
	}
	if args := cmd.Flags().Args(); !cmd.HasParent() && len(args) > 0 {
		return noSuchCommand(cmd, args)
	}
	return fmt.Errorf("%w; `%s --help` lists the flags that Heddle has", err, cmd.CommandPath())
}

func versionCommand(con *console.Console) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return con.Result(map[string]string{"version": heddle.Version()}, func() {
				con.Printf("heddle version %s\n", heddle.Version())
			})
		},
	}
}
