package api

import (
	"context"
	"errors"
)

func (s *Server) GetDigest(context.Context, GetDigestRequestObject) (GetDigestResponseObject, error) {
	return nil, errors.ErrUnsupported
}
