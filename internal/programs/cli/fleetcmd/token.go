package fleetcmd

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func (c commands) token() *cobra.Command {
	return console.Noun(&cobra.Command{
		Use:     "token",
		Aliases: []string{"tokens"},
		Short:   "Create, list and revoke tokens",
	}, c.listTokens(), c.createToken(), c.revokeTokens())
}

func (c commands) createToken() *cobra.Command {
	var request client.NewToken
	var lifetime *time.Duration
	cmd := &cobra.Command{
		Use:   "create --role ROLE",
		Short: "Create a token, and print its secret",
		Long: `Create a token. Only its secret goes to stdout, and it cannot be shown again.
The roles are:

  admin   may do everything, and alone defines what runs
  member  reads, and changes beads; --project confines it to one project
  reader  only reads; --project confines it to one project
  agent   is for agentd; --agent confines it to one id`,
		Example: "  heddle token create --role member --project shop --name ci --expires-in 30d",
		Args:    console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.Role == "" {
				return errors.New("give the token a role with --role: admin, member, reader or agent")
			}
			if lifetime != nil {
				request.ExpiresIn = lifetime.String()
			}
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
				c.Hintf("Created %s token %s for %s. Its secret cannot be shown again.", t.Role, t.ID, scope(t))
				c.Printf("%s\n", t.Secret)
			})
		},
	}
	flags := cmd.Flags()
	console.ChoiceFlag(cmd, &request.Role, "role", "", "the token's `role` (required)", console.Choices(client.RoleAdmin, client.RoleMember, client.RoleReader, client.RoleAgent))
	flags.StringVar(&request.Name, "name", "", "record its changes under this `name`")
	flags.StringVar(&request.AgentID, "agent", "", "with --role agent: the only `agent` that may use it")
	console.OptionalFlag(flags, &lifetime, "expires-in", "", "expire after this `duration`, such as 12h or 30d (default: never)", console.ParseDuration)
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
		RunE: c.reading(func(ctx context.Context, api *client.Client, _ []string) error {
			tokens, err := client.Collect(api.Tokens(ctx, client.ListTokensParams{Limit: new(client.MaxLimit)}), 0)
			if err != nil {
				return err
			}
			return listing[client.Token]{
				none:   "No tokens. `heddle token create` makes one.",
				header: []string{"TOKEN", "NAME", "ROLE", "FOR", "CREATED", "EXPIRES"},
				row: func(t client.Token) []any {
					expires := cmp.Or(beadview.Time(t.ExpiresAt), "never")
					if !t.ExpiresAt.IsZero() && t.ExpiresAt.Before(time.Now()) {
						expires += " (expired)"
					}
					return []any{t.ID, t.Name, t.Role, scope(t), beadview.Time(t.CreatedAt), expires}
				},
			}.print(c, tokens)
		}),
	}
}

func (c commands) revokeTokens() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke TOKEN…",
		Short: "Revoke tokens, by the ids that list shows",
		Args:  console.IDArgs(1, console.Unlimited),
		RunE: c.writing(func(ctx context.Context, api *client.Client, ids []string) error {
			return each(ctx, c, ids, func(id string) (string, error) {
				_, err := api.RevokeTokenWithResponse(ctx, id)
				return id, err
			}, func(id string) { c.Confirmf("Revoked token %s", id) })
		}),
	}
}
