package stackcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/localstack"
)

// connection is the controller of a command that needs a fleet, such as `heddle run`, and the local stack if it uses that.
type connection struct {
	con *console.Console
	// A stack that starts for a dry run has no agents, and one that starts only for plans runs no other work.
	dryRun, onlyPlans bool

	api *client.Client
	// stack is nil for a controller that HEDDLE_URL or --url names.
	stack  *localstack.Stack
	agents agentd.Config
	fleet  localstack.Fleet
}

// connect finds or starts a controller, and says which. The context that it
// returns also ends if this process's stack fails.
func (c *connection) connect(ctx context.Context) (context.Context, context.CancelFunc, error) {
	purpose := localstack.Run
	if c.dryRun {
		purpose = localstack.Command
	}
	local := useStack(c.con, localstack.Options{Purpose: purpose, LeasesOnly: c.onlyPlans}, func(s *localstack.Stack) { c.stack = s })
	c.con.Local = func(ctx context.Context) (_ console.Controller, err error) {
		c.agents, err = localstack.AgentConfig()
		if err != nil {
			return console.Controller{}, err
		}
		return local(ctx)
	}
	controller, err := c.con.Controller(ctx)
	if err != nil {
		return nil, nil, err
	}
	c.api, err = c.con.Writer(ctx)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case c.stack == nil:
		c.heading("Controller", redacted(controller.URL))
		ctx, cancel := context.WithCancel(ctx)
		return ctx, cancel, nil
	case c.stack.Owned():
		c.heading("Controller", "a local stack, started for this run in "+homePath(string(c.stack.Home)))
	default:
		c.heading("Controller", fmt.Sprintf("the local stack of %s, at %s", c.stack.Owner, c.stack.URL))
	}
	ctx, cancel := c.stack.Watch(ctx)
	return ctx, cancel, nil
}

// ownsStack reports whether the controller runs in this process, and ends with it.
func (c *connection) ownsStack() bool { return c.stack != nil && c.stack.Owned() }

// startAgents starts the agents of this process's stack, once. It is called as late
// as possible, since they start on whatever work there is.
func (c *connection) startAgents(ctx context.Context) (err error) {
	if !c.ownsStack() || c.stack.Owner.Working {
		return nil
	}
	c.fleet, err = c.stack.StartAgents(ctx, c.agents)
	if err == nil {
		c.heading("Agents", describeFleet(c.fleet))
	}
	return err
}

// showsProgress reports whether progress is wanted, as well as the result.
func (c *connection) showsProgress() bool { return !c.con.Quiet && !c.con.JSON }

// printBlankLine separates the headings from what follows.
func (c *connection) printBlankLine() {
	if c.showsProgress() {
		c.con.Printf("\n")
	}
}

func (c *connection) heading(name string, value any) {
	if c.showsProgress() {
		c.con.Printf("%s %s\n", c.con.Paint(console.Dim, pad(name, 11)), value)
	}
}

// explain replaces the error of a command that its stack's failure or an interrupt has cut short.
func (c *connection) explain(ctx context.Context, err error) error {
	switch {
	case c.stack != nil && c.stack.Failed():
		return console.ErrReported // Closing the stack reports the cause.
	case ctx.Err() != nil && err != nil && !errors.Is(err, console.ErrReported):
		return errors.New("interrupted")
	}
	return err
}
