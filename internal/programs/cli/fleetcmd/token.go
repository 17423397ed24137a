package fleetcmd

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
)

func (c commands) token() *cobra.Command {
	return commandGroup("token", "tokens", "Create, list and revoke tokens", c.listTokens(), c.createToken(), c.revokeTokens())
}

func (c commands) createToken() *cobra.Command {
	var request client.NewToken
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Create a token, and print its secret",
		Long: `Create a token. Its secret is all that goes to standard output, and cannot be shown again.

  admin   may do everything, and alone defines what runs
  member  reads, and changes beads; --project confines it to one project
  reader  only reads; --project confines it to one project
  agent   is for agentd; --agent confines it to one id`,
		Example: "  heddle token create --role member --project shop --name ci --expires-in 720h",
		Args:    argsFromUsage,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// HEDDLE_PROJECT says where a person works, not what their tokens are for.
			if cmd.Flags().Changed("project") {
				request.Project = c.NamedProject()
			}
			api, err := c.Writer(cmd.Context())
			if err != nil {
				return err
			}
			reply, err := api.CreateTokenWithResponse(cmd.Context(), &client.CreateTokenParams{}, request)
			if err != nil {
				return err
			}
			t := *reply.JSON201
			return c.Result(t, func() {
				if !c.Quiet {
					c.Notef("Created %s token %s for %s. Its secret cannot be shown again.\n", t.Role, t.ID, scope(t))
				}
				c.Printf("%s\n", t.Secret)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&request.Role), "role", "", "admin, member, reader or agent")
	flags.StringVar(&request.Name, "name", "", "what its changes are recorded under")
	flags.StringVar(&request.AgentID, "agent", "", "for an agent's token: the one `id` that it may use")
	flags.StringVar(&request.ExpiresIn, "expires-in", "", "a `duration` such as 720h (default: never)")
	_ = cmd.MarkFlagRequired("role") // It fails only for a flag that does not exist.
	return cmd
}

func scope(t client.Token) string {
	switch {
	case t.Project != "":
		return "project " + t.Project
	case t.AgentID != "":
		return "agent " + t.AgentID
	case t.Role == client.RoleAgent:
		return "any agent"
	default:
		return "all projects"
	}
}

func (c commands) listTokens() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List tokens, without their secrets",
		Args:  argsFromUsage,
		RunE: c.reading(func(ctx context.Context, api *client.Client, _ []string) error {
			tokens, err := client.Collect(api.Tokens(ctx, client.ListTokensParams{Limit: new(client.MaxLimit)}), 0)
			if err != nil {
				return err
			}
			return table(c, tokens, "No tokens.", []string{"TOKEN", "NAME", "ROLE", "FOR", "CREATED", "EXPIRES"}, func(t client.Token) []any {
				expires := cmp.Or(formatLocalTime(t.ExpiresAt), "never")
				if !t.ExpiresAt.IsZero() && t.ExpiresAt.Before(time.Now()) {
					expires += " (expired)"
				}
				return []any{t.ID, t.Name, t.Role, scope(t), formatLocalTime(t.CreatedAt), expires}
			})
		}),
	}
}

func (c commands) revokeTokens() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke TOKEN…",
		Short: "Revoke tokens, by the ids that list shows",
		Args:  argsFromUsage,
		RunE: c.writing(func(ctx context.Context, api *client.Client, ids []string) error {
			return each(c, ids, func(id string) (string, error) {
				_, err := api.RevokeTokenWithResponse(ctx, id)
				return id, err
			}, func(id string) { c.Confirmf("Revoked %s", id) })
		}),
	}
}
