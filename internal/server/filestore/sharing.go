package filestore

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// A database that was made from a dump or a snapshot names the same objects as its original, which may still be in use.
// Neither may then delete any. So each keeps replacing a mark in the bucket, and remembers what it wrote. A mark that it
// does not know was written by another.

const (
	// MarkObject is the name of the mark, among an installation's objects.
	MarkObject = "mark"
	// markInterval is far above bucketTimeout, so one replica's mark is written or has timed out before the next reads it.
	markInterval = 5 * time.Minute
	// sharedFor is how long another database must have left no mark, to be taken for gone.
	sharedFor = 30 * 24 * time.Hour
)

// ownsBucket reports whether this is the only database that uses the installation's objects, and renews its mark when that is due.
func (s *Store) ownsBucket(ctx context.Context) (bool, error) {
	if s.bucket == nil {
		return false, nil
	}
	before, err := s.readMarks(ctx)
	if err != nil {
		return false, err
	}
	if before.BucketMarkedAt.After(before.Now.Add(-markInterval)) {
		return !isShared(before), nil
	}
	if err := s.renewMark(ctx, before); err != nil {
		return false, err
	}
	after, err := s.readMarks(ctx)
	if err != nil {
		return false, err
	}
	if isShared(after) && !isShared(before) {
		s.bucket.logger.Warn("another database has used this installation's objects, as when one was restored from a dump of the other; "+
			"none is deleted until the other has been gone for 30 days", "bucket", s.bucket.name, "prefix", s.bucket.prefix)
	}
	return !isShared(after), nil
}

func (s *Store) readMarks(ctx context.Context) (marks *db.CollectGetBucketMarksRow, err error) {
	err = s.query(ctx, func(q *db.Queries) error {
		marks, err = q.CollectGetBucketMarks(ctx)
		return err
	})
	return marks, err
}

func isShared(marks *db.CollectGetBucketMarksRow) bool {
	return marks.BucketSharedAt.After(marks.Now.Add(-sharedFor))
}

// renewMark records whether the mark that it replaces was another database's. The new mark is
// stored before it is written, and the old one stays known, so a crash makes neither look foreign.
func (s *Store) renewMark(ctx context.Context, marks *db.CollectGetBucketMarksRow) error {
	ctx, cancel := context.WithTimeout(ctx, bucketTimeout)
	defer cancel()
	found, err := s.bucket.readMark(ctx)
	if err != nil {
		return err
	}
	next := db.CollectSetBucketMarkParams{
		Mark: rand.Text(), Found: found, Last: marks.BucketMark,
		Shared: found != "" && found != marks.BucketMark && found != marks.BucketMarkFound,
	}
	var won int64
	err = s.write(ctx, func(tx *db.Tx) (err error) {
		won, err = tx.CollectSetBucketMark(ctx, next)
		return err
	})
	if err != nil || won == 0 {
		return err
	}
	return s.bucket.put(ctx, MarkObject, files.DigestOf([]byte(next.Mark)), int64(len(next.Mark)), strings.NewReader(next.Mark))
}

// readMark returns "" if there is none.
func (b *Bucket) readMark(ctx context.Context) (string, error) {
	const maxMarkBytes = 100
	content, err := b.open(ctx, MarkObject, 0)
	if errors.Is(err, errNoObject) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer content.Close()
	mark, err := io.ReadAll(io.LimitReader(content, maxMarkBytes))
	return problem.Clean(string(mark), maxMarkBytes), err
}
