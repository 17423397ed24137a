package dispatch_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// play applies endings such as "a@x:failed", and lists the blames as "host:bead,bead".
func play(endings string) (h dispatch.HostFailures, blames []string) {
	failedOn := map[string][]string{}
	for ending := range strings.FieldsSeq(endings) {
		id, rest, _ := strings.Cut(ending, "@")
		host, outcome, _ := strings.Cut(rest, ":")
		e := &dispatch.Ending{Outcome: peer.Outcome(outcome), AgentID: host}
		if outcome == "outage" {
			e.Outcome, e.Coder = peer.Failed, &coder.Report{Failure: coder.Outage}
		}
		if e.Outcome == peer.Failed {
			failedOn[id] = append(failedOn[id], host)
		}
		var blamed []dispatch.Blame
		h, blamed = h.After("w", id, failedOn[id], e, now)
		for _, b := range blamed {
			blames = append(blames, b.AgentID+":"+strings.Join(b.Beads, ","))
		}
	}
	return h, blames
}

const (
	threeOnX  = "a@x:failed b@x:timed-out c@x:failed "
	outageOnX = "a@x:outage b@x:outage c@x:outage "
)

func TestAHostIsBlamedOnlyForDifferentBeadsInARowThatAnotherHostCanDo(t *testing.T) {
	for _, want := range []struct{ endings, avoided, blames string }{
		{"a@x:failed a@x:failed b@x:failed d@y:succeeded", "", ""},
		{"a@x:failed b@x:failed d@x:succeeded c@x:failed", "", ""},
		{"a@x:lost b@x:stopped c@x:postponed e@x:failed", "", ""},
		{threeOnX, "x", ""},
		{outageOnX, "x", ""},
		{outageOnX + "d@y:outage e@y:succeeded", "", ""},
		{outageOnX + "a@y:succeeded b@y:succeeded", "", ""},
		{outageOnX + "d@y:succeeded e@x:failed f@y:succeeded", "", ""},
		{outageOnX + "d@y:succeeded a@z:outage b@z:outage a@z:succeeded e@x:outage", "", ""},
		{outageOnX + "d@y:succeeded e@x:outage", "x", "x:a,b,c,e"},
		{threeOnX + "d@y:outage e@y:succeeded", "x", "x:a,b,c"},
		{threeOnX + "d@x:succeeded", "", ""},
		{threeOnX + "d@y:succeeded e@y:succeeded", "x", "x:a,b,c"},
		{threeOnX + "d@y:succeeded e@x:failed", "x", "x:a,b,c x:e"},
		{threeOnX + "a@y:failed b@y:failed c@y:failed d@z:succeeded", "x y", "x:a,b,c y:a,b,c"},
		{threeOnX + "a@y:failed b@y:failed c@y:failed d@y:succeeded", "", ""},
		{"a@y:failed b@y:failed c@y:failed d@y:succeeded " + threeOnX + "e@y:succeeded", "", ""},
		{threeOnX + "a@y:failed b@y:failed c@y:failed d@z:succeeded e@y:succeeded", "x", "x:a,b,c y:a,b,c"},
		{threeOnX + "d@x:failed a@y:failed e@y:succeeded", "x", "x:b,c,d"},
	} {
		h, blames := play(want.endings)
		if avoided := strings.Join(h.Avoid("w", nil, now), " "); avoided != want.avoided || strings.Join(blames, " ") != want.blames {
			t.Errorf("after %s: %q are avoided and %q blamed", want.endings, avoided, blames)
		}
		if other := h.Avoid("another worker", nil, now); other != nil {
			t.Errorf("after %s: another worker avoids %q", want.endings, other)
		}
	}
}

func TestAFaultyHostIsTriedAgainLaterButNotWithABeadThatFailedThere(t *testing.T) {
	h, _ := play(threeOnX + "d@y:succeeded")
	later := now.Add(31 * time.Second)
	if fresh, again := h.Avoid("w", nil, later), h.Avoid("w", []string{"x"}, later); fresh != nil || !slices.Equal(again, []string{"x"}) {
		t.Errorf("a new bead avoids %q, and one that failed there %q", fresh, again)
	}
}

func TestFailuresOnASuspectHostAreExcusedOnlyWhileAnotherCouldRunThem(t *testing.T) {
	h, _ := play(threeOnX + "c@y:failed")
	beside, alone := h.Excuses(func(string) []string { return []string{"x", "y"} }), h.Excuses(func(string) []string { return []string{"x"} })
	if !beside("a") || beside("c") || beside("unknown") || alone("a") {
		t.Errorf("beside another host: a %t, c %t, unknown %t; alone: a %t", beside("a"), beside("c"), beside("unknown"), alone("a"))
	}
}

func TestAttemptsAreGivenBackOnceForEachHost(t *testing.T) {
	b := &bead.Tracked{
		Bead: bead.Bead{Status: bead.Blocked}, Hold: bead.Hold{Kind: bead.HoldFailed},
		Progress: bead.Progress{Attempts: 3, Hosts: bead.Hosts{Failed: []string{"x", "y", "x"}}},
	}
	if n := dispatch.Refund(b, "x"); n != 2 || b.Attempts != 1 || b.Status != bead.Open || b.Hold.Kind != "" {
		t.Errorf("%d were given back, which leaves %+v", n, b)
	}
	if again, elsewhere := dispatch.Refund(b, "x"), dispatch.Refund(b, "z"); again+elsewhere != 0 {
		t.Errorf("%d more were given back for the same host, and %d for one where it never failed", again, elsewhere)
	}
}
