package filestore

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// These are the batch sizes of the collector.
const (
	setsWindow   = 1000
	setsBatch    = 20 // Each may have 20,000 files.
	partsBatch   = 1000
	blobsBatch   = 32
	removeAtOnce = 8
)

// abandonedAfter is far above putTimeout, so the writer of a blob that is still loose by then has gone.
const abandonedAfter = time.Hour

// CollectSets deletes a batch of the sets that nothing refers to, and that were last sent before a time.
// It goes on from the position that it last returned. Only one transaction at a time may collect.
func CollectSets(ctx context.Context, tx *db.Tx, after int64, before time.Time) (last int64, more bool, err error) {
	last, err = tx.CollectSetsWindow(ctx, after, setsWindow)
	if err != nil || last == 0 {
		return 0, false, err
	}
	before, err = tx.CollectCutoff(ctx, before)
	if err != nil {
		return 0, false, err
	}
	inUse, err := tx.CollectSetsInUse(ctx)
	if err != nil {
		return 0, false, err
	}
	locked, err := tx.CollectLockSets(ctx, db.CollectLockSetsParams{After: after, Last: last, Before: before, InUse: db.NotNull(inUse), BatchSize: setsBatch})
	if err != nil || len(locked) == 0 {
		return last, true, err
	}
	if len(locked) == setsBatch {
		last = locked[setsBatch-1]
	}
	inUse, err = tx.CollectSetsInUse(ctx) // A user may have committed just before the lock was taken.
	if err != nil {
		return 0, false, err
	}
	return last, true, tx.CollectDeleteSets(ctx, locked, db.NotNull(inUse))
}

// CollectParts is CollectSets for the parts that are in no set. It needs no position, and leaves their content to DeleteBlobs.
func CollectParts(ctx context.Context, tx *db.Tx, _ int64, before time.Time) (_ int64, more bool, err error) {
	before, err = tx.CollectCutoff(ctx, before)
	if err != nil {
		return 0, false, err
	}
	locked, err := tx.CollectLockParts(ctx, before, partsBatch)
	if err != nil || len(locked) == 0 {
		return 0, false, err
	}
	return 0, true, tx.CollectDeleteParts(ctx, locked)
}

// DeleteBlobs deletes the content that belongs to no part. What is in the bucket stays for the time of hold,
// so that a database that is restored from a recent dump finds it. A blob's row goes last, so a crash leaves nothing behind.
func (s *Store) DeleteBlobs(ctx context.Context, hold time.Duration) error {
	withBucket, bucketErr := s.ownsBucket(ctx)
	return errors.Join(bucketErr, s.deleteBlobs(ctx, hold, withBucket))
}

func (s *Store) deleteBlobs(ctx context.Context, hold time.Duration, withBucket bool) error {
	for {
		var blobs []*db.CollectListBlobsRow
		err := s.write(ctx, func(tx *db.Tx) error {
			now, err := tx.Now(ctx)
			if err != nil {
				return err
			}
			if err := tx.CollectDiscardAbandoned(ctx, now.Add(-abandonedAfter)); err != nil {
				return err
			}
			blobs, err = tx.CollectListBlobs(ctx, blobsBatch, withBucket, now.Add(-hold))
			return err
		})
		if err != nil || len(blobs) == 0 {
			return err
		}
		if err := s.deleteBatch(ctx, blobs); err != nil {
			return err
		}
	}
}

func (s *Store) deleteBatch(ctx context.Context, blobs []*db.CollectListBlobsRow) error {
	var removals errgroup.Group
	removals.SetLimit(removeAtOnce)
	for _, b := range blobs {
		if b.Bucket != "" {
			removals.Go(func() error { return s.bucket.remove(ctx, b.Blob) })
		}
	}
	if err := removals.Wait(); err != nil {
		return err
	}
	names := lists.Map(blobs, func(b *db.CollectListBlobsRow) string { return b.Blob })
	return s.write(ctx, func(tx *db.Tx) error { return tx.CollectDeleteBlobs(ctx, names) })
}
