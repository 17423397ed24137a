// Package changes owns a project's changes and its branch in the database. It loads the merge queue inside an edit of the
// project, lets the rules in landing decide, stores what they decided, and tells the beads. It never runs git: agents do, as tasks.
package changes

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Changes answers requests about changes and branches.
type Changes struct {
	// FetchWait is how long a request waits for a host to look at the remote. Zero means the default.
	FetchWait time.Duration

	db     *db.DB
	graph  *graph.Graph
	lander *Lander
}

// New makes the service for the projects of one database.
func New(database *db.DB, g *graph.Graph, lander *Lander) *Changes {
	return &Changes{db: database, graph: g, lander: lander}
}

// Lander moves merge queues on, inside edits that others have begun.
type Lander struct {
	fleet *fleet.Fleet
	hub   *wake.Hub
}

// NewLander makes a lander that gives git tasks to the agents of the fleet.
func NewLander(f *fleet.Fleet, hub *wake.Hub) *Lander { return &Lander{fleet: f, hub: hub} }

// Change is a change as the API returns it.
type Change struct {
	*landing.Change
	Detail               string
	FileCount            int
	Files                []string // only when it is read alone
	CreatedAt, UpdatedAt time.Time
}

func changeOf(row *db.Change) *landing.Change {
	return &landing.Change{
		ID: row.ID, BeadID: row.BeadID, Peer: row.PeerID, Attempt: row.Attempt, AgentID: row.AgentID, URL: row.URL,
		Name: row.Name, Work: row.Work, Location: row.Location, State: row.State, Progress: row.Progress,
	}
}

// parseID returns 0, which no change or task has, if the text is not an id.
func parseID(text string) int64 {
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0
	}
	return int64(id)
}

func getRow(ctx context.Context, v *graph.View, id string) (*db.Change, error) {
	row, err := v.Tx.ChangeGet(ctx, parseID(id))
	if errors.Is(err, db.ErrNoRows) || err == nil && row.ProjectID != v.Project.ID {
		return nil, problem.Missing("change", id)
	}
	return row, err
}

func checkRepository(v *graph.View) error {
	if v.Project.Settings.Repository == nil {
		return problem.New(problem.Conflict, "no_repository", "project %s has no repository: add one to heddle.yaml", v.Project.Name)
	}
	return nil
}
