package scheduler_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAnEpicThatNoValidatorWillJudgeIsInTheInbox(t *testing.T) {
	c := start(t, one, "", anEpic("e"), task("a", `"parent": "e"`), anEpic("later", `"dependsOn": ["e"]`), task("b", `"parent": "later"`),
		anEpic("alone"), task("c", `"parent": "alone"`))
	c.Agent("host", 1)
	c.Post(path("a")+"/close", nil).OK()
	c.Post(path("c")+"/close", nil).OK()
	c.Post(project+"/import", `{"id": "history", "title": "T", "issue_type": "epic"}
		{"id": "h", "title": "T", "status": "closed", "dependencies": [{"depends_on_id": "history", "type": "parent-child"}]}`).OK()

	items := c.Get(inbox).Has("items.#.beadId", []string{"e", "alone"}, "items.0.holdsWork", true, "items.1.holdsWork", nil)
	mentions(t, items, "items.0.detail", "no validator", "b waits")
	mentions(t, items, "items.0.commands", "heddle epic verdict e --met", "heddle close e")

	c.Post(project+"/beads", task("d", `"dependsOn": ["history"]`)).OK()
	c.Post(path("e")+"/verdict", `{"met": true}`).OK()
	c.Patch(path("alone"), `{"status": "deferred"}`).OK()
	c.Get(inbox).Has("items.#.beadId", []string{"history"})
}

func TestWorkThatWaitsOnWhatIsGoneOrOnItselfIsInTheInbox(t *testing.T) {
	c := start(t, one, "")
	c.Agent("host", 1)
	c.Post(project+"/import", `{"id": "orphan", "title": "T", "dependencies": [{"depends_on_id": "gone"}]}
		{"id": "x", "title": "T", "dependencies": [{"depends_on_id": "y"}]}
		{"id": "y", "title": "T", "dependencies": [{"depends_on_id": "x"}]}`).OK()
	items := c.Get(inbox).Has("items.#.beadId", []string{"orphan", "x"}, "items.#.holdsWork", []bool{true, true})
	mentions(t, items, "items.0.commands.0", "heddle dep remove orphan gone")

	c.Delete(path("orphan") + "/dependencies/gone").OK()
	c.Post(path("y")+"/close", `{"force": true}`).OK()
	c.Get(inbox).Has("items", []any{})
}

func TestACycleThroughTheChildrenOfAClosedBeadIsInTheInbox(t *testing.T) {
	c := start(t, one, "")
	agent := c.Agent("host", 1)
	c.Post(project+"/import", `{"id": "closed", "title": "T", "status": "closed"}
		{"id": "x", "title": "T", "dependencies": [{"depends_on_id": "closed", "type": "waits-for"}]}
		{"id": "y", "title": "T", "dependencies": [{"depends_on_id": "closed", "type": "parent-child"}, {"depends_on_id": "x"}]}`).OK()
	holding(c, agent)
	items := c.Get(inbox).Has("items.#.beadId", []string{"x"}, "items.0.holdsWork", true)
	mentions(t, items, "items.0.commands.0", "heddle dep remove")

	c.Delete(path("y") + "/dependencies/x").OK()
	agent.Begin("y")
	c.Get(inbox).Has("items", []any{})
}

func TestABeadThatIsUnderWayWithNobodyIsInTheInbox(t *testing.T) {
	c := start(t, one, "")
	agent := c.Agent("host", 1)
	c.Post(project+"/import", `{"id": "left", "title": "T", "status": "in_progress"}
		{"id": "taken", "title": "T", "status": "in_progress", "assignee": "kim"}
		{"id": "review", "title": "T", "status": "hooked"}
		{"id": "a", "title": "T", "dependencies": [{"depends_on_id": "left"}]}
		{"id": "b", "title": "T", "dependencies": [{"depends_on_id": "taken"}]}`).OK()
	items := c.Get(inbox).Has("items.#.beadId", []string{"left", "review"}, "items.0.kind", "stuck", "items.0.holdsWork", true, "items.1.holdsWork", nil)
	mentions(t, items, "items.0.detail", "no assignee", "a waits")
	mentions(t, items, "items.0.commands.0", "heddle update left --status open")

	c.Patch(path("left"), `{"status": "open"}`).OK()
	c.Patch(path("review"), `{"assignee": "kim"}`).OK()
	agent.Begin("left")
	c.Get(inbox).Has("items", []any{})
}

func TestAnEpicWithNoChildrenIsInTheInboxWhileWorkWaitsForIt(t *testing.T) {
	c := start(t, one, "", anEpic("empty"), anEpic("idea"), task("z", `"dependsOn": ["empty"]`))
	c.Agent("host", 1)
	items := c.Get(inbox).Has("items.#.beadId", []string{"empty"}, "items.0.holdsWork", true)
	mentions(t, items, "items.0.detail", "no open child", "z waits")

	c.Post(project+"/beads", task("a", `"parent": "empty"`)).OK()
	c.Get(inbox).Has("items", []any{})
}

func TestAnImportedEpicThatTheValidatorCouldJudgeIsInTheInbox(t *testing.T) {
	c := start(t, one, "")
	c.Agent("host", 1)
	c.Put(project, `{"workers": {"default": {"command": ["work"]}}, "epicValidation": {"worker": "default"}}`).OK()
	c.Post(project+"/import", `{"id": "e", "title": "T", "issue_type": "epic"}
		{"id": "a", "title": "T", "status": "closed", "dependencies": [{"depends_on_id": "e", "type": "parent-child"}]}`).OK()
	mentions(t, c.Get(inbox).Has("items.#.beadId", []string{"e"}, "items.0.holdsWork", nil), "items.0.commands.0", "heddle epic validate e")

	c.Post(project+"/epics/e/validate", nil).OK()
	c.Get(inbox).Has("items", []any{})
}

func TestWorkIsInTheInboxWhilePeersThatNothingStopsKeepItsSlots(t *testing.T) {
	const join = `{action: join, count: %d, parallel: true, peer: {command: [serve]}}`
	for name, phases := range map[string][]string{
		"of a stuck run":      {fmt.Sprintf(join, 3), "{action: stop-all}"},
		"of a run that ended": {fmt.Sprintf(join, 2)},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, one, "")
			c.Agent("host", 2).Work(controllertest.Linger)
			run := c.Run(phases...)
			c.Await(run, "groups.0.reserved", 2)
			plan(c, task("a"))

			c.Await(inbox, "items.#.beadId", []string{"a"}, "items.0.holdsWork", true, "items.0.commands.0", "heddle runs stop 1")
			mentions(t, why(c, "a", "agents_full", "slots_kept"), "obstacles.1.detail", "run 1")
			c.Get(project+"/progress").Has("stalled", true)

			c.Post(run+"/stop", nil).OK()
			c.Await(path("a"), "status", "in_progress")
			c.Get(inbox).Has("items", []any{})
		})
	}
}

func TestWorkIsNotInTheInboxWhileARunThatWillStopKeepsItsSlots(t *testing.T) {
	c := start(t, one, "")
	c.Agent("host", 1).Work(controllertest.Linger)
	c.Await(c.Run(`{action: join, count: 1, peer: {command: [serve]}}`, "{action: wait, duration: 1h}", "{action: stop-all}"), "groups.0.reserved", 1)
	plan(c, task("a"))
	why(c, "a", "agents_full")
	c.Get(project+"/progress").Has("stalled", nil)
	c.Get("/inbox").Has("items", []any{})
}

func TestALostWorkerKeepsItsResourceUntilItsAgentIsForgotten(t *testing.T) {
	c := start(t, impatient, "", labelled("deploy", "res:prod"))
	lost := c.Agent("lost", 1)
	lost.Begin("deploy")
	c.Agent("other", 1).Work(controllertest.Linger)

	c.Await(path("deploy"), "status", "open")
	mentions(t, why(c, "deploy", "resource_held"), "obstacles.0.detail", "agent lost")
	item := c.Get("/inbox").Has("items.#.agentId", []string{"lost"}, "items.0.beadId", "deploy", "items.0.holdsWork", true)
	mentions(t, item, "items.0.detail", "prod")
	mentions(t, item, "items.0.commands.0", "heddle agents forget lost")
	c.Get(project+"/progress").Has("stalled", true)
	c.Get("/peers?agent=other").Has("items.#", 0)

	c.Delete("/agents/lost").OK()
	c.Await("/peers?agent=other", "items.#.beadId", []string{"deploy"})
	c.Get("/inbox").Has("items", []any{})
}

func TestWorkWaitsOnALostResourceInWhateverCaseItsLabelIs(t *testing.T) {
	c := start(t, impatient, "", labelled("deploy", "Res:prod"))
	c.Agent("lost", 1).Begin("deploy")
	c.Agent("other", 1).Work(controllertest.Linger)

	c.Await(path("deploy"), "status", "open")
	c.Get("/inbox").Has("items.#.agentId", []string{"lost"}, "items.0.holdsWork", true)
}

func TestAnAgentThatGoesOfflineIsAnEventAndInTheInboxUntilItReturns(t *testing.T) {
	c := start(t, impatient, "")
	agent := c.Agent("only", 1)
	agent.Sync()
	c.Await("/events", `items.#(kind=="agent.offline")#.agentId`, []string{"only"})
	c.Get("/inbox").Has("items.#.agentId", []string{"only"})
	c.Get(inbox).Has("items.#", 0)
	c.Get(inbox+"&withAgents=true").Has("items.#", 1)
	c.Post("/inbox/dismiss", `{"ids": ["agent:only:offline"]}`).Refused(http.StatusConflict, "not_ended")

	agent.Work(controllertest.Linger)
	c.Await("/inbox", "items", []any{})
	c.Get("/events").Has(`items.#(kind%"agent.o*")#.kind`, []string{"agent.offline", "agent.online"})
}

func TestWorkThatNoAgentCanRunIsAnEventAndInTheInbox(t *testing.T) {
	c := start(t, impatient, "")
	c.Put(project, `{"workers": {"default": {"command": ["train"], "agentLabels": ["gpu"]}}, "dispatch": {"enabled": true}}`).OK()
	c.Agent("cpu", 1).Work(controllertest.Linger)
	plan(c, task("a"), task("b"))
	c.Post(project+"/beads", labelled("c", "worker:typo")).OK()

	items := c.Await(inbox, "items.#.beadId", []string{"a", "c"})
	mentions(t, items, "items.0.detail", "the label gpu")
	mentions(t, items, "items.1.detail", `no worker "typo"`)
	c.Await("/events?project=p", `items.#(kind=="bead.unplaceable")#.beadId`, []string{"a", "c"})

	c.Agent("gpu", 1, func(r *client.Registration) { r.Labels = []string{"gpu"} }).Work(controllertest.Linger)
	c.Await(inbox, "items.#.beadId", []string{"c"})
}

func TestAPeerThatCannotBeRemovedIsAnEventAndInTheInbox(t *testing.T) {
	c := start(t, one, "", task("a"))
	agent := c.Agent("host", 1)
	a := agent.Begin("a")
	for range 2 {
		agent.Seq++
		c.Post("/agents/host/sync", map[string]any{"instance": agent.Instance, "seq": agent.Seq, "peers": []map[string]any{
			{"id": a.ID, "state": "exited", "exitCode": 0, "removalError": "device or resource busy"},
		}}).OK()
	}
	mentions(t, c.Await(inbox, "items.#.agentId", []string{"host"}), "items.0.detail", "device or resource busy")
	c.Get("/events?project=p").Has(`items.#(kind=="peer.unremovable")#.beadId`, []string{"a"})
	c.Await(project+"/progress", "done", 1, "stalled", true)

	agent.Sync(a.Exit(0))
	c.Get("/inbox").Has("items", []any{})
}

func TestAHostsTroubleIsInTheInboxUntilItClears(t *testing.T) {
	c := start(t, one, "")
	agent := c.Agent("host", 1)
	if _, err := agent.Send(t.Context(), client.Report{Unfit: map[string]string{"docker": "the engine does not answer"}}); err != nil {
		t.Fatal(err)
	}
	mentions(t, c.Get("/inbox").Has("items.#.agentId", []string{"host"}), "items.0.detail", "the engine does not answer")
	agent.Sync()
	c.Get("/inbox").Has("items", []any{})

	plan(c, task("a"))
	for range 3 {
		p := agent.AwaitCount(1)[0]
		agent.Sync(p.Fault(client.FaultHost, "invalid log driver"))
	}
	mentions(t, c.Get("/inbox"), `items.#(agentId=="host").detail`, "invalid log driver")
	c.Post("/inbox/dismiss", nil).Has("items.#.agentId", []string{"host"})
	agent.Begin("a")
	c.Get("/inbox").Has("items", []any{})
	c.Get("/events").Has(`items.#(kind%"agent.*fit")#.kind`, []string{"agent.unfit", "agent.fit"})
}

func TestTheInboxIsPagedAndATokenSeesOnlyItsProject(t *testing.T) {
	c := start(t, one, `"maxAttempts": 1`, tasks("t", 3)...)
	c.Put("/projects/other", `{}`).OK()
	c.Agent("host", 1).Work(expiredLogin)
	c.Await(project+"/progress", "failed", 3)

	first := c.Get("/inbox?limit=2").Has("total", 3, "items.#.beadId", []string{"t0", "t1"})
	c.Get("/inbox?limit=2&after="+first.Get("next").String()).Has("items.#.beadId", []string{"t2"}, "next", nil)
	c.Get(inbox+"&only=t1").Has(`items.#(holdsWork==true)#.beadId`, []string{"t1"})
	outsider := c.Grant(`{"role": "member", "project": "other"}`)
	outsider.Get("/inbox").Has("total", 0)
	outsider.Get(inbox).Is(http.StatusForbidden)
	c.Get("/inbox?project=nowhere").Refused(http.StatusNotFound, "project_not_found")

	c.Post(path("t0")+"/cancel", nil).OK()
	c.Get(inbox).Has("items.#.beadId", []string{"t1", "t2"})
}

func TestAnItemHoldsAFamilysWorkOnlyIfThatWorkWaitsOnIt(t *testing.T) {
	c := start(t, one, `"maxAttempts": 1`, task("fails"), task("between", `"dependsOn": ["fails"]`), task("far", `"dependsOn": ["between"]`),
		task("assigned", `"dependsOn": ["fails"], "assignee": "kim"`), task("apart", `"assignee": "kim"`),
		anEpic("empty"), anEpic("e", `"dependsOn": ["empty"]`), task("nested", `"parent": "e"`),
		anEpic("shelved", `"labels": ["no-dispatch"]`), task("aside", `"parent": "shelved", "dependsOn": ["fails"]`))
	c.Agent("host", 1).Work(expiredLogin)
	c.Await(project+"/progress", "failed", 1)
	c.Post(project+"/beads", task("child", `"parent": "fails"`)).OK()
	c.Post(project+"/import", `{"id": "unattended", "title": "T", "status": "in_progress"}
		{"id": "next", "title": "T", "dependencies": [{"depends_on_id": "unattended"}]}
		{"id": "orphan", "title": "T", "issue_type": "epic", "dependencies": [{"depends_on_id": "gone"}]}
		{"id": "stranded", "title": "T", "dependencies": [{"depends_on_id": "orphan", "type": "parent-child"}]}
		{"id": "done", "title": "T", "status": "closed", "dependencies": [{"depends_on_id": "fails"}]}
		{"id": "forced", "title": "T", "status": "closed", "issue_type": "epic"}
		{"id": "leftover", "title": "T", "dependencies": [{"depends_on_id": "forced", "type": "parent-child"}, {"depends_on_id": "gone"}]}
		{"id": "gate", "title": "T", "dependencies": [{"depends_on_id": "forced", "type": "waits-for", "metadata": "{\"gate\":\"any-children\"}"}]}
		{"id": "past", "title": "T", "dependencies": [{"depends_on_id": "forced"}, {"depends_on_id": "apart"}]}`).OK()

	for only, holders := range map[string][]string{
		"between": {"fails"}, "far": {"fails"}, "child": {"fails"}, "nested": {"empty"}, "next": {"unattended"}, "stranded": {"orphan"},
		"gate": {"leftover"}, "assigned": {}, "apart": {}, "aside": {}, "done": {}, "past": {},
	} {
		t.Run(only, func(t *testing.T) {
			got := c.Get(inbox + "&only=" + only).Get(`items.#(holdsWork==true)#.beadId`).Array()
			if fmt.Sprint(got) != fmt.Sprint(holders) {
				t.Errorf("it is held by %v, want %v", got, holders)
			}
		})
	}
}

func TestProgressIsStalledOnlyIfNeitherTheClockNorAFreedSlotWillHelp(t *testing.T) {
	c := start(t, one, "")
	c.Put(project, `{"workers": {"default": {"command": ["work"]}, "gpu": {"command": ["train"], "agentLabels": ["gpu"]}},
		"dispatch": {"enabled": true, "retryDelay": "1h"}}`).OK()
	agent := c.Agent("host", 1)
	plan(c, task("a"), task("b"), labelled("unfit", "worker:gpu"))
	progress := project + "/progress"

	a := agent.Begin("a")
	c.Post(project+"/pause", `{}`).OK()
	c.Get(progress).Has("stalled", nil)
	agent.Sync(a.Exit(1))
	c.Await(progress, "stalled", true)
	c.Post(project+"/pause", map[string]string{"until": in(time.Hour)}).OK()
	c.Get(progress).Has("stalled", nil)

	c.Post(project+"/resume", nil).OK()
	agent.Sync(agent.Begin("b").Exit(0))
	c.Await(progress, "done", 1, "retrying", 1).Has("stalled", nil)
	c.Post(path("a")+"/close", nil).OK()
	c.Get(progress).Has("stalled", true, "obstacles.#.code", []string{"no_matching_agent"})
}

func TestATokenOrAReportFromBeforeTheDatabaseWasSetBackPassesForNoNewPeer(t *testing.T) {
	c := start(t, one, "", task("old"))
	agent := c.Agent("host", 1)
	old := agent.Begin("old")
	nonce := c.Post("/agents/host/sync", client.Report{Instance: agent.Instance, Seq: agent.Seq + 1}).Get("peers.0.nonce").String()
	agent.Seq++
	// A fail-over to a standby that lags leaves no sign in the database.
	testkit.Must(connect(t, c).Exec(t.Context(), "DELETE FROM peers; DELETE FROM bead_states; DELETE FROM bead_details; DELETE FROM queue; UPDATE agents SET occupied = 0; ALTER SEQUENCE peers_id_seq RESTART"))
	plan(c, task("new"))
	if p := agent.Begin("new"); p.ID != old.ID {
		t.Fatalf("peer %s does not have the id of peer %s", p.ID, old.ID)
	}

	c.As(old.Spec.Token).Get("/bead-file").Is(http.StatusUnauthorized)
	c.Post("/agents/host/sync", map[string]any{"instance": agent.Instance, "seq": agent.Seq + 1, "peers": []map[string]any{
		{"id": old.ID, "nonce": nonce, "state": "removed", "exitCode": 0},
	}}).Has("peers.#.state", []string{"running"})
}
