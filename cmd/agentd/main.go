// Command agentd runs the peers that a Heddle controller assigns to this host.
package main

import (
	"os"

	"github.com/heddle-run/heddle/agentd"
)

func main() {
	agentd.RunShimIfAsked()
	os.Exit(agentd.Main(os.Args[1:], os.Stdout, os.Stderr))
}
