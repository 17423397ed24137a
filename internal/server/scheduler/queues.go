package scheduler

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/queue"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// retryFailedAfter is how long a project that made a pass fail is left out, unless it changes.
const retryFailedAfter = 10 * time.Second

// lockedQueue is a project's queue that a pass has locked.
type lockedQueue struct {
	state        *db.QueueState
	revision     int64
	project      *schedule.Project     // nil if the project is left out
	plan         *schedule.ProjectPlan // nil if no plan was made, for lack of a free slot
	leftToOthers bool                  // Its dispatch is on, and this replica is LeasesOnly.
}

// active reports whether the project may start anything.
func (q *lockedQueue) active() bool {
	return q.project != nil && (len(q.project.Halted()) == 0 || len(q.project.Requested) > 0)
}

// unfinished reports whether another pass might start more with the same slots: this one stopped
// at the end of what it had read, or it moved to another lane a writer that was keeping readers out.
func (q *lockedQueue) unfinished() bool {
	return q.plan != nil && (len(q.plan.Moved) > 0 || q.plan.Short != nil && len(q.plan.Starts) > 0)
}

// readQueues reads the projects after their queues are locked, so that no pause or change of settings is missed.
func (p *pass) readQueues(ctx context.Context, states []*db.QueueState) ([]*lockedQueue, error) {
	if len(states) == 0 {
		return nil, nil
	}
	byID := lists.Index(states, func(s *db.QueueState) int64 { return s.ProjectID })
	rows, err := p.tx.ProjectListForPass(ctx, attempt.OnRequestKinds(), lists.Map(states, func(s *db.QueueState) int64 { return s.ProjectID }))
	if err != nil {
		return nil, err
	}
	queues := make([]*lockedQueue, len(rows))
	for i, row := range rows {
		state := byID[row.ID]
		queues[i] = &lockedQueue{state: state, revision: row.Revision}
		if p.leftOut[row.ID] != nil {
			continue
		}
		p.projects = append(p.projects, row.ID)
		rules := admit.Project{
			Name: row.Name, Settings: &dispatch.Settings{}, Now: p.now,
			PauseReason: row.PauseReason, PauseUntil: row.PauseUntil, LeaseUntil: row.LeaseUntil, LeaseOnly: row.LeaseOnly,
		}
		if err := cmp.Or(json.Unmarshal([]byte(row.Settings), rules.Settings), json.Unmarshal([]byte(row.HostFailures), &rules.HostFailures),
			json.Unmarshal([]byte(row.Branch), &rules.Branch), json.Unmarshal([]byte(row.RateLimits), &rules.RateLimits)); err != nil {
			return nil, blame(row.ID, fmt.Errorf("its settings cannot be read: %w", err))
		}
		if p.leasesOnly {
			queues[i].leftToOthers, rules.Settings.Dispatch.Enabled = rules.Settings.Dispatch.Enabled, false
		}
		queues[i].project = &schedule.Project{Project: rules, ID: row.ID, LastSlotAt: state.LastSlotAt, LastGPUAt: state.LastGPUAt, Requested: row.Requested}
	}
	return queues, nil
}

// startAttempts takes what the plan starts out of the queue, orders its peers, and gives them to their beads.
func (p *pass) startAttempts(ctx context.Context, q *lockedQueue) error {
	if q.plan == nil {
		return nil
	}
	if err := queue.Apply(ctx, p.tx, q.project.ID, q.plan); err != nil || len(q.plan.Starts) == 0 {
		return err
	}
	// The time is not the pass's own: a bead may have been released since then, and must not seem to start before its blocker closed.
	ids, now, err := fleet.NewPeerIDs(ctx, p.tx, len(q.plan.Starts))
	if err != nil {
		return err
	}
	specs := map[string]peer.Spec{} // by worker
	starts := make([]graph.Start, len(ids))
	for i, s := range q.plan.Starts {
		starts[i] = graph.Start{Request: s.Request, Peer: ids[i]}
	}
	params, err := graph.StartAttempts(ctx, p.tx, q.project.ID, starts, now)
	if err != nil {
		return err
	}
	var log events.Log
	for i, s := range q.plan.Starts {
		if _, known := specs[s.RunBy]; !known {
			worker := q.project.Settings.Workers[s.RunBy]
			specs[s.RunBy] = worker.Spec()
		}
		row := db.PeerInsertParams{ID: ids[i], AgentID: s.AgentID, ProjectID: q.project.ID, BeadID: s.BeadID, Kind: s.Kind, Worker: s.RunBy, Attempt: s.Number}
		row.Checkout = q.project.Settings.Checkouts(s.RunBy)
		if !s.Footprint.IsZero() {
			row.Footprint = &q.plan.Starts[i].Footprint
		}
		row.Params = params[s.BeadID]
		p.orders.Reserve(specs[s.RunBy], row)
		log.Add(events.Event{
			Kind: "attempt.started", Actor: events.System, BeadID: s.BeadID, Peer: ids[i], AgentID: s.AgentID,
			Detail: s.Kind.Name(s.Number) + " on " + s.AgentID, Facts: s.Kind.Facts(s.Number),
		})
		if s.LosesFiles && s.Kind.Rules().IsWork {
			log.Add(events.Event{
				Kind: "peer.files-noted", Actor: events.System, BeadID: s.BeadID, Peer: ids[i], AgentID: s.AgentID,
				Detail: "the agentd of " + s.AgentID + " is an older one, and keeps no files that this attempt may leave",
			})
		}
	}
	return log.Write(ctx, p.tx, q.project.Name, now)
}

// dispatched reports whether the plan starts an attempt that is not OnRequest.
func (q *lockedQueue) dispatched() bool {
	return q.plan != nil && slices.ContainsFunc(q.plan.Starts, func(s schedule.Start) bool { return !s.Kind.Rules().OnRequest })
}

// saveQueues records what the pass saw of each queue, and when to look again. It writes nothing for one that still only waits for a slot.
func (p *pass) saveQueues(ctx context.Context, queues []*lockedQueue) error {
	columns := db.QueueStateUpdateParams{Now: p.now}
	for _, q := range queues {
		next := db.QueueState{ProjectID: q.state.ProjectID, SeenRevision: q.revision, LastSlotAt: q.state.LastSlotAt, WantsSlot: q.active()}
		if q.project == nil {
			next.DueAt, next.Error = p.now.Add(retryFailedAfter), problem.Clean(p.leftOut[next.ProjectID].Error(), peer.MaxErrorBytes)
		} else {
			next.DueAt = q.project.NextChange()
		}
		if q.plan != nil {
			next.WantsSlot = q.plan.WantsSlot || q.unfinished()
			if len(q.plan.Starts) > 0 {
				next.LastSlotAt = p.now
			}
		}
		next.WantsSlot = next.WantsSlot || q.leftToOthers
		wasDue := q.state.SeenRevision != q.revision || !q.state.DueAt.IsZero() && !q.state.DueAt.After(p.now)
		if !wasDue && next.WantsSlot == q.state.WantsSlot && next.LastSlotAt.Equal(q.state.LastSlotAt) && next.Error == q.state.Error {
			continue
		}
		columns.ProjectIDS = append(columns.ProjectIDS, next.ProjectID)
		columns.SeenRevisions = append(columns.SeenRevisions, next.SeenRevision)
		columns.WantsSlots = append(columns.WantsSlots, next.WantsSlot)
		columns.LastSlotAts = append(columns.LastSlotAts, next.LastSlotAt)
		columns.DueAts = append(columns.DueAts, next.DueAt)
		columns.Timers = append(columns.Timers, q.active())
		columns.Errors = append(columns.Errors, next.Error)
		columns.Dispatched = append(columns.Dispatched, q.dispatched())
		if q.plan != nil && q.plan.GotGPUs {
			columns.GotGPUs = append(columns.GotGPUs, next.ProjectID)
		}
	}
	if len(columns.ProjectIDS) == 0 {
		return nil
	}
	return p.tx.QueueStateUpdate(ctx, columns)
}
