package scheduler

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/server/runs"
)

// withClaims returns the pool with the GPUs kept that a pass would keep. Claims are not stored, so an
// explanation works them out from all that waits for a slot, as a pass does, but with no lock.
func (s *Scheduler) withClaims(ctx context.Context, tx *db.Tx, pool *placement.Pool, now time.Time) (*placement.Pool, error) {
	states, err := tx.QueueStateListWantingSlots(ctx)
	if err != nil {
		return nil, err
	}
	queues, err := (&pass{tx: tx, now: now, leasesOnly: s.LeasesOnly}).readQueues(ctx, states)
	if err != nil {
		return nil, err
	}
	snapshot := schedule.Snapshot{Pool: pool}
	for _, q := range queues {
		if q.active() && q.project.Settings.UsesGPUs() {
			snapshot.Projects = append(snapshot.Projects, q.project)
		}
	}
	if err := readWork(ctx, tx, snapshot.Projects, firstPage); err != nil {
		return nil, err
	}
	turns, err := runs.Waiting(ctx, tx, now)
	for _, t := range turns {
		snapshot.Runs = append(snapshot.Runs, t)
	}
	return schedule.Claimed(snapshot), err
}
