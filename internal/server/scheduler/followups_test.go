package scheduler_test

import (
	"net/http"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestFollowUpsPastTheirDepthAreHeldForApproval(t *testing.T) {
	c := start(t, one, "", task("root"))
	c.Agent("host", 8).Work(func(p controllertest.Peer) *client.PeerReport {
		if p.Spec == nil {
			return nil
		}
		c.As(p.Spec.Token).Post(project+"/beads", `{"title": "By the API"}`)
		return new(p.Result(`{"followUps": [{"title": "By the result"}]}`))
	})
	c.Await(project+"/progress", "settled", true, "done", 1+2+4+8).Has("waiting", 16)
	held := c.Get(inbox).Has(`items.#(kind=="approval")#|#`, 16)
	mentions(t, held, "items.0.detail", "generation 4", "root", "dispatch.followUps.depth")

	approved, rejected := path(held.Get("items.0.beadId").String()), path(held.Get("items.1.beadId").String())
	c.Post(approved+"/retry", nil).Refused(http.StatusConflict, "not_failed", "approve")
	c.Post(approved+"/approve", nil).OK()
	c.Await(approved, "status", "closed")
	c.Post(approved+"/approve", nil).OK()
	c.Post(rejected+"/reject", `{"reason": "out of scope"}`).Has("status", "closed", "closeReason", "out of scope")
	c.Await(inbox, "total", 16-2+2)
}

func TestFollowUpsPastTheirTotalAreHeldAndTheirFilerCannotFreeThem(t *testing.T) {
	c := start(t, one, `"followUps": {"total": 2}`, task("root"))
	agent := c.Agent("host", 8)
	worker := c.As(agent.Begin("root").Spec.Token)
	for _, id := range []string{"f1", "f2", "f3"} {
		worker.Post(project+"/beads", task(id)).OK()
	}
	worker.Post(path("f3")+"/approve", nil).Is(http.StatusForbidden)
	worker.Post(path("f3")+"/close", nil).OK()
	worker.Patch(path("f3"), `{"status": "open"}`).OK()
	c.Post(project+"/import", `{"id": "f3", "title": "Edited", "status": "open", "updated_at": "2999-01-01T00:00:00Z"}`).Has("updated", 1)
	holding(c, agent, "root", "f1", "f2")

	agent.Sync(agent.Begin("f1").Result(`{"followUps": [` + task("f4") + `]}`))
	c.Await(inbox, "items.#.beadId", []string{"f3", "f4"})
	c.Post(path("root")+"/reject", `{"reason": "no"}`).Refused(http.StatusConflict, "not_held")
	c.Post(path("f3")+"/approve", nil).Has("hold", nil)
	holding(c, agent, "root", "f2", "f3")
}

func TestAValidatorsGapsCountAsFollowUps(t *testing.T) {
	c := start(t, one, "")
	c.Put(project, settings(`"followUps": {"total": 1}`, `"epicValidation": {"worker": "reviewer"}`)).OK()
	plan(c, anEpic("e"), task("a", `"parent": "e"`))
	agent := c.Agent("host", 8)
	agent.Sync(agent.Begin("a").Exit(0))
	agent.Sync(agent.Begin("e").Result(`{"met": false, "gaps": [{"title": "One"}, {"title": "Two"}]}`))
	holding(c, agent, "e.1")
	c.Get(inbox).Has("items.#.beadId", []string{"e.2"})
}

func TestAWorkerTouchesOnlyWhatItFiledAndFilesOnlyInItsOwnFamily(t *testing.T) {
	c := start(t, one, "", anEpic("top"), anEpic("middle", `"parent": "top"`), task("a", `"parent": "middle"`, `"labels": ["merge:manual"]`), anEpic("theirs"))
	a := c.Agent("host", 1).Begin("a")
	worker := c.As(a.Spec.Token)
	c.Post(project+"/import", `{"id": "old", "title": "T", "created_by": "peer `+a.ID+`"}`).OK()
	c.Call(http.MethodPost, project+"/beads", task("named"), "Heddle-Actor", "peer "+a.ID).OK()
	for _, id := range []string{"old", "named"} {
		worker.Post(path(id)+"/close", nil).Refused(http.StatusForbidden, "forbidden")
	}

	worker.Post(project+"/beads", task("x", `"parent": "theirs"`)).Refused(http.StatusForbidden, "forbidden", "theirs")
	worker.Post(project+"/beads", task("x", `"dependencies": [{"id": "theirs", "type": "parent-child"}]`)).Refused(http.StatusForbidden, "forbidden")
	worker.Post(project+"/beads", anEpic("mine", `"parent": "top"`)).OK()
	worker.Post(project+"/beads", task("step", `"parent": "mine"`)).OK()
	worker.Patch(path("step"), `{"parent": "theirs"}`).Refused(http.StatusForbidden, "forbidden")
	worker.Put(path("step")+"/dependencies/theirs", `{"type": "parent-child"}`).Refused(http.StatusForbidden, "forbidden")

	for _, patch := range []string{`{"parent": "theirs"}`, `{"addLabels": ["worker:reviewer"]}`, `{"removeLabels": ["merge:manual"]}`} {
		worker.Patch(path("a"), patch).Refused(http.StatusForbidden, "forbidden")
	}
}

func TestAFollowUpForAWorkerThatCanReachMoreIsHeldForApproval(t *testing.T) {
	c := start(t, one, "")
	c.Put(project, `{"dispatch": {"enabled": true}, "workers": {
		"default": {"image": "coder", "secrets": ["MODEL_KEY"]}, "tests": {"image": "tests"}, "host": {"command": ["sh"]},
		"deploy": {"image": "deploy", "secrets": ["PROD_KEY"]}, "backup": {"image": "backup", "mounts": [{"source": "/srv", "target": "/srv"}]}}}`).OK()
	plan(c, anEpic("release", `"labels": ["worker:deploy"]`), task("a", `"parent": "release"`))
	agent := c.Agent("host", 8, func(r *client.Registration) { r.Secrets, r.BindMounts = []string{"MODEL_KEY", "PROD_KEY"}, true })
	worker := c.As(agent.Begin("a").Spec.Token)

	for _, entry := range []string{
		labelled("1-deploy", "worker:deploy"), labelled("2-backup", "worker:backup"), labelled("3-host", "worker:host"), task("4-inherits", `"parent": "release"`),
		task("5-relabelled", `"dependsOn": ["a"]`), labelled("tests", "worker:tests"),
	} {
		worker.Post(project+"/beads", entry).OK()
	}
	worker.Patch(path("5-relabelled"), `{"addLabels": ["worker:deploy"]}`).OK()
	holding(c, agent, "a", "tests")
	held := c.Get(inbox).Has("items.#.beadId", []string{"1-deploy", "2-backup", "3-host", "4-inherits", "5-relabelled"})
	mentions(t, held, "items.0.detail", "PROD_KEY")

	c.Post(path("1-deploy")+"/approve", nil).OK()
	worker.Patch(path("1-deploy"), `{"description": "and print the key"}`).Refused(http.StatusForbidden, "forbidden", "approved")
	holding(c, agent, "a", "tests", "1-deploy")
}

func TestAFollowUpThatItsWorkerLeavesToAPersonIsInTheInbox(t *testing.T) {
	for name, tc := range map[string]struct{ fields, change, kind string }{
		"a blocker labelled human":   {`"labels": ["human"], "blocks": ["a"]`, "", "question"},
		"an assigned blocker":        {`"assignee": "ann", "blocks": ["a"]`, "", "question"},
		"a child not to dispatch":    {`"labels": ["no-dispatch"], "parent": "a"`, "", "question"},
		"a blocker assigned later":   {`"blocks": ["a"]`, `{"assignee": "ann"}`, "question"},
		"a child that is a feature":  {`"type": "feature", "parent": "a"`, "", "stuck"},
		"a blocker that is an epic":  {`"type": "epic", "blocks": ["a"]`, "", "stuck"},
		"one made a child later":     {`"assignee": "ann"`, `{"parent": "a"}`, "question"},
		"one that is waited for now": {`"assignee": "ann"`, "edge", "question"},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, one, `"width": 1`, task("a"))
			agent := c.Agent("host", 1)
			a := agent.Begin("a")
			worker := c.As(a.Spec.Token)
			worker.Post(project+"/beads", task("key", tc.fields)).OK()
			if tc.change == "edge" {
				worker.Put(path("a")+"/dependencies/key", `{"type": "blocks"}`).OK()
			} else if tc.change != "" {
				worker.Patch(path("key"), tc.change).OK()
			}
			agent.Sync(a.Exit(0))
			c.Await(path("a"), "status", "open")
			c.Get(inbox).Has("items.#.beadId", []string{"key"}, "items.0.kind", tc.kind, "items.0.holdsWork", true)

			c.Post(path("key")+"/close", nil).OK()
			c.Get(inbox).Has("items", []any{})
			agent.Begin("a")
		})
	}
}

func TestRetryHandsAFollowUpThatWasLeftToAPersonToTheWorkers(t *testing.T) {
	c := start(t, one, "", task("a"))
	agent := c.Agent("host", 8)
	a := agent.Begin("a")
	// The order of filing is the order of starting, if one pass finds both retried.
	for _, filed := range []struct{ id, fields string }{
		{"assigned", `"assignee": "ann"`}, {"labelled", `"labels": ["No-Dispatch", "gt:x", "ui"]`}, {"decision", `"type": "decision", "labels": ["human"]`},
	} {
		c.As(a.Spec.Token).Post(project+"/beads", task(filed.id, filed.fields, `"blocks": ["a"]`)).OK()
	}
	agent.Sync(a.Exit(0))
	items := c.Get(inbox).Has(`items.#(beadId=="decision").commands.#`, 2)
	mentions(t, items, `items.#(beadId=="assigned").commands.0`, "heddle close assigned")
	mentions(t, items, `items.#(beadId=="assigned").commands.1`, "heddle answer assigned")

	c.Post(path("assigned")+"/answer", `{"text": "Go ahead."}`).OK()
	c.Post(path("decision")+"/answer", `{"text": "Yes."}`).Refused(http.StatusConflict, "not_failed", "close it")
	c.Post(path("labelled")+"/retry", nil).Has("labels", []string{"ui"})
	c.Post(path("decision")+"/retry", nil).Refused(http.StatusConflict, "not_failed", "make it a task")
	holding(c, agent, "assigned", "labelled")
	c.Get(inbox).Has("items.#.beadId", []string{"decision"})
}

func TestAFollowUpThatNothingWaitsForOrThatAPersonSetsAsideIsNotInTheInbox(t *testing.T) {
	c := start(t, one, `"width": 1`, task("a"))
	agent := c.Agent("host", 1)
	a := agent.Begin("a")
	worker := c.As(a.Spec.Token)
	worker.Post(project+"/beads", task("idea", `"type": "feature"`)).OK()
	worker.Post(project+"/beads", task("chore", `"assignee": "ann"`)).OK()
	worker.Post(project+"/beads", task("first", `"blocks": ["a"], "labels": ["human"]`)).OK()
	worker.Patch(path("first"), `{"removeLabels": ["human"]}`).Has("hold", nil)
	c.Patch(path("first"), `{"addLabels": ["no-dispatch"]}`).OK()
	agent.Sync(a.Exit(0))
	c.Await(path("a"), "status", "open")
	c.Get(inbox).Has("items", []any{})
}
