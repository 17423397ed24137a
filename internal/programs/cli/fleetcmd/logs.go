package fleetcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

func (c commands) logs() *cobra.Command {
	var follow bool
	var tail, attempt uint
	cmd := &cobra.Command{
		Use:   "logs PEER|BEAD",
		Short: "Print what a peer, or a bead's last attempt, has printed",
		Long: `Print the last mebibyte of what a peer has printed. A number names a peer;
anything else names a bead, and stands for its last attempt.

Into a pipe or a file, the output goes byte for byte. Wherever some was dropped,
a line that starts with "[heddle:" says how much, and why.`,
		Args: argsFromUsage,
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) (err error) {
			id := args[0]
			if peer.ParseID(id) == 0 || attempt > 0 {
				id, err = c.attemptAt(ctx, api, id, int(attempt))
				if err != nil {
					return err
				}
			}
			params := client.GetPeerLogsParams{Follow: &follow}
			if tail > 0 {
				params.Tail = new(int(tail))
			}
			reply, err := api.GetPeerLogs(ctx, id, &params)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			if err := c.CopyLog(reply.Body); err != nil && ctx.Err() == nil { // A signal is a normal way to stop following.
				return fmt.Errorf("the log of peer %s was cut short: %w", id, err)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the peer has ended")
	cmd.Flags().UintVarP(&tail, "tail", "n", 0, "start this many lines from the end")
	cmd.Flags().UintVar(&attempt, "attempt", 0, "for a bead: this attempt, from 1, and not the last")
	return cmd
}

// attemptAt finds a bead's last peer, or the last that has the attempt's number.
func (c commands) attemptAt(ctx context.Context, api *client.Client, bead string, attempt int) (id string, err error) {
	_, project, err := c.OpenProject(ctx, c.Reader)
	if errors.Is(err, console.ErrNoProject) {
		return "", fmt.Errorf("%q is not a peer's number, and a bead needs a project: %w", bead, err)
	} else if err != nil {
		return "", err
	}
	for p, err := range api.Peers(ctx, client.ListPeersParams{Project: &project, Bead: &bead, Limit: new(client.MaxLimit)}) {
		if err != nil {
			return "", err
		}
		if attempt == 0 || p.Attempt == attempt {
			id = p.ID
		}
	}
	if id != "" {
		return id, nil
	}
	if _, err := api.GetBeadWithResponse(ctx, project, bead); err != nil {
		return "", err
	}
	if attempt > 0 {
		return "", fmt.Errorf("%s has had no attempt %d; `heddle peers --all --bead %[1]s` lists its attempts", bead, attempt)
	}
	return "", fmt.Errorf("%s has had no attempt yet; `heddle why %[1]s` says why", bead)
}
