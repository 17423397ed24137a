package scheduler_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestOnlyTasksBugsAndChoresAreDispatched(t *testing.T) {
	var beads []string
	for _, kind := range []string{"epic", "feature", "decision", "merge-request", "task", "bug", "chore"} {
		beads = append(beads, task(kind, fmt.Sprintf(`"type": %q`, kind)))
	}
	c := start(t, one, "", append(beads,
		labelled("core", "refactor-core"), labelled("barred", "no-dispatch"), labelled("town", "gt:rig"),
		task("mine", `"assignee": "someone"`), task("outside", `"dependsOn": ["external:x"]`))...)

	holding(c, c.Agent("host", 20), "task", "bug", "chore")
	for _, id := range []string{"epic", "feature", "decision", "merge-request", "core", "barred", "town"} {
		why(c, id, "not_dispatched")
	}
	why(c, "mine", "assigned")
	why(c, "outside", "abandoned_dependency")
}

func TestBeadsStartByPriorityThenAgeEachWithItsWorker(t *testing.T) {
	c := start(t, one, "", task("old"), labelled("new", "worker:reviewer"), task("idle", `"priority": 4`), task("urgent", `"priority": 0`))
	c.Post(project+"/beads", labelled("stray", "worker:nobody")).OK()
	agent := c.Agent("host", 8)

	holding(c, agent, "urgent", "old", "new", "idle")
	if got := agent.Begin("new").Spec.Worker.Command; !slices.Equal(got, []string{"review"}) {
		t.Errorf("the bead for the reviewer runs %q", got)
	}
	why(c, "stray", "unknown_worker")
}

func TestRollingRefillsASlotAsSoonAsItFrees(t *testing.T) {
	c := start(t, one, `"width": 2`, tasks("t", 4)...)
	agent := c.Agent("host", 8)

	holding(c, agent, "t0", "t1")
	why(c, "t2", "width")
	agent.Sync(agent.Begin("t0").Exit(0))
	holding(c, agent, "t1", "t2")

	c.Patch(project+"/dispatch", `{"width": null}`).OK()
	holding(c, agent, "t1", "t2", "t3")
}

func TestAWaveWaitsForAllOfItsBatch(t *testing.T) {
	c := start(t, one, `"mode": "wave", "width": 2`, tasks("t", 5)...)
	agent := c.Agent("host", 8)

	agent.Sync(agent.Begin("t0").Exit(0))
	c.Await(path("t0"), "status", "closed")
	holding(c, agent, "t1")
	why(c, "t2", "wave")

	agent.Sync(agent.Begin("t1").Exit(0))
	holding(c, agent, "t2", "t3")
}

func TestAWaveIncludesWhatIsReleasedByAPeerThatEndsDuringAPass(t *testing.T) {
	c := start(t, one, `"mode": "wave"`, task("a"), task("b"), task("after-a", `"dependsOn": ["a"]`), task("after-b", `"dependsOn": ["b"]`))
	agent := c.Agent("host", 8)
	a, b := agent.Begin("a"), agent.Begin("b")

	// The pass that settles a waits for this lock, until b has ended too.
	conn := connect(t, c)
	testkit.Must(conn.Exec(t.Context(), "BEGIN; SELECT FROM bead_states WHERE id = 'a' FOR UPDATE"))
	report := func(p controllertest.Peer) {
		agent.Seq++
		go c.Post("/agents/host/sync", client.Report{Instance: agent.Instance, Seq: agent.Seq, Peers: []client.PeerReport{p.Exit(0)}})
		c.Await("/peers/"+p.ID, "state", "removed")
	}
	report(a)
	testkit.Eventually(t, func() error {
		return conn.QueryRow(t.Context(), "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))").Scan()
	})
	report(b)
	testkit.Must(conn.Exec(t.Context(), "ROLLBACK"))

	holding(c, agent, "after-a", "after-b")
}

func TestDispatchIsOffUntilItIsEnabledOrRun(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, one)
	c.Put(project, `{"workers": {"default": {"command": ["work"]}}}`).OK()
	plan(c, task("a"), task("b", `"dependsOn": ["a"]`))
	agent := c.Agent("host", 8)
	holding(c, agent)
	why(c, "a", "dispatch_disabled")

	c.Put(project+"/dispatch/lease", `{"ttl": "1h"}`).Has("dispatch.enabled", false)
	a := agent.Begin("a")
	c.Delete(project + "/dispatch/lease").OK()
	agent.Sync(a.Exit(0))
	why(c, "b", "dispatch_disabled")
	holding(c, agent)

	c.Patch(project+"/dispatch", `{"enabled": true}`).OK()
	holding(c, agent, "b")
}

func TestARunCanBeNarrowedToAnEpicOrABead(t *testing.T) {
	c := start(t, one, "", task("other"), task("last"), anEpic("e"), task("sub", `"type": "feature", "parent": "e"`), task("deep", `"parent": "sub"`))
	c.Put(project+"/dispatch/lease", `{"ttl": "1h", "only": "e"}`).OK()
	agent := c.Agent("host", 8)
	holding(c, agent, "deep")
	why(c, "other", "out_of_scope")
	agent.Sync(agent.Begin("deep").Exit(0))
	c.Await(project+"/progress?only=e", "done", 1, "settled", true)

	c.Put(project+"/dispatch/lease", `{"ttl": "1h", "only": "last"}`).Refused(http.StatusConflict, "dispatch_leased")
	c.Patch(project+"/dispatch", `{"enabled": false}`).OK()
	c.Delete(project + "/dispatch/lease").OK()
	c.Put(project+"/dispatch/lease", `{"ttl": "1h", "only": "last"}`).OK()
	holding(c, agent, "last")
}

func TestAPauseStartsNothingAndStopsNothing(t *testing.T) {
	c := start(t, one, "", task("a"), task("b", `"dependsOn": ["a"]`), task("c", `"dependsOn": ["b"]`))
	agent := c.Agent("host", 8)
	a := agent.Begin("a")

	c.Post(project+"/pause", `{"reason": "release freeze"}`).OK()
	agent.Sync(a.Exit(0))
	mentions(t, why(c, "b", "paused"), "obstacles.0.detail", "release freeze")
	holding(c, agent)
	c.Post(project+"/resume", nil).OK()
	b := agent.Begin("b")

	until := c.Post(project+"/pause", map[string]string{"until": in(3 * time.Second)}).OK().Get("pause.until").Time()
	agent.Sync(b.Exit(0))
	if reserved := c.Get("/peers/" + agent.Begin("c").ID).Get("reservedAt").Time(); reserved.Before(until) {
		t.Errorf("c started at %s, in a pause until %s", reserved, until)
	}
	c.Get(project).Has("pause", nil)
}

func TestADeferralOrALeaseEndsWithNoRequest(t *testing.T) {
	c := start(t, one, "", task("claimed"), task("deferred", fmt.Sprintf(`"deferUntil": %q`, in(2*time.Second))))
	c.Post(path("claimed")+"/claim", `{"assignee": "someone", "lease": "1s"}`).OK()
	agent := c.Agent("host", 8)

	agent.AwaitCount(2)
	until := c.Get(path("deferred")).Get("deferUntil").Time()
	if reserved := c.Get("/peers?bead=deferred&project=p").Get("items.0.reservedAt").Time(); reserved.Before(until) {
		t.Errorf("it started at %s, though deferred until %s", reserved, until)
	}
}

func TestADryRunListsTheWavesAndChangesNothing(t *testing.T) {
	c := start(t, one, "", labelled("a", "fp:x"))
	// There is no agent, which the inbox announces in its own time.
	const history = `items.#(kind!="inbox.added")#`
	before := c.Get("/events").Get(history).Raw

	reply := c.Post(project+"/apply", fmt.Sprintf(`{"dryRun": true, "beads": [%s, %s, %s, %s]}`,
		labelled("b", "fp:x"), task("c", `"dependsOn": ["a"]`), labelled("core", "refactor-core"), task("stuck", `"dependsOn": ["core"]`)))
	reply.Has("preview.waves.#.#.id", [][]string{{"a"}, {"b", "c"}}, "preview.left.#.id", []string{"core", "stuck"})
	mentions(t, reply, "preview.left.0.reason", "refactor-core")
	mentions(t, reply, "preview.left.1.reason", "waits for core")

	c.Get(project+"/beads").Has("items.#.id", []string{"a"}, "items.0.status", "open")
	if after := c.Get("/events").Get(history).Raw; after != before {
		t.Errorf("the history grew from %s to %s", before, after)
	}
}

func TestProjectsShareScarceSlots(t *testing.T) {
	// A pass skips a project that is being written. Beside a full agent, nothing writes that no agent can run its beads.
	c := start(t, one, "")
	c.Agent("full", 1).Work(controllertest.Linger)
	c.Post("/runs", `{"phases": [{"action": "join", "peer": {"command": ["serve"]}}]}`).OK()
	c.Await("/peers", "items.#", 1)
	plan(c, tasks("p", 12, `"priority": 0`)...)
	c.Put("/projects/q", settings("", "")).OK()
	for _, bead := range tasks("q", 12, `"priority": 4`) {
		c.Post("/projects/q/beads", bead).OK()
	}
	agent := c.Agent("host", 4)
	projects := func() []string { return c.Get("/peers?agent=host").Strings("items.#.project") }

	peers := agent.AwaitCount(4)
	if got := slices.Sorted(slices.Values(projects())); !slices.Equal(got, []string{"p", "p", "q", "q"}) {
		t.Errorf("the first slots went to %q", got)
	}
	for range 6 {
		agent.Sync(peers[len(peers)-1].Exit(0))
		peers = agent.AwaitCount(4)
	}
	if later := projects()[4:]; len(slices.Compact(slices.Clone(later))) != 6 {
		t.Errorf("slots that freed one by one went to %q, and not in turn", later)
	}
}

func TestABeadThatCannotBePlacedHidesNoOther(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, one)
	c.Put(project, `{"workers": {"default": {"command": ["work"]}, "pinned": {"command": ["work"], "agentId": "small"}}, "dispatch": {"enabled": true}}`).OK()
	plan(c, append(tasks("urgent", 1000, `"priority": 0, "labels": ["worker:pinned"]`), task("plain", `"priority": 4`))...)
	small := c.Agent("small", 1)
	first := small.Begin("urgent0")

	holding(c, c.Agent("large", 8), "urgent0", "plain")
	why(c, "urgent1", "agents_full")
	small.Sync(first.Exit(0))
	small.Begin("urgent1")
}

func TestAFewLongBeadsGetOnePeerEachOnThreeReplicas(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 3}, "")
	for i := range 4 {
		c.Agent(fmt.Sprint("host", i), 5).Work(controllertest.Linger)
	}
	var creating sync.WaitGroup
	for _, bead := range tasks("long", 4) {
		creating.Go(func() { c.Post(project+"/beads", bead) })
	}
	creating.Wait()
	c.Await("/peers", "items.#.state", slices.Repeat([]string{"running"}, 4))

	for i := range 12 { // each asks a replica for a pass
		c.Patch(path(fmt.Sprint("long", i%4)), map[string]int{"priority": i % 5}).OK()
	}
	c.Post(project+"/beads", task("last")).OK()
	c.Await(path("last"), "status", "in_progress")
	c.Get("/peers").Has("items.#", 5)
}

func TestABeadThatIsCreatedBlockedNeverStarts(t *testing.T) {
	c := start(t, two, "", append(tasks("load", 150), labelled("gate", "no-dispatch"))...)
	for i := range 2 {
		c.Agent(fmt.Sprint("host", i), 3).Work(controllertest.Succeed)
	}
	var creating sync.WaitGroup
	for writer := range 3 {
		creating.Go(func() {
			for _, bead := range tasks(fmt.Sprint("blocked", writer, "-"), 10, `"dependsOn": ["gate"], "priority": 0`) {
				if got := c.Post(project+"/beads", bead); got.Status != http.StatusCreated {
					t.Errorf("a create gave %d: %s", got.Status, got.Body)
				}
				if got := c.Post(project+"/beads", `{"title": "Bad", "dependsOn": ["nowhere"]}`); got.Status != http.StatusNotFound {
					t.Errorf("a create with a bad edge gave %d: %s", got.Status, got.Body)
				}
			}
		})
	}
	creating.Wait()

	c.Await(project+"/progress", "settled", true, "done", 150, "waiting", 31, "total", 181)
	c.Get("/peers?limit=1000").Has("items.#", 150, `items.#(beadId!%"load*")#`, []string{})
}

func TestAnIdleFleetWritesNoHistoryAndNoBead(t *testing.T) {
	c := start(t, controllertest.Options{OnlineWindow: 2 * time.Second, LostAfter: time.Hour}, "",
		labelled("long", "fp:x"), labelled("waits", "fp:x"), task("blocked", `"dependsOn": ["long"]`), task("no-room"), task("no-room-either"))
	agent := c.Agent("host", 2)
	agent.Begin("long")
	agent.Begin("no-room")
	conn := connect(t, c)
	// xmin changes whenever a row is written, even with the values that it had.
	written := func() (rows string) {
		err := conn.QueryRow(t.Context(), `SELECT concat_ws(' / ', (SELECT count(*) FROM events),
			(SELECT string_agg(xmin::text, ' ' ORDER BY id) FROM bead_states), (SELECT string_agg(xmin::text, ' ' ORDER BY id) FROM peers))`).Scan(&rows)
		if err != nil {
			t.Fatal(err)
		}
		return rows
	}

	before := written()
	for range 100 {
		testkit.Must(agent.Send(t.Context(), client.Report{WaitMs: 10}))
	}
	if after := written(); after != before {
		t.Errorf("the count of events and the versions of rows went from %s to %s", before, after)
	}
}
