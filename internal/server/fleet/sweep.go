package fleet

import (
	"context"

	"github.com/heddle-run/heddle/db"
)

// overduePerPass bounds the peers that one pass stops by the clock.
const overduePerPass = 5000

// StopOverdue stops the peers whose lifetime is over, and those left on an agent whose drain deadline has passed.
func (o *Orders) StopOverdue(ctx context.Context, tx *db.Tx) error {
	overdue, err := tx.PeerListOverdue(ctx, overduePerPass, o.now)
	for _, p := range overdue {
		o.Stop(p.ID, p.Reason)
	}
	return err
}

// Sweep looks, once a heartbeat, for agents that have been silent too long.
//
// Only a pass that a sync asked for may sweep. A gap between two sweeps then
// means that no agent could get through, whatever the cause, so the agents
// are not to blame for the silence, and each gets a full window again.
func (f *Fleet) Sweep(ctx context.Context, tx *db.Tx, last *db.FleetLockRow, orders *Orders) (err error) {
	now, silenceFrom := orders.now, last.SilenceFrom
	switch gap := now.Sub(last.SweptAt); {
	case gap < f.Heartbeat() && gap >= 0:
		return nil
	case gap > f.OnlineWindow || gap < 0:
		silenceFrom = now
	}
	if now.Sub(silenceFrom) > f.LostAfter {
		orders.silentSince = now.Add(-f.LostAfter)
		orders.silent, err = tx.PeerListSilentAgents(ctx, orders.silentSince)
		if err != nil {
			return err
		}
	}
	return tx.FleetSetSwept(ctx, now, silenceFrom)
}
