// Package fleet owns agents and their peers in the database: registration,
// reports, capacity, and the orders that reserve and stop peers. It does not
// know why a peer was wanted; the scheduler does.
package fleet

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/capacity"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/support/batch"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Timing says how long an agent may be silent.
type Timing struct {
	OnlineWindow time.Duration // before it gets no new peers
	LostAfter    time.Duration // before its peers count as lost
}

// Heartbeat is the longest that should pass between an agent's syncs, and between two sweeps.
func (t Timing) Heartbeat() time.Duration { return min(3*time.Second, t.OnlineWindow/3) }

// Online reports whether the agent has reported lately.
func (t Timing) Online(a *db.Agent, now time.Time) bool {
	return !a.HasLeft && now.Sub(a.LastSeen) <= t.OnlineWindow
}

// Fleet is the agents and peers of one database.
type Fleet struct {
	Timing
	Installation string
	// OwnAgents are those that start and stop with this controller, so that nobody need act when they are offline.
	OwnAgents []string

	db          *db.DB
	hub         *wake.Hub
	reports     *batch.Group[*Report, Receipt]
	assignments *batch.Group[string, *Assignment]
	specs       map[string]*db.Spec // by id; only the batch of assignments that is under way may use it
}

const (
	// syncsPerBatch bounds the agents that one transaction locks.
	syncsPerBatch = 500
	// peersPerSync is how many reported peers count as one more sync. A busy fleet's reports then
	// commit in parts, and a pass works on one part while the agents of another work on theirs.
	peersPerSync = 3
)

// New makes the fleet of the given installation.
func New(database *db.DB, hub *wake.Hub, installation string, timing Timing) *Fleet {
	f := &Fleet{Timing: timing, Installation: installation, db: database, hub: hub, specs: map[string]*db.Spec{}}
	f.reports = batch.New(syncsPerBatch, f.recordReports)
	f.assignments = batch.New(syncsPerBatch, f.readAssignments)
	return f
}

// Pool loads the fleet as placement sees it.
func (f *Fleet) Pool(ctx context.Context, tx *db.Tx, now time.Time) (*placement.Pool, error) {
	rows, err := tx.AgentListAll(ctx)
	return placement.NewPool(lists.Map(rows, func(a *db.Agent) *placement.Agent {
		return &placement.Agent{
			ID: a.ID, Online: f.Online(a, now), Enabled: a.Enabled, Limit: a.Capacity, Occupied: a.Occupied,
			Runtimes: a.Runtimes, Labels: a.Labels, Secrets: a.Secrets, Features: a.Features, Repositories: a.Repositories, Health: a.Health,
			Capabilities: a.Capabilities, GPUs: a.GPUs, GPUHolders: a.GPUHolders, CPUs: a.EngineCPUs, Memory: a.EngineMemory,
		}
	}), now), err
}

func ratchetOf(a *db.Agent) capacity.Ratchet {
	return capacity.Ratchet{
		Default: a.DefaultCapacity, Override: a.CapacityOverride, Limit: a.Capacity, Revision: a.CapacityRevision, Acked: a.AckedRevision,
	}
}

func setRatchet(a *db.Agent, r capacity.Ratchet) {
	a.DefaultCapacity, a.CapacityOverride, a.Capacity, a.CapacityRevision, a.AckedRevision = r.Default, r.Override, r.Limit, r.Revision, r.Acked
}
