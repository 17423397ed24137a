// Package beadcmd owns the commands that read and change beads: bd's, under
// bd's names and flags, and those that Heddle adds. Each parses, calls the
// controller and hands the reply to beadview. It knows no rule of the graph.
package beadcmd

import (
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// BdVersion is the release of bd whose commands and shapes these follow.
const BdVersion = "1.0.5"

// ReadCommands returns the commands that read beads.
func ReadCommands(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{
		c.ready(), c.list(), c.search(), c.children(), c.blocked(), c.count(), c.status(), c.inbox(), c.digest(), c.usage(), c.results(),
		c.show(), c.why(), c.graph(), c.history(), c.events(),
	}
}

// AuditCommand returns the command that checks the open beads' shape.
func AuditCommand(con *console.Console) *cobra.Command { return commands{con}.audit() }

// WriteCommands returns the commands that change beads.
func WriteCommands(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{
		c.create(), c.update(), c.unclaim(), c.close(), c.reopen(), c.deferral(), c.undefer(), c.delete(),
		c.dep(), c.label(), c.comment("comment"), c.comments(),
	}
}

// DispatchCommands returns the commands that control dispatch.
func DispatchCommands(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{c.dispatch(), c.pause(), c.resume(), c.retry(), c.rerun(), c.cancel(), c.approve(), c.reject(), c.answer(), c.nudge(), c.epic()}
}

// LandingCommands returns the commands about changes, and the branch that they land on.
func LandingCommands(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{c.changes(), c.diff(), c.catchUp()}
}

// GuideCommands returns the commands that tell a coding agent how to work here.
func GuideCommands(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{c.prime(), c.task(), c.ask(), c.quickstart(), c.remember(), c.memories(), c.recall(), c.codexHook()}
}

// WorkspaceCommands returns bd's commands about the folder that a project is kept in.
func WorkspaceCommands(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{c.where(), c.info(), c.config(), c.hooks(), c.olderHook()}
}

type commands struct{ con *console.Console }
