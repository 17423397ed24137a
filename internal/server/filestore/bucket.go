package filestore

import (
	"context"
	"errors"
	"io"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Bucket is where parts are kept in place of the database.
type Bucket struct{ name string }

var errNoObject = errors.New("the bucket has no such object")

func bucketProblem(format string, args ...any) error {
	return problem.New(problem.Unavailable, "bucket_unavailable", format, args...)
}

func (b *Bucket) key(blob string) string { return blob }

func (b *Bucket) put(context.Context, string, files.Digest, int64, io.Reader) error {
	return errors.ErrUnsupported
}

func (b *Bucket) open(context.Context, string, int64) (io.ReadCloser, error) {
	return nil, errors.ErrUnsupported
}
