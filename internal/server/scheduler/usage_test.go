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

const usage = project + "/usage"

// exitWith reports an exit that leaves a result file.
func exitWith(p controllertest.Peer, code int, file string) client.PeerReport {
	report := p.Result(file)
	report.ExitCode = &code
	return report
}

func costing(p controllertest.Peer, code int, usd float64) client.PeerReport {
	return exitWith(p, code, fmt.Sprintf(`{"usage": {"costUsd": %v, "inputTokens": 100, "outputTokens": 10}}`, usd))
}

// coding reports a coder's exit.
func coding(p controllertest.Peer, code int, said client.CoderReport) client.PeerReport {
	report := p.Exit(code)
	report.Coder = &said
	return report
}

// startCoders is start with the workers default, which is Claude Code, and other, which is no coder. more is further settings.
func startCoders(t *testing.T, more string, beads ...string) *controllertest.Cluster {
	t.Helper()
	c := start(t, one, "")
	c.Put(project, `{"workers": {"default": {"coder": "claude"}, "other": {"command": ["work"]}}, "dispatch": {"enabled": true, "retryDelay": "0s"}`+comma(more)+`}`).OK()
	plan(c, beads...)
	return c
}

func hasCoders(r *client.Registration) {
	r.Features = append(r.Features, "coder:claude", "coder:codex")
}

func TestEveryAttemptThatRanIsCountedOnceHoweverItEnded(t *testing.T) {
	c := start(t, two, `"maxAttempts": 9`, task("a"), task("stopped"))
	agent := c.Agent("host", 2)
	stopped := agent.Begin("stopped")
	failed := costing(agent.Begin("a"), 1, 0.1)
	agent.Sync(failed)
	agent.Sync(failed)
	agent.Sync(exitWith(agent.Begin("a"), 0, `{"followUps": "none", "usage": {"costUsd": 0.2}}`))
	agent.Sync(costing(agent.Begin("a"), 75, 0.4))
	agent.Sync(costing(agent.Begin("a"), 0, 0.8))
	c.Post(path("stopped")+"/cancel", nil).OK()
	toldToStop(agent, stopped)
	agent.Sync(costing(stopped, 143, 1.6))

	c.Await(usage, "costUsd", 3.1, "attempts", 5, "inputTokens", 400, "outputTokens", 40, "unpriced", 0)
	c.Get(usage+"?bead=a").Has("costUsd", 1.5, "attempts", 4)
	c.Get(usage+"?bead=nobody").Refused(http.StatusNotFound, "bead_not_found")

	plan(c, task("unstarted"))
	agent.Sync(agent.AwaitCount(1)[0].Fault(client.FaultHost, "the disk is full"))
	c.Await(path("unstarted"), "status", "open")
	c.Get(usage).Has("attempts", 5)
}

func TestAUsageThatCannotBeReadFailsASuccessAndIsUnknown(t *testing.T) {
	c := start(t, one, `"maxAttempts": 1`, task("a"), task("b"))
	agent := c.Agent("host", 2)
	a, b := agent.Begin("a"), agent.Begin("b")
	agent.Sync(a.Result(`{"usage": {"cost_usd": 3}}`), b.Result(`{"usage": {"costUsd": -3}}`))
	mentions(t, c.Await(path("a"), "status", "blocked"), "failure", "cost_usd", "costUsd")
	mentions(t, c.Await(path("b"), "status", "blocked"), "failure", "usage.costUsd", "negative")
	c.Get(usage).Has("costUsd", 0, "unpriced", 2)
}

func TestALostCodersCostIsUnknownUntilItsHostReturns(t *testing.T) {
	c := start(t, controllertest.Options{OnlineWindow: 600 * time.Millisecond, LostAfter: 900 * time.Millisecond}, "")
	c.Put(project, `{"workers": {"default": {"coder": "claude"}}, "dispatch": {"enabled": true, "maxAttempts": 1}}`).OK()
	plan(c, task("a"))
	silent := c.Agent("silent", 1, hasCoders)
	p := silent.Begin("a")
	c.Agent("witness", 1).Work(controllertest.Linger)
	c.Await(usage, "attempts", 1, "unpriced", 1, "costUsd", 0)

	late := coding(p, 0, client.CoderReport{Answer: "Done", Usage: client.ReportedUsage{CostUsd: new(2.5)}})
	late.State = client.PeerStateExited
	silent.Sync(late)
	c.Await(usage, "attempts", 1, "unpriced", 0, "costUsd", 2.5)
	late.State = client.PeerStateRemoved
	silent.Sync(late)
	c.Pass()
	c.Get(usage).Has("attempts", 1, "costUsd", 2.5)
	c.Get(path("a")).Has("status", "blocked")
}

func TestAForgottenHostThatReturnsStillReportsItsCost(t *testing.T) {
	c := startCoders(t, "", task("a"))
	gone := c.Agent("host", 1, hasCoders)
	p := gone.Begin("a")
	c.Post(project+"/pause", nil).OK()
	c.Post("/agents/host/sync", client.Report{Instance: gone.Instance, Seq: gone.Seq + 1, Leaving: true}).OK()
	c.Delete("/agents/host").OK()
	c.Await(usage, "unpriced", 1)

	c.Agent("host", 1).Sync(coding(p, 130, client.CoderReport{Usage: client.ReportedUsage{CostUsd: new(2.5)}}))
	c.Await(usage, "attempts", 1, "unpriced", 0, "costUsd", 2.5)
	c.Get("/agents/host").Has("occupied", 0)
}

func TestUsageIsSummedByBeadEpicWorkerAndDay(t *testing.T) {
	c := start(t, one, "", anEpic("outer"), anEpic("inner", `"parent": "outer"`), task("a", `"parent": "outer"`),
		task("group", `"type": "feature", "parent": "inner"`), task("b", `"parent": "group"`), labelled("c", "worker:reviewer"))
	agent := c.Agent("host", 3)
	a, b, other := agent.Begin("a"), agent.Begin("b"), agent.Begin("c")
	agent.Sync(costing(a, 0, 1), costing(b, 0, 2), costing(other, 0, 4))
	c.Await(usage, "costUsd", 7)
	testkit.Must(connect(t, c).Exec(t.Context(), `UPDATE attempt_usage SET ended_at = CASE bead_id WHEN 'c' THEN '2020-01-01T23:59:59Z' ELSE '2020-01-02T00:00:00Z' END::timestamptz`))

	c.Get(usage+"?by=bead").Has("groups.#.key", []string{"c", "b", "a"}, "groups.0.title", "Do c")
	c.Get(usage+"?by=epic").Has("groups.#.key", []string{"", "inner", "outer"}, "groups.#.costUsd", []int{4, 2, 1})
	c.Get(usage+"?by=worker").Has("groups.#.key", []string{"reviewer", "default"}, "groups.#.attempts", []int{1, 2})
	c.Get(usage+"?by=day").Has("groups.#.key", []string{"2020-01-02", "2020-01-01"}, "groups.#.costUsd", []int{3, 4})
	c.Get(usage+"?bead=outer").Has("costUsd", 3)
	c.Get(usage+"?since=2020-01-02T00:00:00Z").Has("costUsd", 3)
}

func TestTokensGetTheirCostWhenTheirPriceIsSetAndKeepIt(t *testing.T) {
	c := start(t, one, "")
	const codex = `{"workers": {"default": {"coder": "codex", "model": "big"}}, "dispatch": {"enabled": true}`
	c.Put(project, codex+`, "budget": {"total": 5}}`).Refused(http.StatusBadRequest, "invalid", "budget", "prices.big")
	c.Put(project, codex+`, "prices": {"big": {"input": 2}}}`).Refused(http.StatusBadRequest, "invalid", "prices.big", "output")
	c.Put(project, codex+`}`).OK()
	plan(c, task("a"))
	agent := c.Agent("host", 1, hasCoders)
	tokens := client.ModelTokens{InputTokens: 2_000_000, CachedInputTokens: 1_000_000, OutputTokens: 100_000}
	agent.Sync(coding(agent.Begin("a"), 0, client.CoderReport{Usage: client.ReportedUsage{Models: []client.ModelTokens{tokens}}}))
	c.Await(usage, "attempts", 1, "unpriced", 1, "inputTokens", 2_000_000)

	c.Put(project, codex+`, "prices": {"big": {"input": 2, "cachedInput": 0.5, "output": 10}}}`).OK()
	c.Get(usage).Has("unpriced", 0, "costUsd", 3.5)
	c.Put(project, codex+`, "prices": {"big": {"input": 20, "output": 100}}}`).OK()
	c.Get(usage).Has("costUsd", 3.5)
}

func TestACodersErrorFailsAnExit0AndItsAnswerIsTheResultOfASuccess(t *testing.T) {
	c := startCoders(t, "", task("a"))
	agent := c.Agent("host", 1, hasCoders)
	first := agent.Begin("a")
	agent.Sync(coding(first, 0, client.CoderReport{Failure: "error", Message: "Prompt is too long"}))
	second := agent.Begin("a")
	mentions(t, c.Get("/peers/"+first.ID).Has("outcome", "failed"), "error", "Prompt is too long")
	agent.Sync(coding(second, 0, client.CoderReport{Answer: "Added the route"}))
	c.Await(path("a"), "status", "closed", "closeReason", "Added the route", "attempts", 2)
	c.Get(usage).Has("unpriced", 2)
}
