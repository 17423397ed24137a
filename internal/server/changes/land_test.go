package changes_test

import (
	"net/http"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

func TestABeadClosesAndAppliesItsResultOnlyWhenItsCommitIsOnTheBranch(t *testing.T) {
	w := start(t, "", task("a"), task("b", `"dependsOn": ["a"]`))
	a := w.host.Next("a", "work")
	w.host.End(a, own("a"), a.Result(`{"reason": "Added it.\nBead: b", "output": {"n": 1}, "followUps": [{"id": "f", "title": "Found", "type": "feature"}]}`))
	gate := w.host.Next("a", "gate")
	gate.BeadFile.Has("attempt", 1, "change.files", []string{"a.txt"})
	w.Get(path("a")).Has("status", "in_progress", "changeId", "1", "output", nil, "attempts", 0)
	w.Get(path("f")).Is(http.StatusNotFound)
	w.Get(project+"/progress").Has("running", 1, "landing", 1, "claimed", nil, "settled", false)
	w.mentions(w.Get(path("b")+"/why"), "obstacles", "a is number 1 of 1 in the queue for heddle: the gate is testing")
	w.Get(project+"/branch").Has("exists", false, "queue.0.position", 1, "queue.0.runs.0.result", "running", "queue.0.commit", gate.Commit)
	w.startedOnly("a")

	w.host.End(gate, nil, gate.Exit(0))
	w.closed("a").Has("output.n", 1, "attempts", 1, "changeId", nil)
	w.Get(path("f")).Has("createdBy", "peer "+a.ID)
	w.landed("a")
	if w.remote.Branch != gate.Commit || w.remote.Get(gate.Commit).Message != "Do a\n\nAdded it.\nBead - b\n\nBead: a\n" {
		t.Errorf("the branch is at %+v, and the gate passed %s", w.remote.Get(w.remote.Branch), gate.Commit)
	}
	b := w.host.Next("b", "work")
	if b.Commit != gate.Commit {
		t.Errorf("b starts from %s, not from what a landed", b.Commit)
	}
	w.host.End(b, nil, b.Result(`{"noChange": true}`))
	w.closed("b")
	w.await(project+"/progress", "settled", "true")
	if len(w.remote.Refs) > 0 {
		t.Errorf("the remote is left with %v", w.remote.Refs)
	}
	w.Get(project+"/changes").Has("items.#.state", []string{"landed"}, "items.0.commit", gate.Commit)
	w.mentions(w.Get(project+"/changes?state=lande"), "detail", `"lande" is not a state`)
}

func TestAnExitZeroWithNothingToLandFailsAndFilesNothing(t *testing.T) {
	w := start(t, "", task("a"), task("plain", `"labels": ["worker:plain"]`))
	a := w.host.Next("a", "work")
	w.host.End(a, nil, a.Result(`{"followUps": [{"id": "f", "title": "Found"}]}`))
	w.mentions(w.host.Next("a", "work").BeadFile, "lastFailure.cause", "changed nothing", "noChange")
	w.Get("/peers/"+a.ID).Has("outcome", "failed")
	w.Get(path("f")).Is(http.StatusNotFound)

	plain := w.host.Next("plain", "work")
	w.host.Sync(plain.Exit(0))
	w.closed("plain")
}

func TestARefusedFollowUpOrTreeFailsTheAttemptBeforeAnythingLands(t *testing.T) {
	w := start(t, "", task("a"))
	a := w.host.Next("a", "work")
	w.host.End(a, own("a"), a.Result(`{"followUps": [{"id": "a", "title": "Taken"}]}`))
	a = w.host.Next("a", "work")
	w.mentions(a.BeadFile, "lastFailure.cause", "there is a bead a already")
	report := a.Exit(0)
	report.Checkout = &client.CheckoutReport{Commit: a.Commit, Refusal: "key.txt has a secret"}
	w.host.Sync(report)
	w.mentions(w.host.Next("a", "work").BeadFile, "lastFailure.cause", "key.txt has a secret")
	w.Get(project+"/changes").Has("items.#.state", []string{"saved"})
}

func TestAWorkerThatMakesItsBeadWaitLandsNothingUntilItRunsAgain(t *testing.T) {
	w := start(t, "", task("a"))
	a := w.host.Next("a", "work")
	w.host.End(a, own("a"), a.Result(`{"followUps": [{"id": "first", "title": "First", "blocks": ["a"]}]}`))
	w.host.Submit("first", own("first"))
	w.host.Gate("first", 0)
	if again := w.host.Submit("a", nil); again.Files["a.txt"] != "a" || again.Files["first.txt"] != "first" {
		t.Errorf("it starts again from %v", again.Files)
	}
	w.host.Gate("a", 0)
	w.closed("a").Has("attempts", 1)
	w.landed("first", "a")
}

func TestTheNextAttemptStartsFromSavedWorkUnlessItIsRetriedClean(t *testing.T) {
	w := start(t, "", task("a"))
	a := w.host.Next("a", "work")
	w.host.End(a, gitsim.Files{"half": "1"}, a.Exit(1))
	a = w.host.Next("a", "work")
	if a.Files["half"] != "1" {
		t.Fatalf("the second attempt starts from %v", a.Files)
	}
	w.Post(path("a")+"/cancel", nil).OK()
	w.Post(path("a")+"/retry", nil).OK()
	w.host.End(a, gitsim.Files{"half": "2"}, a.Exit(143))
	a = w.host.Next("a", "work")
	if a.Files["half"] != "2" {
		t.Fatalf("after a cancel it starts from %v", a.Files)
	}
	w.Post(path("a")+"/cancel", nil).OK()
	w.Post(path("a")+"/retry-clean", nil).Has("status", "open")
	w.host.End(a, gitsim.Files{"half": "3"}, a.Exit(143))
	if a = w.host.Submit("a", own("a")); a.Files["half"] != "" {
		t.Fatalf("a clean retry starts from %v", a.Files)
	}
	if len(w.remote.Refs) < 4 {
		t.Errorf("work was deleted before it landed: %v", w.remote.Refs)
	}
	w.host.Gate("a", 0)
	w.closed("a")
	w.await(project+"/progress", "settled", "true")
	if len(w.remote.Refs) > 0 {
		t.Errorf("the remote is left with %v", w.remote.Refs)
	}
}

func TestAChangeThatFailsOnTheOneAheadGoesBackWithTheGatesOutput(t *testing.T) {
	w := start(t, "", task("a"), task("b"), task("c"))
	for _, id := range []string{"a", "b", "c"} {
		w.host.Submit(id, own(id))
		w.state(id, "testing")
	}
	stale, red := w.host.Next("c", "gate"), w.host.Gate("b", 1)
	if red.Files["a.txt"] == "" || stale.Files["b.txt"] == "" {
		t.Fatalf("the gates do not speculate: %v and %v", red.Files, stale.Files)
	}
	if without := w.host.Gate("c", 0); without.Files["b.txt"] != "" || without.Files["a.txt"] == "" {
		t.Errorf("c is tested again with %v", without.Files)
	}
	w.host.Gate("a", 0)
	w.closed("a")
	rerun := w.host.Next("b", "gate")
	w.landed("a")
	report := rerun.Exit(2)
	report.Log = []byte("FAIL: b breaks a\n")
	w.host.End(rerun, nil, report)
	w.closed("c")
	if baseline := w.host.Gate("b", 0); rerun.Commit != red.Commit || baseline.Files["b.txt"] != "" {
		t.Errorf("the rerun was of %s, not %s, or the baseline has %v", rerun.Commit, red.Commit, baseline.Files)
	}
	again := w.host.Next("b", "work")
	again.BeadFile.Has("attempt", 2, "attempts", 1, "lastFailure.exitCode", 2, "lastFailure.logTail", "FAIL: b breaks a\n")
	w.state("b", "rejected").Has("items.0.runs.#.kind", []string{"gate", "gate", "baseline"})
	w.landed("a", "c")
}

func TestABeadFailsWhenItsChangesHaveSpentItsAttempts(t *testing.T) {
	w := start(t, "", task("a"))
	var red string
	for range 3 {
		w.host.Submit("a", own("a"))
		w.host.Gate("a", 75)
		red = w.host.Gate("a", 1).ID
		w.host.Gate("a", 0)
	}
	w.await(path("a"), "hold.kind", "failed").Has("attempts", 3)
	w.mentions(w.Get("/inbox"), "items.0.commands", "heddle logs "+red)
	w.landed()
}

func TestAConflictGoesBackThreeTimesWithoutCounting(t *testing.T) {
	w := start(t, "", task("a"))
	for i, spent := range []int{0, 0, 0, 0, 1} {
		a := w.host.Next("a", "work")
		w.Get(path("a")).Has("attempts", spent)
		if i > 0 {
			w.mentions(a.BeadFile, "lastFailure.cause", "conflicts with heddle in same.txt")
		}
		w.remote.Head = w.remote.Edit(w.remote.Head, gitsim.Files{"same.txt": "theirs" + a.ID}, "by a person")
		w.Post(project+"/branch/fetch", nil).OK()
		w.host.End(a, gitsim.Files{"same.txt": "ours"}, a.Exit(0))
	}
}

func TestABeadThatMovesOnWithdrawsItsChange(t *testing.T) {
	for name, move := range map[string]func(w *world){
		"closed":   func(w *world) { w.Post(path("a")+"/close", nil).OK() },
		"canceled": func(w *world) { w.Post(path("a")+"/cancel", nil).OK() },
		"deleted":  func(w *world) { w.Delete(path("a") + "?force=true").OK() },
		"deferred": func(w *world) { w.Patch(path("a"), `{"deferUntil": "2999-01-01T00:00:00Z"}`).OK() },
		"blocked": func(w *world) {
			w.Post(project+"/beads", `{"title": "First", "type": "feature", "blocks": ["a"]}`).OK()
		},
		"set aside": func(w *world) { w.Patch(path("a"), `{"addLabels": ["no-dispatch"]}`).OK() },
		"its epic":  func(w *world) { w.Post(path("e")+"/cancel", nil).OK() },
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, "", task("e", `"type": "epic"`), task("a", `"parent": "e"`), task("b"))
			w.host.Submit("a", own("a"))
			w.host.Next("a", "gate")
			w.host.Submit("b", own("b"))
			w.host.Gate("b", 0)
			w.state("b", "passed")
			move(w)
			w.Get(project+"/changes?bead=a").Has("items.0.state", "withdrawn")
			if gate := w.host.Gate("b", 0); gate.Files["a.txt"] != "" {
				t.Errorf("b is tested with %v", gate.Files)
			}
			w.closed("b")
			w.landed("b")
		})
	}
}

func TestAChangeKeepsItsTokensAndNotItsResources(t *testing.T) {
	w := start(t, `"land": "approve"`, task("a", `"priority": 0, "labels": ["fp:x", "res:gpu"]`), task("b", `"labels": ["fp:x"]`), task("c", `"labels": ["res:gpu"]`))
	w.host.Submit("a", own("a"))
	w.host.Next("c", "work")
	w.startedOnly("a", "c")
	w.Get(path("b")+"/why").Has("obstacles.#.code", []string{"footprint_held"})
	w.Post(path("a")+"/approve", nil).OK()
	w.host.Gate("a", 0)
	if b := w.host.Next("b", "work"); b.Files["a.txt"] == "" {
		t.Errorf("b starts from %v", b.Files)
	}
}

func TestANarrowedRunLandsItsBeadPastOthers(t *testing.T) {
	w := start(t, "", task("a"), task("b"))
	w.host.Submit("a", own("a"))
	w.host.Next("a", "gate")
	w.host.Submit("b", own("b"))
	w.host.Next("b", "gate")
	w.Put(project+"/dispatch/lease", `{"ttl": "1m", "only": "b"}`).OK()
	w.host.Gate("b", 0)
	w.closed("b")
	w.landed("b")
}

func TestAValidatorSeesItsChildrensCommitsAndSavesNothing(t *testing.T) {
	w := start(t, "", task("e", `"type": "epic"`), task("a", `"parent": "e"`))
	w.Put(project, settings(`"land": "auto"}, "epicValidation": {"worker": "reviewer", "docsUpdate": false`)).OK()
	w.host.Submit("a", own("a"))
	w.host.Gate("a", 0)
	validator := w.host.Next("e", "validate")
	if validator.Files["a.txt"] == "" {
		t.Errorf("the validator has %v", validator.Files)
	}
	w.host.End(validator, own("e"), validator.Result(`{"met": true}`))
	w.closed("e")
	w.Get(project+"/changes").Has("items.#.beadId", []string{"a"})
}
