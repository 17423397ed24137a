package fleetcmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/filetext"
	"github.com/heddle-run/heddle/internal/clients/sweeptext"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) peers() *cobra.Command {
	return console.Noun(&cobra.Command{
		Use:     "peers",
		Aliases: []string{"peer"},
		Short:   "List and stop the containers and host processes that agents run",
	}, c.listPeers(), c.showPeer(), c.stopPeers())
}

func (c commands) listPeers() *cobra.Command {
	var agent, run, group, bead string
	var all bool
	var limit int
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the peers that hold a slot, oldest first",
		Long: `List the peers that hold a slot, oldest first. The list covers the whole fleet,
unless a flag, --project or HEDDLE_PROJECT narrows it.`,
		RunE: c.reading(func(ctx context.Context, api *client.Client, _ []string) (err error) {
			params := client.ListPeersParams{
				Agent: ptr.NilIfZero(agent), Run: ptr.NilIfZero(run), Group: ptr.NilIfZero(group), Bead: ptr.NilIfZero(bead), Holding: new(!all), Limit: new(client.MaxLimit),
			}
			project := ""
			if bead != "" {
				_, project, err = c.OpenProject(ctx, c.Reader)
				if err != nil {
					return err
				}
				if err := (tracker.Project{API: api, Name: project}).ResolveEvenIfDeleted(ctx, params.Bead); err != nil {
					return err
				}
			} else if run == "" && group == "" {
				project = c.NamedProject()
			}
			params.Project = ptr.NilIfZero(project)
			peers, err := client.Collect(api.Peers(ctx, params), limit)
			if err != nil {
				return err
			}
			none := "No peers."
			if !all {
				none = "No peer holds a slot. --all lists removed ones too."
			}
			return listing[client.Peer]{
				none:   none,
				header: []string{"PEER", "AGENT", "FOR", "STATE", "RAN", "OUTPUT", "ADDRESS", "FILES", "OUTCOME"},
				row: func(p client.Peer) []any {
					return []any{p.ID, p.AgentID, purpose(p), c.peerState(p), ran(p), lastPrinted(p), p.Address, filetext.OfPeer(p), outcomeAndRemoval(p)}
				},
				endsInDetail: true,
			}.print(c, peers)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&agent, "agent", "", "only peers on this `agent`")
	flags.StringVar(&run, "run", "", "only peers of this `run`")
	flags.StringVar(&group, "group", "", "only peers of this `group` of a run")
	flags.StringVar(&bead, "bead", "", "only the attempts at this `bead`, and their reviews and gates")
	flags.BoolVarP(&all, "all", "a", false, "list removed peers too")
	console.LimitFlag(flags, &limit, "peers")
	return cmd
}

func (c commands) showPeer() *cobra.Command {
	return &cobra.Command{
		Use:   "show PEER",
		Short: "Show a peer, with what it ran and the time of each state",
		Args:  console.IDArgs(1, 1),
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) error {
			reply, err := api.GetPeerWithResponse(ctx, args[0])
			if err != nil {
				return err
			}
			p := *reply.JSON200
			lifetime := ""
			if p.LifetimeMs > 0 {
				lifetime = (time.Duration(p.LifetimeMs) * time.Millisecond).String()
			}
			return c.Result(p, func() {
				c.details([][]any{
					{"Peer", p.ID},
					{"Agent", p.AgentID},
					{"For", purpose(p)},
					{"Worker", p.Worker},
					{"State", c.peerState(p)},
					{"Address", p.Address},
					{"GPUs", strings.Join(p.Gpus, ", ")},
					{"Lifetime", lifetime},
					{"Files", filetext.OfPeer(p)},
					{"Reserved", beadview.PreciseTime(p.ReservedAt)},
					{"Starting", beadview.PreciseTime(p.StartingAt)},
					{"Running", beadview.PreciseTime(p.RunningAt)},
					{"Last printed", beadview.PreciseTime(p.LastOutputAt)},
					{"Stopping", beadview.PreciseTime(p.StoppingAt)},
					{"Exited", beadview.PreciseTime(p.ExitedAt)},
					{"Removed", beadview.PreciseTime(p.RemovedAt)},
				})
				c.printRan(p)
				c.printSection("Outcome", outcome(p))
				c.printSection("Cannot be removed", p.RemovalError)
				c.printSection("Result", p.Result)
			})
		}),
	}
}

// printRan prints what a peer was started with. It is no table, since a table cuts its lines to the terminal.
func (c commands) printRan(p client.Peer) {
	for i, fact := range sweeptext.Ran(p) {
		if i == 0 {
			c.Printf("\nWhat ran\n")
		}
		name := fact.Name
		for line := range strings.Lines(strings.Join(fact.Lines, "\n")) {
			c.Printf("  %s %s\n", c.Paint(console.Dim, fmt.Sprintf("%-12s", name)), strings.TrimSuffix(line, "\n"))
			name = ""
		}
	}
}

// printSection prints, under a heading, a text that may be longer than a table's line. It leaves out an empty one.
func (c commands) printSection(heading, text string) {
	if text != "" {
		c.Printf("\n%s\n%s", heading, console.Indent("  ", text))
	}
}

func purpose(p client.Peer) string {
	switch {
	case p.Index != nil:
		return fmt.Sprintf("run %s %s/%d", p.RunID, p.Group, *p.Index)
	case p.Validator:
		return fmt.Sprintf("%s %s validator", p.Project, p.BeadID)
	case tracker.JudgesChange(p.Kind):
		return fmt.Sprintf("%s %s %s", p.Project, p.BeadID, attempt.Kind(p.Kind).Name(p.Attempt))
	default:
		return fmt.Sprintf("%s %s attempt %d", p.Project, p.BeadID, p.Attempt)
	}
}

func (c commands) peerState(p client.Peer) console.Safe {
	switch {
	case p.State == client.PeerStateRemoved:
		return c.Paint(console.Dim, p.State)
	case p.RemovalError != "":
		return c.Paint(console.Red, p.State+", not removed")
	case p.Desired == client.DesiredStop && p.State != client.PeerStateStopping && p.State != client.PeerStateExited:
		return c.Paint(console.Yellow, p.State+", to stop")
	case p.Ready:
		return c.Paint(console.Green, p.State)
	case p.State == client.PeerStateRunning:
		return c.Paint(console.Yellow, p.State+", not ready")
	default:
		return c.Paint(console.Plain, p.State)
	}
}

func ran(p client.Peer) string {
	if p.RunningAt.IsZero() {
		return ""
	}
	return beadview.PreciseDuration(cmp.Or(p.ExitedAt, time.Now()).Sub(p.RunningAt))
}

func lastPrinted(p client.Peer) string {
	if p.Outcome != "" { // A lost peer keeps the state that it was last seen in.
		return ""
	}
	return beadview.LastPrinted(p.State, p.LastOutputAt, time.Now())
}

func outcome(p client.Peer) string {
	stopped := "stopped: " + p.StopReason
	if p.Kill {
		stopped = "killed: " + p.StopReason
	}
	switch {
	case p.Outcome == "":
		return p.Error
	case p.Outcome == client.OutcomeStopped && p.Error != "":
		return stopped + "; " + p.Error
	case p.Outcome == client.OutcomeStopped:
		return stopped
	}
	observed := peer.Observed{Outcome: peer.Outcome(p.Outcome), ExitCode: p.ExitCode, Error: p.Error}
	return observed.Cause()
}

func outcomeAndRemoval(p client.Peer) string {
	if p.RemovalError == "" {
		return outcome(p)
	}
	return outcome(p) + "; cannot be removed: " + p.RemovalError
}

func (c commands) stopPeers() *cobra.Command {
	return &cobra.Command{
		Use:   "stop PEER…",
		Short: "Stop and remove peers",
		Long: `Stop and remove peers. Their slots are free once their agents confirm. A bead's
peer spends no attempt, and the bead runs again; "heddle cancel" keeps it from
running. A run's peer is not replaced.`,
		Args: console.IDArgs(1, console.Unlimited),
		RunE: c.writing(func(ctx context.Context, api *client.Client, ids []string) error {
			return each(ctx, c, ids, func(id string) (*client.Peer, error) {
				reply, err := api.StopPeerWithResponse(ctx, id)
				if err != nil {
					return nil, err
				}
				return reply.JSON202, nil
			}, func(p *client.Peer) {
				if p.State == client.PeerStateRemoved {
					c.Infof("Peer %s is removed already, so nothing changed.", p.ID)
				} else {
					c.Confirmf("Stopping peer %s on %s", p.ID, p.AgentID)
				}
			})
		}),
	}
}
