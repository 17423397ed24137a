package fleet

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/capacity"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Assignment is the second half of a sync: all that an agent should have.
type Assignment struct {
	Capacity int // wanted
	Revision int64
	Peers    []Assigned
	GitTasks []int64

	instance string
	newTask  bool // one of the git tasks is not started yet
}

// Assigned is a peer that holds a slot on the agent.
type Assigned struct {
	ID    peer.ID
	Nonce string
	State peer.State
	Stop  bool
	Kill  bool

	// The rest is set only while the peer may still need creating.
	Worker            json.RawMessage
	ForBead, Checkout bool
	GPUs              []string
	row               *db.PeerListAssignedRow
}

// Assignment reads the assignment of the agent that made the report. It waits, holding no
// connection, until the assignment has something for the agent to do or pollEnded is closed.
func (f *Fleet) Assignment(ctx context.Context, r *Report, pollEnded <-chan struct{}) (*Assignment, error) {
	woken, stop := f.hub.Watch(r.AgentID) // The watch begins before the read, so that no hint is missed.
	defer stop()
	for {
		a, err := f.assignments.Do(ctx, r.AgentID)
		switch {
		case err != nil:
			return nil, err
		case a == nil:
			return nil, problem.Missing("agent", r.AgentID)
		case a.instance != r.Instance:
			return nil, errReplaced(r.AgentID)
		case a.Revision != r.CapacityRevision || a.newTask || slices.ContainsFunc(a.Peers, Assigned.needsAction):
			return a, nil
		}
		select {
		case <-woken:
		case <-pollEnded:
			return a, nil // If a hint was lost, the next sync delivers the change.
		}
	}
}

// needsAction reports whether the agent has yet to start the peer, or to begin stopping it. A kill counts until the
// peer has exited, because the state of one that was already stopping does not show whether its agent has heard of that.
func (p Assigned) needsAction() bool {
	return p.State == peer.Reserved || p.Stop && p.State.Before(peer.Stopping) || p.Kill && p.State.Before(peer.Exited)
}

func (f *Fleet) readAssignments(ctx context.Context, ids []string) ([]*Assignment, error) {
	var rows []*db.PeerListAssignedRow
	var tasks []*db.GitTaskListOfAgentsRow
	if err := f.db.ReadNoTx(ctx, func(q *db.Queries) (err error) {
		rows, err = q.PeerListAssigned(ctx, ids)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(rows, func(row *db.PeerListAssignedRow) bool { return row.UsesGit }) {
			if tasks, err = q.GitTaskListOfAgents(ctx, ids); err != nil {
				return err
			}
		}
		return f.loadSpecs(ctx, q, rows)
	}); err != nil {
		return nil, err
	}
	byAgent := make(map[string]*Assignment, len(ids))
	for _, row := range rows {
		a := byAgent[row.AgentID]
		if a == nil {
			wanted := capacity.Ratchet{Default: row.DefaultCapacity, Override: row.CapacityOverride}.Wanted()
			a = &Assignment{Capacity: wanted, Revision: row.CapacityRevision, instance: row.Instance}
			byAgent[row.AgentID] = a
		}
		if row.PeerID == 0 {
			continue
		}
		p := Assigned{ID: peer.ID(row.PeerID), Nonce: row.Nonce, State: peer.State(row.State), Stop: row.Stop, Kill: row.Kill}
		if mayNeedCreating(row) {
			p.Worker, p.ForBead, p.Checkout, p.row = f.specs[row.SpecID].Worker, row.RunID == 0, row.Checkout, row
			p.GPUs = row.GPUs
		}
		a.Peers = append(a.Peers, p)
	}
	for _, task := range tasks {
		if a := byAgent[task.AgentID]; a != nil {
			a.GitTasks, a.newTask = append(a.GitTasks, task.ID), a.newTask || !task.Started
		}
	}
	return lists.Map(ids, func(id string) *Assignment { return byAgent[id] }), nil
}

// maxCachedSpecs bounds a replica's memory of specs, which may hold files.
const maxCachedSpecs = 16

// loadSpecs adds to f.specs the specs that the rows need. A spec's id is its hash, so a cached spec is never stale.
func (f *Fleet) loadSpecs(ctx context.Context, q *db.Queries, rows []*db.PeerListAssignedRow) error {
	if len(f.specs) > maxCachedSpecs {
		clear(f.specs)
	}
	missing := map[string]bool{}
	for _, row := range rows {
		if mayNeedCreating(row) && f.specs[row.SpecID] == nil {
			missing[row.SpecID] = true
		}
	}
	if len(missing) == 0 {
		return nil
	}
	specs, err := q.SpecGet(ctx, slices.Collect(maps.Keys(missing)))
	for _, s := range specs {
		f.specs[s.ID] = s
	}
	return err
}

func mayNeedCreating(row *db.PeerListAssignedRow) bool {
	return row.PeerID != 0 && !row.Stop && peer.State(row.State).Before(peer.Running)
}

// Env gives the variables that tell a peer who it is, if it has a Worker.
func (p Assigned) Env() map[string]string {
	row := p.row
	env := map[string]string{"HEDDLE_PEER_ID": peer.ID(row.PeerID).String(), "HEDDLE_AGENT_ID": row.AgentID}
	if row.RunID != 0 {
		env["HEDDLE_RUN_ID"], env["HEDDLE_GROUP"], env["HEDDLE_INDEX"] = strconv.FormatInt(row.RunID, 10), row.GroupName, strconv.Itoa(row.GroupIndex)
	} else {
		env["HEDDLE_PROJECT"], env["HEDDLE_BEAD_ID"], env["HEDDLE_ATTEMPT"] = row.Project, row.BeadID, strconv.Itoa(row.Attempt)
		maps.Copy(env, param.Set(row.Params).Env())
	}
	return env
}

// PollTimeout is how long the reply to a report may be held, given what the agent asked for.
func (f *Fleet) PollTimeout(r *Report, asked time.Duration) time.Duration {
	if len(r.Peers) > 0 || r.Leaving { // The agent is waiting for this report to be acknowledged.
		return 0
	}
	return min(asked, f.Heartbeat())
}
