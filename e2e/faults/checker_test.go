package faults

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
)

// story is a history and its outcome, written by hand.
type story struct {
	entries []entry
	outcome
	seq int64
	now time.Time
}

func (s *story) add(e entry) {
	s.now = s.now.Add(time.Millisecond)
	e.At = s.now
	s.entries = append(s.entries, e)
}

func (s *story) call(instance string, seq int64, removed []int64, slots ...slot) {
	id := int64(len(s.entries) + 1)
	s.add(entry{What: asked, Call: id, Agent: "a", Instance: instance, Seq: seq, Removed: removed})
	s.add(entry{What: answered, Call: id, Capacity: 2, Revision: 1, Slots: slots})
}

func (s *story) sync(removed []int64, slots ...slot) {
	s.seq++
	s.call("first", s.seq, removed, slots...)
}

func (s *story) worker(event what, peer int64) { s.add(entry{What: event, Agent: "a", Peer: peer}) }

// tell is the story of bead x, then y which needs it. twist happens while x's peer, 1, runs.
func tell(twist func(*story)) *story {
	s := &story{now: time.Unix(1e9, 0)}
	s.add(entry{What: created, Bead: "x", Text: "X"})
	s.add(entry{What: created, Bead: "y", Text: "Y", Needs: []string{"x"}})
	s.call("first", 0, nil)
	s.sync(nil, slot{Peer: 1, Bead: "x"})
	s.worker(started, 1)
	s.beads = []client.Bead{
		{ID: "x", Title: "X", Status: "closed", CloseReason: "done by 1"},
		{ID: "y", Title: "Y", Status: "closed", CloseReason: "done by 5", Dependencies: []client.Dependency{{ID: "x"}}},
	}
	for _, p := range [][2]string{{"1", "x"}, {"5", "y"}} {
		s.peers = append(s.peers, client.Peer{
			ID: p[0], BeadID: p[1], AgentID: "a", State: client.PeerStateRemoved, Outcome: client.OutcomeSucceeded, ExitCode: new(0),
			ReservedAt: s.now, RemovedAt: s.now.Add(time.Second),
		})
	}
	twist(s)
	s.worker(ended, 1)
	s.sync([]int64{1}, slot{Peer: 5, Bead: "y"})
	s.worker(started, 5)
	s.worker(ended, 5)
	s.sync([]int64{5})
	return s
}

func TestTheCheckerPassesAFaithfulHistory(t *testing.T) {
	s := tell(func(*story) {})
	if got := judge(s.entries, &s.outcome); len(got) > 0 {
		t.Error(got)
	}
}

func TestTheCheckerAllowsForPeersPlacedBeforeAReductionThatARegistrationShows(t *testing.T) {
	got := replay([]entry{
		{What: asked, Call: 1, Agent: "a", Instance: "first", Seq: 1},
		{What: answered, Call: 1, Capacity: 2, Revision: 1},
		{What: asked, Call: 2, Agent: "a", Instance: "second"},
		{What: answered, Call: 2, Capacity: 1, Revision: 2},
		{What: asked, Call: 3, Agent: "a", Instance: "second", Seq: 1},
		{What: answered, Call: 3, Capacity: 1, Revision: 2, Slots: []slot{{Peer: 1}, {Peer: 2}}},
	}).violations
	if len(got) > 0 {
		t.Error(got)
	}
}

func TestTheCheckerExcusesAFailedStartOnlyAfterASilenceThatLostThePeer(t *testing.T) {
	for silence, violations := range map[time.Duration]int{lostAfter: 0, lostAfter / 2: 1} {
		before := time.Unix(1e9, 0)
		after := before.Add(silence)
		got := judge([]entry{
			{What: asked, At: before, Call: 1, Agent: "a", Seq: 1},
			{What: answered, At: before, Call: 1, Capacity: 1, Slots: []slot{{Peer: 1, Bead: "x"}}},
			{What: asked, At: after, Call: 2, Agent: "a", Seq: 2, Removed: []int64{1}, Faulted: []int64{1}},
			{What: answered, At: after, Call: 2, Capacity: 1},
		}, &outcome{peers: []client.Peer{
			{ID: "1", BeadID: "x", AgentID: "a", State: client.PeerStateRemoved, Outcome: client.OutcomeLost, ReservedAt: before, RemovedAt: after},
		}})
		if len(got) != violations {
			t.Errorf("after %s of silence: got %v, want %d violations", silence, got, violations)
		}
	}
}

func TestTheCheckerNamesEachBreach(t *testing.T) {
	one := slot{Peer: 1}
	for _, c := range []struct {
		name  string
		want  invariant
		twist func(*story)
	}{
		{"a third peer in two slots", withinLimit, func(s *story) { s.sync(nil, one, slot{Peer: 2}, slot{Peer: 3}) }},
		{"a slot freed unasked", slotHeld, func(s *story) { s.sync(nil) }},
		{"a removal reported too early", slotHeld, func(s *story) { s.sync([]int64{1}) }},
		{"a worker without a slot", slotHeld, func(s *story) { s.worker(started, 9) }},
		{"a peer for a blocked bead", onlyWhenReady, func(s *story) { s.sync(nil, one, slot{Peer: 5, Bead: "y"}) }},
		{"two attempts at once", onlyWhenReady, func(s *story) {
			s.sync(nil, one, slot{Peer: 2, Bead: "x"})
			s.sync(nil, one, slot{Peer: 2})
		}},
		{"a claim beside an attempt", onlyWhenReady, func(s *story) {
			s.add(entry{What: claimed, Bead: "x", Text: "left"})
			s.sync(nil, one)
		}},
		{"a second start", startedOnce, func(s *story) { s.worker(started, 1) }},
		{"a report accepted twice", fenced, func(s *story) { s.call("first", s.seq, nil, one) }},
		{"an older report accepted", fenced, func(s *story) { s.call("first", 100, nil, one) }},
		{"a replaced process heard", fenced, func(s *story) { s.call("second", 0, nil) }},
		{"a dead token accepted", fenced, func(s *story) { s.add(entry{What: haunted, Code: http.StatusCreated}) }},
		{"another attempt's result", fenced, func(s *story) { s.beads[0].CloseReason = "done by 2" }},
		{"a comment lost", nothingLost, func(s *story) { s.add(entry{What: commented, Text: "kept?"}) }},
		{"an edge lost", nothingLost, func(s *story) { s.beads[1].Dependencies = nil }},
		{"a create applied twice", nothingLost, func(s *story) { s.beads = append(s.beads, client.Bead{ID: "z", Title: "X"}) }},
		{"a peer never removed", nothingLost, func(s *story) { s.peers[0].State = client.PeerStateStopping }},
		{"a healthy agent's peer lost", workGoesOn, func(s *story) { s.peers[0].Outcome = client.OutcomeLost }},
		{"a bead left open", workGoesOn, func(s *story) { s.beads[1].Status = "open" }},
		{"a run that failed", workGoesOn, func(s *story) { s.runs = []client.Run{{ID: "1", State: client.RunStateFailed}} }},
	} {
		s := tell(c.twist)
		if got := judge(s.entries, &s.outcome); !slices.ContainsFunc(got, func(v violation) bool { return v.invariant == c.want }) {
			t.Errorf("%s: got %v, want a breach of invariant %d", c.name, got, c.want)
		}
	}
}
