package api

import (
	"context"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) ListPeers(ctx context.Context, req ListPeersRequestObject) (ListPeersResponseObject, error) {
	p := req.Params
	filter := fleet.PeerFilter{AgentID: p.Agent, RunID: p.Run, Group: p.Group, Project: p.Project, BeadID: p.Bead, Holding: p.Holding}
	page, err := s.Fleet.Peers(ctx, filter, paging(p.After, p.Limit))
	return ListPeers200JSONResponse{Items: lists.Map(page.Items, peerOf), Next: orNull(page.Next)}, err
}

func (s *Server) GetPeer(ctx context.Context, req GetPeerRequestObject) (GetPeerResponseObject, error) {
	p, err := s.Fleet.Peer(ctx, req.Peer)
	return GetPeer200JSONResponse{PeerReplyJSONResponse(peerOf(p))}, err
}

func (s *Server) StopPeer(ctx context.Context, req StopPeerRequestObject) (StopPeerResponseObject, error) {
	p, err := s.Fleet.StopPeer(ctx, req.Peer)
	return StopPeer202JSONResponse{PeerReplyJSONResponse(peerOf(p))}, err
}

func peerOf(p fleet.Peer) Peer {
	view := Peer{
		ID: p.ID.String(), AgentID: p.AgentID, State: p.State, Desired: desired(p.StopReason != ""), StopReason: p.StopReason,
		Ready: fleet.Observed(&p.Peer).Ready(), Outcome: p.Outcome, ExitCode: p.ExitCode, Error: p.Error, RemovalError: p.RemovalError,
		Project: p.Project, BeadID: p.BeadID, Attempt: p.Attempt, Kind: string(p.Kind), Validator: p.Kind == attempt.Validate, Result: string(p.Result),
		RunID: idText(p.RunID), Group: p.GroupName, LifetimeMs: p.LifetimeMs, Address: p.Address, Gpus: p.GPUs,
		ReservedAt: p.ReservedAt, StartingAt: p.StartingAt, RunningAt: p.RunningAt, StoppingAt: p.StoppingAt, ExitedAt: p.ExitedAt, RemovedAt: p.RemovedAt,
		Worker: p.Worker, LastOutputAt: p.OutputAt, LogBytes: p.LogEnd,
		Spec: p.Spec, Params: p.Params.Values(), ImageID: p.ImageID,
		Files: p.Left.Files, FilesNotKept: p.FilesNotKept, Inputs: p.Inputs,
	}
	if p.RunID != 0 {
		view.Index, view.Phase, view.Kill = &p.GroupIndex, p.Phase+1, p.Kill
	}
	return view
}
