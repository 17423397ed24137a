package mcpserver_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

func TestAQuestionAndAFailureAreUnderstoodAndResolved(t *testing.T) {
	c, a := start(t, dispatching(`"budget": {"total": 10},`, "asks", "fails"))
	host := c.Agent("host", 4)
	asks, fails := host.Begin("asks"), host.Begin("fails")
	a.call("show", `{"id": "asks"}`).has("running.attempt", "1", "running.agent", "host", "running.peer", asks.ID)
	failure := fails.Exit(3)
	for i := range 120 {
		failure.Log = fmt.Appendf(failure.Log, "\x1b[31m0%%\rline %d\x1b[0m\r\n", i)
	}
	host.Sync(asks.Result(`{"question": "Which port?", "usage": {"costUsd": 0.25}}`), failure)
	c.Await("/inbox", "total", 2)

	a.call("inbox", `{}`).has(`items.#(kind=="question").beadId`, "asks", `items.#(kind=="question").detail`, "Which port?",
		`items.#(kind=="failed").beadId`, "fails", "elsewhere", "")
	a.call("inbox", `{"limit": 1}`).has("more", "1 more: call again with offset 1")
	a.call("show", `{"id": "asks"}`).has("hold", "question", "holdReason", "Which port?", "running", "")
	a.refused("approve", `{"id": "asks"}`, "heddle answer")
	a.call("agents", `{}`).has("items.0.id", "host", "items.0.state", "online", "items.0.capacity", "4")
	a.call("usage", `{"by": "bead"}`).has("costUsd", "0.25", "groups.0.key", "asks", "budgets.0.spent", "$0.25 of $10.00")
	a.call("usage", `{"id": "fails"}`).has("cost", "none reported")
	log := a.call("logs", `{"id": "fails"}`).has("exitCode", "3", "agent", "host", "more", "70 earlier lines: call again with offset 50").text
	if !strings.HasPrefix(log, "line 70\nline 71\n") || !strings.HasSuffix(log, "\nline 119") {
		t.Errorf("the tail is %q", log)
	}
	if earlier := a.call("logs", `{"id": "fails", "tail": 2, "offset": 118}`).has("more", "").text; earlier != "line 0\nline 1" {
		t.Errorf("the first lines are %q", earlier)
	}

	a.call("answer", `{"id": "asks", "text": "8080"}`).has("hold", "")
	a.call("retry", `{"id": "fails"}`).has("hold", "")
	a.call("inbox", `{}`).has("total", "0")
	c.Get(shop+"/beads/asks/comments").Has("items.@reverse.0.text", "8080")
}

func TestAChangeIsReadBeforeItIsApprovedAndOnlyThatChangeIsApproved(t *testing.T) {
	c, a := start(t, dispatching(landsOnApproval, "a"))
	host := c.GitAgent("lab", 4, gitsim.New(gitsim.Files{"README.md": "Shop"}))
	submit(c, host, "a", gitsim.Files{"a.txt": "first try"})
	first := a.call("inbox", `{}`).has("items.0.kind", "approval", "items.0.beadId", "a").get("items.0.change")
	if diff := a.call("diff", `{"id": "a"}`).has("change.id", first).text; !strings.Contains(diff, "+first try") {
		t.Errorf("the diff is %q", diff)
	}
	a.call("reject", `{"id": "a", "reason": "Say more"}`).has("change.state", "rejected")

	submit(c, host, "a", gitsim.Files{"a.txt": strings.Repeat("a longer second try\n", 3000)})
	a.refused("approve", `{"id": "a", "change": "`+first+`"}`, "change "+first)
	second := a.call("show", `{"id": "a"}`).has("change.state", "awaiting-approval").get("change.id")
	if got, want := a.readAll("diff", `"id": "a"`), c.Get(shop+"/changes/"+second+"/diff").Body; got != want || len(want) < 48_000 {
		t.Errorf("the pages have %d bytes, and the diff has %d", len(got), len(want))
	}
	a.call("approve", `{"id": "a", "change": `+second+`}`).has("change.approvedBy", "ann", "note", "")
	a.call("approve", `{"id": "a"}`).has("note", "It did not await approval, so nothing changed.")

	host.Gate("a", 0)
	awaitChange(c, host, "a", "landed")
	a.call("logs", `{"id": "a", "of": "gate"}`).has("exitCode", "0")
	a.refused("logs", `{"id": "a", "of": "review"}`, "no review yet")
}

func TestAnotherProjectsItemHasNoIDThatAToolWouldTake(t *testing.T) {
	c, a := start(t, twoBeads)
	c.Post("/projects/other/apply", dispatching("", "shop-walls")).OK()
	host := c.Agent("host", 1)
	host.Sync(host.Begin("shop-walls").Exit(1))
	c.Await("/inbox", "total", 1)

	a.call("inbox", `{}`).has("total", "0", "elsewhere", "1 about other projects or runs: call again with all")
	r := a.call("inbox", `{"all": true}`).has("items.0.project", "other", "items.0.beadId", "")
	if commands := r.get("items.0.commands"); !strings.Contains(commands, "heddle retry shop-walls --project other") {
		t.Errorf("the commands are %s", commands)
	}
}

func TestAWorkersTokenActsAsInBd(t *testing.T) {
	c, a := start(t, strings.Replace(dispatching("", "mine"), `["test"]`, `["test"], "secrets": ["DEPLOY_KEY"]`, 1))
	a.call("create", `{"id": "theirs", "title": "Theirs", "assignee": "bob"}`)
	worker := connect(t, c.URL(), c.Agent("host", 1).Begin("mine").Spec.Token)

	worker.call("update", `{"id": "mine", "claim": true, "comment": "Half done"}`)
	worker.call("show", `{"id": "mine"}`).has("comments.0.text", "Half done")
	worker.call("close", `{"id": "mine", "reason": "Done"}`).has("status", "in_progress", "note", "The reason is recorded. The bead closes when its worker exits 0.")
	worker.refused("close", `{"id": "theirs"}`, "worker")
	worker.refused("inbox", `{}`, "worker")
	held := worker.call("create", `{"title": "Test it", "labels": ["worker:tests"]}`).has("hold", "approval").get("id")
	worker.refused("approve", `{"id": "`+held+`"}`, "worker")
	worker.call("create", `{"title": "Choose a name", "labels": ["human"], "priority": 0}`).has("hold", "question", "status", "open")
	a.call("ready", `{}`).has("items.#.id", `["theirs"]`, "total", "1")

	a.call("approve", `{"id": "`+held+`"}`).has("hold", "", "note", "")
}

func TestRejectAndCloseNameTheBeadsThatTheyRelease(t *testing.T) {
	c, a := start(t, dispatching("", "bad"))
	for _, b := range []string{
		`"id": "mine", "assignee": "bob"`, `"id": "after", "dependsOn": ["bad"]`, `"id": "both", "dependsOn": ["bad", "mine"]`,
		`"id": "aside", "assignee": "bob", "discoveredFrom": "bad"`, `"id": "epic", "type": "epic", "labels": ["no-validate"]`,
		`"id": "last", "parent": "epic", "assignee": "bob"`, `"id": "next", "dependsOn": ["epic"]`,
	} {
		a.call("create", `{"title": "Do it", `+b+`}`)
	}
	host := c.Agent("host", 4)
	host.Sync(host.Begin("bad").Exit(1))
	c.Await("/inbox", "total", 1)

	a.call("reject", `{"id": "bad", "reason": "No"}`).has("released", `["after"]`)
	a.call("reject", `{"id": "bad", "reason": "No"}`).has("released", "")
	a.call("close", `{"id": "mine"}`).has("released", `["both"]`)
	a.call("close", `{"id": "last"}`).has("released", `["next"]`)
}

func TestWhatStaysBlockedIsNotSaidToBeReleased(t *testing.T) {
	c, a := start(t, `{"beads": [], "settings": {"workers": {"default": {"command": ["work"]}}, "planning": {"worker": "default"}}}`)
	host := c.Agent("host", 1)
	id := c.Post(shop+"/plans", `{"documents": [{"name": "a.md", "text": "Sell"}]}`).OK().Get("id").Str
	host.Sync(host.Begin(id).Result(`{"beads": [{"id": "api", "title": "API"}, {"id": "form", "title": "Form", "dependsOn": ["api"]}]}`))
	c.Await(shop+"/plans/"+id, "state", "awaiting-approval")
	a.call("create", `{"id": "mine", "title": "Mine", "dependsOn": ["form"]}`)

	a.call("reject", `{"id": "api", "reason": "No"}`).has("status", "closed", "released", "")
	a.call("reject", `{"id": "`+id+`", "reason": "No"}`).has("status", "closed", "released", "")
	a.call("show", `{"id": "mine"}`).has("blockedBy.0", "form")
}

func TestACloseSaysThatAChangeMayStillLandOnlyOnceItsPushHasBegun(t *testing.T) {
	c, a := start(t, dispatching(landsOnApproval, "early", "late"))
	remote := gitsim.New(gitsim.Files{"README.md": "Shop"})
	host := c.GitAgent("lab", 4, remote)
	submit(c, host, "early", gitsim.Files{"a.txt": "a"})
	submit(c, host, "late", gitsim.Files{"b.txt": "b"})
	const withdrawn = "its change was withdrawn: its bead was set to closed"
	a.call("close", `{"id": "early"}`).has("change.state", "withdrawn", "change.detail", withdrawn)

	a.call("approve", `{"id": "late"}`)
	host.Gate("late", 0)
	task, push := host.AwaitPush()
	a.call("close", `{"id": "late"}`).has("change.detail", withdrawn+"; its push had begun, so it may still land")
	host.FinishTask(task, remote.Run(push))
	a.call("show", `{"id": "late"}`).has("change.state", "landed")
}
