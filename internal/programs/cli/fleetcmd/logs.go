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
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) logs() *cobra.Command {
	var follow bool
	var tail int
	var want beadPeer
	cmd := &cobra.Command{
		Use:   "logs PEER|BEAD",
		Short: "Print the output of a peer, or of a bead's last attempt",
		Long: `Print a peer's output, up to its last 128 MiB. A number names a peer, and
anything else a bead, which stands for its last attempt.

Into a pipe or a file, the output goes byte for byte, with or without --json.
Wherever some was dropped, a line that starts with "[heddle:" says how much, and
why.`,
		Example: `  heddle logs app-a1b --follow
  heddle logs app-a1b --gate
  heddle logs 42 --tail 100`,
		Args: console.IDArgs(1, 1),
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) (err error) {
			id := args[0]
			if peer.ParseID(id) == 0 || want != (beadPeer{}) {
				id, err = c.findPeer(ctx, id, want)
				if err != nil {
					return err
				}
			}
			params := client.GetPeerLogsParams{Follow: &follow, Tail: ptr.NilIfZero(tail)}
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
	console.NumberFlag(cmd.Flags(), &tail, "tail", "n", "start this `number` of lines from the end; 0 for all", 0)
	attemptFlag(cmd, &want.attempt)
	cmd.Flags().BoolVar(&want.gate, "gate", false, "for a bead: the last gate that tested its change")
	cmd.Flags().BoolVar(&want.review, "review", false, "for a bead: the last review of its change")
	cmd.MarkFlagsMutuallyExclusive("gate", "review")
	return cmd
}

// beadPeer says which of a bead's peers is meant.
type beadPeer struct {
	attempt      int // 0 stands for the last.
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
func (c commands) findPeer(ctx context.Context, bead string, want beadPeer) (string, error) {
	project, err := c.projectOfBead(ctx, bead)
	if err != nil {
		return "", err
	}
	if err := project.ResolveEvenIfDeleted(ctx, &bead); err != nil {
		return "", err
	}
	return project.FindPeer(ctx, bead, tracker.PeerQuery{Attempt: want.attempt, Judge: want.judge()})
}

// projectOfBead opens the project for a PEER|BEAD argument that names a bead.
func (c commands) projectOfBead(ctx context.Context, arg string) (tracker.Project, error) {
	api, name, err := c.OpenProject(ctx, c.Reader)
	if errors.Is(err, console.ErrNoProject) {
		err = fmt.Errorf("%q is not a peer's number, and a bead needs a project: %w", arg, err)
	}
	return tracker.Project{API: api, Name: name}, err
}

func attemptFlag(cmd *cobra.Command, attempt *int) {
	console.NumberFlag(cmd.Flags(), attempt, "attempt", "", "for a bead: the attempt with this `number`, counted from 1", 1)
}
