package api

import (
	"context"
	"errors"
)

func (s *Server) PreviewTask(context.Context, PreviewTaskRequestObject) (PreviewTaskResponseObject, error) {
	return nil, errors.ErrUnsupported
}

func (s *Server) GetTask(context.Context, GetTaskRequestObject) (GetTaskResponseObject, error) {
	return nil, errors.ErrUnsupported
}
