package api

import (
	"context"

	"github.com/heddle-run/heddle/internal/server/audits"
)

func (s *Server) GetAudit(ctx context.Context, req GetAuditRequestObject) (GetAuditResponseObject, error) {
	report, err := audits.Run(ctx, s.Graph, req.Project, req.Params.Epic)
	return GetAudit200JSONResponse(report), err
}
