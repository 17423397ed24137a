package client

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
)

// BeadFiles walks the folders that hold a bead's files.
func (c *Client) BeadFiles(ctx context.Context, project, id string, params ListBeadFilesParams) iter.Seq2[FileFolder, error] {
	return pages(&params.After, func() (page[FileFolder], error) {
		return pageOf(c.ListBeadFilesWithResponse(ctx, project, id, &params))
	})
}

// RunFiles walks the folders that a run's peers left.
func (c *Client) RunFiles(ctx context.Context, run string, params ListRunFilesParams) iter.Seq2[FileFolder, error] {
	return pages(&params.After, func() (page[FileFolder], error) {
		return pageOf(c.ListRunFilesWithResponse(ctx, run, &params))
	})
}

// PeerFiles walks the files that a peer left.
func (c *Client) PeerFiles(ctx context.Context, peer string, params ListPeerFilesParams) iter.Seq2[KeptFile, error] {
	return pages(&params.After, func() (page[KeptFile], error) {
		r, err := Body(c.ListPeerFilesWithResponse(ctx, peer, &params))
		if err != nil {
			return page[KeptFile]{}, err
		}
		return page[KeptFile]{Items: r.Items, Next: r.Next}, nil
	})
}

// OpenPeerFile streams one of the files that a peer left, from an offset on. The offset must be 0, or less than the file's size.
func (c *Client) OpenPeerFile(ctx context.Context, peer, path string, offset int64) (io.ReadCloser, error) {
	params := &GetPeerFileParams{Path: path}
	if offset > 0 {
		params.Range = new(fmt.Sprintf("bytes=%d-", offset))
	}
	reply, err := c.GetPeerFile(ctx, peer, params)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusPartialContent { // A proxy may have dropped the header.
		if _, err := io.CopyN(io.Discard, reply.Body, offset); err != nil {
			reply.Body.Close()
			return nil, &UnreachableError{URL: reply.Request.URL.Host, Cause: err}
		}
	}
	return reply.Body, nil
}
