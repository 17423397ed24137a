package retention

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// overPeersWithFiles returns a step that applies prune to a batch of the peers that have or had files.
func overPeersWithFiles(prune func(ctx context.Context, tx *db.Tx, peers []int64, before time.Time) error) step {
	return func(ctx context.Context, tx *db.Tx, after int64, before time.Time) (int64, bool, error) {
		rows, err := tx.RetentionListPeersWithFiles(ctx, after, peersBatch)
		if err != nil || len(rows) == 0 || !rows[0].ReservedAt.Before(before) {
			return 0, false, err
		}
		peers := lists.Map(rows, func(row *db.RetentionListPeersWithFilesRow) int64 { return row.ID })
		return peers[len(peers)-1], true, prune(ctx, tx, peers, before)
	}
}

func expireFiles(ctx context.Context, tx *db.Tx, peers []int64, before time.Time) error {
	return tx.RetentionExpireFiles(ctx, peers, before, false)
}

func expireFailuresFiles(ctx context.Context, tx *db.Tx, peers []int64, before time.Time) error {
	return tx.RetentionExpireFiles(ctx, peers, before, true)
}

func forgetDeletedFiles(ctx context.Context, tx *db.Tx, peers []int64, before time.Time) error {
	return tx.RetentionForgetFiles(ctx, peers, before)
}
