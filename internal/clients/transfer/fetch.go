package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/files"
)

// stallTimeout is how long a reply's body may give nothing before its replica is taken for frozen.
const stallTimeout = 30 * time.Second

// Cache supplies and keeps the content of files.
type Cache interface {
	// Open returns a file with f's content, for the caller to close. If the cache lacks the content, it calls download to
	// fill a new file, and keeps that only if download succeeds. It returns nil for a file that it will not keep.
	Open(ctx context.Context, f files.File, download func(io.WriterAt) error) (*os.File, error)
}

// Set returns the files of a stored set, checked against its id.
func (c *Client) Set(ctx context.Context, id files.SetID) (files.Set, error) {
	set := files.Set{}
	params := &client.GetFileSetParams{Limit: new(pageSize)}
	for more := true; more && len(set) <= files.MaxFiles; {
		var page *client.StoredFilePage
		if err := c.request(ctx, 0, func(ctx context.Context) (err error) {
			page, err = client.Body(c.api.GetFileSetWithResponse(ctx, string(id), params))
			return err
		}); err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			f := files.File{Path: item.Path, Size: item.Size, SHA256: files.Digest(item.Sha256), Executable: item.Executable}
			for _, part := range item.Parts {
				f.Parts = append(f.Parts, files.Digest(part))
			}
			set = append(set, f)
		}
		next, _ := page.Next.Get() // It is "" after the last page.
		params.After, more = &next, next != ""
	}
	if set.ID() != id {
		return nil, fmt.Errorf("the files that the controller lists for the set %s do not have that id", id)
	}
	return set, set.Check(files.OutputLimits)
}

// Fetch writes a set's files into a folder, which it makes if need be. The cache may be nil.
// Files of the same names are replaced. After an error, each file is either whole or absent.
func (c *Client) Fetch(ctx context.Context, set files.Set, dir string, cache Cache) error {
	if err := set.Check(files.OutputLimits); err != nil {
		return err
	}
	return writeAll(ctx, set, dir, maxRequests, func(ctx context.Context, f files.File, to *os.File) error {
		download := func(w io.WriterAt) error { return c.fetchFile(ctx, f, w) }
		if cache == nil || f.Size == 0 {
			return download(to)
		}
		cached, err := cache.Open(ctx, f, download)
		switch {
		case err != nil:
			return err
		case cached == nil:
			return download(to)
		}
		defer cached.Close()
		if _, err := cached.Seek(0, io.SeekStart); err != nil {
			return err
		}
		_, err = io.CopyN(to, cached, f.Size)
		return err
	})
}

// fetchFile writes a file's content, several parts at a time, and verifies each. After an error, what it wrote must be discarded.
func (c *Client) fetchFile(ctx context.Context, f files.File, to io.WriterAt) error {
	return forEach(ctx, len(f.Parts), maxRequests/largeWeight, func(ctx context.Context, i int) error {
		part, mismatches := partOf{&f, i}, 0
		return c.request(ctx, part.size(), func(ctx context.Context) error {
			err := c.fetchPart(ctx, part, io.NewOffsetWriter(to, part.offset()))
			if !errors.Is(err, files.ErrMismatch) {
				return err
			}
			mismatches++
			if mismatches == 1 {
				return interrupted(err)
			}
			return fmt.Errorf("the stored part %s is damaged: %w", part.digest(), err)
		})
	})
}

func (c *Client) fetchPart(ctx context.Context, part partOf, to io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reply, err := c.api.GetPart(ctx, string(part.digest()))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = copyReply(to, files.Verify(reply.Body, part.digest(), part.size()), cancel)
	return err
}

// copyReply copies a reply's body, and calls cancel if it stalls. A failure to read is transient, and a failure to write is not.
func copyReply(to io.Writer, body io.Reader, cancel func()) (written int64, err error) {
	buffer := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(buffer)
	stall := time.AfterFunc(stallTimeout, cancel)
	defer stall.Stop()
	for {
		stall.Reset(stallTimeout)
		n, readErr := body.Read(buffer[:])
		stall.Stop()
		if _, err := to.Write(buffer[:n]); err != nil {
			return written, err
		}
		written += int64(n)
		switch {
		case errors.Is(readErr, io.EOF):
			return written, nil
		case errors.Is(readErr, files.ErrMismatch):
			return written, readErr
		case readErr != nil:
			return written, interrupted(readErr)
		}
	}
}
