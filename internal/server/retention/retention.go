// Package retention owns the pruning of history: logs, files, removed peers, ended runs,
// closed beads' changes and events. It never changes a bead, and locks no fleet, project or agent.
// Nothing depends on its running: what it has not deleted only takes up room.
package retention

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// These are the batch sizes of one transaction.
const (
	logsBatch    = 10 // peers, each with up to peer.MaxLogBytes
	runsBatch    = 20
	peersBatch   = 200
	changesBatch = 50
	eventsBatch  = 2000
)

// Pruner deletes what has outlived a policy.
type Pruner struct {
	db     *db.DB
	store  *filestore.Store
	policy Policy
}

// New makes a pruner.
func New(database *db.DB, store *filestore.Store, policy Policy) *Pruner {
	return &Pruner{db: database, store: store, policy: policy.withDefaults()}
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

// step prunes, in one transaction, a batch of what is older than before. after is the position that the previous step
// returned.
type step func(ctx context.Context, tx *db.Tx, after int64, before time.Time) (last int64, more bool, err error)

// Prune makes one round of pruning. It skips work that another replica is already doing.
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
		{p.policy.Files, overPeersWithFiles(expireFiles)},
		{p.policy.Peers, overPeersWithFiles(expireFailuresFiles)},
		{p.policy.Peers, pruneRuns},
		{p.policy.Peers, overPeersWithFiles(forgetDeletedFiles)},
		{p.policy.Peers, prunePeers},
		{p.policy.Peers, pruneChanges},
		{p.policy.Events, cutFeed},
		{p.policy.Events, deleteCutEvents},
		{p.policy.unusedFiles(), filestore.CollectSets},
		{p.policy.unusedFiles(), filestore.CollectParts},
	} {
		if kind.age != Forever {
			errs = append(errs, p.repeat(ctx, kind.age, kind.step))
		}
	}
	errs = append(errs, p.store.DeleteBlobs(ctx, time.Duration(p.policy.deletedObjects())))
	return errors.Join(errs...)
}

func (p *Pruner) repeat(ctx context.Context, age Age, do step) error {
	for after := int64(0); ; {
		var last int64
		var more bool
		began := time.Now()
		err := p.db.Write(ctx, db.Long, func(tx *db.Tx) error {
			more = false
			if locked, err := tx.RetentionTryLock(ctx); err != nil || !locked {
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
		// Sleeping for as long as the step took limits pruning to half of one connection, and slows it when the
		// database is busy.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Since(began)):
		}
	}
}

func pruneLogs(ctx context.Context, tx *db.Tx, after int64, before time.Time) (int64, bool, error) {
	row, err := tx.RetentionPruneLogs(ctx, after, logsBatch, before)
	return row.Last, row.Last != 0 && row.Oldest.Before(before), err
}

func pruneRuns(ctx context.Context, tx *db.Tx, after int64, before time.Time) (int64, bool, error) {
	row, err := tx.RetentionPruneRuns(ctx, after, runsBatch, before)
	return row.Last, row.Last != 0 && row.Oldest.Before(before), err
}

func prunePeers(ctx context.Context, tx *db.Tx, after int64, before time.Time) (int64, bool, error) {
	row, err := tx.RetentionPrunePeers(ctx, after, peersBatch, before)
	return row.Last, row.Last != 0 && row.Oldest.Before(before), err
}

func pruneChanges(ctx context.Context, tx *db.Tx, after int64, before time.Time) (int64, bool, error) {
	rows, err := tx.RetentionListChanges(ctx, after, changesBatch)
	if err != nil || len(rows) == 0 || !rows[0].CreatedAt.Before(before) {
		return 0, false, err
	}
	ids := lists.Map(rows, func(row *db.RetentionListChangesRow) int64 { return row.ID })
	return ids[len(ids)-1], true, tx.RetentionPruneChanges(ctx, ids, before)
}

func cutFeed(ctx context.Context, tx *db.Tx, _ int64, before time.Time) (int64, bool, error) {
	moved, err := tx.RetentionCutFeed(ctx, before, eventsBatch)
	return 0, moved > 0, err
}

func deleteCutEvents(ctx context.Context, tx *db.Tx, _ int64, _ time.Time) (int64, bool, error) {
	deleted, err := tx.RetentionDeleteCutEvents(ctx, eventsBatch)
	if err != nil {
		return 0, false, err
	}
	emptied, err := tx.RetentionDeleteCutBatches(ctx, eventsBatch)
	return 0, deleted+emptied > 0, err
}
