package fleetcmd

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/hostview"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func (c commands) agents() *cobra.Command {
	return console.Noun(&cobra.Command{
		Use:        "agents",
		Aliases:    []string{"agent"},
		SuggestFor: []string{"hosts", "host"},
		Short:      "List the fleet's hosts, and set how much each takes",
	}, c.listAgents(), c.showAgent(), c.setCapacity(), c.setEnabled(true), c.setEnabled(false), c.drain(), c.forget())
}

func (c commands) listAgents() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List agents, with their capacity and load",
		RunE: c.reading(func(ctx context.Context, api *client.Client, _ []string) error {
			agents, err := client.Collect(api.Agents(ctx, client.ListAgentsParams{Limit: new(client.MaxLimit)}), 0)
			if err != nil {
				return err
			}
			if width := c.Width(); width > 0 && width < wideTerminal && len(agents) > 0 {
				return c.Result(agents, func() { c.printAgentsNarrow(agents) })
			}
			return listing[client.Agent]{
				none:   "No agents. Start agentd on a host to add one.",
				header: slices.Concat([]string{"AGENT", "STATE", "IN USE", "CAPACITY"}, hostColumns, []string{"RUNTIMES", "LABELS", "REPOSITORIES", "TROUBLE"}),
				row: func(a client.Agent) []any {
					offers := []any{strings.Join(a.Runtimes, ","), strings.Join(a.Labels, ","), strings.Join(a.Repositories, ","), a.Trouble}
					return slices.Concat([]any{a.ID, c.agentState(a), utilisation(a), c.capacity(a)}, hostCells(a), offers)
				},
			}.print(c, agents)
		}),
	}
}

// wideTerminal is the width from which all the columns of the list of agents usually fit.
const wideTerminal = 140

var hostColumns = []string{"GPUS", "LOAD", "MEM FREE", "DISK FREE"}

func hostCells(a client.Agent) []any {
	host := hostview.Status(a)
	return []any{hostview.GPUsInUse(a), hostview.ShortLoad(host), hostview.Size(host.MemoryAvailableBytes), hostview.Size(host.DiskFreeBytes)}
}

// printAgentsNarrow keeps the host's figures beside the slots, and puts the rest under each row if it does not fit beside it.
func (c commands) printAgentsNarrow(agents []client.Agent) {
	rows := make([][]any, len(agents))
	for i, a := range agents {
		details := console.Sprintf("%s", strings.Join(a.Runtimes, ","))
		if _, err := a.CapacityOverride.Get(); err == nil || a.CapacityPending {
			details += "; capacity " + c.capacity(a)
		}
		for _, part := range [][2]string{{"labels ", strings.Join(a.Labels, ",")}, {"repositories ", strings.Join(a.Repositories, ",")}, {"", a.Trouble}} {
			if part[1] != "" {
				details += console.Sprintf("; %s%s", part[0], part[1])
			}
		}
		rows[i] = slices.Concat([]any{a.ID, c.agentState(a), fmt.Sprintf("%d/%d", a.Occupied, a.Capacity)}, hostCells(a), []any{details})
	}
	c.DetailTable(slices.Concat([]string{"AGENT", "STATE", "IN USE"}, hostColumns, []string{"DETAILS"}), rows)
}

// hostDetails has the host's figures, what it allows, and the holder of each GPU.
func hostDetails(a client.Agent) (rows [][]any) {
	for _, fact := range hostview.Facts(a) {
		rows = append(rows, []any{fact.Name, fact.Value})
	}
	for _, device := range hostview.Devices(a) {
		holder := "free"
		if id, held := a.GpuHolders[device]; held {
			holder = "peer " + id
		}
		rows = append(rows, []any{"GPU", device + ": " + holder})
	}
	return rows
}

func (c commands) showAgent() *cobra.Command {
	return &cobra.Command{
		Use:   "show AGENT",
		Short: "Show an agent's state, its host and what it can run",
		Args:  console.IDArgs(1, 1),
		RunE: c.reading(func(ctx context.Context, api *client.Client, args []string) error {
			reply, err := api.GetAgentWithResponse(ctx, args[0])
			if err != nil {
				return err
			}
			a := *reply.JSON200
			return c.Result(a, func() {
				c.details(slices.Concat([][]any{
					{"Agent", a.ID},
					{"State", c.agentState(a)},
					{"In use", utilisation(a)},
					{"Capacity", c.capacity(a)},
				}, hostDetails(a), [][]any{
					{"Runtimes", strings.Join(a.Runtimes, ", ")},
					{"Labels", strings.Join(a.Labels, ", ")},
					{"Secrets", strings.Join(a.Secrets, ", ")},
					{"Repositories", strings.Join(a.Repositories, ", ")},
					{"Features", strings.Join(a.Features, ", ")},
					{"Version", a.Version},
					{"Last seen", beadview.PreciseTime(a.LastSeen)},
					{"Drain deadline", beadview.PreciseTime(a.DrainAt)},
				}))
				c.printSection("Trouble", a.Trouble)
			})
		}),
	}
}

func (c commands) agentState(a client.Agent) console.Safe {
	state := c.Paint(console.Green, a.State)
	if a.State != client.AgentStateOnline {
		state = c.Paint(console.Red, a.State)
	}
	switch {
	case !a.DrainAt.IsZero() && a.Occupied > 0:
		return state + ", " + c.Paint(console.Yellow, "draining")
	case !a.DrainAt.IsZero():
		return state + ", " + c.Paint(console.Yellow, "drained")
	case !a.Enabled:
		return state + ", " + c.Paint(console.Yellow, "disabled")
	}
	return state
}

// utilisation is measured against the current limit, so it can exceed 100% after the limit is lowered.
func utilisation(a client.Agent) string {
	return fmt.Sprintf("%d/%d (%d%%)", a.Occupied, a.Capacity, 100*a.Occupied/max(a.Capacity, 1))
}

func (c commands) capacity(a client.Agent) console.Safe {
	text := console.Sprintf("%d (default)", a.DefaultCapacity)
	if override, err := a.CapacityOverride.Get(); err == nil {
		text = console.Sprintf("%d (override of %d)", override, a.DefaultCapacity)
	}
	if a.CapacityPending {
		text += " " + c.Paint(console.Yellow, "Applying…")
	}
	return text
}

func (c commands) setCapacity() *cobra.Command {
	return &cobra.Command{
		Use:   "capacity AGENT NUMBER|default",
		Short: "Override how many peers an agent takes, or go back to its default",
		Long: `Override how many peers an agent takes, or go back to its default. A reduction
limits placement at once, and stops no peer. An increase counts once the agent
has acknowledged it. An agent that is offline gets the change when it returns.`,
		Example: `  heddle agents capacity lab-1 16
  heddle agents capacity lab-1 default`,
		Args: console.IDArgs(2, 2),
		RunE: c.writing(func(ctx context.Context, api *client.Client, args []string) error {
			var request client.CapacityRequest
			request.Capacity.SetNull()
			if args[1] != "default" {
				capacity, err := strconv.Atoi(args[1])
				if err != nil || capacity < 1 {
					return fmt.Errorf("%q is not a capacity: give a whole number from 1, or default; `heddle agents disable` allows no new peers", args[1])
				}
				request.Capacity.Set(capacity)
			}
			reply, err := api.SetAgentCapacityWithResponse(ctx, args[0], request)
			if err != nil {
				return err
			}
			a := *reply.JSON200
			return c.Result(a, func() {
				c.Confirmf("Capacity of %s: %s", a.ID, c.capacity(a))
				if a.Occupied > a.Capacity {
					c.Infof("  It holds %s. None is stopped, and no more start until it is below its limit.", console.Count(a.Occupied, "peer"))
				}
			})
		}),
	}
}

func (c commands) setEnabled(enabled bool) *cobra.Command {
	use, short, done := "enable AGENT…", "Allow new peers on agents, and end their drain", "Enabled"
	if !enabled {
		use, short, done = "disable AGENT…", "Allow no new peers on agents, but let running ones finish", "Disabled"
	}
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args:  console.IDArgs(1, console.Unlimited),
		RunE: c.writing(func(ctx context.Context, api *client.Client, ids []string) error {
			return each(ctx, c, ids, func(id string) (*client.Agent, error) {
				reply, err := api.SetAgentEnabledWithResponse(ctx, id, client.EnabledRequest{Enabled: enabled})
				if err != nil {
					return nil, err
				}
				return reply.JSON200, nil
			}, func(a *client.Agent) { c.Confirmf("%s %s", done, a.ID) })
		}),
	}
}

func (c commands) drain() *cobra.Command {
	var deadline time.Duration
	cmd := &cobra.Command{
		Use:   "drain AGENT…",
		Short: "Disable agents, and stop their peers now or at a deadline",
		Long: `Disable agents, and stop the peers that are still on them at a deadline. Their
beads run elsewhere, and spend no attempt. A run's peers are not replaced.
"heddle agents enable" ends the drain.`,
		Example: "  heddle agents drain lab-1 --deadline 10m",
		Args:    console.IDArgs(1, console.Unlimited),
		RunE: c.writing(func(ctx context.Context, api *client.Client, ids []string) error {
			return each(ctx, c, ids, func(id string) (*client.Agent, error) {
				reply, err := api.DrainAgentWithResponse(ctx, id, client.DrainRequest{Deadline: deadline.String()})
				if err != nil {
					return nil, err
				}
				return reply.JSON200, nil
			}, func(a *client.Agent) {
				c.Confirmf("Draining %s, which holds %s; what is left at %s is stopped", a.ID, console.Count(a.Occupied, "peer"), beadview.PreciseTime(a.DrainAt))
			})
		}),
	}
	console.DurationFlag(cmd.Flags(), &deadline, "deadline", "give peers this `duration` to end by themselves, such as 10m (default: stop them now)")
	return cmd
}

func (c commands) forget() *cobra.Command {
	return &cobra.Command{
		Use:   "forget AGENT…",
		Short: "Forget hosts that are gone for good, and free their slots",
		Long: `Forget hosts that are gone for good, and free their slots. Their peers count as
lost. An agent that is online cannot be forgotten.`,
		Args: console.IDArgs(1, console.Unlimited),
		RunE: c.writing(func(ctx context.Context, api *client.Client, ids []string) error {
			return each(ctx, c, ids, func(id string) (string, error) {
				_, err := api.ForgetAgentWithResponse(ctx, id)
				return id, err
			}, func(id string) { c.Confirmf("Forgot %s", id) })
		}),
	}
}
