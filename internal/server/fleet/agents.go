package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/capacity"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Agent is an agent as it stood at one instant.
type Agent struct {
	db.Agent
	Ratchet capacity.Ratchet
	Online  bool
	Trouble string
	// Host is nil unless the agent is online, and has measured its host lately.
	Host *placement.HostStatus
}

func (f *Fleet) view(a *db.Agent, now time.Time) Agent {
	return Agent{Agent: *a, Ratchet: ratchetOf(a), Online: f.Online(a, now), Trouble: a.Health.Trouble(now), Host: f.HostStatus(a, now)}
}

// Agent reads one agent.
func (f *Fleet) Agent(ctx context.Context, id string) (agent Agent, err error) {
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		row, err := tx.AgentGet(ctx, id)
		if errors.Is(err, db.ErrNoRows) {
			return problem.Missing("agent", id)
		} else if err != nil {
			return err
		}
		now, err := tx.Now(ctx)
		agent = f.view(row, now)
		return err
	})
	return agent, err
}

// Agents lists agents by id.
func (f *Fleet) Agents(ctx context.Context, paging db.Paging) (page db.Page[Agent], err error) {
	var after string
	if err := paging.Position(&after); err != nil {
		return page, err
	}
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		rows, err := tx.AgentList(ctx, after, paging.Fetch())
		if err != nil {
			return err
		}
		now, err := tx.Now(ctx)
		agents := lists.Map(rows, func(a *db.Agent) Agent { return f.view(a, now) })
		page = db.PageOf(paging, agents, func(a Agent) string { return a.ID })
		return err
	})
	return page, err
}

// SetCapacity overrides the agent's capacity; 0 goes back to its default.
func (f *Fleet) SetCapacity(ctx context.Context, id string, override int) (Agent, error) {
	return f.update(ctx, id, func(a *db.Agent, _ time.Time) string {
		if override == a.CapacityOverride {
			return ""
		}
		setRatchet(a, ratchetOf(a).WithOverride(override))
		if override == 0 {
			return fmt.Sprintf("capacity back to its default, %d", a.DefaultCapacity)
		}
		return fmt.Sprintf("capacity set to %d", override)
	})
}

// SetEnabled allows or forbids new peers. Allowing them ends a drain.
func (f *Fleet) SetEnabled(ctx context.Context, id string, enabled bool) (Agent, error) {
	return f.update(ctx, id, func(a *db.Agent, _ time.Time) string {
		if a.Enabled == enabled {
			return ""
		}
		a.Enabled = enabled
		a.DrainAt = time.Time{}
		if enabled {
			return "enabled"
		}
		return "disabled"
	})
}

// Drain disables the agent, and has the peers that are still there stopped after the deadline.
func (f *Fleet) Drain(ctx context.Context, id string, deadline time.Duration) (Agent, error) {
	return f.update(ctx, id, func(a *db.Agent, now time.Time) string {
		a.Enabled, a.DrainAt = false, now.Add(deadline).Truncate(time.Microsecond)
		return "draining until " + problem.Time(a.DrainAt)
	})
}

// update applies an operator's change. The change returns a description of what it did, or "" if it did nothing.
func (f *Fleet) update(ctx context.Context, id string, change func(*db.Agent, time.Time) string) (agent Agent, err error) {
	err = f.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		a, now, err := lockAgent(ctx, tx, id)
		if err != nil {
			return err
		}
		detail := change(a, now)
		agent = f.view(a, now)
		if detail == "" {
			return nil
		}
		return f.save(ctx, tx, a, "agent.updated", detail, now)
	})
	return agent, err
}

// Forget frees the slots of a host that is gone for good. Its peers count as lost.
func (f *Fleet) Forget(ctx context.Context, id string) error {
	return f.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		a, now, err := lockAgent(ctx, tx, id)
		if err != nil {
			return err
		}
		if f.Online(a, now) {
			return problem.New(problem.Conflict, "agent_online", "agent %s is online: drain it and stop its agentd first", id)
		}
		peers, err := tx.PeerListHolding(ctx, id)
		if err != nil {
			return err
		}
		var changes peerChanges
		for _, p := range peers {
			changes.observe(p, peer.Report{State: peer.Removed, Fault: peer.FaultLost, Error: "agent " + id + " was forgotten"}, now)
		}
		if err := changes.write(ctx, tx); err != nil {
			return err
		}
		if err := tx.AgentDelete(ctx, id); err != nil {
			return err
		}
		return f.announce(ctx, tx, id, "agent.forgotten", fmt.Sprintf("forgotten; slots freed: %d", len(peers)), now)
	})
}

func lockAgent(ctx context.Context, tx *db.Tx, id string) (*db.Agent, time.Time, error) {
	rows, err := tx.AgentLock(ctx, []string{id})
	if err != nil {
		return nil, time.Time{}, err
	}
	if len(rows) == 0 {
		return nil, time.Time{}, problem.Missing("agent", id)
	}
	now, err := tx.Now(ctx)
	return rows[0], now, err
}

func (f *Fleet) save(ctx context.Context, tx *db.Tx, a *db.Agent, kind events.Kind, detail string, now time.Time) error {
	if err := tx.AgentUpdate(ctx, db.AgentUpdateParams{
		ID: a.ID, Instance: a.Instance, HostID: a.HostID, Seq: a.Seq, LastSeen: a.LastSeen, HasLeft: a.HasLeft, Version: a.Version,
		Runtimes: a.Runtimes, Labels: a.Labels, Secrets: a.Secrets, Features: a.Features, Repositories: a.Repositories,
		DefaultCapacity: a.DefaultCapacity, CapacityOverride: a.CapacityOverride, Capacity: a.Capacity,
		CapacityRevision: a.CapacityRevision, AckedRevision: a.AckedRevision, Enabled: a.Enabled, DrainAt: a.DrainAt, Health: a.Health,
		NotedOffline: a.NotedOffline, Capabilities: a.Capabilities, GPUs: a.GPUs,
		EngineCPUs: a.EngineCPUs, EngineMemory: a.EngineMemory, HostStatus: a.HostStatus, MeasuredAt: a.MeasuredAt,
	}); err != nil {
		return err
	}
	return f.announce(ctx, tx, a.ID, kind, detail, now)
}

// announce records a change to an agent, and wakes the agent and the scheduler.
func (f *Fleet) announce(ctx context.Context, tx *db.Tx, id string, kind events.Kind, detail string, now time.Time) error {
	tx.AfterCommit(func() {
		f.hub.Agents(id)
		f.hub.Kick()
	})
	log := events.Log{{Kind: kind, Actor: auth.From(ctx).Name, AgentID: id, Detail: detail}}
	return log.Write(ctx, tx, "", now)
}
