package tasks_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

func text(s string) client.Message { return client.Message{Text: s} }

func (w *world) hasWork(c controllertest.Checkout, want string) {
	w.t.Helper()
	if c.Files["a.txt"] != want {
		w.t.Errorf("the checkout has %q, and not the earlier work", c.Files)
	}
}

func TestAQuestionWaitsWithItsWorkKeptHoweverItsWorkerExits(t *testing.T) {
	w := start(t, beadA)
	member := w.Grant(`{"role": "member"}`)
	failed := w.host.Next("a", "work")
	w.host.End(failed, nil, failed.Exit(1))
	c := w.host.Next("a", "work")
	for _, code := range []int{0, 9, 75} {
		w.as(c).Post(path("a")+"/ask", text("Which port?")).OK()
		w.as(c).Post(path("a")+"/ask", text("Which host?")).OK()
		w.as(c).Post(path("a")+"/comments", text("Waiting.")).OK()
		w.as(c).Patch(path("a"), `{"status": "in_progress"}`).OK()
		w.as(c).Post(path("a")+"/close", `{"reason": "done"}`).OK()
		w.Get("/inbox").Has("items.#", 0)
		w.host.End(c, gitsim.Files{"a.txt": c.ID}, c.Exit(code))

		w.await("/inbox", "items.#", "1").Has("items.0.kind", "question", "items.0.detail", "Which port?\n\nWhich host?",
			"items.0.holdsWork", true, "items.0.commands.0", "heddle answer a ANSWER --project p")
		w.Get(path("a")).Has("attempts", 1, "status", "blocked")
		w.Get(project+"/changes?newestFirst=true").Has("items.0.state", "saved")
		member.Post(path("a")+"/nudge", text("Go.")).Refused(http.StatusConflict, "not_running", "heddle answer")
		member.Post(path("a")+"/answer", text("Port 80.")).Has("attempts", 1, "hold", nil)
		member.Post(path("a")+"/answer", text("Port 81.")).Refused(http.StatusConflict, "not_held", "waits for no answer")
		w.Get("/inbox").Has("items.#", 0)

		asker := c
		c = w.host.Next("a", "work")
		w.hasWork(c, asker.ID)
		c.BeadFile.Has("comments.@reverse.0.text", "Port 80.")
		w.says(w.task(c), "Question: Which port?", "Question: Which host?", "Port 80.")
		w.omits(w.task(c), "exit code 9", "Port 81.")
	}
	w.host.End(c, nil, c.Exit(0))
	w.host.Gate("a", 0)
	w.await(path("a"), "status", "closed")
}

func TestAnAnswerThatComesBeforeTheWorkersExitRestartsIt(t *testing.T) {
	w := start(t, beadA)
	c := w.host.Next("a", "work")
	w.Post(path("a")+"/answer", text("Yes.")).Refused(http.StatusConflict, "not_held")
	w.as(c).Post(path("a")+"/ask", text("May I?")).OK()
	w.Post(path("a")+"/answer", text("Yes.")).OK()
	w.as(c).Post(path("a")+"/ask", text("Sure?")).Refused(http.StatusConflict, "superseded")
	w.host.End(c, gitsim.Files{"a.txt": "half"}, c.Exit(0))

	again := w.host.Next("a", "work")
	w.hasWork(again, "half")
	again.BeadFile.Has("attempts", 0, "comments.#.text", []string{"Question: May I?", "Yes."})
	w.Get(project+"/changes").Has("items.#.state", []string{"saved"})
}

func TestAQuestionOutlastsAnAttemptThatIsInterrupted(t *testing.T) {
	w := start(t, `{"id": "e", "type": "epic", "title": "E"}, {"id": "a", "parent": "e", "title": "Do a"}`)
	w.as(w.host.Next("a", "work")).Post(path("a")+"/ask", text("May I?")).OK()
	w.Post(path("e")+"/cancel", nil).OK()
	w.Post(path("e")+"/retry", nil).OK()
	w.await("/inbox", "items.0.detail", "May I?")
	w.Get(path("a")).Has("status", "blocked")
}

func TestOnlyABeadsOwnWorkerAsks(t *testing.T) {
	w := start(t, beadA, `"gate": "tests"`, `"gate": "tests", "review": "judge"`)
	c := w.host.Next("a", "work")
	filed := w.as(c).Post(project+"/beads", `{"title": "More", "dependsOn": ["a"]}`).OK().Get("id").String()
	w.as(c).Post(path(filed)+"/ask", text("Why?")).Refused(http.StatusForbidden, "forbidden", "its own bead")
	w.Post(path("a")+"/ask", text("Why?")).Refused(http.StatusConflict, "not_a_worker")
	w.host.End(c, gitsim.Files{"a.txt": "a"}, c.Exit(0))
	w.as(w.host.Next("a", "review")).Post(path("a")+"/ask", text("Why?")).Refused(http.StatusForbidden, "forbidden", "a reviewer")
}

func TestABlankOrOversizedMessageChangesNothing(t *testing.T) {
	w := start(t, beadA)
	c := w.host.Next("a", "work")
	for route, caller := range map[string]*controllertest.Caller{"/ask": w.as(c), "/answer": w.Caller, "/nudge": w.Caller} {
		caller.Post(path("a")+route, text(" \n")).Refused(http.StatusBadRequest, "invalid", "blank")
		caller.Post(path("a")+route, text(strings.Repeat("x", 64<<10+1))).Refused(http.StatusRequestEntityTooLarge, "too_large", "64 KiB")
	}
	w.Get(path("a")).Has("peerId", c.ID, "commentCount", 0, "hold", nil)
}

func TestANudgeRestartsAnAttemptFromItsWork(t *testing.T) {
	w := start(t, beadA+`, {"id": "b", "title": "Do b", "dependsOn": ["a"]}`, `"enabled": true`, `"enabled": true, "maxAttempts": 1`)
	w.Post(path("b")+"/nudge", text("Go.")).Refused(http.StatusConflict, "not_running", "heddle comment")
	c := w.host.Next("a", "work")
	for _, code := range []int{143, 0} { // The second had finished before its host heard of the stop.
		w.Post(path("a")+"/nudge", text("Use tabs.")).OK()
		w.says(w.Get(path("a")+"/task"), "Use tabs.")
		if peers := w.host.Sync(); len(peers) != 1 || peers[0].Desired != client.DesiredStop {
			t.Fatalf("the agent was given %+v", peers)
		}
		w.host.End(c, gitsim.Files{"a.txt": c.ID}, c.Exit(code))
		nudged := c
		c = w.host.Next("a", "work")
		w.hasWork(c, nudged.ID)
		c.BeadFile.Has("attempts", 0, "lastFailure", nil, "comments.@reverse.0.text", "Use tabs.")
	}
	w.host.End(c, nil, c.Exit(0))
	w.Post(path("a")+"/nudge", text("Too late.")).Refused(http.StatusConflict, "not_running", "heddle reject")
	w.host.Gate("a", 0)
	w.await(path("a"), "status", "closed").Has("commentCount", 2)
}
