package fleetcmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/webhook"
)

func (c commands) webhook() *cobra.Command {
	return console.Noun(&cobra.Command{
		Use:     "webhook",
		Aliases: []string{"webhooks"},
		Short:   "Have events posted to a URL or a chat",
	}, c.listWebhooks(), c.addWebhook(), c.testWebhook(), c.removeWebhooks())
}

func (c commands) addWebhook() *cobra.Command {
	var request client.NewWebhook
	cmd := &cobra.Command{
		Use:   "add URL",
		Short: "Subscribe a URL to events, and print the secret that signs them",
		Long: `Subscribe a URL to future events. Only the secret that signs them goes to
stdout, and it cannot be shown again. A URL of - is read from stdin, which keeps
a chat's URL out of the shell's history.

Without --kind, the webhook gets inbox.added, change.landed and
project.finished. It also gets run.ended and agent.offline, unless --project
confines it to one project.`,
		Example: `  heddle webhook add https://ci.example.com/heddle --kind change.landed --project shop
  heddle webhook add - --format slack < slack-url.txt`,
		Args: console.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// HEDDLE_PROJECT says where a person works, not what their webhooks are for.
			if cmd.Flags().Changed("project") {
				request.Project = c.NamedProject()
			}
			request.URL = args[0]
			if request.URL == console.StdinPath {
				const moreThanAnyURL = 64 << 10
				text, err := io.ReadAll(io.LimitReader(c.In, moreThanAnyURL))
				if err != nil {
					return fmt.Errorf("reading the URL from standard input: %w", err)
				}
				request.URL = string(text)
			}
			return c.createWebhook(cmd.Context(), request)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&request.Kinds, "kind", nil, "only events of these `kinds`, such as inbox.added,change.landed")
	console.ChoiceFlag(cmd, &request.Format, "format", "", "post whole events (the default) or lines for a chat, in this `format`", console.Choices("json", "slack"))
	flags.StringVar(&request.DashboardURL, "dashboard-url", "", "start a chat's links with this `URL` (default: the controller's)")
	return cmd
}

func (c commands) createWebhook(ctx context.Context, request client.NewWebhook) error {
	api, err := c.Writer(ctx)
	if err != nil {
		return err
	}
	reply, err := api.CreateWebhookWithResponse(ctx, &client.CreateWebhookParams{}, request)
	if err != nil {
		return err
	}
	w := *reply.JSON201
	return c.Result(w, func() {
		c.Hintf("Added webhook %s to %s, for %s in %s.", w.ID, webhook.Origin(w.URL), strings.Join(w.Kinds, ", "), cmp.Or(w.Project, "all projects"))
		c.Hintf("Try it with `heddle webhook test %s`. Its secret cannot be shown again.", w.ID)
		c.Printf("%s\n", w.Secret)
	})
}

func (c commands) listWebhooks() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List webhooks, and how their deliveries are going",
		Long: `List webhooks, without their secrets. A URL's path may be a secret too, so only
--json shows it.`,
		RunE: c.reading(func(ctx context.Context, api *client.Client, _ []string) error {
			hooks, err := client.Collect(api.Webhooks(ctx, client.ListWebhooksParams{Limit: new(client.MaxLimit)}), 0)
			if err != nil {
				return err
			}
			header := []string{"WEBHOOK", "TO", "FORMAT", "PROJECT", "STATE", "PENDING", "DELIVERED", "KINDS"}
			err = listing[client.Webhook]{
				none:   "No webhooks. `heddle webhook add URL` adds one.",
				header: header,
				row: func(w client.Webhook) []any {
					return []any{
						w.ID, webhook.Origin(w.URL), w.Format, cmp.Or(w.Project, "(all)"), w.State, w.Pending,
						cmp.Or(beadview.PreciseTime(w.DeliveredAt), "never"), strings.Join(w.Kinds, ","),
					}
				},
			}.print(c, hooks)
			for _, w := range hooks {
				if w.LastError != "" && !c.JSON {
					c.Printf("\n%s: %s%s\n", w.ID, w.LastError, describeNextTry(w))
				}
			}
			return err
		}),
	}
}

func describeNextTry(w client.Webhook) string {
	if w.NextTryAt.IsZero() {
		return ""
	}
	return "; the next try is at " + beadview.PreciseTime(w.NextTryAt)
}

func (c commands) testWebhook() *cobra.Command {
	return &cobra.Command{
		Use:   "test WEBHOOK",
		Short: "Post a test event to a webhook",
		Long: `Post an event of the kind webhook.test, and say what the receiver answered. If
it takes the event, all that wait for a retry are sent at once. If not, this
exits 1.`,
		Args: console.IDArgs(1, 1),
		RunE: c.writing(func(ctx context.Context, api *client.Client, args []string) error {
			reply, err := api.TestWebhookWithResponse(ctx, args[0])
			if err != nil {
				return err
			}
			test := *reply.JSON200
			err = c.Result(test, func() {
				if test.Delivered {
					c.Confirmf("Delivered: the receiver answered %d", test.Status)
				}
			})
			if err != nil || test.Delivered {
				return err
			}
			if c.JSON {
				return console.ErrReported
			}
			return fmt.Errorf("not delivered: %s", test.Error)
		}),
	}
}

func (c commands) removeWebhooks() *cobra.Command {
	return &cobra.Command{
		Use:     "remove WEBHOOK…",
		Aliases: []string{"rm"},
		Short:   "Remove webhooks, and drop their undelivered events",
		Args:    console.IDArgs(1, console.Unlimited),
		RunE: c.writing(func(ctx context.Context, api *client.Client, ids []string) error {
			return each(ctx, c, ids, func(id string) (string, error) {
				_, err := api.DeleteWebhookWithResponse(ctx, id)
				return id, err
			}, func(id string) { c.Confirmf("Removed webhook %s", id) })
		}),
	}
}
