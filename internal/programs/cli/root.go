// Package cli owns the heddle command as a whole: which commands it has, their
// groups in the help, and how a failure becomes a message and an exit code.
// What a command does is in the packages below it.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/beadcmd"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/doctorcmd"
	"github.com/heddle-run/heddle/internal/programs/cli/filecmd"
	"github.com/heddle-run/heddle/internal/programs/cli/fleetcmd"
	"github.com/heddle-run/heddle/internal/programs/cli/stackcmd"
	"github.com/heddle-run/heddle/internal/programs/localstack"
)

const aboutGroup = "This program"

// addCommands lists every command, in the order of the help's groups.
func addCommands(root *cobra.Command, con *console.Console) {
	addGroup(root, "Run Heddle", append(stackcmd.Commands(con), doctorcmd.Command(con)))
	addGroup(root, "Set up projects", append(filecmd.Commands(con), beadcmd.WorkspaceCommands(con)...))
	addGroup(root, "Plan work", append(stackcmd.PlanCommands(con), beadcmd.AuditCommand(con)))
	addGroup(root, "Find work", beadcmd.ReadCommands(con))
	addGroup(root, "Change beads", beadcmd.WriteCommands(con))
	addGroup(root, "Steer work", beadcmd.DispatchCommands(con))
	addGroup(root, "Land code", beadcmd.LandingCommands(con))
	addGroup(root, "Brief coders", beadcmd.GuideCommands(con))
	addGroup(root, "Run a fleet", fleetcmd.Commands(con, stackcmd.RerunCommand(con)))
	addGroup(root, aboutGroup, []*cobra.Command{versionCommand(con)})
	root.SetCompletionCommandGroupID(aboutGroup)
	root.SetHelpCommandGroupID(aboutGroup)
}

// Main runs the process's command line, and exits.
func Main() {
	delayFirstCollection()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal then ends a slow shutdown.
	os.Exit(Run(ctx, os.Args, console.New(os.Stdin, os.Stdout, os.Stderr)))
}

// delayFirstCollection lets a short command end before the garbage collector begins, which would add a sixth to its time.
func delayFirstCollection() {
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// Run runs a command line, whose first word is the program, and returns its exit code.
func Run(ctx context.Context, args []string, con *console.Console) int {
	if con.Local == nil {
		con.Local, con.LocalExists = stackcmd.Local(con), localstack.Exists
	}
	root := newRoot(filepath.Base(args[0]), con)
	root.SetArgs(protectText(root, args[1:]))
	root.SetContext(ctx)
	err := execute(root)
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
	versionLine, _ := version(program)
	root := &cobra.Command{
		Use:   program,
		Short: "Run a graph of work on a fleet of hosts",
		Long: `Heddle runs a graph of work (beads) on a fleet of hosts (agents).

Commands call the controller at HEDDLE_URL with HEDDLE_TOKEN, or else the local
stack. Linked as bd, this program stands in for bd.`,
		Version:       versionLine,
		SilenceErrors: true,
		SilenceUsage:  true,

		PersistentPreRunE: refuseExclusiveFlags,
	}
	root.SetIn(con.In)
	root.SetOut(con.Out)
	root.SetErr(con.Err)
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().BoolP("version", "V", false, "print the version")
	root.SetFlagErrorFunc(explainFlagError)
	con.AddFlags(root.PersistentFlags())
	addCommands(root, con)
	root.InitDefaultCompletionCmd()
	fitHelp(root, con.Width())
	refuseUnknownCommands(root)
	refuseRepeatedFlags(root)
	return root
}

// addGroup adds commands under one heading of the help.
func addGroup(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
