package api

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/files"
)

func (s *Server) FindMissingParts(ctx context.Context, req FindMissingPartsRequestObject) (FindMissingPartsResponseObject, error) {
	missing, err := s.Store.Missing(ctx, req.Body.Parts)
	return FindMissingParts200JSONResponse{Parts: db.NotNull(missing)}, err
}

func (s *Server) PutPart(ctx context.Context, req PutPartRequestObject) (PutPartResponseObject, error) {
	return PutPart204Response{}, s.Store.PutPart(ctx, files.Digest(req.Digest), requestInfoOf(ctx).contentLength, clientBody{req.Body})
}

// clientBody blames a failed read on the client, wherever the error then travels.
type clientBody struct{ io.Reader }

func (b clientBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, bodyReadError(err)
}

func (s *Server) GetPart(ctx context.Context, req GetPartRequestObject) (GetPartResponseObject, error) {
	content, size, err := s.Store.OpenPart(ctx, files.Digest(req.Digest), 0)
	return partReply{GetPart200ApplicationOctetStreamResponse{Body: content, ContentLength: size}}, err
}

// partReply breaks the connection after a failure, since an error's text would otherwise be sent as more content.
type partReply struct{ GetPartResponseObject }

func (r partReply) VisitGetPartResponse(w http.ResponseWriter) error {
	if r.GetPartResponseObject.VisitGetPartResponse(w) != nil {
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (s *Server) CreateFileSet(ctx context.Context, req CreateFileSetRequestObject) (CreateFileSetResponseObject, error) {
	summary, err := s.Store.PutSet(ctx, req.Body.Files)
	return CreateFileSet200JSONResponse(summary), err
}

func (s *Server) GetFileSet(ctx context.Context, req GetFileSetRequestObject) (GetFileSetResponseObject, error) {
	page, err := s.Store.Page(ctx, files.SetID(req.Set), paging(req.Params.After, req.Params.Limit))
	return GetFileSet200JSONResponse{Items: db.NotNull(page.Items), Next: orNull(page.Next)}, err
}
