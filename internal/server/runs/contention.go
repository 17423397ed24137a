package runs

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// contentionOf returns a Contention with only the runs. The pool and the holdings cost more to load, so the callers
// that need them add them.
func contentionOf(rows []*db.Run, now time.Time) *scenario.Contention {
	c := &scenario.Contention{Runs: map[int64]*scenario.Run{}, Now: now}
	for _, row := range rows {
		c.Runs[row.ID] = runOf(row)
	}
	return c
}

// loadHoldings counts the peers of the runs that match.
func loadHoldings(ctx context.Context, tx *db.Tx, c *scenario.Contention, match func(*scenario.Run) bool) error {
	var ids []int64
	for id, run := range c.Runs {
		if match(run) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	rows, err := tx.RunCountHoldings(ctx, ids)
	c.Holdings = lists.Map(rows, func(row *db.RunCountHoldingsRow) scenario.Holding { return scenario.Holding(*row) })
	return err
}

// loadLongLivedPeers adds the pool, and the peers that may hold their slots indefinitely.
func loadLongLivedPeers(ctx context.Context, tx *db.Tx, c *scenario.Contention, pool *placement.Pool) error {
	unremovable, err := tx.PeerListUnremovable(ctx)
	if err != nil {
		return err
	}
	c.Pool, c.Unremovable = pool, map[string]int{}
	c.UnremovableGPUs = map[string]int{}
	for _, p := range unremovable {
		c.Unremovable[p.AgentID]++
		c.UnremovableGPUs[p.AgentID] += len(p.GPUs)
	}
	return loadHoldings(ctx, tx, c, (*scenario.Run).MayKeepPeers)
}

// LongLivedHoldings counts the peers of runs that keep their slots until a person acts.
func LongLivedHoldings(ctx context.Context, tx *db.Tx, pool *placement.Pool, now time.Time) ([]scenario.Holding, error) {
	rows, err := tx.RunListLive(ctx)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	c := contentionOf(rows, now)
	if err := loadLongLivedPeers(ctx, tx, c, pool); err != nil {
		return nil, err
	}
	return c.LongLivedHoldings(), nil
}

// queueOf returns, for each queued run, the runs that it waits behind.
func queueOf(ctx context.Context, tx *db.Tx, c *scenario.Contention, pool *placement.Pool) (map[int64][]int64, error) {
	c.Pool = pool
	if err := loadHoldings(ctx, tx, c, (*scenario.Run).MayLeavePeers); err != nil {
		return nil, err
	}
	return c.Queue(), nil
}

// admission decides, once in a pass, which of the queued runs begin.
type admission struct {
	tx         *db.Tx
	contention *scenario.Contention
	queued     []*Turn
	decided    bool
}

// admitAlone admits each queued run that no other run could block. The rest are decided when the pass has a slot to
// offer.
func admitAlone(ctx context.Context, tx *db.Tx, now time.Time, turns []*Turn) error {
	a := &admission{tx: tx}
	for _, t := range turns {
		if t.run.Queued() {
			t.admission = a
			a.queued = append(a.queued, t)
		}
	}
	if len(a.queued) == 0 {
		return nil
	}
	rows, err := tx.RunListLive(ctx)
	if err != nil {
		return err
	}
	a.contention = contentionOf(rows, now)
	for _, t := range turns { // These runs have advanced since their rows were stored.
		a.contention.Runs[t.stored.ID] = t.run
	}
	for _, t := range a.queued {
		for t.run.Queued() && a.contention.Alone(t.stored.ID) {
			if err := t.admit(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *admission) decide(ctx context.Context, pool *placement.Pool) error {
	if a.decided {
		return nil
	}
	a.decided = true
	behind, err := queueOf(ctx, a.tx, a.contention, pool)
	if err != nil {
		return err
	}
	for _, t := range a.queued {
		if t.run.Queued() && len(behind[t.stored.ID]) == 0 {
			if err := t.admit(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Turn) admit(ctx context.Context) error {
	t.run.Admit()
	return t.run.Advance(t.peers(ctx), t.now)
}
