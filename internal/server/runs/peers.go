package runs

import (
	"context"
	"fmt"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// storedPeers answers a run's questions from the database, and passes its stops on as orders.
type storedPeers struct {
	*fleet.Orders
	ctx   context.Context
	tx    *db.Tx
	runID int64
}

func (t *Turn) peers(ctx context.Context) scenario.Peers {
	return storedPeers{Orders: t.orders, ctx: ctx, tx: t.tx, runID: t.stored.ID}
}

func (s storedPeers) Starting(phase, limit int) (int, error) {
	return s.tx.RunCountStarting(s.ctx, limit, s.runID, phase)
}

func (s storedPeers) Readiness(group string, generation int) (scenario.Readiness, error) {
	row, err := s.tx.RunCountReadiness(s.ctx, s.runID, group, generation)
	return scenario.Readiness(*row), err
}

func (s storedPeers) Members(group string) ([]scenario.Member, error) {
	rows, err := s.tx.RunListMembers(s.ctx, s.runID, group)
	return lists.Map(rows, func(row *db.RunListMembersRow) scenario.Member {
		return scenario.Member{ID: row.ID, Index: row.GroupIndex, Stopping: row.Stopping, Exited: row.Exited}
	}), err
}

func (s storedPeers) Unended(group string) (int, error) {
	return s.tx.RunCountUnended(s.ctx, s.runID, group)
}

func (s storedPeers) KilledLingering() (bool, error) { return s.tx.RunHasKilledHolding(s.ctx, s.runID) }

func (s storedPeers) Lingering(reason string) (bool, error) {
	return s.tx.RunHasHolding(s.ctx, s.runID, false, reason)
}

func (s storedPeers) Holding() (bool, error) { return s.tx.RunHasHolding(s.ctx, s.runID, true, "") }

func (s storedPeers) Live() (bool, error) { return s.tx.RunHasLive(s.ctx, s.runID) }

func (s storedPeers) Tallies() ([]scenario.Tally, error) {
	rows, err := s.tx.RunTallyPeers(s.ctx, s.runID)
	return lists.Map(rows, func(row *db.RunTallyPeersRow) scenario.Tally {
		return scenario.Tally{Phase: row.Phase, Outcome: row.Outcome, Stopping: row.Stopping, Peers: row.Peers, First: peer.ID(row.First)}
	}), err
}

func (s storedPeers) Cause(id peer.ID) (string, error) {
	row, err := s.tx.PeerGet(s.ctx, id)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("peer %s on %s: %s", id, row.Peer.AgentID, fleet.Observed(&row.Peer).Cause()), nil
}

func (s storedPeers) StopAll(reason string) error {
	ids, err := s.tx.RunListUnstopped(s.ctx, s.runID)
	for _, id := range ids {
		s.Stop(id, reason)
	}
	return err
}
