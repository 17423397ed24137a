package api

import (
	"context"
	"errors"
)

func (s *Server) ListPeerFiles(context.Context, ListPeerFilesRequestObject) (ListPeerFilesResponseObject, error) {
	return nil, errors.ErrUnsupported
}

func (s *Server) GetPeerFile(context.Context, GetPeerFileRequestObject) (GetPeerFileResponseObject, error) {
	return nil, errors.ErrUnsupported
}

func (s *Server) GetPeerArchive(context.Context, GetPeerArchiveRequestObject) (GetPeerArchiveResponseObject, error) {
	return nil, errors.ErrUnsupported
}

func (s *Server) ListBeadFiles(context.Context, ListBeadFilesRequestObject) (ListBeadFilesResponseObject, error) {
	return nil, errors.ErrUnsupported
}

func (s *Server) GetBeadArchive(context.Context, GetBeadArchiveRequestObject) (GetBeadArchiveResponseObject, error) {
	return nil, errors.ErrUnsupported
}

func (s *Server) ListRunFiles(context.Context, ListRunFilesRequestObject) (ListRunFilesResponseObject, error) {
	return nil, errors.ErrUnsupported
}

func (s *Server) GetRunArchive(context.Context, GetRunArchiveRequestObject) (GetRunArchiveResponseObject, error) {
	return nil, errors.ErrUnsupported
}
