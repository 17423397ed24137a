package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// takeGPUs records the new peers as the holders of their devices. Their agents must be locked.
// It gives db.ErrRetry if an agent was restarted with other devices after the pool was loaded.
func takeGPUs(ctx context.Context, tx *db.Tx, reserved []db.PeerInsertParams) error {
	taken := map[string]gpu.Holders{} // by agent
	for i := range reserved {
		p := &reserved[i]
		for _, device := range p.GPUs {
			if taken[p.AgentID] == nil {
				taken[p.AgentID] = gpu.Holders{}
			}
			if _, twice := taken[p.AgentID][device]; twice {
				return fmt.Errorf("GPU %s of agent %s was planned for two peers", device, p.AgentID)
			}
			taken[p.AgentID][device] = gpu.Holder{Peer: int64(p.ID), Run: p.RunID}
		}
	}
	for agentID, holders := range taken {
		encoded, err := json.Marshal(holders)
		if err != nil {
			return err
		}
		changed, err := tx.AgentTakeGPUs(ctx, encoded, agentID, slices.Collect(maps.Keys(holders)))
		if err != nil {
			return err
		}
		if changed == 0 {
			return db.ErrRetry
		}
	}
	return nil
}

// freeGPUs frees the devices of the peers that this transaction has marked as removed. Their agents must be locked.
func freeGPUs(ctx context.Context, tx *db.Tx, changed map[peer.ID]*db.Peer) error {
	freed := map[string][]string{} // by agent
	for _, p := range changed {
		if p.State == peer.Removed && len(p.GPUs) > 0 {
			freed[p.AgentID] = append(freed[p.AgentID], p.GPUs...)
		}
	}
	for agentID, devices := range freed {
		if err := tx.AgentFreeGPUs(ctx, devices, agentID); err != nil {
			return err
		}
	}
	return nil
}
