// Package stackcmd owns the commands that run Heddle itself: run, plan, up, serve, mcp and
// migrate, and how other commands find or start the local stack. The stack is
// localstack's; it knows no rule of the graph or the fleet.
package stackcmd

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/localstack"
)

// Commands returns the package's commands.
func Commands(con *console.Console) []*cobra.Command {
	return []*cobra.Command{runCommand(con), upCommand(con), serveCommand(con), mcpCommand(con), migrateCommand(con), schemaCommand(con)}
}

// Local finds the local stack for a command, or starts it, without agents, until the command ends.
func Local(con *console.Console) console.LocalFunc {
	return useStack(con, localstack.Options{Purpose: localstack.Command}, func(*localstack.Stack) {})
}

func useStack(con *console.Console, options localstack.Options, opened func(*localstack.Stack)) console.LocalFunc {
	return func(ctx context.Context) (_ console.Controller, err error) {
		options := options // An MCP server's calls come here side by side.
		options.Home, err = localstack.FindHome()
		if err != nil {
			return console.Controller{}, err
		}
		options.Notify = func(step string) { con.Notef("%s\n", con.Paint(console.Dim, "heddle: "+step)) }
		stack, err := localstack.Open(ctx, options)
		if err != nil {
			return console.Controller{}, err
		}
		opened(stack)
		controller := console.Controller{URL: stack.URL, Token: stack.Token, Close: func() error { return stack.Close(ctx) }}
		if stack.Owned() && options.Purpose == localstack.Command {
			controller.LookAtRemote = stack.LookAtRemote
		}
		return controller, nil
	}
}

// ignoreTerminalClose lets a command clean up after its terminal or its pipe has
// closed, either of which would kill it. The first ends the returned context, as Ctrl-C does.
func ignoreTerminalClose(ctx context.Context) context.Context {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) { // The process runs under nohup.
		return ctx
	}
	ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP) // The handler stays for the rest of the process's life.
	return ctx
}
