package graph_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func claimant(i int) map[string]string { return map[string]string{"assignee": fmt.Sprint("agent-", i)} }

func TestOfFiftyClaimsOneWinsAndTheRestAreToldWho(t *testing.T) {
	p := start(t, "a")
	replies := together(50, func(i int) *controllertest.Reply { return p.Post(p.bead("a")+"/claim", claimant(i)) })
	if len(replies[http.StatusOK]) != 1 || len(replies[http.StatusConflict]) != 49 {
		t.Fatalf("%d won and %d were refused", len(replies[http.StatusOK]), len(replies[http.StatusConflict]))
	}
	winner := replies[http.StatusOK][0].Has("status", "in_progress").Get("assignee").String()
	for _, r := range replies[http.StatusConflict] {
		r.Refused(http.StatusConflict, "claimed", winner)
	}
}

func TestClaimsOfTheNextBeadNeverShareOne(t *testing.T) {
	p := start(t, "a", "b", "c", `mine "assignee": "agent-x"`, `blocked "dependsOn": ["a"]`)
	replies := together(12, func(i int) *controllertest.Reply { return p.Post(p.root+"/claim", claimant(i)) })
	var claimed []string
	for _, r := range replies[http.StatusOK] {
		claimed = append(claimed, r.Get("id").String())
	}
	wantSet(t, "claimed", []string{"a", "b", "c"}, claimed)
	if got := len(replies[http.StatusNoContent]); got != 9 {
		t.Errorf("%d were told that nothing is ready", got)
	}
}

func TestABlockedBeadIsClaimedOnlyByForce(t *testing.T) {
	p := start(t, "first", `b "dependsOn": ["first"]`)
	p.Post(p.bead("b")+"/claim", claimant(1)).Refused(http.StatusConflict, "blocked", "first")
	p.Patch(p.bead("b"), `{"claim": {}, "title": "changed"}`).Refused(http.StatusConflict, "blocked")
	p.Post(p.bead("b")+"/claim", `{"assignee": "agent-1", "force": true}`).Has("assignee", "agent-1", "title", "Do b")
	p.Post(p.bead("b")+"/claim", `{"assignee": "agent-2", "force": true}`).Refused(http.StatusConflict, "claimed", "agent-1")
	p.Patch(p.bead("b"), `{"status": "open"}`).Has("assignee", "")
}

func TestALeaseLapsesForEveryReaderUnlessItIsRenewed(t *testing.T) {
	p := start(t, "kept", "dropped")
	first := p.Post(p.bead("kept")+"/claim", `{"assignee": "agent-1", "lease": "1h"}`).OK().Get("leaseUntil").Time()
	if renewed := p.Post(p.bead("kept")+"/claim", `{"assignee": "agent-1", "lease": "2h"}`).OK().Get("leaseUntil").Time(); !renewed.After(first) {
		t.Errorf("the lease until %s was renewed until %s", first, renewed)
	}
	p.Post(p.bead("dropped")+"/claim", `{"assignee": "agent-1", "lease": "1us"}`).Has("status", "in_progress")
	p.wantReady("dropped")
	p.Post(p.bead("dropped")+"/claim", claimant(2)).Has("assignee", "agent-2", "leaseUntil", nil)
	p.Get("/events?project=p&bead=dropped").Has("items.2.kind", "bead.released", "items.2.actor", "heddle")
}

func TestARepeatedReopenEndsNoClaimThatTheFirstAllowed(t *testing.T) {
	p := start(t, "a")
	p.Post(p.bead("a")+"/close", nil).OK()
	reopen := func() { p.Call(http.MethodPost, p.bead("a")+"/reopen", nil, "Idempotency-Key", "once").OK() }
	reopen()
	p.Post(p.bead("a")+"/claim", claimant(1)).OK()
	reopen()
	p.Get(p.bead("a")).Has("status", "in_progress", "assignee", "agent-1")
}
