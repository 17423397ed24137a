package fleet_test

import (
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAHundredReservationsRacingThroughThreeReplicasFillExactlyTheFleet(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 3})
	limits := map[string]int{"a": 7, "b": 11, "c": 5}
	for id, limit := range limits {
		c.Agent(id, limit).Work(controllertest.Linger)
	}
	dispatch(c, 0)
	var racing sync.WaitGroup
	for i := range 100 {
		racing.Go(func() {
			path, body := "/runs", "phases: [{action: join, peer: {image: x}}]"
			if i%2 == 0 {
				path, body = "/projects/p/beads", `{"title": "work"}`
			}
			post := func() *controllertest.Reply {
				return c.Call(http.MethodPost, path, body, "Idempotency-Key", strconv.Itoa(i))
			}
			reply := post()
			// On an overloaded machine a replica may ask its client to come back.
			for tries := 1; reply.Status == http.StatusServiceUnavailable && tries < 20; tries++ {
				reply = post()
			}
			if reply.Status/100 != 2 {
				t.Errorf("POST %s: %d %s", path, reply.Status, reply.Body)
			}
		})
	}
	racing.Wait()
	for id, limit := range limits {
		c.Await("/agents/"+id, "occupied", limit)
		holds(c, id, limit)
	}
	c.Get("/peers").Has("items.#", 23)
}

// The test's transaction plays a change that commits after a pass has chosen the agent, and before it has locked it.
func TestAPassThatDecidedOnAnOlderLimitDecidesAgain(t *testing.T) {
	for change, want := range map[string]int{"capacity_override = 2, capacity = 2": 2, "enabled = false": 0} {
		t.Run(change, func(t *testing.T) {
			c := start(t, controllertest.Options{})
			c.Agent("a", 10)
			tx := testkit.Must(c.Connect().Begin(t.Context()))
			testkit.Must(tx.Exec(t.Context(), "UPDATE agents SET "+change))
			join(c, 10)
			testkit.Eventually(t, func() error {
				return tx.QueryRow(t.Context(), "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))").Scan()
			})
			if err := tx.Commit(t.Context()); err != nil {
				t.Fatal(err)
			}
			holds(c, "a", want)
		})
	}
}

func TestDownThenUpStaysDownUntilTheLastRevisionIsEchoed(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 2})
	a := c.Agent("a", 200)
	first := a.Revision
	c.Put("/agents/a/capacity", `{"capacity": 100}`).Has("capacity", 100, "capacityOverride", 100, "capacityPending", true)
	a.Sync()
	reduction := a.Revision
	c.Put("/agents/a/capacity", `{"capacity": 300}`).Has("capacity", 100, "capacityOverride", 300, "defaultCapacity", 200)
	join(c, 400)

	for _, a.Revision = range []int64{first, reduction} {
		a.Sync()
		holds(c, "a", 100)
		c.Get("/agents/a").Has("capacity", 100, "capacityPending", true)
	}
	a.Sync() // echoes what the last reply told it
	c.Get("/agents/a").Has("capacity", 300, "capacityPending", false)
	holds(c, "a", 300)
}

func TestAReductionStopsNoPeerAndTheNextStartsOnlyBelowTheLimit(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 7)
	run := join(c, 8)
	peers := a.AwaitCount(7)
	a.Sync(running(peers)...)

	c.Put("/agents/a/capacity", `{"capacity": 4}`).Has("capacity", 4, "occupied", 7)
	for i, p := range peers[:3] {
		a.Sync(p.Exit(0))
		holds(c, "a", 6-i)
	}
	c.Get(run).Has("groups.0.reserved", 7, "phases.0.waitingFor", "a slot: there is no free slot on a (4 of 4)")
	a.Sync(peers[3].Exit(0))
	holds(c, "a", 4)
	c.Get("/peers").Has("items.#", 8, `items.#(desired=="stop")#`, []any{})
}

func TestAnOverrideSurvivesRestartsAndReachesAnAgentThatWasOffline(t *testing.T) {
	c := start(t, controllertest.Options{})
	leave(t, c.Agent("a", 10))
	c.Put("/agents/a/capacity", `{"capacity": 30}`).Has("state", "offline", "capacity", 10, "capacityPending", true)
	c.Replicas[0].Stop()
	c.Replicas[0].Start()

	a := c.Agent("a", 20)
	c.Post("/agents/register", a.Registration).Has("capacity", 30)
	c.Get("/agents/a").Has("capacity", 20, "defaultCapacity", 20, "capacityOverride", 30, "capacityPending", true)
	a.Sync()
	c.Get("/agents/a").Has("capacity", 30, "capacityPending", false)
	c.Put("/agents/a/capacity", `{"capacity": null}`).Has("capacity", 20, "capacityOverride", nil)
}

func TestAnIncreaseReachesAnAgentWithNoRestart(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 2})
	c.Agent("a", 10).Work(controllertest.Linger)
	c.Put("/agents/a/capacity", `{"capacity": 30}`).OK()
	c.Await("/agents/a", "capacity", 30, "capacityPending", false)
}

func TestWhatIsNoCapacityIsRefusedAndChangesNothing(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 10)
	for _, value := range []string{"0", "-1", "1.5", `"5"`, "1000001", "1e99", "true"} {
		c.Put("/agents/a/capacity", `{"capacity": `+value+`}`).Refused(http.StatusBadRequest, "invalid", "capacity")
	}
	c.Put("/agents/a/capacity", `{}`).Refused(http.StatusBadRequest, "invalid", "capacity")
	c.Put("/agents/b/capacity", `{"capacity": 5}`).Refused(http.StatusNotFound, "agent_not_found")
	c.Get("/agents/a").Has("capacity", 10, "capacityOverride", nil, "capacityPending", false)
}

func TestOnlyAConfirmedRemovalFreesASlot(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 2)
	dispatch(c, 1)
	a.Begin("p-0")
	join(c, 2)
	p := a.AwaitCount(2)[1]

	c.Delete("/peers/"+p.ID).Is(http.StatusAccepted).Has("desired", "stop", "state", "reserved")
	holds(c, "a", 2)
	for _, report := range []client.PeerReport{
		{ID: p.ID, State: client.PeerStateStarting},
		{ID: p.ID, State: client.PeerStateStopping},
		{ID: p.ID, State: client.PeerStateExited, ExitCode: new(143)},
		{ID: p.ID, State: client.PeerStateExited, Error: "the removal failed"},
	} {
		a.Sync(report)
		c.Pass()
		c.Get("/peers").Has("items.#", 2, "items.1.state", report.State)
		c.Get("/agents/a").Has("occupied", 2)
	}
	a.Sync(p.Exit(143), p.Exit(143))
	a.Sync(p.Exit(143))
	holds(c, "a", 2)
	c.Get("/peers").Has("items.#.state", []string{"running", "removed", "reserved"})
}

func TestAnAgentCannotFreeAnothersSlot(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 1)
	join(c, 1)
	p := a.AwaitCount(1)[0]
	testkit.Must(c.Agent("b", 1).Send(t.Context(), client.Report{Peers: []client.PeerReport{p.Exit(0)}}))
	holds(c, "a", 1)
	holds(c, "b", 0)
}
