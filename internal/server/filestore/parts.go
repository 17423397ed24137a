package filestore

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// putTimeout bounds the writing of a blob, so that the collector can tell when a loose one has been abandoned.
const putTimeout = 10 * time.Minute

// Missing returns those of the parts that must be sent. The others are kept for long enough to make a set of them.
func (s *Store) Missing(ctx context.Context, parts []string) ([]string, error) {
	var stored []files.Digest
	err := s.query(ctx, func(q *db.Queries) (err error) {
		stored, err = q.PartTouch(ctx, parts)
		return err
	})
	isStored := lists.Set(stored)
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return isStored[files.Digest(part)] }), err
}

// PutPart stores size bytes of content, if they have the given digest.
func (s *Store) PutPart(ctx context.Context, digest files.Digest, size int64, content io.Reader) error {
	switch {
	case !digest.Valid():
		return problem.Invalidf("%.100q is not a SHA-256 in lower-case hexadecimal", digest)
	case size < 1 || size > files.PartBytes:
		return problem.Invalidf("a part needs a Content-Length from 1 to %d", files.PartBytes)
	}
	ctx, cancel := context.WithTimeout(ctx, putTimeout)
	defer cancel()
	part := db.PartInsertParams{Digest: digest, Size: int(size), Blob: rand.Text()}
	verified := files.Verify(content, digest, size)
	if s.bucket == nil && size <= chunkBytes {
		return s.putSmall(ctx, part, verified)
	}
	return s.putBlob(ctx, part, verified)
}

// putBlob records the blob's name before it writes the content, so a crash leaves no object that the database does not
// know. Each sending has a new name, so a late deletion cannot reach content that was stored again.
func (s *Store) putBlob(ctx context.Context, part db.PartInsertParams, content io.Reader) error {
	if s.bucket != nil {
		part.Bucket = s.bucket.name
	}
	err := s.query(ctx, func(q *db.Queries) error { return q.BlobBegin(ctx, part.Blob, part.Bucket) })
	if err != nil {
		return err
	}
	if s.bucket != nil {
		err = s.bucket.put(ctx, part.Blob, part.Digest, int64(part.Size), content)
	} else {
		err = s.putChunks(ctx, part.Blob, part.Size, content)
	}
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *db.Tx) error { return link(ctx, tx, part) })
}

// link makes a written blob the content of its part. If the part has content already, one of the two blobs is discarded.
func link(ctx context.Context, tx *db.Tx, part db.PartInsertParams) error {
	claimed, err := tx.BlobClaim(ctx, part.Blob, int64(part.Size))
	if err != nil {
		return err
	}
	if claimed == 0 {
		return problem.New(problem.Unavailable, "timeout", "the storing of the part was interrupted: send it again")
	}
	stored, err := tx.PartInsert(ctx, part)
	switch {
	case err != nil || stored.Blob == part.Blob:
		return err
	case !stored.Lost:
		return tx.BlobDiscard(ctx, part.Blob, part.Bucket)
	}
	if err := tx.PartReplaceBlob(ctx, part.Bucket, part.Blob, part.Digest); err != nil {
		return err
	}
	return tx.BlobDiscard(ctx, stored.Blob, stored.Bucket)
}

// OpenPart returns a part's content from an offset on, and the size of the whole part.
func (s *Store) OpenPart(ctx context.Context, digest files.Digest, offset int64) (io.ReadCloser, int64, error) {
	var part *db.PartGetRow
	err := s.query(ctx, func(q *db.Queries) (err error) {
		part, err = q.PartGet(ctx, digest)
		return err
	})
	if errors.Is(err, db.ErrNoRows) {
		return nil, 0, problem.Missing("part", string(digest))
	}
	if err != nil {
		return nil, 0, err
	}
	var content io.ReadCloser
	switch {
	case part.Bucket == "":
		content, err = s.openChunks(ctx, part.Blob, int64(part.Size), offset)
	case s.bucket == nil:
		err = bucketProblem("the content is in the bucket %q, and this replica has no HEDDLE_S3_BUCKET: give every replica the same HEDDLE_S3_* settings", part.Bucket)
	default:
		content, err = s.bucket.open(ctx, part.Blob, offset)
	}
	if errors.Is(err, errNoObject) {
		err = s.reportLost(ctx, digest, part)
	}
	return content, int64(part.Size), err
}

// reportLost explains an object that the bucket lacks, and has the next sender of that content store it again.
// The row stays, because the object may only be in the middle of being copied back.
func (s *Store) reportLost(ctx context.Context, digest files.Digest, part *db.PartGetRow) error {
	if part.Bucket != s.bucket.name {
		return bucketProblem("the content was stored in the bucket %q, and is not in %q, which this replica's HEDDLE_S3_BUCKET names", part.Bucket, s.bucket.name)
	}
	if err := s.query(ctx, func(q *db.Queries) error { return q.PartMarkLost(ctx, digest, part.Blob) }); err != nil {
		return err
	}
	return problem.New(problem.NotFound, "part_not_found", "the bucket %q has lost the object %s: restore it, or store the same file again", s.bucket.name, s.bucket.key(part.Blob))
}
