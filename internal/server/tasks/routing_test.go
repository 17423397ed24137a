package tasks_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

func (w *world) runs(c controllertest.Checkout, program string) {
	w.t.Helper()
	if got := c.Spec.Worker.Command; !slices.Equal(got, []string{program}) {
		w.t.Fatalf("peer %s runs %q, not %s", c.ID, got, program)
	}
}

var withRetryWorker = []string{`"command": ["work"]`, `"command": ["work"], "retryWorker": "judge"`}

func TestTheLastAttemptGoesToTheRetryWorkerWithTheWorkSoFar(t *testing.T) {
	w := start(t, beadA+`, {"id": "b", "title": "Do b", "labels": ["no-dispatch"]}`, withRetryWorker...)
	for range 2 {
		c := w.host.Next("a", "work")
		w.runs(c, "work")
		w.Get(path("a")+"/task").Has("worker", "default")
		w.host.End(c, gitsim.Files{"a.txt": "half"}, c.Exit(1))
	}
	last := w.host.Next("a", "work")
	w.runs(last, "judge")
	w.hasWork(last, "half")
	w.task(last).Has("worker", "judge")

	// A question, and a blocker that comes and goes, leave it the last attempt.
	w.as(last).Post(path("a")+"/ask", text("How?")).OK()
	w.host.End(last, nil, last.Exit(0))
	w.Put(path("a")+"/dependencies/b", `{}`).OK()
	w.Post(path("a")+"/answer", text("So.")).OK()
	w.Post(path("b")+"/close", nil).OK()
	last = w.host.Next("a", "work")
	w.runs(last, "judge")
	w.host.End(last, nil, last.Exit(1))

	w.await(path("a"), "hold.kind", "failed")
	w.Post(path("a")+"/retry", nil).OK()
	w.runs(w.host.Next("a", "work"), "work")
}

func TestAQueuedBeadFollowsAChangeOfItsRetryWorker(t *testing.T) {
	two := []string{`"enabled": true`, `"enabled": true, "maxAttempts": 2`}
	w := start(t, beadA, two...)
	c := w.host.Next("a", "work")
	w.Post(project+"/pause", nil).OK()
	w.host.End(c, nil, c.Exit(1))
	w.await(path("a"), "attempts", "1")

	w.Put(project, settings(slices.Concat(two, withRetryWorker, []string{`["judge"]`, `["judge"], "agentLabels": ["gpu"]`})...)).OK()
	w.Post(project+"/resume", nil).OK()
	w.Get(path("a")+"/task").Has("worker", "judge")
	w.Post(project+"/apply", `{"dryRun": true}`).Has("preview.waves.0.0.reason", "its last attempt, by worker judge")
	w.await("/inbox", "items.0.worker", "judge")
	w.Get(path("a")+"/why").Has(`obstacles.#(detail%"*gpu*")#|#`, 1)

	w.Put(project, settings(withRetryWorker...)).OK() // With three attempts, the second is not the last.
	w.runs(w.host.Next("a", "work"), "work")
}

func TestBeadsAreQueuedAndUnqueuedAsTheDispatchedTypesChange(t *testing.T) {
	off := func(types string) string { return settings(`"enabled": true`, `"enabled": false`+types) }
	w := start(t, beadA+`, {"id": "f", "title": "F", "type": "feature"}, {"id": "g", "title": "G", "type": "feature", "dependsOn": ["f"]}`,
		`"enabled": true`, `"enabled": false`)
	dispatchable := func(ids ...string) {
		t.Helper()
		w.Get(project+"/ready?dispatchable=true").Has("items.#.id", ids)
		w.Get(project+"/ready").Has("items.#", 2)
	}
	dispatchable("a")
	w.Put(project, off(`, "types": ["Feature"]`)).OK()
	dispatchable("f")
	w.Get(path("a")+"/why").Has("obstacles.0.detail", "a is of type task, and dispatch.types is [feature]")
	w.Post(project+"/apply", `{"dryRun": true}`).Has("preview.waves.#.0.id", []string{"f", "g"})
	w.Put(project, off("")).OK()
	dispatchable("a")

	w.Post(project+"/apply", `{"settings": `+settings(`"enabled": true`, `"enabled": true, "types": ["feature"]`)+
		`, "beads": [{"id": "h", "title": "H", "type": "feature"}]}`).Has("warnings.#", 0)
	w.Post(project+"/import", `{"id": "i", "title": "I", "issue_type": "feature"}`).OK()
	for _, id := range []string{"f", "g", "h", "i"} {
		c := w.host.Next(id, "work")
		w.host.End(c, nil, c.Result(`{"noChange": true}`))
		w.await(path(id), "status", "closed")
	}
	w.Get("/peers").Has("items.#", 4)
}

func TestRoutingThatCannotWorkIsRefused(t *testing.T) {
	w := start(t, beadA)
	for cause, patch := range map[string][]string{
		`workers.default.retryWorker: there is no worker "opus"`: {`["work"]`, `["work"], "retryWorker": "opus"`},
		"this worker itself":                     {`["work"]`, `["work"], "retryWorker": "default"`},
		"starts in a checkout":                   {`["work"]`, `["work"], "retryWorker": "judge", "checkout": false`},
		"dispatch.types.1: an epic is validated": {`"enabled": true`, `"types": ["task", "Epic"]`},
		"did you mean feature":                   {`"enabled": true`, `"types": ["features"]`},
		"never ready":                            {`"enabled": true`, `"types": ["gate"]`},
		"blank":                                  {`"enabled": true`, `"types": [" "]`},
		"dispatch.types":                         {`"enabled": true`, `"types": []`},
	} {
		reply := w.Put(project, settings(patch...))
		reply.Refused(http.StatusBadRequest, reply.Get("code").String(), cause)
	}
}

func TestAFollowUpNeedsApprovalIfItsLastAttemptWouldGainASecret(t *testing.T) {
	w := start(t, beadA, `"judge": {"command": ["judge"]}`, `"judge": {"command": ["judge"], "retryWorker": "rich"}, "rich": {"command": ["rich"], "secrets": ["KEY2"]}`)
	w.as(w.host.Next("a", "work")).Post(project+"/beads", `{"title": "More", "labels": ["worker:judge"]}`).Has("hold.kind", "approval")
}
