package stackcmd

import (
	"context"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/clients/mcpserver"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func mcpCommand(con *console.Console) *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve the tracker and the inbox to an assistant, over MCP",
		Long: `Serve the Model Context Protocol on standard input and output, until the input ends.
Each call finds the controller and the project as a command would, and has the same role.
With --readonly, the tools that make changes are left out.`,
		Example: "  claude mcp add heddle -- heddle mcp\n  codex mcp add heddle -- heddle mcp\n  gemini mcp add heddle heddle mcp",
		Args:    console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if console.IsTerminal(con.In) {
				con.Hintf("Waiting for an MCP client on standard input. An assistant starts this command itself: see `heddle mcp --help`.")
			}
			ctx := ignoreTerminalClose(cmd.Context())
			err := mcpserver.New(connectEachCall(ctx, con), con.ReadOnly()).Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(con.In), Writer: unclosed{con.Out}})
			if errors.Is(err, context.Canceled) { // A signal is a normal way to stop a server.
				return nil
			}
			return err
		},
	}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// connectEachCall makes each call a command of its own. An idle server then holds no part of the local stack, and a
// call sees the stack, the controller and heddle.yaml as they are now.
func connectEachCall(serving context.Context, server *console.Console) mcpserver.Connect {
	return func(ctx context.Context, access mcpserver.Access, use func(tracker.Project) error) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(serving, cancel)()

		con := server.Fork(access.Writes)
		con.Local = outliveCall(serving, server.Local)
		defer func() {
			if err := con.Close(); err != nil { // The call has had its effect, so it must not seem to have failed.
				con.Report(err)
			}
		}()
		connect := con.Reader
		if access.Writes {
			connect = con.Writer
		}
		api, project, err := con.OpenProject(ctx, connect)
		if access.ProjectOptional && errors.Is(err, console.ErrNoProject) {
			api, err = connect(ctx)
		}
		if err == nil {
			err = use(tracker.Project{API: api, Name: project})
		}
		if err != nil {
			return errors.New(con.Explain(err))
		}
		return nil
	}
}

// outliveCall lets a canceled call stop the opening of the stack, but not its owner's wait for guests, which may be
// other calls and other commands.
func outliveCall(serving context.Context, local console.LocalFunc) console.LocalFunc {
	return func(call context.Context) (console.Controller, error) {
		ctx, cancel := context.WithCancel(serving)
		defer context.AfterFunc(call, cancel)()
		controller, err := local(ctx)
		if err != nil {
			cancel()
			return controller, err
		}
		closeStack := controller.Close
		controller.Close = func() error {
			defer cancel()
			return closeStack()
		}
		return controller, nil
	}
}
