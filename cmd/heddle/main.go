// Heddle runs a graph of work on a fleet of hosts. Linked as bd, it stands in for bd.
package main

import (
	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/internal/programs/cli"
)

func main() {
	agentd.RunShimIfAsked() // the local stack's agents run in this program
	cli.Main()
}
