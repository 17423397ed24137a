package fleetcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

func (c commands) logs() *cobra.Command {
	var follow bool
	var tail uint
	var want beadPeer
	cmd := &cobra.Command{
		Use:   "logs PEER|BEAD",
		Short: "Print what a peer, or a bead's last attempt, has printed",
		Long: `Print what a peer has printed, up to its last 128 MiB. A number names a peer;
anything else names a bead, and stands for its last attempt.

Into a pipe or a file, the output goes byte for byte. Wherever some was dropped,
a line that starts with "[heddle:" says how much, and why.`,
		Args: argsFromUsage,
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) (err error) {
			id := args[0]
			if peer.ParseID(id) == 0 || want != (beadPeer{}) {
				id, err = c.findPeer(ctx, api, id, want)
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
	cmd.Flags().UintVar(&want.attempt, "attempt", 0, "for a bead: this attempt, from 1, and not the last")
	cmd.Flags().BoolVar(&want.gate, "gate", false, "for a bead: the last gate that tested its change")
	cmd.Flags().BoolVar(&want.review, "review", false, "for a bead: the last review of its change")
	cmd.MarkFlagsMutuallyExclusive("gate", "review")
	return cmd
}

// beadPeer says which of a bead's peers is meant.
type beadPeer struct {
	attempt      uint // 0 stands for the last.
	gate, review bool
}

// judge returns the kind of peer that is meant, or "" for the attempt itself.
func (want beadPeer) judge() landing.CheckKind {
	switch {
	case want.gate:
		return landing.Gate
	case want.review:
		return landing.Review
	}
	return ""
}

// findPeer returns the id of the bead's last peer that is as wanted.
func (c commands) findPeer(ctx context.Context, api *client.Client, bead string, want beadPeer) (id string, err error) {
	_, project, err := c.OpenProject(ctx, c.Reader)
	if errors.Is(err, console.ErrNoProject) {
		return "", fmt.Errorf("%q is not a peer's number, and a bead needs a project: %w", bead, err)
	} else if err != nil {
		return "", err
	}
	return tracker.Project{API: api, Name: project}.FindPeer(ctx, bead, tracker.PeerQuery{Attempt: int(want.attempt), Judge: want.judge()})
}
