package filestore

import (
	"context"
	"errors"
	"io"

	"github.com/heddle-run/heddle/internal/rules/files"
)

// Open returns a file's content. It reads nothing yet.
func (s *Store) Open(ctx context.Context, f files.File) io.ReadSeekCloser {
	return &fileReader{ctx: ctx, store: s, file: f}
}

// CheckReadable tries the start of a file, so that a download can be refused with its cause before it has begun.
func (s *Store) CheckReadable(ctx context.Context, f files.File) error {
	if len(f.Parts) == 0 {
		return nil
	}
	part, _, err := s.OpenPart(ctx, f.Parts[0], f.PartSize(0)-1)
	if err != nil {
		return err
	}
	return part.Close()
}

type fileReader struct {
	ctx    context.Context
	store  *Store
	file   files.File
	offset int64
	// part is open at offset, or nil.
	part io.ReadCloser
}

func (r *fileReader) Read(p []byte) (n int, err error) {
	if r.offset >= r.file.Size {
		return 0, io.EOF
	}
	i, within := int(r.offset/files.PartBytes), r.offset%files.PartBytes
	if r.part == nil {
		r.part, _, err = r.store.OpenPart(r.ctx, r.file.Parts[i], within)
		if err != nil {
			return 0, err
		}
	}
	left := r.file.PartSize(i) - within
	n, err = r.part.Read(p[:min(int64(len(p)), left)])
	r.offset += int64(n)
	switch {
	case int64(n) == left:
		return n, r.Close()
	case errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *fileReader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.file.Size
	}
	if offset < 0 {
		return 0, errors.New("a file has no negative offset")
	}
	r.offset = offset
	return offset, r.Close()
}

func (r *fileReader) Close() error {
	part := r.part
	if part == nil {
		return nil
	}
	r.part = nil
	return part.Close()
}
