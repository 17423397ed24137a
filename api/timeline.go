package api

import (
	"context"

	"github.com/heddle-run/heddle/internal/rules/timeline"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) GetRunTimeline(ctx context.Context, req GetRunTimelineRequestObject) (GetRunTimelineResponseObject, error) {
	p := req.Params
	t, err := s.Runs.Timeline(ctx, req.Run, timeline.Focus{From: p.FromMs, To: p.ToMs, Group: p.Group, Agent: p.Agent, AgentsAfter: p.AgentsAfter})
	barOf := func(b timeline.Bar) TimelineBar {
		return TimelineBar{
			Peer: peerOf(fleet.Peer{Peer: *t.Listed[b.ID]}), Lane: int(b.Lane),
			ReservedMs: b.Reserved, RunningMs: ifReached(b.Running), EndedMs: ifReached(b.Ended), RemovedMs: ifReached(b.Removed),
		}
	}
	return GetRunTimeline200JSONResponse{
		FromMs: t.From, ToMs: t.To, LengthMs: t.Length, PeerCount: t.Peers, AgentCount: t.AgentCount, MoreAgents: t.MoreAgents, OnlyFailures: t.OnlyFailures,
		Groups: lists.Map(t.Groups, func(g timeline.Group) TimelineGroup { return TimelineGroup{Name: g.Name, Running: seriesOf(g.Running)} }),
		Agents: lists.Map(t.Agents, func(a timeline.Agent) TimelineAgent {
			return TimelineAgent{ID: a.ID, PeerCount: a.Peers, Failed: a.Failed, Holding: seriesOf(a.Holding), Bars: lists.Map(a.Bars, barOf)}
		}),
	}, err
}

func seriesOf(s timeline.Series) TimelineSeries {
	return TimelineSeries{Peak: s.Peak, Steps: lists.Map(s.Steps, func(s timeline.Step) TimelineStep { return TimelineStep{Ms: s.At, Count: s.Count} })}
}

func ifReached(ms int64) *int64 {
	if ms == timeline.Never {
		return nil
	}
	return &ms
}
