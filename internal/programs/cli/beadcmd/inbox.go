package beadcmd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/inboxview"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) inbox() *cobra.Command {
	return console.Noun(&cobra.Command{
		Use:   "inbox",
		Short: "List what needs a person",
		Long: `List what needs a person, oldest first, each item with its cause and the
commands that resolve it. An item leaves when its cause does.

The list covers all projects, agents and runs, unless --project or
HEDDLE_PROJECT names one project.`,
	}, &cobra.Command{
		Use:   "list",
		Short: "List what needs a person, oldest first",
		RunE:  func(cmd *cobra.Command, _ []string) error { return c.listInbox(cmd.Context()) },
	}, c.dismiss())
}

func (c commands) listInbox(ctx context.Context) error {
	api, err := c.con.Reader(ctx)
	if err != nil {
		return err
	}
	project := c.con.NamedProject()
	items, err := client.Collect(api.Inbox(ctx, client.ListInboxParams{Project: ptr.NilIfZero(project), Limit: new(client.MaxLimit)}), 0)
	if err != nil {
		return err
	}
	return c.con.Result(items, func() {
		switch {
		case len(items) > 0:
			inboxview.Print(c.con, items, len(items))
		case project != "":
			c.con.Printf("Nothing in %s needs a person.\n", project)
		default:
			c.con.Printf("Nothing needs a person.\n")
		}
	})
}

func (c commands) dismiss() *cobra.Command {
	return &cobra.Command{
		Use:   "dismiss [ITEM…]",
		Short: "Clear the items about things that have ended",
		Long: `Clear the items about things that have ended, such as a run that failed. With no
argument it clears all of them, or those of the project that --project or
HEDDLE_PROJECT names. "heddle inbox" shows the command for each item that can be
dismissed.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, ids []string) error {
			api, err := c.con.Writer(cmd.Context())
			if err != nil {
				return err
			}
			reply, err := api.DismissInboxWithResponse(cmd.Context(), client.DismissRequest{Ids: ids, Project: c.con.NamedProject()})
			if err != nil {
				return err
			}
			cleared := reply.JSON200.Items
			err = c.con.Result(cleared, func() {
				for _, item := range cleared {
					c.con.Confirmf("Dismissed %s: %s", item.ID, item.Title)
				}
				if len(cleared) == 0 && len(ids) == 0 {
					c.con.Infof("There is nothing to dismiss.")
				}
			})
			return errors.Join(err, c.notCleared(ids, cleared))
		},
	}
}

// notCleared names the ids that the controller ignored, so that a misspelt one does not pass for dismissed.
func (c commands) notCleared(ids []string, cleared []client.InboxItem) error {
	var unknown []string
	for _, id := range ids {
		if !slices.ContainsFunc(cleared, func(item client.InboxItem) bool { return item.ID == id }) {
			unknown = append(unknown, fmt.Sprintf("%q", id))
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	where := "the inbox"
	if project := c.con.NamedProject(); project != "" {
		where += " of " + project
	}
	return fmt.Errorf("%s has no item %s; `heddle inbox` gives the command for each that can be dismissed", where, strings.Join(unknown, " or "))
}

// inboxInStatus is how many items `status` prints for people.
const inboxInStatus = 10

// inboxItems returns the items about the project and about agents: all for
// --json, and otherwise the first. They are nil for a token that may not read
// the inbox, such as a worker's.
func (s *session) inboxItems() (items []client.InboxItem, total int, err error) {
	params := client.ListInboxParams{Project: &s.project, WithAgents: new(true), Limit: new(inboxInStatus)}
	first, err := s.api.ListInboxWithResponse(s.ctx, &params)
	switch {
	case console.Status(err) == http.StatusForbidden:
		return nil, 0, nil
	case err != nil:
		return nil, 0, err
	case !s.JSON || first.JSON200.Next.IsNull():
		return first.JSON200.Items, first.JSON200.Total, nil
	}
	params.Limit = new(client.MaxLimit)
	items, err = client.Collect(s.api.Inbox(s.ctx, params), 0)
	return items, len(items), err
}
