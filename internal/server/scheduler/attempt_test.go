package scheduler_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// startWaiting is start for a project whose retries wait.
func startWaiting(t *testing.T, retryDelay string, beads ...string) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, one)
	c.Put(project, fmt.Sprintf(`{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "retryDelay": %q}}`, retryDelay)).OK()
	plan(c, beads...)
	return c
}

func printing(r client.PeerReport, output string) client.PeerReport {
	r.Log = []byte(output)
	return r
}

func TestARetryWaitsLongerEachTimeAndIsToldWhatWentWrong(t *testing.T) {
	c := startWaiting(t, "300ms", task("a"))
	agent := c.Agent("host", 8)

	agent.Sync(printing(agent.Begin("a").Exit(3), "no such file\n"))
	second := agent.Begin("a")
	c.As(second.Spec.Token).Get("/bead-file").Has("attempt", 2, "lastFailure.exitCode", 3, "lastFailure.logTail", "no such file\n")
	agent.Sync(second.Fault(client.FaultTimeout, "timed out after 1m"))
	agent.Sync(agent.Begin("a").Exit(0))
	c.Await(path("a"), "status", "closed", "attempts", 3, "failure", nil)

	peers := c.Get("/peers?project=p&bead=a").Has("items.#.attempt", []int{1, 2, 3}, "items.#.agentId", slices.Repeat([]string{"host"}, 3),
		"items.#.outcome", []string{"failed", "timed-out", "succeeded"}).Get("items").Array()
	for i, least := range []time.Duration{300 * time.Millisecond, 600 * time.Millisecond} {
		if waited := peers[i+1].Get("reservedAt").Time().Sub(peers[i].Get("exitedAt").Time()); waited < least {
			t.Errorf("attempt %d began %s after the last, and not %s", i+2, waited, least)
		}
	}
	if logs := c.Get("/peers/" + peers[0].Get("id").String() + "/logs").OK().Body; logs != "no such file\n" {
		t.Errorf("the first attempt's log is now %q", logs)
	}
}

func TestExit75AsksForALaterTryAndSpendsNoAttempt(t *testing.T) {
	c := startWaiting(t, "1h", task("a"))
	agent := c.Agent("host", 8)
	for i := range 4 {
		p := agent.Begin("a")
		if attempt := p.Spec.Env["HEDDLE_ATTEMPT"]; attempt != fmt.Sprint(i+1) {
			t.Fatalf("this is attempt %s", attempt)
		}
		agent.Sync(p.Exit(75))
		why(c, "a", "retry_wait")
		holding(c, agent)
		c.Get(project+"/progress").Has("retrying", 1, "settled", false)
		c.Post(path("a")+"/retry", nil).Has("attempts", 0)
	}
}

func TestABeadThatFailsForGoodHoldsItsDependentsUntilARetrySucceeds(t *testing.T) {
	c := start(t, one, `"maxAttempts": 2`, task("a"), task("b", `"dependsOn": ["a"]`), task("c", `"dependsOn": ["b"]`))
	agent := c.Agent("host", 8)
	agent.Sync(agent.Begin("a").Exit(1))
	agent.Sync(agent.Begin("a").Exit(2))

	c.Await(path("a"), "status", "blocked", "attempts", 2, "failure", "exit code 2")
	holding(c, agent)
	mentions(t, why(c, "c", "blocked", "blocked", "failed"), "obstacles.2.detail", "a failed", "exit code 2")
	c.Get(project+"/progress").Has("failed", 1, "waiting", 2, "settled", true)

	c.Post(path("a")+"/retry", nil).Has("status", "open", "attempts", 0)
	again := agent.Begin("a")
	c.As(again.Spec.Token).Get("/bead-file").Has("attempt", 3, "lastFailure.cause", "exit code 2")
	agent.Sync(again.Exit(0))
	holding(c, agent, "b")
}

func TestFiveDifferentBeadsFailingInARowPauseTheProject(t *testing.T) {
	c := start(t, one, `"maxAttempts": 1, "width": 1`, tasks("t", 11)...)
	agent := c.Agent("host", 8)
	for i, code := range []int{1, 1, 1, 1, 0, 1, 1, 1, 1, 9} {
		agent.Sync(agent.Begin(fmt.Sprint("t", i)).Exit(code))
	}

	mentions(t, c.Await(project, "pause.fault", true), "pause.reason", "5 different beads", "t5, t6, t7, t8, t9", "exit code 9")
	holding(c, agent)
	why(c, "t10", "paused")

	c.Post(project+"/retry", nil).Has("ids.#", 9)
	agent.Work(controllertest.Succeed)
	c.Await(project+"/progress", "done", 11)
}

func TestAResultFilesFollowUpsAndPassesOutputWithTheClose(t *testing.T) {
	c := start(t, one, "", anEpic("e", `"labels": ["no-validate"]`), task("a", `"parent": "e"`), task("b", `"dependsOn": ["a"]`))
	agent := c.Agent("host", 8)
	a := agent.Begin("a")
	result := a.Result(`{"reason": "done", "output": [1, 2], "followUps": [
		{"id": "found", "title": "Found", "type": "bug", "priority": 1}, {"id": "rest", "title": "The rest", "parent": "e", "dependsOn": ["found"]}]}`)
	agent.Sync(result)
	agent.Sync(result) // as after a lost reply

	c.Await(path("a"), "status", "closed", "closeReason", "done")
	c.Get(project+"/beads").Has("items.#.id", []string{"a", "b", "e", "found", "rest"})
	c.Get(path("found")).Has("type", "bug", "dependencies.#.type", []string{"discovered-from"}, "dependencies.0.id", "a")
	c.Get(path("e")).Has("status", "open")
	holding(c, agent, "found", "b")
	c.As(agent.Begin("b").Spec.Token).Get("/bead-file").Has("results.0.id", "a", "results.0.output", []int{1, 2})
}

func TestAFailedAttemptsResultFilesNothing(t *testing.T) {
	c := start(t, one, `"maxAttempts": 1`, task("a"))
	agent := c.Agent("host", 8)
	failed := agent.Begin("a").Result(`{"followUps": [{"title": "Of a failed attempt"}]}`)
	failed.ExitCode = new(1)
	agent.Sync(failed)
	c.Await(project+"/progress", "failed", 1, "total", 1)
}

func TestNulAndInvalidUTF8FromAWorkerAreStored(t *testing.T) {
	c := start(t, one, `"maxAttempts": 2`, task("a"))
	agent := c.Agent("host", 8)
	const printed = "a\x00b\xff\xfe\n"
	first := agent.Begin("a")
	failed := printing(first.Exit(1), printed)
	failed.Error = "c\x00d"
	agent.Sync(failed)

	second := agent.Begin("a")
	c.As(second.Spec.Token).Get("/bead-file").Has("lastFailure.logTail", "a\uFFFDb\uFFFD\n")
	agent.Sync(second.Result("{\"reason\": \"e\\u0000f\xff\", \"output\": \"g\\u0000\", \"followUps\": [{\"id\": \"f\", \"title\": \"h\\u0000\"}]}"))
	c.Await(path("a"), "status", "closed", "closeReason", "e\uFFFDf\uFFFD", "output", "g\x00")
	c.Get(path("f")).Has("title", "h\uFFFD")
	if logs := c.Get("/peers/" + first.ID + "/logs").OK().Body; logs != printed {
		t.Errorf("its log is %q", logs)
	}
	c.Get("/agents/host").Has("state", "online")
	c.Post(project+"/beads", `{"title": "a\u0000b"}`).Is(http.StatusBadRequest)
}

func TestAChangeFromOutsideStopsTheBeadsPeer(t *testing.T) {
	c := start(t, one, "")
	agent := c.Agent("host", 8)
	for _, change := range []struct{ id, method, route, body, status string }{
		{"closed", http.MethodPost, "/close", `{"reason": "by hand"}`, "closed"},
		{"canceled", http.MethodPost, "/cancel", `{}`, "blocked"},
		{"deferred", http.MethodPatch, "", `{"status": "deferred"}`, "deferred"},
		{"put-off", http.MethodPatch, "", fmt.Sprintf(`{"deferUntil": %q}`, in(time.Hour)), "open"},
	} {
		plan(c, task(change.id))
		p := agent.Begin(change.id)
		c.Call(change.method, path(change.id)+change.route, change.body).Has("status", change.status, "peerId", nil)
		toldToStop(agent, p)
		c.As(p.Spec.Token).Patch(path(change.id), `{"notes": "late"}`).Refused(http.StatusConflict, "superseded")

		agent.Sync(p.Result(`{"reason": "late", "followUps": [{"title": "Late"}]}`))
		holding(c, agent)
		c.Get(path(change.id)).Has("status", change.status, "attempts", 0)
	}
	c.Get(path("closed")).Has("closeReason", "by hand")
	c.Get(project+"/progress").Has("total", 4)
}

func TestARetryStartsOnlyOnceTheLastPeerIsGone(t *testing.T) {
	c := start(t, one, "", task("a"))
	agent := c.Agent("host", 8)
	first := agent.Begin("a")
	agent.Sync(client.PeerReport{ID: first.ID, State: client.PeerStateExited, ExitCode: new(137), Fault: client.FaultTimeout})
	why(c, "a", "peer_leaving")
	holding(c, agent, "a")

	agent.Sync(first.Exit(137))
	agent.Begin("a")
	c.Get(path("a")).Has("attempts", 1)
}

func TestAWorkersOwnClaimAndCloseWaitForItsExit(t *testing.T) {
	c := start(t, one, "", task("a"), task("b", `"dependsOn": ["a"]`))
	agent := c.Agent("host", 8)
	first := agent.Begin("a")
	worker := c.As(first.Spec.Token)
	version := c.Get(path("a")).Get("version").Int()
	worker.Post(path("a")+"/claim", `{"assignee": "coder"}`).Has("assignee", "", "version", version)
	worker.Post(path("a")+"/close", `{"reason": "too soon"}`).Has("status", "in_progress")
	worker.Post(path("b")+"/close", `{"force": true}`).Is(http.StatusForbidden)
	c.Post(path("a")+"/claim", `{"assignee": "someone"}`).Refused(http.StatusConflict, "claimed", "peer "+first.ID)
	holding(c, agent, "a")

	agent.Sync(first.Exit(1)) // its push failed
	second := agent.Begin("a")
	worker.Get(path("a")).Is(http.StatusUnauthorized)
	c.Get(path("a")).Has("closeReason", nil)
	c.As(second.Spec.Token).Post(path("a")+"/close", `{"reason": "pushed"}`).OK()
	agent.Sync(second.Exit(0))
	c.Await(path("a"), "status", "closed", "closeReason", "pushed")
}

func TestAWorkerCanSetItsBeadAside(t *testing.T) {
	c := start(t, one, "", task("blocked"), task("deferred"))
	agent := c.Agent("host", 8)
	for _, status := range []string{"blocked", "deferred"} {
		p := agent.Begin(status)
		c.As(p.Spec.Token).Patch(path(status), map[string]string{"status": status}).OK()
		c.Get("/peers/"+p.ID).Has("desired", "run")
		agent.Sync(p.Result(`{"reason": "needs a decision"}`))
		c.Await(path(status), "status", status, "peerId", nil, "attempts", 0)
		mentions(t, c.Get("/events?project=p&bead="+status), "items.@reverse.0.detail", "needs a decision")
	}
	holding(c, agent)
}

func TestAnEdgeAddedLaterDoesNotStopAnAttempt(t *testing.T) {
	c := start(t, one, "", task("a"), labelled("gate", "no-dispatch"))
	agent := c.Agent("host", 8)
	a := agent.Begin("a")
	c.Put(path("a")+"/dependencies/gate", `{"type": "blocks"}`).OK()
	c.Get("/peers/"+a.ID).Has("desired", "run")
	c.Post(path("gate")+"/close", nil).OK()
	agent.Sync(a.Exit(0))
	c.Await(path("a"), "status", "closed")
}

// beforeSettling has the bead a succeed, and makes a request that gets the project's lock before that result is settled.
func beforeSettling(t *testing.T, request func(c *controllertest.Cluster) *controllertest.Reply) (*controllertest.Cluster, *controllertest.Reply) {
	t.Helper()
	c := start(t, controllertest.Options{}, "", task("a"))
	agent := c.Agent("host", 1)
	a := agent.Begin("a")
	conn := connect(t, c)
	testkit.Must(conn.Exec(t.Context(), "BEGIN; SELECT FROM projects FOR UPDATE")) // Settling skips a project that is locked, and a request waits.
	agent.Sync(a.Result(`{"output": 7, "followUps": [{"id": "more", "title": "More"}]}`))
	c.Get(path("a")).Has("status", "in_progress")
	replies := make(chan *controllertest.Reply)
	go func() { replies <- request(c) }()
	testkit.Eventually(t, func() error {
		return conn.QueryRow(t.Context(), "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))").Scan()
	})
	testkit.Must(conn.Exec(t.Context(), "ROLLBACK"))
	return c, <-replies
}

func TestASuccessThatAwaitsSettlingIsNotUndoneByAChangeToItsBead(t *testing.T) {
	c, reply := beforeSettling(t, func(c *controllertest.Cluster) *controllertest.Reply { return c.Post(path("a")+"/cancel", nil) })
	reply.Refused(http.StatusConflict, "not_running", "closed")
	c.Post(path("a")+"/close", `{"reason": "by hand"}`).Has("status", "closed", "output", 7, "closeReason", nil)
}

func TestASuccessThatAwaitsSettlingIsNotUndoneByANewBlocker(t *testing.T) {
	c, reply := beforeSettling(t, func(c *controllertest.Cluster) *controllertest.Reply {
		return c.Post(project+"/beads", `{"title": "Too late", "blocks": ["a"]}`)
	})
	reply.OK()
	c.Await(path("a"), "status", "closed", "output", 7)
}

func TestASuccessThatAwaitsSettlingKeepsItsFollowUpsWhenItsBeadIsDeleted(t *testing.T) {
	c, reply := beforeSettling(t, func(c *controllertest.Cluster) *controllertest.Reply { return c.Delete(path("a")) })
	reply.OK()
	c.Get(path("more")).OK()
}
