package runs_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestASerialJoinGoesOnPastAnExitAndLeavesItsPeersRunning(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run("{action: join, count: 3, peer: {image: x}}")
	first := a.AwaitCount(1)[0]
	a.Sync(client.PeerReport{ID: first.ID, State: client.PeerStateStarting})
	c.Pass()
	c.Get(run).Has("groups.0.reserved", 1, "phases.0.waitingFor", "its peers to start")
	a.Sync(first.Running())
	a.Sync(a.AwaitCount(2)[1].Exit(3))
	c.Await(run, "groups.0.reserved", 3)
	a.Sync(a.Sync()[1].Running())

	c.Await(run, "state", "failed", "groups.0", map[string]any{
		"name": "default", "planned": 3, "reserved": 3, "holding": 2, "ready": 2, "outcomes": map[string]int{"failed": 1},
	})
	c.Get(peersOf(run)).Has("items.#.desired", []string{"run", "run", "run"}, "items.#.index", []int{0, 1, 2})
	c.Get("/events?run=1").Has(`items.#(kind!="inbox.added")#.kind`, []string{"run.started", "phase.started", "phase.ended", "run.ended"})
}

func TestParallelismBoundsThePeersOnTheirWay(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 99)
	run := c.Run(join(10, "parallelism: 4"))
	peers := a.AwaitCount(4)
	a.Sync(peers[0].Running(), peers[1].Running(), client.PeerReport{ID: peers[2].ID, State: client.PeerStateStarting})
	c.Pass()
	c.Get(run).Has("groups.0.reserved", 6)
}

func TestAPeerIsToldWhoItIsAndFindsTheOthersOfItsRunOnly(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	other := c.Run(join(1))
	a.AwaitCount(1)
	worker := `{image: x, env: {MODE: fast}, network: lab, cpus: 0.5, memory: 64m, stopGrace: 3s}`
	run := c.Run("{action: join, group: seeds, count: 2, parallel: true, peer: " + worker + "}")
	peers := a.AwaitCount(3)[1:]
	c.Post("/agents/a/sync", client.Report{Instance: a.Instance, Seq: a.Seq + 1, Peers: []client.PeerReport{
		{ID: peers[0].ID, State: client.PeerStateRunning, Address: "10.0.0.7"},
	}}).Has(
		"peers.2.spec.env", map[string]string{"HEDDLE_RUN_ID": "2", "HEDDLE_GROUP": "seeds", "HEDDLE_INDEX": "1", "HEDDLE_PEER_ID": peers[1].ID, "HEDDLE_AGENT_ID": "a"},
		"peers.2.spec.worker", map[string]any{"image": "x", "env": map[string]string{"MODE": "fast"}, "network": "lab", "cpus": 0.5, "memory": "64m", "stopGrace": "3s"},
	)

	peer := c.As(peers[1].Spec.Token)
	peer.Get("/peers").Has("items.#.group", []string{"seeds", "seeds"}, "items.0.address", "10.0.0.7")
	peer.Get(run).Has("groups.0.ready", 1)
	peer.Get(other).Refused(http.StatusForbidden, "forbidden")
	peer.Get(peersOf(other)).Refused(http.StatusForbidden, "forbidden")
	peer.Post(run+"/stop", nil).Refused(http.StatusForbidden, "forbidden")
}

func TestWaitReadyWaitsForHealthAndDoesNotExpectAPeerThatWasStopped(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(3), "{action: wait-ready}")
	peers := a.AwaitCount(3)
	health := func(p controllertest.Peer, health string) client.PeerReport {
		return client.PeerReport{ID: p.ID, State: client.PeerStateRunning, Health: health}
	}
	a.Sync(peers[0].Running(), health(peers[1], "starting"), health(peers[2], "unhealthy"))
	c.Await(run, "phases.1.waitingFor", "2 more to be ready")
	c.Delete("/peers/" + peers[2].ID).OK()
	a.Sync(killed(peers[2]))
	c.Await(run, "phases.1.waitingFor", "1 more to be ready")
	a.Sync(health(peers[1], "healthy"))
	c.Await(run, "state", "completed")
}

func TestWaitReadyTimesOutWithNoAgentToDriveIt(t *testing.T) {
	c := start(t, controllertest.Options{})
	run := c.Run(join(2, background), "{action: wait-ready, timeout: 50ms}")
	c.Await(run, "state", "failed", "generation", 2, "phases.#.state", []string{"aborted", "aborted"},
		"error", "phase 2 (wait until 100% of default is ready): timed out after 50ms with 0 of 2 peers ready, and 2 needed")
}

func TestWaitReadyFailsOnceItsPeersHaveCrashed(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 9).Work(func(p controllertest.Peer) *client.PeerReport { return new(p.Exit(1)) })
	c.Await(c.Run(join(2), "{action: wait-ready, timeout: 1h}"), "state", "failed", "groups.0.outcomes.failed", 2)
}

func TestLeaveAndStopAllEndOnlyWhenTheAgentConfirms(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(3, "group: g"), "{action: leave, group: g, count: 1}", "{action: stop-all}", join(1, "group: g"), "{action: wait-ready, group: g}")
	a.Sync(report(a.AwaitCount(3), running)...)
	toStop := func() (reports []client.PeerReport) {
		for _, p := range a.Sync() {
			if p.Desired == client.DesiredStop {
				reports = append(reports, killed(p))
			}
		}
		return reports
	}
	for phase, want := range []struct {
		states          []string
		generation, due int
	}{
		{[]string{"done", "active", "pending", "pending", "pending"}, 1, 1},
		{[]string{"done", "done", "active", "pending", "pending"}, 2, 2},
	} {
		c.Pass()
		c.Get(run).Has("phases.#.state", want.states, "generation", want.generation, "groups.0.holding", 3-phase)
		reports := toStop()
		if len(reports) != want.due {
			t.Fatalf("phase %d stops %d peers, want %d", phase+2, len(reports), want.due)
		}
		a.Sync(reports...)
	}
	a.Work(controllertest.Linger)
	c.Await(run, "state", "completed", "groups.0.holding", 1, "groups.0.outcomes.stopped", 3)
	c.Get(peersOf(run)).Has("items.3.index", 3, "items.3.desired", "run")
}

func TestALifetimeCountsFromRunningAndOutlastsTheRun(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(1, "lifetime: 100ms"))
	p := a.AwaitCount(1)[0]
	c.Await(c.Run("{action: wait, duration: 150ms}"), "state", "completed")
	c.Get("/peers/"+p.ID).Has("desired", "run", "lifetimeMs", 100)

	a.Work(controllertest.Linger)
	ended := c.Await("/peers/"+p.ID, "outcome", "stopped")
	if lived := ended.Get("exitedAt").Time().Sub(ended.Get("runningAt").Time()); lived < 100*time.Millisecond {
		t.Errorf("it lived for %s", lived)
	}
	c.Await(run, "state", "completed", "groups.0.holding", 0)
}

func TestAPeerThatCannotStartFailsTheRunWhichStopsItsOtherPeers(t *testing.T) {
	for _, fault := range []client.Fault{client.FaultStart, client.FaultHost} {
		t.Run(string(fault), func(t *testing.T) {
			c := start(t, controllertest.Options{})
			a := c.Agent("a", 9)
			run := c.Run(join(2), "{action: wait, duration: 1h}")
			peers := a.AwaitCount(2)
			a.Sync(peers[0].Running(), peers[1].Fault(fault, "no such image"))
			c.Await(run, "state", "stopping", "generation", 2, "error", "phase 1 (join 2 to default): peer 2 could not start on a: no such image")
			c.Get("/peers/"+peers[0].ID).Has("desired", "stop", "stopReason", "its run failed")
			c.Post(run+"/stop", nil).Has("state", "stopping", "generation", 2)
			a.Sync(killed(peers[0]))
			c.Await(run, "state", "failed", "phases.#.state", []string{"aborted", "pending"})
		})
	}
}

// The trigger plays the agent, whose report commits between a pass's taking of the news and its count.
func TestAStartThatFailsInMidPassStillFailsTheRun(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(2))
	peers := a.AwaitCount(2)
	testkit.Must(c.Connect().Exec(t.Context(), `
		CREATE FUNCTION fail_start() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			WITH failed AS (UPDATE peers SET state = 'exited', outcome = 'start-failed' WHERE state = 'reserved' RETURNING id, run_id)
			INSERT INTO peer_updates SELECT 0, run_id, id, true FROM failed;
			RETURN NULL;
		END $$;
		CREATE TRIGGER fail_start AFTER DELETE ON peer_updates FOR EACH ROW EXECUTE FUNCTION fail_start()`))
	a.Sync(peers[0].Running())
	c.Await(run, "state", "stopping", "phases.0.state", "aborted")
}

func TestOnErrorContinueCountsThePeersThatCannotStart(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 9).Work(func(p controllertest.Peer) *client.PeerReport {
		return new(p.Fault(client.FaultStart, "no such image"))
	})
	run := c.Run("{action: join, count: 3, onError: continue, peer: {image: x}}")
	c.Await(run, "state", "completed", "groups.0.outcomes", map[string]int{"start-failed": 3})
}

func TestALostPeerIsCountedAndNotReplacedAndKeepsItsSlot(t *testing.T) {
	c := start(t, controllertest.Options{OnlineWindow: time.Second, LostAfter: time.Second})
	silent := c.Agent("silent", 9)
	run := c.Run(join(1, "agentId: silent"), "{action: stop-all}")
	p := silent.AwaitCount(1)[0]
	c.Agent("witness", 9).Work(controllertest.Linger)

	c.Await(run, "state", "failed", "groups.0.reserved", 1, "groups.0.holding", 1, "groups.0.outcomes.lost", 1)
	silent.Sync(killed(p))
	c.Get("/agents").Has("items.#.occupied", []int{0, 0})
}
