package scheduler_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

const inbox = "/inbox?project=p"

func TestAResultThatCannotBeTakenWholeFailsItsAttempt(t *testing.T) {
	const fine = `{"title": "Fine"}`
	files := map[string][2]string{
		"not-json":   {`done!`, "not valid JSON"},
		"nan":        {`{"output": {"loss": NaN}}`, "not valid JSON"},
		"cut-short":  {`{"reason": "ok", "output": {"rows": [1, 2`, "not valid JSON"},
		"too-large":  {`{"output": "` + strings.Repeat("x", 1<<20) + `"}`, "1 MiB"},
		"list":       {`[]`, "a JSON object"},
		"bare":       {`{"accuracy": 0.9}`, "accuracy"},
		"snake-case": {`{"output": 1, "follow_ups": [` + fine + `]}`, "follow_ups"},
		"twice":      {`{"output": 1, "output": 2}`, "output"},
		"latin-1":    {"{\"output\": \"caf\xe9\"}", "UTF-8"},
		"misspelt":   {`{"followUps": [{"title": "Fine", "depends_on": ["x"]}]}`, "depends_on"},
		"untitled":   {`{"output": 1, "followUps": [` + fine + `, {"title": ""}]}`, "followUps.1.title"},
		"bad-edge":   {`{"followUps": [` + fine + `, {"title": "Bad", "dependsOn": ["nowhere"]}]}`, "nowhere"},
		"meddling":   {`{"followUps": [{"title": "Bad", "blocks": ["list"]}]}`, "only its own bead"},
	}
	c := start(t, one, `"maxAttempts": 1, "pauseAfterFailures": 0`)
	agent := c.Agent("host", len(files))
	var reports []client.PeerReport
	for id, file := range files {
		plan(c, task(id), task("after-"+id, `"dependsOn": ["`+id+`"]`))
		reports = append(reports, agent.Begin(id).Result(file[0]))
	}
	agent.Sync(reports...)

	c.Await(project+"/progress", "settled", true).Has("failed", len(files), "done", 0, "total", 2*len(files))
	for id, file := range files {
		mentions(t, c.Get(path(id)).Has("status", "blocked", "output", nil), "failure", file[1])
		mentions(t, c.Get("/peers?project=p&bead="+id).Has("items.#.outcome", []string{"failed"}), "items.0.error", file[1])
	}
	c.Get(inbox).Has(`items.#(kind=="failed")#|#`, len(files))
}

func TestTheNextAttemptIsToldWhyAResultWasRefused(t *testing.T) {
	c := start(t, one, "", task("a"))
	agent := c.Agent("host", 1)
	unread := agent.Begin("a").Exit(0)
	unread.ResultError = "it is not a regular file"
	agent.Sync(unread)
	mentions(t, c.As(agent.Begin("a").Spec.Token).Get("/bead-file").Has("attempts", 1), "lastFailure.cause", "result file", "not a regular file")
}

func TestAFollowUpTakesWhatAPlansEntryTakes(t *testing.T) {
	c := start(t, one, "", task("a"))
	agent := c.Agent("host", 1)
	const output = `{"z": 1767020000123456789, "a": "\u0000 1e400"}`
	agent.Sync(agent.Begin("a").Result("\uFEFF{\r\n\t\"output\": " + output + `, "followUps": [
		{"id": "second", "title": "Second", "priority": "P1", "dependsOn": ["First things"], "deferUntil": "2999-01-31", "labels": [2026]},
		{"title": "First things", "priority": 0, "type": "Bug"}]}`))

	if got := c.Await(path("a"), "status", "closed").Get("output").Raw; got != `{"z":1767020000123456789,"a":"\u0000 1e400"}` {
		t.Errorf("the output is %s", got)
	}
	second := c.Get(path("second")).Has("priority", 1, "deferUntil", "2999-01-31T00:00:00Z", "labels", []string{"2026"})
	c.Get(path(second.Get("blockedBy.0").String())).Has("title", "First things", "type", "bug")
}

func TestABeadThatCameToWaitStaysOpenAndRunsAgainWhenItIsFree(t *testing.T) {
	for name, makeWait := range map[string]func(c *controllertest.Cluster, worker *controllertest.Caller) (followUps string){
		"its worker files a blocker": func(_ *controllertest.Cluster, worker *controllertest.Caller) string {
			worker.Post(project+"/beads", `{"id": "first", "title": "First", "blocks": ["a"]}`).OK()
			return ""
		},
		"its worker files a child": func(_ *controllertest.Cluster, worker *controllertest.Caller) string {
			worker.Post(project+"/beads", `{"id": "first", "title": "First", "parent": "a"}`).OK()
			return ""
		},
		"its result files a blocker": func(*controllertest.Cluster, *controllertest.Caller) string {
			return `{"id": "first", "title": "First", "blocks": ["a"]}`
		},
		"a person adds a blocker": func(c *controllertest.Cluster, worker *controllertest.Caller) string {
			c.Post(project+"/beads", `{"id": "first", "title": "First", "blocks": ["a"]}`).OK()
			worker.Delete(path("a")+"/dependencies/first").Refused(http.StatusForbidden, "forbidden", "first")
			worker.Put(path("a")+"/dependencies/first", `{"type": "related"}`).Refused(http.StatusForbidden, "forbidden", "first")
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, one, `"maxAttempts": 1`, task("a"), task("b", `"dependsOn": ["a"]`))
			agent := c.Agent("host", 8)
			a := agent.Begin("a")
			followUps := makeWait(c, c.As(a.Spec.Token))
			agent.Sync(a.Result(`{"reason": "half is done", "output": {"half": 1}, "followUps": [` + followUps + `]}`))

			c.Await(path("a"), "peerId", nil).Has("status", "open", "attempts", 0, "output", nil)
			holding(c, agent, "first")
			agent.Sync(agent.Begin("first").Exit(0))
			again := agent.Begin("a")
			told := c.As(again.Spec.Token).Get("/bead-file").Has("attempt", 2, "lastSuccess.output.half", 1, "lastSuccess.reason", "half is done", "lastFailure", nil)
			mentions(t, told, "comments.0.text", "first", "half is done")
			mentions(t, told, "[results.#.id,children.#.id]", "first")
			agent.Sync(again.Exit(0))
			holding(c, agent, "b")
		})
	}
}

func TestABeadThatItsWorkerAssignsStaysWithThatPerson(t *testing.T) {
	c := start(t, one, "", task("a"), task("b", `"dependsOn": ["a"]`), task("habit"))
	agent := c.Agent("host", 8)
	a := agent.Begin("a")
	c.As(a.Spec.Token).Patch(path("a"), `{"assignee": "alice"}`).OK()
	agent.Sync(a.Exit(0))
	c.Await(path("a"), "peerId", nil).Has("status", "open", "assignee", "alice", "attempts", 0)

	plan(c, task("claimed"))
	claimed := agent.Begin("claimed")
	c.As(claimed.Spec.Token).Patch(path("claimed"), `{"assignee": "coder", "status": "in_progress"}`).OK()
	agent.Sync(claimed.Exit(0))
	c.Await(path("claimed"), "status", "closed")
	holding(c, agent, "habit")
	c.Get(inbox).Has("items", []any{})
}

func TestAnEpicDoesNotCloseOverItsOwnOpenBlocker(t *testing.T) {
	c := start(t, one, "", labelled("gate", "no-dispatch"), anEpic("skips", `"labels": ["no-validate"]`), anEpic("judged"),
		task("a", `"parent": "skips"`), task("b", `"parent": "judged"`), task("after", `"dependsOn": ["skips", "judged"]`))
	c.Put(project, `{"epicValidation": {"docsUpdate": false}}`).OK()
	for epic, child := range map[string]string{"skips": "a", "judged": "b"} {
		c.Put(path(epic)+"/dependencies/gate", `{}`).OK()
		c.Post(path(child)+"/close", `{"force": true}`).OK()
	}
	c.Post(path("judged")+"/verdict", `{"met": true}`).OK()
	c.Get(project+"/beads?status=closed").Has("items.#.id", []string{"a", "b"})

	c.Post(path("gate")+"/close", nil).OK()
	c.Get(project+"/ready").Has("items.#.id", []string{"after"})
}

func TestAWorkersQuestionIsInTheInboxAndInWhy(t *testing.T) {
	const question = "Which port: 80 or 8080?"
	for name, patch := range map[string]string{"blocked": `{"status": "blocked"}`, "deferred": `{"status": "deferred"}`, "human": `{"addLabels": ["human"]}`} {
		t.Run(name, func(t *testing.T) {
			c := start(t, one, "", task("a"), task("b", `"dependsOn": ["a"]`))
			agent := c.Agent("host", 8)
			a := agent.Begin("a")
			c.As(a.Spec.Token).Post(path("a")+"/comments", map[string]string{"text": question}).OK()
			c.As(a.Spec.Token).Patch(path("a"), patch).OK()
			agent.Sync(a.Exit(0))

			item := c.Await(inbox, "items.#.kind", []string{"question"}).Has("items.0.beadId", "a", "items.0.detail", question, "items.0.holdsWork", true)
			mentions(t, item, "items.0.commands.0", "heddle answer a")
			mentions(t, c.Get(path("b")+"/why"), "obstacles", question)
			c.Get(project+"/progress").Has("failed", 0, "settled", true)

			c.Post(path("a")+"/retry", nil).Has("attempts", 0)
			c.Get(inbox).Has("items", []any{})
			again := agent.Begin("a")

			c.As(again.Spec.Token).Patch(path("a"), patch).OK()
			agent.Sync(again.Exit(0))
			c.Await(inbox, "items.#.kind", []string{"question"})
			c.Post(path("a")+"/answer", `{"text": "8080"}`).Has("attempts", 0)
			agent.Begin("a")
		})
	}
}

func TestAFailuresCauseHasTheWorkersLastLine(t *testing.T) {
	c := start(t, one, `"maxAttempts": 1`, task("a"))
	agent := c.Agent("host", 8)
	a := agent.Begin("a")
	const first, second = "starting\n\x1b[31merror: the login ", "has expired\x1b[0m\r\n\n"
	running, failed := a.Running(), a.Exit(1)
	running.Log, failed.Log, failed.LogOffset = []byte(first), []byte(second), int64(len(first))
	agent.Sync(running)
	agent.Sync(failed)

	const cause = "exit code 1: error: the login has expired"
	c.Await(path("a"), "failure", cause)
	c.Get("/peers/"+a.ID).Has("error", "error: the login has expired")
	mentions(t, c.Get(inbox).Has("items.#.kind", []string{"failed"}), "items.0.detail", cause)
	mentions(t, c.Get(path("a")+"/why"), "obstacles.0.detail", cause)
	mentions(t, c.Get("/events?project=p&bead=a"), "items.@reverse.0.detail", cause)
}

func TestAnAttemptsNumberIsNeverGivenTwice(t *testing.T) {
	c := start(t, one, `"maxAttempts": 1`, task("a"))
	agent := c.Agent("host", 8)
	agent.Sync(agent.Begin("a").Exit(1))
	c.Await(path("a"), "status", "blocked")
	c.Post(path("a")+"/retry", nil).OK()
	stopped := agent.Begin("a")
	c.Delete("/peers/" + stopped.ID).OK()
	agent.Sync(stopped.Exit(143))
	agent.Sync(agent.Begin("a").Exit(0))
	c.Await(path("a"), "status", "closed")
	c.Post(project+"/import", strings.Replace(c.Get(project+"/export").Body, `"status":"closed"`, `"status":"open"`, 1)).Has("updated", 1)
	agent.Begin("a")
	c.Get("/peers?project=p&bead=a").Has("items.#.attempt", []int{1, 2, 3, 4})
}

func TestAQuestionIsNotHiddenByALaterComment(t *testing.T) {
	c := start(t, one, "", task("a"))
	agent := c.Agent("host", 1)
	a := agent.Begin("a")
	for _, text := range []string{strings.Repeat("A long report. ", 300), "Which port?", "The draft is on a branch."} {
		c.As(a.Spec.Token).Post(path("a")+"/comments", map[string]string{"text": text}).OK()
	}
	c.As(a.Spec.Token).Patch(path("a"), `{"status": "blocked"}`).OK()
	agent.Sync(a.Exit(0))
	c.Await(inbox, "items.#.detail", []string{"Which port?\nThe draft is on a branch."})
}

func TestAFeatureWhoseChildrenAreClosedIsInTheInboxWhileWorkWaitsForIt(t *testing.T) {
	c := start(t, one, "", task("f", `"type": "feature"`), task("a", `"parent": "f"`), task("bare", `"type": "feature"`), task("c", `"dependsOn": ["bare"]`))
	c.Agent("host", 1)
	c.Post(path("a")+"/close", nil).OK()
	c.Get(inbox).Has("items", []any{})
	c.Post(project+"/beads", task("b", `"dependsOn": ["f"]`)).OK()
	mentions(t, c.Get(inbox).Has("items.#.beadId", []string{"f"}, "items.0.holdsWork", true), "items.0.commands.0", "heddle close f")
}
