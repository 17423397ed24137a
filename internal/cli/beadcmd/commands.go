// Package beadcmd owns the commands that read and change beads: bd's, under
// bd's names and flags, and those that Heddle adds. Each parses, calls the
// controller and hands the reply to beadview. It knows no rule of the graph.
package beadcmd

import (
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/cli/console"
)

// BdVersion is the release of bd whose commands and shapes these follow.
const BdVersion = "1.0.5"

// Finding returns the commands that look at beads.
func Finding(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{
		c.ready(), c.list(), c.search(), c.children(), c.blocked(), c.count(), c.status(), c.inbox(),
		c.show(), c.why(), c.graph(), c.history(), c.events(),
	}
}

// Changing returns the commands that change beads.
func Changing(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{
		c.create(), c.update(), c.unclaim(), c.close(), c.reopen(), c.deferral(), c.undefer(), c.delete(),
		c.dep(), c.label(), c.comment("comment"), c.comments(),
	}
}

// Steering returns the commands that decide what workers are given.
func Steering(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{c.dispatch(), c.pause(), c.resume(), c.retry(), c.cancel(), c.approve(), c.reject(), c.epic()}
}

// Teaching returns the commands that tell a coding agent how to work here.
func Teaching(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{c.prime(), c.quickstart(), c.remember(), c.memories(), c.recall(), c.codexHook()}
}

// Workspace returns bd's commands about the folder that a project is kept in.
func Workspace(con *console.Console) []*cobra.Command {
	c := commands{con}
	return []*cobra.Command{c.where(), c.info(), c.config(), c.hooks(), c.olderHook()}
}

type commands struct{ con *console.Console }
