package runs_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAStoppedRunCreatesNothingMoreAndIsCanceledOnlyWhenItsPeersAreRemoved(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 3)
	run := c.Run(join(10))
	peers := a.AwaitCount(3)
	a.Sync(peers[0].Running(), client.PeerReport{ID: peers[1].ID, State: client.PeerStateExited, ExitCode: new(0)})

	c.Post(run+"/stop", nil).Is(http.StatusAccepted).Has("state", "stopping", "generation", 2)
	c.Post(run+"/stop", nil).Is(http.StatusAccepted).Has("state", "stopping", "generation", 2)
	for _, p := range a.Sync(peers[2].Running()) { // its container came late
		if p.Desired != client.DesiredStop || p.Spec != nil {
			t.Errorf("after the stop, the agent is given %+v", p)
		}
	}
	a.Sync(report(peers[:2], killed)...)
	c.Pass()
	c.Get(run).Has("state", "stopping", "groups.0.reserved", 3, "groups.0.holding", 1, "endedAt", nil)
	a.Sync(killed(peers[2]))
	c.Await(run, "state", "canceled", "groups.0.reserved", 3)
	c.Get("/events?run=1").Has(`items.#(kind!="inbox.added")#.kind`, []string{"run.started", "phase.started", "run.stopped", "phase.ended", "run.ended"})
}

func TestARunWithNoPeersIsCanceledAtOnce(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Post(c.Run(join(1))+"/stop", nil).Has("state", "canceled")
	c.Agent("a", 1)
	c.Pass()
	c.Get("/peers").Has("items.#", 0)
}

func TestStoppingAFinishedRunRemovesWhatItLeftAndKeepsItsState(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 9).Work(controllertest.Linger)
	run, other := c.Run(join(2)), c.Run(join(1))
	ended := c.Await(run, "state", "completed", "groups.0.holding", 2).Get("endedAt").String()
	c.Post(run+"/stop", nil).Is(http.StatusAccepted)
	c.Await(run, "state", "completed", "groups.0.holding", 0, "generation", 2, "endedAt", ended)
	c.Await(other, "groups.0.ready", 1)
}

// The test holds the agent's row, so that a pass has chosen its peers and not yet written them when the stop comes.
func TestAStopDuringAPassMissesNoPeer(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 2})
	c.Agent("a", 5)
	tx, observer := testkit.Must(c.Connect().Begin(t.Context())), c.Connect()
	testkit.Must(tx.Exec(t.Context(), "SELECT FROM agents FOR UPDATE"))
	awaitBlocked := func(n int) {
		testkit.Eventually(t, func() error {
			const query = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' HAVING count(*) >= $1"
			return observer.QueryRow(t.Context(), query, n).Scan()
		})
	}
	run := c.Run(join(5))
	awaitBlocked(1)
	stopped := make(chan *controllertest.Reply, 1)
	go func() { stopped <- c.Post(run+"/stop", nil) }()
	awaitBlocked(2)
	if err := tx.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	(<-stopped).Is(http.StatusAccepted)
	c.Pass()
	c.Get("/peers").Has(`items.#(desired=="run")#`, []any{})
}

func TestARunGoesOnThroughTheLossOfEveryReplica(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 2})
	a := c.Agent("a", 9)
	run := c.Run(join(4, "parallelism: 2", background), "{action: wait, duration: 20ms}", "{action: wait-jobs}", "{action: leave, count: 1}")
	before := a.AwaitCount(2)
	for _, replica := range c.Replicas {
		replica.Stop()
	}
	c.Replicas[1].Start()

	if after := a.Sync(); len(after) != 2 || after[0].ID != before[0].ID || after[0].Spec.Token != before[0].Spec.Token {
		t.Errorf("the reservations were %+v, and are %+v", before, after)
	}
	a.Work(controllertest.Linger)
	c.Await(run, "state", "completed", "groups.0.holding", 3)
	c.Get(peersOf(run)).Has("items.#.index", []int{0, 1, 2, 3})
}

func TestAWaitEndsAlthoughItsReplicaIsGoneAndThereIsNoAgent(t *testing.T) {
	c := start(t, controllertest.Options{})
	run := c.Run("{action: wait, duration: 300ms}")
	c.Pass()
	c.Replicas[0].Stop()
	c.Replicas[0].Start()
	c.Await(run, "state", "completed")
}

func TestRunsThatOnlyWaitAreNotRewritten(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 3)
	c.Await(c.Run(join(1, background), "{action: wait-ready, timeout: 1h}"), "groups.0.reserved", 1)
	c.Run(join(5, "interval: 1ms"))
	c.Run(join(5, "agentLabels: [gpu]"))
	c.Run("{action: wait, duration: 1h}")
	c.Await("/runs/2", "phases.0.obstacles.#.code", []string{"agents_full"})
	c.Pass()
	c.Pass()

	conn := c.Connect()
	versions := func() (text string) {
		if err := conn.QueryRow(t.Context(), "SELECT string_agg(xmin::text, ' ' ORDER BY id) FROM runs WHERE id <= 4").Scan(&text); err != nil {
			t.Fatal(err)
		}
		return text
	}
	before := versions()
	for range 5 {
		a.Sync()
		c.Pass()
	}
	if after := versions(); after != before {
		t.Errorf("the rows had the versions %s, and now %s", before, after)
	}
}

func TestAnInvalidScenarioStartsNothing(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 9)
	valid := "phases:\n- " + join(3) + "\n"
	for _, path := range []string{"/runs", "/runs/validate"} {
		c.Post(path, valid+"- action: wait\n  duration: soon").Refused(http.StatusBadRequest, "invalid", "line 4: phases.1.duration", `"soon"`)
		c.Post(path, "{\"phases\": [\n{\"action\": \"jump\"}]}").Refused(http.StatusBadRequest, "invalid", "line 2: phases.0.action")
		c.Post(path, "").Refused(http.StatusBadRequest, "invalid", "at least one phase")
		c.Post(path, valid+strings.Repeat("#", 1<<20)).Refused(http.StatusRequestEntityTooLarge, "too_large", "1 MiB")
	}
	c.Post("/runs/validate", "name: three\n"+valid).Has("name", "three", "phases", 1, "peers", 3)
	c.Get("/runs").Has("items.#", 0)
	for _, id := range []string{"1", "first", "99999999999999999999"} {
		c.Get("/runs/"+id).Refused(http.StatusNotFound, "run_not_found")
		c.Post("/runs/"+id+"/stop", nil).Refused(http.StatusNotFound, "run_not_found")
	}
}

func TestAStartThatIsRepeatedWithItsKeyMakesOneRun(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 2})
	post := func(count int) *controllertest.Reply {
		return c.Call(http.MethodPost, "/runs", "phases: ["+join(count)+"]", "Idempotency-Key", "once")
	}
	first := post(1).Is(http.StatusAccepted)
	post(1).Has("id", first.Get("id").String(), "seed", first.Get("seed").Int(), "groups.0.planned", 1)
	post(2).Refused(http.StatusConflict, "idempotency_key_reused")
	c.Get("/runs").Has("items.#", 1)
}

func TestRunsAreListedNewestFirstWithoutTheirWorkers(t *testing.T) {
	c := start(t, controllertest.Options{})
	for range 3 {
		c.Run("{action: join, peer: {image: x, env: {KEY: confidential}}}")
	}
	reader := c.Grant(`{"role": "reader"}`)
	page := reader.Get("/runs?limit=2").Has("items.#.id", []string{"3", "2"})
	reader.Get("/runs?limit=2&after="+page.Get("next").String()).Has("items.#.id", []string{"1"}, "next", nil)
	if strings.Contains(page.Body, "confidential") {
		t.Errorf("a reader sees %s", page.Body)
	}
}
