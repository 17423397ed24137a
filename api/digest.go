package api

import (
	"context"

	"github.com/heddle-run/heddle/internal/server/digest"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) GetDigest(ctx context.Context, req GetDigestRequestObject) (GetDigestResponseObject, error) {
	d, err := digest.Reader{Graph: s.Graph, Triage: s.Triage()}.Read(ctx, req.Project, req.Params.Since)
	return GetDigest200JSONResponse{
		Since: d.Since, Until: d.Until, Usage: usageOf(d.Usage),
		Done: lists.Map(d.Done, digestEntryOf), DoneCount: d.DoneCount,
		Failed: lists.Map(d.Failed, digestEntryOf), FailedCount: d.FailedCount,
		Waiting: lists.Map(d.Waiting, inboxItemOf), WaitingCount: d.WaitingCount,
	}, err
}

func digestEntryOf(e *digest.Entry) DigestEntry {
	return DigestEntry{
		BeadID: e.BeadID, Title: e.Title, At: e.At, Detail: e.Detail, Landed: e.Landed, Commit: e.Commit, Retrying: e.Retrying,
		Attempts: e.Usage.Attempts, CostUsd: e.Usage.Cost, Unpriced: e.Usage.Unpriced,
	}
}
