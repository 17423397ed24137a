package scheduler_test

import (
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// retriesAreDue ends the beads' own waits, and keeps their order.
func retriesAreDue(t *testing.T, c *controllertest.Cluster) {
	t.Helper()
	testkit.Must(connect(t, c).Exec(t.Context(), `WITH beads AS (UPDATE bead_states SET retry_at = retry_at - interval '1 day')
		UPDATE queue SET retry_at = retry_at - interval '1 day'`))
}

func TestACodersRateLimitHoldsItsWorkerOnEveryHostUntilTheReset(t *testing.T) {
	c := startCoders(t, "", task("a"), task("b"), task("c"), task("d"), labelled("other", "worker:other"))
	east := c.Agent("east", 1, hasCoders)
	reset := time.Now().Add(3 * time.Hour).UTC().Truncate(time.Second)
	east.Sync(coding(east.Begin("a"), 1, client.CoderReport{Failure: "rate-limit", Message: "You've hit your limit", RetryAt: reset}))
	east.Sync(east.Begin("other").Exit(0))
	west := c.Agent("west", 8, hasCoders)
	holding(c, west)

	mentions(t, why(c, "b", "rate_limited"), "obstacles.0.detail", reset.Format(time.RFC3339), "You've hit your limit")
	c.Get(path("a")).Has("status", "open", "attempts", 0)
	c.Get(project+"/progress").Has("stalled", nil, "settled", false, "obstacles.#.code", []string{"rate_limited"})
	c.Get(inbox).Has("items.#.commands.0", []string{"heddle resume --project p"}, "items.0.holdsWork", nil)

	retriesAreDue(t, c)
	c.Put("/agents/east/enabled", `{"enabled": false}`).OK()
	c.Post(project+"/resume", nil).OK()
	probe := west.Begin("b")
	holding(c, west, "b")
	mentions(t, why(c, "c", "rate_limited"), "obstacles.0.detail", "recovering")
	west.Sync(coding(probe, 0, client.CoderReport{}))
	holding(c, west, "a", "c")
}

func TestAHoldEndsByItself(t *testing.T) {
	c := startCoders(t, "", task("a"))
	agent := c.Agent("host", 1, hasCoders)
	p := agent.Begin("a")
	reset := time.Now().Add(2 * time.Second)
	agent.Sync(coding(p, 1, client.CoderReport{Failure: "rate-limit", RetryAt: reset}))
	if began := c.Get("/peers/" + agent.Begin("a").ID).Get("reservedAt").Time(); began.Before(reset) {
		t.Errorf("it started again at %s, before the reset at %s", began, reset)
	}
}

func TestBeadsThatOnlyPollDoNotStarveTheRest(t *testing.T) {
	c := start(t, two, "", append(tasks("poll", 3, `"priority": 0`), task("a", `"labels": ["fp:x"]`), task("b", `"labels": ["fp:x"]`))...)
	later := `{"retryAt": "` + in(10*time.Minute) + `"}`
	agent := c.Agent("host", 1)
	for _, id := range []string{"poll0", "poll1", "poll2"} {
		agent.Sync(exitWith(agent.Begin(id), 75, later))
	}
	mentions(t, why(c, "a", "rate_limited"), "obstacles.0.detail", "poll0, poll1", "exit 75")
	c.Put("/agents/host/capacity", `{"capacity": 5}`).OK()
	holding(c, agent)

	retriesAreDue(t, c)
	c.Post(project+"/resume", nil).OK()
	agent.Sync(exitWith(agent.Begin("a"), 75, `{"retryAt": "`+in(20*time.Minute)+`"}`))
	why(c, "b", "rate_limited")
	c.Post(project+"/resume", nil).OK()
	probe := agent.Begin("b")
	holding(c, agent, "b")
	agent.Sync(probe.Exit(0))
	holding(c, agent, "poll0", "poll1")
	c.Get(path("poll0")).Has("attempts", 0)
}

func TestAnExit75IsTriedAgainWhenItAsksToBe(t *testing.T) {
	c := start(t, one, "", task("a"))
	agent := c.Agent("host", 1)
	agent.Sync(exitWith(agent.Begin("a"), 75, `{"retryAt": "2090-01-02T04:00:00+01:00"}`))
	mentions(t, why(c, "a", "retry_wait"), "obstacles.0.detail", "2090-01-02T03:00:00Z")
}

func TestARefusedLoginIsItsHostsFaultAndNotTheBeads(t *testing.T) {
	c := startCoders(t, "", task("a"), task("b"))
	refused := client.CoderReport{Failure: "login", Message: "Invalid API key"}
	east := c.Agent("east", 1, hasCoders)
	east.Sync(coding(east.Begin("a"), 1, refused))
	west := c.Agent("west", 1, hasCoders)
	p := west.Begin("a")
	c.Put("/projects/idle", `{"workers": {"default": {"coder": "claude"}}}`).OK()
	c.Get("/inbox").Has("items.#.agentId", []string{"east"}, "items.0.holdsWork", nil)
	west.Sync(coding(p, 1, refused))

	why(c, "a", "login_refused")
	items := c.Get(inbox).Has("items.#.kind", []string{"stuck"}, "items.0.holdsWork", true)
	mentions(t, items, "items.0.detail", "east, west", "Invalid API key")
	c.Get(project+"/progress").Has("stalled", true)
	c.Get(path("a")).Has("status", "open", "attempts", 0)

	c.Post("/inbox/dismiss", `{}`).Has("items.#", 1)
	c.Pass()
	holding(c, west, "a", "b")
	c.Get(inbox).Has("items", []any{})
}

func TestACoderThatTimesOutWhileItWaitsForARateLimitSpendsNoAttempt(t *testing.T) {
	c := startCoders(t, "", task("a"), task("b"))
	agent := c.Agent("host", 1, hasCoders)
	silent := agent.Begin("a").Fault(client.FaultTimeout, "it printed nothing")
	silent.Coder = &client.CoderReport{Failure: "rate-limit", RetryAt: time.Now().Add(time.Hour)}
	agent.Sync(silent)
	why(c, "b", "rate_limited")
	c.Get(path("a")).Has("attempts", 0)
}

func TestAProvidersOutageHoldsTheWorkerAndDoesNotPauseTheProject(t *testing.T) {
	c := startCoders(t, "", tasks("t", 7)...)
	agent := c.Agent("host", 6, hasCoders)
	var failed []client.PeerReport
	for _, p := range agent.AwaitCount(6) {
		failed = append(failed, coding(p, 0, client.CoderReport{Failure: "outage", Message: "API Error: 500"}))
	}
	agent.Sync(failed...)
	c.Await(path("t5"), "attempts", 1, "status", "open")
	mentions(t, c.Get("/events?project=p"), `items.#(kind=="worker.held").detail`, "API Error: 500")
	c.Get(project).Has("pause", nil)

	agent.Sync(coding(agent.Begin("t6"), 0, client.CoderReport{Failure: "outage", Message: "API Error: 500"}))
	mentions(t, why(c, "t6", "rate_limited"), `obstacles.#(code=="rate_limited").detail`, "t6 probed")
	c.Get(path("t6")).Has("attempts", 0, "status", "open")

	retriesAreDue(t, c)
	c.Post(project+"/resume", nil).OK()
	agent.Begin("t0") // The probe passes to another bead, or one that always meets an error would starve the rest.
}

func TestARetryAtThatIsNoTimeIsNamedInTheAttemptsEvent(t *testing.T) {
	c := startCoders(t, "", task("a"))
	agent := c.Agent("host", 1, hasCoders)
	report := agent.Begin("a").Result(`{"retryAt": "tomorrow"}`)
	report.ExitCode = new(75)
	agent.Sync(report)
	ended := c.Await("/events?project=p", `items.#(kind=="attempt.ended").beadId`, "a")
	mentions(t, ended, `items.#(kind=="attempt.ended").detail`, "a retryAt that is not a time")
}
