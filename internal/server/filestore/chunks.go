package filestore

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/heddle-run/heddle/db"
)

// chunkBytes is the size of each row of a blob in the database but the last, and so the memory that a
// transfer holds while it waits for its client. Stored blobs depend on it.
const chunkBytes = 256 << 10

var chunkBuffers = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// putSmall stores a part of one chunk with one statement, which is what makes many small files quick.
func (s *Store) putSmall(ctx context.Context, part db.PartInsertParams, content io.Reader) error {
	data := make([]byte, part.Size)
	if _, err := io.ReadFull(content, data); err != nil {
		return err
	}
	var inserted int64
	err := s.query(ctx, func(q *db.Queries) (err error) {
		inserted, err = q.PartInsertSmall(ctx, data, string(part.Digest), part.Blob)
		return err
	})
	if err != nil || inserted > 0 {
		return err
	}
	part.Blob += "2" // The statement may have been repeated, and have used the name.
	return s.putBlob(ctx, part, bytes.NewReader(data))
}

func (s *Store) putChunks(ctx context.Context, blob string, size int, content io.Reader) error {
	buffer := chunkBuffers.Get().(*[chunkBytes]byte)
	defer chunkBuffers.Put(buffer)
	for n := 0; n*chunkBytes < size; n++ {
		data := buffer[:min(chunkBytes, size-n*chunkBytes)]
		if _, err := io.ReadFull(content, data); err != nil {
			return err
		}
		if err := s.query(ctx, func(q *db.Queries) error { return q.BlobInsertChunk(ctx, n, data, blob) }); err != nil {
			return err
		}
	}
	return nil
}

// chunkReader reads a blob in the database, a row at a time.
type chunkReader struct {
	ctx          context.Context
	store        *Store
	blob         string
	size, offset int64
	unread       []byte
}

// openChunks reads the first chunk at once, so that a failure comes before a reply has begun.
func (s *Store) openChunks(ctx context.Context, blob string, size, offset int64) (io.ReadCloser, error) {
	r := &chunkReader{ctx: ctx, store: s, blob: blob, size: size, offset: offset}
	if err := r.load(); err != nil {
		return nil, err
	}
	return io.NopCloser(r), nil
}

func (r *chunkReader) load() error {
	return r.store.query(r.ctx, func(q *db.Queries) error {
		data, err := q.BlobGetChunk(r.ctx, r.blob, int(r.offset/chunkBytes))
		if err == nil {
			r.unread = data[r.offset%chunkBytes:]
		}
		return err
	})
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if r.offset >= r.size {
		return 0, io.EOF
	}
	if len(r.unread) == 0 {
		if err := r.load(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	r.offset += int64(n)
	return n, nil
}
