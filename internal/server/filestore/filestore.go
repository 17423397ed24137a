// Package filestore owns the content of files: parts, which it keeps in PostgreSQL or in a bucket,
// and the sets that list them. It collects those that nothing uses. It knows nothing of who may read them.
package filestore

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/heddle-run/heddle/db"
)

// Store keeps parts and sets. It holds a connection only for a statement, never while it waits for a client or the bucket.
type Store struct {
	db *db.DB
	// bucket takes new parts. If it is nil, the database does.
	bucket *Bucket
	// connections keeps transfers to a quarter of the pool, so that agents' syncs never wait behind them.
	connections *semaphore.Weighted
}

// New makes a store. The bucket may be nil.
func New(database *db.DB, bucket *Bucket) *Store {
	return &Store{db: database, bucket: bucket, connections: semaphore.NewWeighted(int64(max(1, database.Size()/4)))}
}

// query runs short statements that are safe to repeat, outside a transaction.
func (s *Store) query(ctx context.Context, fn func(q *db.Queries) error) error {
	if err := s.connections.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.connections.Release(1)
	return s.db.Single(fn)
}

func (s *Store) write(ctx context.Context, fn func(tx *db.Tx) error) error {
	if err := s.connections.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.connections.Release(1)
	return s.db.Write(ctx, db.Long, fn)
}
