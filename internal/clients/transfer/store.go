package transfer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/files"
)

// pageSize is the most parts or files that the API takes or gives at once.
const pageSize = 1000

// Store sends the parts of a scanned folder that the controller lacks, and then the set.
func (c *Client) Store(ctx context.Context, folder *Folder) (files.Summary, error) {
	root, err := os.OpenRoot(folder.dir)
	if err != nil {
		return files.Summary{}, refusalError{err}
	}
	defer root.Close()
	// Parts that were sent long ago may have been collected before the last one arrived.
	const rounds = 3
	for range rounds {
		if err := c.sendMissing(ctx, root, folder); err != nil {
			return files.Summary{}, err
		}
		err = c.createSet(ctx, folder.Set)
		if client.Code(err) != "parts_missing" {
			break
		}
	}
	if err != nil {
		return files.Summary{}, err
	}
	return folder.Set.Summary(), nil
}

// partOf is part i of a file.
type partOf struct {
	file *files.File
	i    int
}

func (p partOf) digest() files.Digest { return p.file.Parts[p.i] }
func (p partOf) offset() int64        { return int64(p.i) * files.PartBytes }
func (p partOf) size() int64          { return p.file.PartSize(p.i) }

func (c *Client) sendMissing(ctx context.Context, root *os.Root, folder *Folder) error {
	var digests []string
	parts := map[string]partOf{}
	for n := range folder.Set {
		for i, digest := range folder.Set[n].Parts {
			if _, seen := parts[string(digest)]; !seen {
				parts[string(digest)] = partOf{&folder.Set[n], i}
				digests = append(digests, string(digest))
			}
		}
	}
	for page := range slices.Chunk(digests, pageSize) {
		var missing []string
		if err := c.request(ctx, 0, func(ctx context.Context) error {
			list, err := client.Body(c.api.FindMissingPartsWithResponse(ctx, client.PartList{Parts: page}))
			if err == nil {
				missing = slices.DeleteFunc(list.Parts, func(digest string) bool { return parts[digest].file == nil })
			}
			return err
		}); err != nil {
			return err
		}
		if err := forEach(ctx, len(missing), maxRequests, func(ctx context.Context, i int) error {
			part := parts[missing[i]]
			return c.request(ctx, part.size(), func(ctx context.Context) error { return c.sendPart(ctx, root, folder, part) })
		}); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) sendPart(ctx context.Context, root *os.Root, folder *Folder, part partOf) error {
	content, err := folder.open(root, part.file.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	section := func() io.Reader { return io.NewSectionReader(content, part.offset(), part.size()) }
	_, err = c.api.PutPartWithBodyWithResponse(ctx, string(part.digest()), "application/octet-stream", section(), func(_ context.Context, req *http.Request) error {
		req.ContentLength = part.size()
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(section()), nil }
		return nil
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	// A file that has changed fails in the same ways as a connection does, so only reading it tells which it was.
	switch _, readErr := io.Copy(io.Discard, files.Verify(section(), part.digest(), part.size())); {
	case errors.Is(readErr, files.ErrMismatch):
		return changed(part.file.Path)
	case readErr != nil:
		return readError(part.file.Path, readErr)
	case client.Code(err) == "invalid":
		return interrupted(err)
	}
	return err
}

func (c *Client) createSet(ctx context.Context, set files.Set) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(files.Manifest{Files: set}); err != nil {
		return err
	}
	err := c.request(ctx, int64(body.Len()), func(ctx context.Context) error {
		_, err := c.api.CreateFileSetWithBodyWithResponse(ctx, "application/json", bytes.NewReader(body.Bytes()))
		return err
	})
	if client.Code(err) == files.CodeOverLimit {
		return refusalError{err}
	}
	return err
}
