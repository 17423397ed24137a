// Package retention owns the pruning of history: logs, removed peers, ended runs
// and events. It never touches a bead, and locks no fleet, project or agent.
// Nothing depends on its running: what it has not deleted only takes up room.
package retention

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/events"
)

// What one transaction looks at.
const (
	logsWindow   = 50 // peers, each with up to a mebibyte
	runsWindow   = 20
	peersWindow  = 200
	eventsWindow = 2000
)

// Pruner deletes what has outlived a policy.
type Pruner struct {
	db     *db.DB
	policy Policy
}

// New makes a pruner.
func New(database *db.DB, policy Policy) *Pruner {
	return &Pruner{db: database, policy: policy.withDefaults()}
}

// Run prunes at once, since a replica may not live long, and then at intervals until ctx ends.
func (p *Pruner) Run(ctx context.Context, logger *slog.Logger) {
	failures := db.FailureLog{Logger: logger, Message: "old history was not pruned; each round tries again"}
	for {
		failures.Record(ctx, p.Prune(ctx))
		select {
		case <-ctx.Done():
			return
		case <-time.After(p.policy.interval()):
		}
	}
}

// step is one transaction's work on what is older than before. It goes on from
// the position that the last one returned.
type step func(ctx context.Context, tx *db.Tx, after int64, before time.Time) (last int64, more bool, err error)

// Prune makes one round. It leaves the work to another replica that is at it.
func (p *Pruner) Prune(ctx context.Context) error {
	var errs []error
	if p.policy.Events != Forever {
		// Readers give events their positions, and there may be no reader.
		_, err := events.NewFeed(p.db).CatchUp(ctx)
		errs = append(errs, err)
	}
	for _, kind := range []struct {
		age  Age
		step step
	}{
		{p.policy.Logs, pruneLogs},
		{p.policy.Peers, pruneRuns},
		{p.policy.Peers, prunePeers},
		{p.policy.Events, cutFeed},
		{p.policy.Events, deleteCutEvents},
	} {
		if kind.age != Forever {
			errs = append(errs, p.repeat(ctx, kind.age, kind.step))
		}
	}
	return errors.Join(errs...)
}

func (p *Pruner) repeat(ctx context.Context, age Age, do step) error {
	for after := int64(0); ; {
		var last int64
		var more bool
		began := time.Now()
		err := p.db.Write(ctx, db.Bulk, func(tx *db.Tx) error {
			more = false
			if mine, err := tx.RetentionTryLock(ctx); err != nil || !mine {
				return err
			}
			now, err := tx.Now(ctx)
			if err == nil {
				last, more, err = do(ctx, tx, after, now.Add(-time.Duration(age)))
			}
			return err
		})
		if err != nil || !more {
			return err
		}
		after = last
		// Resting for as long as it worked, it takes half of one connection, and slows down with a busy database.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Since(began)):
		}
	}
}

func pruneLogs(ctx context.Context, tx *db.Tx, after int64, before time.Time) (int64, bool, error) {
	row, err := tx.RetentionPruneLogs(ctx, after, logsWindow, before)
	return row.Last, row.Oldest.Before(before), err
}

func pruneRuns(ctx context.Context, tx *db.Tx, after int64, before time.Time) (int64, bool, error) {
	row, err := tx.RetentionPruneRuns(ctx, after, runsWindow, before)
	return row.Last, row.Oldest.Before(before), err
}

func prunePeers(ctx context.Context, tx *db.Tx, after int64, before time.Time) (int64, bool, error) {
	row, err := tx.RetentionPrunePeers(ctx, after, peersWindow, before)
	return row.Last, row.Oldest.Before(before), err
}

func cutFeed(ctx context.Context, tx *db.Tx, _ int64, before time.Time) (int64, bool, error) {
	moved, err := tx.RetentionCutFeed(ctx, before, eventsWindow)
	return 0, moved > 0, err
}

func deleteCutEvents(ctx context.Context, tx *db.Tx, _ int64, _ time.Time) (int64, bool, error) {
	deleted, err := tx.RetentionDeleteCutEvents(ctx, eventsWindow)
	if err != nil {
		return 0, false, err
	}
	emptied, err := tx.RetentionDeleteCutBatches(ctx, eventsWindow)
	return 0, deleted+emptied > 0, err
}
