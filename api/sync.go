package api

import (
	"context"
	"encoding/json"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) RegisterAgent(ctx context.Context, req RegisterAgentRequestObject) (RegisterAgentResponseObject, error) {
	b := req.Body
	features := b.Features
	if b.BindMounts {
		features = append(features, string(placement.BindMounts))
	}
	ratchet, err := s.Fleet.Register(ctx, &fleet.Registration{
		ID: b.ID, Instance: b.Instance, HostID: b.HostID, Version: b.Version, DefaultCapacity: b.DefaultCapacity,
		Runtimes: b.Runtimes, Labels: b.Labels, Secrets: b.Secrets, Features: features, Repositories: b.Repositories,
		Capabilities: b.Capabilities, GPUs: b.Gpus, Host: b.Host,
	})
	return RegisterAgent200JSONResponse{Capacity: ratchet.Wanted(), CapacityRevision: ratchet.Revision, Installation: s.Fleet.Installation}, err
}

func (s *Server) SyncAgent(ctx context.Context, req SyncAgentRequestObject) (SyncAgentResponseObject, error) {
	b := req.Body
	report := &fleet.Report{
		AgentID: req.Agent, Instance: b.Instance, Seq: b.Seq, CapacityRevision: b.CapacityRevision,
		Peers: peerReports(b.Peers), Unfit: b.Unfit, Host: b.Host, Leaving: b.Leaving,
	}
	asked := time.Duration(min(b.WaitMs, 1<<30)) * time.Millisecond
	poll, cancel := context.WithTimeout(s.Serving, s.Fleet.PollTimeout(report, asked))
	defer cancel()
	a, err := s.Scheduler.Sync(ctx, report, poll.Done())
	if err != nil {
		return nil, err
	}
	return SyncAgent200JSONResponse{
		Capacity: a.Capacity, CapacityRevision: a.Revision, Peers: lists.Map(a.Peers, s.assignedOf), HeartbeatMs: int(s.Fleet.Heartbeat().Milliseconds()),
		GitTasks: lists.Map(a.GitTasks, idText),
	}, nil
}

// peerReports leaves out the entries that cannot be read.
func peerReports(entries []json.RawMessage) []peer.Report {
	reports := make([]peer.Report, 0, len(entries))
	for _, entry := range entries {
		var r PeerReport
		if json.Unmarshal(entry, &r) == nil {
			reports = append(reports, peer.Report{
				ID: peer.ParseID(r.ID), Nonce: r.Nonce, RemovalError: r.RemovalError, State: r.State, ExitCode: r.ExitCode, Error: r.Error, Fault: r.Fault,
				LackedInputs: r.LackedInputs, BeforeStop: r.BeforeStop, Result: r.Result, ResultError: r.ResultError, Log: r.Log, LogOffset: r.LogOffset, Address: r.Address, Health: r.Health,
				Ran: time.Duration(r.RanMs) * time.Millisecond, ImageID: r.ImageID, Checkout: r.Checkout, Coder: r.Coder, Files: r.Files,
			})
		}
	}
	return reports
}

func (s *Server) assignedOf(p fleet.Assigned) AssignedPeer {
	assigned := AssignedPeer{ID: p.ID.String(), Nonce: p.Nonce, State: p.State, Desired: desired(p.Stop), Kill: p.Kill}
	if p.Worker != nil {
		assigned.Spec = &PeerSpec{Worker: p.Worker, Token: s.Auth.PeerToken(p.ID, p.Nonce), Env: p.Env(), BeadFile: p.ForBead, Checkout: p.Checkout, TakesFingerprints: true}
		assigned.Spec.Gpus = p.GPUs
	}
	return assigned
}

func desired(stop bool) Desired {
	if stop {
		return DesiredStop
	}
	return DesiredRun
}
