package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
)

// story is a scripted history, with its outcome.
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

// tell builds the story of bead x, and then of y, which needs it. twist runs while x's peer, 1, is running.
func tell(twist func(*story)) *story {
	s := &story{now: time.Unix(1e9, 0)}
	s.add(entry{What: created, Bead: "x", Text: "X"})
	s.add(entry{What: created, Bead: "y", Text: "Y", Needs: []string{"x"}})
	s.call("first", 0, nil)
	s.sync(nil, slot{Peer: 1, Bead: "x"})
	s.worker(started, 1)
	s.beads = []client.Bead{
		{ID: "x", Title: "X", Status: "closed", CloseReason: "done by 1", Output: outputOf(1)},
		{ID: "y", Title: "Y", Status: "closed", CloseReason: "done by 5", Output: outputOf(5), Dependencies: []client.Dependency{{ID: "x"}}},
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
	s.add(entry{What: started, Agent: "a", Peer: 5, Inputs: []int64{1}})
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

func TestTheCheckerExcusesTheFaultOfAPeerThatRanOnlyIfItWasToldToStop(t *testing.T) {
	for stop, violations := range map[bool]int{true: 0, false: 1} {
		got := judge([]entry{
			{What: asked, Call: 1, Agent: "a", Seq: 1},
			{What: answered, Call: 1, Capacity: 1, Slots: []slot{{Peer: 1, Stop: stop}}},
			{What: started, Agent: "a", Peer: 1},
			{What: ended, Agent: "a", Peer: 1, Code: 143},
			{What: asked, Call: 2, Agent: "a", Seq: 2, Removed: []int64{1}, Faulted: []int64{1}},
			{What: answered, Call: 2, Capacity: 1},
		}, &outcome{peers: []client.Peer{{ID: "1", AgentID: "a", State: client.PeerStateRemoved, Outcome: client.OutcomeStopped}}})
		if len(got) != violations {
			t.Errorf("told to stop: %t: got %v, want %d violations", stop, got, violations)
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

func breaches(found []violation, of invariant, words string) bool {
	return slices.ContainsFunc(found, func(v violation) bool { return v.invariant == of && strings.Contains(v.detail, words) })
}

// step is one attempt in a story in which each ends before the next begins.
type step struct {
	peer   int64
	bead   string
	ending ending
	inputs []int64
}

// epicSteps are those of the epic e with its child c, and of z, which waits for e.
func epicSteps() []step {
	return []step{
		{1, "c", badFollowUp, nil},
		{2, "c", blocker, nil},
		{3, "blocker", followUp, nil},
		{4, "c", plain, []int64{2, 3}},
		{5, "e", noVerdict, []int64{4}},
		{6, "e", gap, []int64{4}},
		{7, "gap", child, nil},
		{8, "child", plain, nil},
		{9, "gap", plain, nil},
		{10, "e", met, []int64{4, 9}},
		{11, "docs", plain, nil},
		{12, "z", plain, nil},
		{13, "follow-up", plain, []int64{3}},
	}
}

// tellEpic gives the history of the steps, and the outcome that epicSteps should have.
func tellEpic(steps []step) *story {
	s := &story{now: time.Unix(1e9, 0)}
	s.add(entry{What: created, Bead: "e", Text: "E"})
	s.add(entry{What: created, Bead: "c", Text: "C", Parent: "e"})
	s.add(entry{What: created, Bead: "z", Text: "Z", Needs: []string{"e"}})
	s.call("first", 0, nil)
	for _, st := range steps {
		s.sync(nil, slot{Peer: st.peer, Bead: st.bead})
		s.add(entry{What: started, Agent: "a", Peer: st.peer, Ending: st.ending, Inputs: st.inputs})
		s.worker(ended, st.peer)
		s.sync([]int64{st.peer})
		p := client.Peer{
			ID: fmt.Sprint(st.peer), BeadID: st.bead, Attempt: int(st.peer), AgentID: "a",
			State: client.PeerStateRemoved, Outcome: client.OutcomeSucceeded, ExitCode: new(0),
		}
		if st.ending.refused() {
			p.Outcome = client.OutcomeFailed
		}
		s.peers = append(s.peers, p)
	}
	closedBy := func(peer int64, b client.Bead) {
		b.Status, b.ClosedAt = "closed", time.Unix(1e9+peer, 0)
		if b.Type != "epic" {
			b.CloseReason, b.Output = fmt.Sprint("done by ", peer), outputOf(peer)
		}
		s.beads = append(s.beads, b)
	}
	closedBy(3, client.Bead{ID: "blocker", Title: "blocker by 2"})
	closedBy(4, client.Bead{ID: "c", Title: "C", Parent: "e", Dependencies: []client.Dependency{{ID: "e"}, {ID: "blocker"}}})
	closedBy(8, client.Bead{ID: "child", Title: "child by 7", Parent: "gap"})
	closedBy(9, client.Bead{ID: "gap", Title: "gap by 6", Parent: "e"})
	closedBy(11, client.Bead{ID: "docs", Title: "Docs", Parent: "e", Labels: []string{"validation:docs"}})
	closedBy(11, client.Bead{ID: "e", Title: "E", Type: "epic"})
	closedBy(12, client.Bead{ID: "z", Title: "Z", Dependencies: []client.Dependency{{ID: "e"}}})
	closedBy(13, client.Bead{ID: "follow-up", Title: "follow-up by 3", Dependencies: []client.Dependency{{ID: "blocker"}}})
	s.epics = []client.Epic{{ID: "e", State: client.EpicStateClosed, Rounds: []client.Round{
		{Verdict: client.Verdict{Summary: "judged by 6"}}, {Verdict: client.Verdict{Summary: "judged by 10", Met: true}},
	}}}
	return s
}

func (s *story) bead(id string) *client.Bead {
	return &s.beads[slices.IndexFunc(s.beads, func(b client.Bead) bool { return b.ID == id })]
}

func (s *story) start(peer int64) *entry {
	return &s.entries[slices.IndexFunc(s.entries, func(e entry) bool { return e.What == started && e.Peer == peer })]
}

func (s *story) remove(id string) {
	s.beads = slices.DeleteFunc(s.beads, func(b client.Bead) bool { return b.ID == id })
}

func TestTheCheckerPassesAFaithfulEpic(t *testing.T) {
	s := tellEpic(epicSteps())
	s.inbox = []client.InboxItem{{ID: "about a host", AgentID: "a"}}
	if got := judge(s.entries, &s.outcome); len(got) > 0 {
		t.Error(got)
	}
}

func TestTheCheckerNamesEachBreachInWhatWorkersDid(t *testing.T) {
	for _, c := range []struct {
		want  invariant
		words string
		twist func(steps []step) // steps[n-1] is that of peer n
	}{
		{onEvidence, "c was closed by peer 4, which left no whole result", func(s []step) { s[3].ending = cutShort }},
		{onEvidence, "e was closed by peer 10, which left no whole result", func(s []step) { s[9].ending = noVerdict }},
		{onEvidence, "its last verdict, of peer 10, was not a pass", func(s []step) { s[9].ending = gap }},
		{onEvidence, "peer 4 ran c without the output of blocker", func(s []step) { s[3].inputs = nil }},
		{onEvidence, "peer 10 ran e without the output of gap", func(s []step) { s[9].inputs = []int64{4} }},
		{onEvidence, "peer 5 was given the output of peer 2", func(s []step) { s[4].inputs = []int64{2, 4} }},
		{onlyWhenReady, "c got peer 4 before blocker", func(s []step) { s[2], s[3] = s[3], s[2] }},
		{onlyWhenReady, "e got peer 5 before c", func(s []step) { s[3], s[4] = s[4], s[3] }},
		{onlyWhenReady, "gap got peer 9 before child", func(s []step) { s[7], s[8] = s[8], s[7] }},
		{onlyWhenReady, "z got peer 12 before e", func(s []step) { s[10], s[11] = s[11], s[10] }},
	} {
		steps := epicSteps()
		c.twist(steps)
		s := tellEpic(steps)
		if got := judge(s.entries, &s.outcome); !breaches(got, c.want, c.words) {
			t.Errorf("got %v, want a breach of invariant %d that says %q", got, c.want, c.words)
		}
	}
}

func TestTheCheckerNamesEachBreachInWhatWasStored(t *testing.T) {
	another := func(b client.Bead) func(*story) {
		b.ID = "another"
		return func(s *story) { s.beads = append(s.beads, b) }
	}
	for _, c := range []struct {
		want  invariant
		words string
		twist func(*story)
	}{
		{onEvidence, "c has the output peer-2-made-this", func(s *story) { s.bead("c").Output = outputOf(2) }},
		{onEvidence, `peer 4 was given files of blocker with the sum "", and peer 3 left "5a"`, func(s *story) { s.start(3).Left = "5a" }},
		{onEvidence, `peer 4 was given files of blocker with the sum "6b"`, func(s *story) { s.start(4).Given = map[string]string{"blocker": "6b"} }},
		{onEvidence, "c has the output <nil>", func(s *story) { s.bead("c").Output = nil }},
		{onEvidence, "c was closed while blocker", func(s *story) { s.bead("c").ClosedAt = time.Unix(1e9+2, 0) }},
		{onEvidence, "gap was closed while child", func(s *story) { s.bead("child").Status = "open" }},
		{onEvidence, "e was closed while docs", func(s *story) { s.bead("e").ClosedAt = time.Unix(1e9+10, 0) }},
		{onEvidence, "peer 1 is a success", func(s *story) { s.peers[0].Outcome = client.OutcomeSucceeded }},
		{onEvidence, "filed from the result of peer 1", another(client.Bead{Title: "bad-follow-up by 1"})},
		{onEvidence, "filed from the result of peer 5", another(client.Bead{Title: "no-verdict by 5", Parent: "e"})},
		{onEvidence, "filed from the result of peer 3", func(s *story) { s.peers[2].Outcome = client.OutcomeLost }},
		{onEvidence, "e has the verdicts", func(s *story) { s.epics[0].Rounds = append(s.epics[0].Rounds, s.epics[0].Rounds[1]) }},
		{nothingLost, "peer 6 filed one gap, and there are 2", another(client.Bead{Title: "gap by 6", Parent: "e"})},
		{nothingLost, "e has 2 docs beads", another(client.Bead{Parent: "e", Labels: []string{"validation:docs"}})},
		{nothingLost, "e has 0 docs beads", func(s *story) { s.remove("docs") }},
		{nothingLost, "peer 3 filed one follow-up, and there are 0", func(s *story) { s.remove("follow-up") }},
		{nothingLost, "lacks its edge with c", func(s *story) { s.bead("c").Dependencies = nil }},
		{nothingLost, "peer 4 is failed, though it left a whole result", func(s *story) { s.peers[3].Outcome = client.OutcomeFailed }},
		{startedOnce, "are both attempt 1 at c", func(s *story) { s.peers[1].Attempt = 1 }},
		{workGoesOn, "the inbox still has", func(s *story) { s.inbox = []client.InboxItem{{BeadID: "c"}} }},
	} {
		s := tellEpic(epicSteps())
		c.twist(s)
		if got := judge(s.entries, &s.outcome); !breaches(got, c.want, c.words) {
			t.Errorf("got %v, want a breach of invariant %d that says %q", got, c.want, c.words)
		}
	}
}
