package api

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (s *Server) ListAgents(ctx context.Context, req ListAgentsRequestObject) (ListAgentsResponseObject, error) {
	page, err := s.Fleet.Agents(ctx, paging(req.Params.After, req.Params.Limit))
	return ListAgents200JSONResponse{Items: lists.Map(page.Items, agentOf), Next: orNull(page.Next)}, err
}

func (s *Server) GetAgent(ctx context.Context, req GetAgentRequestObject) (GetAgentResponseObject, error) {
	a, err := s.Fleet.Agent(ctx, req.Agent)
	return GetAgent200JSONResponse{AgentReplyJSONResponse(agentOf(a))}, err
}

func (s *Server) SetAgentCapacity(ctx context.Context, req SetAgentCapacityRequestObject) (SetAgentCapacityResponseObject, error) {
	a, err := s.Fleet.SetCapacity(ctx, req.Agent, ptr.OrZero(given(req.Body.Capacity)))
	return SetAgentCapacity200JSONResponse{AgentReplyJSONResponse(agentOf(a))}, err
}

func (s *Server) SetAgentEnabled(ctx context.Context, req SetAgentEnabledRequestObject) (SetAgentEnabledResponseObject, error) {
	a, err := s.Fleet.SetEnabled(ctx, req.Agent, req.Body.Enabled)
	return SetAgentEnabled200JSONResponse{AgentReplyJSONResponse(agentOf(a))}, err
}

func (s *Server) DrainAgent(ctx context.Context, req DrainAgentRequestObject) (DrainAgentResponseObject, error) {
	a, err := s.Fleet.Drain(ctx, req.Agent, ptr.OrZero(req.Body).Deadline.Std())
	return DrainAgent200JSONResponse{AgentReplyJSONResponse(agentOf(a))}, err
}

func (s *Server) ForgetAgent(ctx context.Context, req ForgetAgentRequestObject) (ForgetAgentResponseObject, error) {
	return ForgetAgent204Response{}, s.Fleet.Forget(ctx, req.Agent)
}

func agentOf(a fleet.Agent) Agent {
	state := AgentStateOffline
	if a.Online {
		state = AgentStateOnline
	}
	holders := make(map[string]string, len(a.GPUHolders))
	for device, holder := range a.GPUHolders {
		holders[device] = idText(holder.Peer)
	}
	return Agent{
		ID: a.ID, State: state, Enabled: a.Enabled, Capacity: a.Capacity, DefaultCapacity: a.DefaultCapacity,
		CapacityOverride: orNull(a.CapacityOverride), CapacityPending: a.Ratchet.Pending(), Occupied: a.Occupied,
		Runtimes: a.Runtimes, Labels: a.Labels, Secrets: a.Secrets, Version: a.Version,
		Repositories: a.Repositories, Features: a.Features, BindMounts: slices.Contains(a.Features, string(placement.BindMounts)),
		HostNetwork: placement.AllowsHostNetwork(a.Features), Capabilities: a.Capabilities, Gpus: a.GPUs, GpuHolders: holders, Host: a.Host,
		LastSeen: a.LastSeen, DrainAt: a.DrainAt, Trouble: a.Trouble,
	}
}
