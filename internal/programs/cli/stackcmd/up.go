package stackcmd

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/localstack"
)

func upCommand(con *console.Console) *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Keep Heddle running on this machine, with its dashboard, and let other hosts join",
		Long: `Keep a local stack running until Ctrl-C: PostgreSQL, a controller with its
dashboard, and two agents. Other commands find it with no set-up.

Its data is in HEDDLE_HOME, and survives restarts. The agents take
HEDDLE_AGENT_CAPACITY, HEDDLE_AGENT_LABELS, HEDDLE_AGENT_GPUS and
HEDDLE_AGENT_SECRETS, as agentd does. If the last is not set, they offer the
coders' API keys that are set, to the workers that list them under secrets.`,
		Example: "  heddle up\n  heddle up --listen 0.0.0.0:7420   # and print how another host joins",
		Args:    console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return up(ignoreTerminalClose(cmd.Context()), con, listen)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "listen on this `host:port` (default $HEDDLE_LISTEN, else 127.0.0.1:7420)")
	return cmd
}

// upReport is what `up` prints once it is ready.
type upReport struct {
	URL       string          `json:"url"`
	Dashboard string          `json:"dashboard"`
	Home      localstack.Home `json:"home"`
	TokenFile string          `json:"tokenFile"`
	Join      *join           `json:"join,omitempty"`
}

func up(ctx context.Context, con *console.Console, listen string) error {
	agents, err := localstack.AgentConfig()
	if err != nil {
		return err
	}
	options := localstack.Options{Purpose: localstack.Up, Listen: cmp.Or(listen, localstack.UpAddress()), Log: logHandler(con, slog.LevelWarn)}
	var stack *localstack.Stack
	local, err := useStack(con, options, func(s *localstack.Stack) { stack = s })(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := stack.Watch(ctx)
	defer cancel()
	fleet, err := stack.StartAgents(ctx, agents)
	if err == nil {
		err = announce(ctx, con, stack, fleet, listen != "" || stack.Exposed())
	}
	if err == nil {
		<-ctx.Done()
		con.Notef("\nStopping the local stack; its data stays in %s\n", homePath(string(stack.Home)))
	}
	cancel()
	return cmp.Or(local.Close(), err)
}

func announce(ctx context.Context, con *console.Console, stack *localstack.Stack, fleet localstack.Fleet, invite bool) error {
	report := upReport{URL: stack.URL, Home: stack.Home, TokenFile: stack.Home.TokenPath()}
	api, err := client.New(client.Config{URL: stack.URL, Token: stack.Token})
	if err != nil {
		return err
	}
	report.Dashboard, err = signInLink(ctx, api, stack.URL, "")
	if err != nil {
		return err
	}
	if invite {
		invitation, err := stack.Invite(ctx)
		if err != nil {
			return err
		}
		projects, err := client.Collect(api.Projects(ctx, client.ListProjectsParams{}), 0)
		if err != nil {
			return err
		}
		report.Join = new(newJoin(invitation, fleet, projects))
	}
	if os.Getenv("HEDDLE_URL") != "" {
		con.Warnf("HEDDLE_URL is set: commands that see it call that controller, and not this stack")
	}
	return con.Result(report, func() {
		row := func(name string, value any) { con.Printf("  %s %s\n", con.Paint(console.Dim, pad(name, 10)), value) }
		con.Printf("%s\n", con.Paint(console.Bold, "The local stack is up. Ctrl-C stops it."))
		row("Dashboard", report.Dashboard)
		row("", con.Paint(console.Dim, "(the link signs a browser in once)"))
		row("API", stack.URL+"/api/v1")
		row("Token", "in "+homePath(report.TokenFile))
		row("Agents", describeFleet(fleet))
		row("Log", homePath(stack.Home.LogPath()))
		if report.Join != nil {
			report.Join.print(con, stack.Exposed())
		}
		con.Printf("\nIn another terminal, `heddle run PATH` and every other command now use it.\n")
	})
}

// signInLink returns a link that signs a browser in once, and leads to a page of the dashboard.
func signInLink(ctx context.Context, api *client.Client, controllerURL, page string) (string, error) {
	reply, err := api.CreateSignInLinkWithResponse(ctx)
	if err != nil {
		return "", err
	}
	if page != "" {
		page = "&next=" + page
	}
	return controllerURL + reply.JSON201.Path + page, nil
}

func describeFleet(fleet localstack.Fleet) console.Safe {
	var agents []string
	slots := 0
	for _, agent := range fleet.Agents {
		if agent.Enabled {
			slots += agent.Capacity
		} else {
			agent.ID += " (disabled)"
		}
		agents = append(agents, agent.ID)
	}
	runs := "host processes and containers"
	if fleet.NoDocker != nil {
		runs = "host processes (no Docker)"
	}
	return console.Sprintf("%s: %s for %s", strings.Join(agents, " and "), console.Count(slots, "slot"), runs)
}

// homePath writes a path in the user's home folder as a shell takes it.
func homePath(path string) string {
	if home, err := os.UserHomeDir(); err == nil {
		if rest, inside := strings.CutPrefix(path, home+"/"); inside {
			return "~/" + rest
		}
	}
	return path
}
