package api

import (
	"context"
	"errors"
)

func (s *Server) GetUsage(context.Context, GetUsageRequestObject) (GetUsageResponseObject, error) {
	return nil, errors.ErrUnsupported
}
