// Package timeline owns the picture of a run over time: how many of each group's peers ran at each moment, and
// which peer held which of an agent's slots. Its size is bounded, however many peers go in. It knows no SQL, HTTP,
// clock or drawing.
package timeline

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
)

// The bounds of a timeline.
const (
	// MaxAgents is the most agents in one timeline.
	MaxAgents = 40
	// MaxBars is the most peers that are listed one by one. Of more, only failures are listed.
	MaxBars = 1000
	// MaxFailures is the most failures that are listed when the other peers are not.
	MaxFailures = 200
)

// Never is the time of something that has not happened. Every time is in milliseconds since the run's start.
const Never = math.MaxInt64

// Peer is what is stored of one of a run's peers. A state that it has not reached, or that it skipped, has no time.
type Peer struct {
	ID           peer.ID
	Group, Agent string
	Outcome      peer.Outcome

	ReservedAt, StartingAt, RunningAt, ExitedAt, RemovedAt time.Time
	// LostAt is when its agent was last heard of, if the controller declared it lost.
	LostAt time.Time
}

// Bar is one peer's stay in a slot. Its times are in order, except that Running is Never for a peer that has not run.
type Bar struct {
	ID                                peer.ID
	Reserved, Running, Ended, Removed int64
	// Lane is its slot on the agent, from 0. Bars in one lane do not overlap.
	Lane   int32
	failed bool
}

// Focus narrows a timeline. The zero value is the whole run.
type Focus struct {
	// From and To bound the period. A To of 0 is the end.
	From, To     int64
	Group, Agent string
	// AgentsAfter lists only the agents whose ids come after it. The groups still count the peers of all.
	AgentsAfter string
}

// Timeline is a period of a run.
type Timeline struct {
	From, To int64
	// Length is that of the whole run, until its last peer ended, or until now.
	Length int64
	Groups []Group
	// Agents lists, by id, agents that held a peer in the period. MoreAgents counts those that come after them.
	Agents     []Agent
	MoreAgents int
	// Peers and AgentCount count the peers that held a slot in the period, and their agents, listed or not.
	Peers, AgentCount int
	// OnlyFailures says that the listed agents had more than MaxBars peers.
	OnlyFailures bool
}

// Group is how many of a group's peers were running.
type Group struct {
	Name    string
	Running Series
}

// Agent is how a run used one agent.
type Agent struct {
	ID            string
	Peers, Failed int
	// Holding counts its slots that the run held. The peak of that is the number of lanes.
	Holding Series
	Bars    []Bar
}

// Builder gathers a run's peers, in any order. It keeps about 64 bytes of each.
type Builder struct {
	start   time.Time
	focus   Focus
	groups  []string
	running map[string]*tally
	bars    map[string][]Bar
	last    int64
	ongoing bool
}

// New begins the timeline of a run with the given groups. endedAt is zero while the run goes on.
func New(createdAt, endedAt time.Time, groups []string, focus Focus) *Builder {
	b := &Builder{start: createdAt, focus: focus, running: map[string]*tally{}, bars: map[string][]Bar{}, ongoing: endedAt.IsZero()}
	if !b.ongoing {
		b.last = b.since(endedAt)
	}
	for _, name := range groups {
		if focus.Group == "" || focus.Group == name {
			b.groups = append(b.groups, name)
			b.running[name] = &tally{}
		}
	}
	return b
}

// Add counts a peer.
func (b *Builder) Add(p Peer) {
	bar := b.barOf(p)
	// Peers out of focus count towards the length too, so that every view of a run has the same axis.
	switch {
	case bar.Ended == Never:
		b.ongoing = true
	case bar.Removed == Never || p.Outcome == peer.Lost: // A host that is gone may keep its slots for days.
		b.last = max(b.last, bar.Ended)
	default:
		b.last = max(b.last, bar.Removed)
	}
	group := b.running[p.Group]
	if group == nil || (b.focus.Agent != "" && b.focus.Agent != p.Agent) {
		return
	}
	if bar.Running != Never {
		group.add(bar.Running, bar.Ended)
	}
	b.bars[p.Agent] = append(b.bars[p.Agent], bar)
}

func (b *Builder) since(t time.Time) int64 {
	if t.IsZero() {
		return Never
	}
	return max(t.Sub(b.start).Milliseconds(), 0)
}

func (b *Builder) barOf(p Peer) Bar {
	bar := Bar{ID: p.ID, Reserved: b.since(p.ReservedAt), Running: b.since(p.RunningAt)}
	bar.Ended = b.since(cmp.Or(p.LostAt, p.ExitedAt, p.RemovedAt))
	switch p.Outcome {
	case peer.Succeeded, peer.Failed, peer.Postponed, peer.TimedOut:
		// It ran, but may have started and ended between two reports.
		bar.Running = b.since(cmp.Or(p.RunningAt, p.StartingAt, p.ReservedAt))
	case peer.Lost:
		// An older replica stores no time with a loss.
		bar.Ended = b.since(cmp.Or(p.LostAt, p.ExitedAt, p.RemovedAt, p.RunningAt, p.ReservedAt))
		bar.Ended = min(bar.Ended, b.since(p.ExitedAt)) // Its host may have been lost while it stored the peer's files.
	case peer.Stopped, peer.StartFailed, peer.HostFault:
	}
	bar.failed = p.Outcome != "" && p.Outcome != peer.Succeeded && p.Outcome != peer.Stopped

	// An agent may have been last heard of before the peer was reserved, or may report a start after the loss.
	bar.Ended = max(bar.Ended, bar.Reserved)
	if bar.Running > bar.Ended {
		bar.Running = Never
	}
	bar.Running = max(bar.Running, bar.Reserved)
	// A stay takes at least a millisecond, so that it has a lane.
	bar.Removed = max(b.since(p.RemovedAt), bar.Ended, bar.Reserved+1)
	return bar
}

// Timeline gives the period in focus, or as much of it as the run has lasted.
func (b *Builder) Timeline(now time.Time) Timeline {
	t := Timeline{Length: max(b.last, 1)}
	if b.ongoing {
		t.Length = max(t.Length, b.since(now))
	}
	t.To = min(cmp.Or(b.focus.To, Never), t.Length)
	t.From = min(b.focus.From, t.To-1)
	for _, name := range b.groups {
		t.Groups = append(t.Groups, Group{Name: name, Running: b.running[name].series(t.From, t.To, len(b.groups))})
	}

	listed := 0
	for _, id := range slices.Sorted(maps.Keys(b.bars)) {
		bars := slices.DeleteFunc(b.bars[id], func(bar Bar) bool { return bar.Removed <= t.From || bar.Reserved > t.To })
		if len(bars) == 0 {
			continue
		}
		t.Peers += len(bars)
		t.AgentCount++
		switch {
		case id <= b.focus.AgentsAfter:
		case len(t.Agents) == MaxAgents:
			t.MoreAgents++
		default:
			t.Agents = append(t.Agents, Agent{ID: id, Peers: len(bars), Bars: bars})
			listed += len(bars)
		}
	}
	for i := range t.Agents {
		t.Agents[i].arrange(t.From, t.To, len(t.Agents))
	}
	t.OnlyFailures = listed > MaxBars
	if t.OnlyFailures {
		keepFailures(t.Agents)
	}
	return t
}
