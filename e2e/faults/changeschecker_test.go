package faults

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
)

// turn is one peer of the bead x, in a project with a repository. Its id is its place among the turns, from 1.
type turn struct {
	kind    kind
	attempt int
	ending  ending
	code    int
	resumed []int64
	// canceled has the bead canceled just before the peer is placed, stopped has the peer told to stop, and noCheckout
	// has its agent give it up unstarted.
	canceled, stopped, noCheckout bool
}

// changeTurns are those of a bead that fails, is objected to, is blamed by the gate, and then lands.
func changeTurns() []turn {
	return []turn{
		{kind: coder, attempt: 1, ending: plain, code: 1},
		{kind: coder, attempt: 2, ending: plain, resumed: []int64{1}},
		{kind: reviewer, attempt: 2, ending: objection},
		{kind: coder, attempt: 3, ending: red, resumed: []int64{1, 2}},
		{kind: reviewer, attempt: 3, ending: approve},
		{kind: gate, attempt: 3, code: 1},
		{kind: gate, attempt: 3, code: 1},
		{kind: gate, attempt: 3},
		{kind: coder, attempt: 4, ending: plain, resumed: []int64{1, 2, 4}},
		{kind: reviewer, attempt: 4, ending: approve},
		{kind: gate, attempt: 4, stopped: true},
		{kind: gate, attempt: 4},
	}
}

// tellChange gives the history of the turns, in which peer 9 closes the bead.
func tellChange(turns []turn) *story {
	s := &story{now: time.Unix(1e9, 0)}
	s.add(entry{What: created, Bead: "x", Text: "X"})
	s.beads = []client.Bead{{ID: "x", Title: "X", Status: "closed", CloseReason: "done by 9", Output: outputOf(9)}}
	s.call("first", 0, nil)
	s.sync(nil)
	for i, turn := range turns {
		s.play(int64(i+1), turn)
	}
	return s
}

func (s *story) play(id int64, t turn) {
	if t.canceled {
		s.add(entry{What: canceling, Bead: "x"})
	}
	p := client.Peer{
		ID: fmt.Sprint(id), BeadID: "x", Kind: string(t.kind), Attempt: t.attempt, AgentID: "a",
		State: client.PeerStateRemoved, Outcome: client.OutcomeSucceeded, ExitCode: &t.code, ReservedAt: s.now,
	}
	s.sync(nil, slot{Peer: id, Bead: "x", Kind: t.kind})
	if t.code != 0 {
		p.Outcome = client.OutcomeFailed
	}
	if t.stopped {
		p.Outcome = client.OutcomeStopped
		s.sync(nil, slot{Peer: id, Stop: true})
	}
	if !t.noCheckout {
		s.add(entry{What: started, Agent: "a", Peer: id, Ending: t.ending, Resumed: t.resumed})
		s.add(entry{What: ended, Agent: "a", Peer: id, Code: t.code})
	}
	s.sync([]int64{id})
	if t.noCheckout {
		p.Outcome, s.entries[len(s.entries)-2].Faulted = client.OutcomeStartFailed, []int64{id}
	}
	p.RemovedAt = s.now
	s.peers = append(s.peers, p)
}

func TestTheCheckerPassesAFaithfulChange(t *testing.T) {
	s := tellChange(changeTurns())
	if got := judge(s.entries, &s.outcome); len(got) > 0 {
		t.Error(got)
	}
}

func TestTheCheckerNamesEachBreachInWhatBecameOfAChange(t *testing.T) {
	for _, c := range []struct {
		want  invariant
		words string
		twist func(turns []turn) // turns[n-1] is that of peer n
	}{
		{startedOnce, "are both attempt 3 at x", func(s []turn) { s[8].attempt = 3 }},
		{startedOnce, "peer 12 judges attempt 3 at x, whose latest is 4", func(s []turn) { s[11].attempt = 3 }},
		{nothingLost, "peer 2 began x without the work of peer 1", func(s []turn) { s[1].resumed = nil }},
		{nothingLost, "nothing was wrong with the change of peer 2", func(s []turn) { s[2].ending = approve }},
		{nothingLost, "nothing was wrong with the change of peer 4", func(s []turn) { s[3].ending = plain }},
		{nothingLost, "nothing was wrong with the change of peer 4", func(s []turn) { s[6].code = 0 }},
		{onEvidence, "the change of peer 4 was judged", func(s []turn) { s[3].code = 1 }},
		{gated, "no reviewer approved it", func(s []turn) { s[9].ending = objection }},
		{gated, "no reviewer approved it", func(s []turn) { s[9].code = 1 }},
		{workGoesOn, "peer 1 is stopped", func(s []turn) { s[0].stopped = true }},
		{workGoesOn, "peer 5 is stopped", func(s []turn) { s[4].stopped = true }},
		{workGoesOn, "gave peer 8 up without cause", func(s []turn) { s[7].noCheckout = true }},
	} {
		turns := changeTurns()
		c.twist(turns)
		s := tellChange(turns)
		if got := judge(s.entries, &s.outcome); !breaches(got, c.want, c.words) {
			t.Errorf("got %v, want a breach of invariant %d that says %q", got, c.want, c.words)
		}
	}
}

func TestTheCheckerLetsAnEarlierAttemptCloseItsBeadOnlyAfterACancel(t *testing.T) {
	for _, canceled := range []bool{true, false} {
		s := tellChange(append(changeTurns(), turn{kind: coder, attempt: 5, canceled: canceled, stopped: true}))
		if got := judge(s.entries, &s.outcome); canceled && len(got) > 0 || !canceled && !breaches(got, fenced, "x was last held by 13") {
			t.Errorf("canceled: %t: got %v", canceled, got)
		}
	}
}

func TestTheCheckerExcusesAStoppedSuccessOnlyIfItsCancelCameBeforeItsEndWasAcknowledged(t *testing.T) {
	for _, inTime := range []bool{true, false} {
		turns := changeTurns()
		turns[0].code = 0
		s := tellChange(turns)
		s.peers[0].Outcome, s.peers[0].StopReason = client.OutcomeStopped, "canceled"
		at := slices.IndexFunc(s.entries, func(e entry) bool { return len(e.Removed) > 0 }) + 1
		if !inTime {
			at++ // That is past the answer to the report.
		}
		got := judge(slices.Insert(s.entries, at, entry{What: canceling, Bead: "x"}), &s.outcome)
		if inTime && len(got) > 0 || !inTime && !breaches(got, nothingLost, "peer 1 is stopped, though it left a whole result") {
			t.Errorf("in time: %t: got %v", inTime, got)
		}
	}
}

func TestTheCheckerExcusesAMissingCheckoutOnlyWhileTheRemoteIsUnreachable(t *testing.T) {
	turns := changeTurns()
	turns[7].noCheckout = true
	for peer, violations := range map[int]int{8: 0, 5: 1} {
		s := tellChange(turns)
		outage := entry{What: injected, Text: cutRemote, At: s.peers[peer-1].RemovedAt, Took: time.Millisecond}
		if got := judge(append(s.entries, outage), &s.outcome); len(got) != violations {
			t.Errorf("with an outage during peer %d: got %v, want %d violations", peer, got, violations)
		}
	}
}

func TestTheCheckerWantsNoGateBesideALaterPeerOfItsBead(t *testing.T) {
	for _, later := range []kind{coder, gate} {
		s := tellChange(changeTurns())
		both := []slot{{Peer: 13, Bead: "x", Kind: gate}, {Peer: 14, Bead: "x", Kind: later}}
		s.sync(nil, both...)
		s.sync(nil, both...)
		if got := replay(s.entries).violations; !breaches(got, onlyWhenReady, "peers 13 and 14 are both to run x") {
			t.Errorf("beside a %s: got %v", later, got)
		}
	}
}
