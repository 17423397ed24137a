package fleet

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// assignGPUs names the devices of the new peers that need any. The plan only counted them, and the agents are now locked.
// It gives db.ErrRetry if an agent was restarted with other devices after the pool was loaded.
func (o *Orders) assignGPUs(ctx context.Context, tx *db.Tx) error {
	if len(o.gpus) == 0 {
		return nil
	}
	wanting := slices.Sorted(maps.Keys(o.gpus))
	rows, err := tx.AgentLock(ctx, lists.Map(wanting, func(i int) string { return o.reserved[i].AgentID }))
	if err != nil {
		return err
	}
	agents := lists.Index(rows, func(a *db.Agent) string { return a.ID })
	for _, i := range wanting {
		p := &o.reserved[i]
		a := agents[p.AgentID]
		p.GPUs = a.GPUHolders.Take(a.GPUs, o.gpus[i], gpu.Holder{Peer: int64(p.ID), Lasting: p.RunID != 0 && p.LifetimeMs == 0})
		if p.GPUs == nil {
			return db.ErrRetry
		}
	}
	return saveGPUHolders(ctx, tx, agents)
}

// applyGPUChange updates an agent's holders after a report on one of its peers, and reports whether they changed.
func applyGPUChange(a *db.Agent, p *db.Peer, s transition) bool {
	switch {
	case len(p.GPUs) == 0:
		return false
	case s.removed:
		a.GPUHolders.Release(int64(p.ID))
	case s.unremovable:
		a.GPUHolders.MarkLasting(int64(p.ID))
	}
	return s.removed || s.unremovable
}

func saveGPUHolders(ctx context.Context, tx *db.Tx, agents map[string]*db.Agent) error {
	for id, a := range agents {
		holders, err := json.Marshal(a.GPUHolders)
		if err != nil {
			return err
		}
		if err := tx.AgentSetGPUHolders(ctx, holders, id); err != nil {
			return err
		}
	}
	return nil
}
