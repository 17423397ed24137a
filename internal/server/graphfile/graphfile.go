// Package graphfile moves a project's graph to and from its files: importing and exporting a bd file,
// applying a plan, starting afresh, and the memories that travel in the bd file. The rules in merge and beadsfile
// decide what a line means, and graph stores the beads. It knows nothing of the queue or of peers' placement.
package graphfile

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/graph"
)

// chunkSize bounds the ids or lines in one statement.
const chunkSize = 5000

// Files reads files into the projects of one database, and writes them out again.
type Files struct {
	graph *graph.Graph
	pool  LoadPool
}

// LoadPool reads the fleet, which a dry run needs for its GPUs.
type LoadPool func(context.Context, *db.Tx, time.Time) (*placement.Pool, error)

// New returns the file side of a graph.
func New(g *graph.Graph, pool LoadPool) *Files { return &Files{graph: g, pool: pool} }
