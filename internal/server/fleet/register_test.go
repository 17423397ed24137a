package fleet_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// The window is long, and silence is written into the database, so that a slow machine changes nothing.
const window = 10 * time.Minute

var windowed = controllertest.Options{OnlineWindow: window, LostAfter: 24 * time.Hour}

func another(a *controllertest.Agent) client.Registration {
	r := a.Registration
	r.Instance += "-next"
	return r
}

func TestASilentAgentGetsNoPeersUntilItReports(t *testing.T) {
	c := start(t, windowed)
	a := c.Agent("a", 5)
	silence(t, c, window/2)
	c.Get("/agents/a").Has("state", "online")
	silence(t, c, window+time.Millisecond)
	c.Get("/agents/a").Has("state", "offline")

	run := join(c, 1)
	holds(c, "a", 0)
	c.Get(run).Has("phases.0.obstacles.#.code", []string{"agents_offline"})
	a.AwaitCount(1)
}

func TestANewProcessWaitsForTheWindowAndTheOldOneIsNeverLetBackIn(t *testing.T) {
	c := start(t, windowed)
	old := c.Agent("a", 5)
	join(c, 1)
	p := old.AwaitCount(1)[0]

	c.Post("/agents/register", another(old)).Refused(http.StatusConflict, "agent_online")
	silence(t, c, 2*window)
	c.Post("/agents/register", another(old)).OK()
	silence(t, c, 2*window)

	if _, err := old.Send(t.Context(), client.Report{Peers: []client.PeerReport{p.Exit(0)}}); client.Code(err) != "replaced" {
		t.Errorf("the old process's report: %v", err)
	}
	c.Post("/agents/register", old.Registration).Refused(http.StatusConflict, "replaced")
	c.Get("/agents/a").Has("state", "offline", "occupied", 1)
	c.Post("/agents/a/sync", client.Report{Instance: another(old).Instance, Seq: 1}).Has("peers.#.id", []string{p.ID}, "peers.0.spec.worker.image", "x")
}

func TestANewProcessRegistersAtOnceAfterACleanShutdown(t *testing.T) {
	c := start(t, windowed)
	old := c.Agent("a", 5)
	leave(t, old)
	join(c, 1)
	holds(c, "a", 0)
	c.Agent("a", 5).AwaitCount(1)
}

func TestAReportThatIsNotNewerChangesNothing(t *testing.T) {
	c := start(t, windowed)
	a := c.Agent("a", 5)
	join(c, 1)
	p := a.AwaitCount(1)[0]
	a.Sync()
	c.Put("/agents/a/capacity", `{"capacity": 9}`).OK()
	c.Post("/agents/register", a.Registration).OK() // must not reset the sequence
	silence(t, c, 2*window)

	for _, seq := range []int64{a.Seq, a.Seq - 1} {
		report := client.Report{Instance: a.Instance, Seq: seq, CapacityRevision: a.Revision + 1, Peers: []client.PeerReport{p.Exit(0)}}
		c.Post("/agents/a/sync", report).Refused(http.StatusConflict, "stale_seq")
	}
	c.Get("/agents/a").Has("state", "offline", "occupied", 1, "capacity", 5)
}

func TestAPeerOnlyMovesForwardAndABadEntrySpoilsNoOther(t *testing.T) {
	c := start(t, windowed)
	a := c.Agent("a", 5)
	join(c, 2)
	peers := a.AwaitCount(2)
	a.Sync(peers[0].Running())
	c.Post("/agents/a/sync", fmt.Sprintf(`{"instance": %q, "seq": 1000, "fromTheFuture": 1, "peers": [
		7, {"id": "x", "state": "running"}, {"id": %[2]q, "state": "paused"}, {"id": %[2]q, "state": "starting"},
		{"id": %[3]q, "state": "removed", "exitCode": 3}]}`, a.Instance, peers[0].ID, peers[1].ID)).OK()
	c.Get("/peers").Has("items.#.state", []string{"running", "removed"}, "items.1.exitCode", 3, "items.1.outcome", "failed")
}

func TestAnotherHostCannotTakeAnIDThatHoldsSlots(t *testing.T) {
	c := start(t, windowed)
	a := c.Agent("a", 5)
	join(c, 1)
	a.AwaitCount(1)
	leave(t, a)
	elsewhere := another(a)
	elsewhere.HostID = "another host"
	c.Post("/agents/register", elsewhere).Refused(http.StatusConflict, "other_host", "forget")
	c.Delete("/agents/a").OK()
	c.Post("/agents/register", elsewhere).OK()
}
