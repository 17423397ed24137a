package fleet_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func toldToStop(peers []controllertest.Peer) error {
	if len(peers) == 0 || peers[0].Desired != client.DesiredStop {
		return errors.New("its first peer is not told to stop")
	}
	return nil
}

func TestADisabledAgentKeepsItsPeersAndGetsNoMore(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 5)
	join(c, 1)
	a.AwaitCount(1)
	c.Put("/agents/a/enabled", `{"enabled": false}`).Has("enabled", false)
	leave(t, a)
	a = c.Agent("a", 5) // a restart does not enable it

	run := join(c, 1)
	holds(c, "a", 1)
	c.Get(run).Has("phases.0.obstacles.#.code", []string{"agents_disabled"})
	c.Get("/peers").Has("items.#.desired", []string{"run"})
	c.Put("/agents/a/enabled", `{"enabled": true}`).OK()
	a.AwaitCount(2)
}

func TestADrainStopsPeersAtItsDeadlineAndTheirBeadsRunElsewhereWithNoAttemptSpent(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 5)
	dispatch(c, 1)
	first := a.Begin("p-0")
	b := c.Agent("b", 1)

	c.Post("/agents/a/drain", `{"deadline": "1h"}`).Has("enabled", false)
	c.Pass()
	c.Get("/peers").Has("items.#.desired", []string{"run"})

	c.Post("/agents/a/drain", `{"deadline": "50ms"}`).OK()
	a.Await(toldToStop)
	holds(c, "b", 0)
	a.Sync(first.Exit(0))
	second := b.Begin("p-0")
	c.Get("/peers").Has("items.#.outcome", []string{"stopped"}, "items.#.attempt", []int{1, 2})
	c.Get("/projects/p/beads/p-0").Has("status", "in_progress", "attempts", 0, "peerId", second.ID)
}

func TestEnablingAnAgentEndsItsDrain(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 5)
	c.Post("/agents/a/drain", nil).OK()
	c.Put("/agents/a/enabled", `{"enabled": true}`).Has("drainAt", nil)
	join(c, 1)
	a.AwaitCount(1)
	c.Pass()
	c.Get("/peers").Has("items.#.desired", []string{"run"})
}

func TestForgettingAHostThatIsGoneFreesItsSlotsAndLetsItsWorkGoOn(t *testing.T) {
	c := start(t, windowed)
	a := c.Agent("a", 5)
	dispatch(c, 1)
	a.Begin("p-0")
	run := join(c, 1)
	a.AwaitCount(2)
	c.Post(run+"/stop", nil).Has("state", "stopping")

	c.Delete("/agents/a").Refused(http.StatusConflict, "agent_online")
	silence(t, c, 2*window)
	c.Delete("/agents/a").Is(http.StatusNoContent)
	c.Get("/agents").Has("items.#", 0)
	c.Get("/peers").Has("items.#.state", []string{"removed", "removed"}, "items.0.outcome", "lost")
	c.Await(run, "state", "canceled")
	c.Agent("b", 1).Begin("p-0")

	if _, err := a.Send(t.Context(), client.Report{}); client.Code(err) != "agent_not_found" {
		t.Errorf("the forgotten agent's report: %v", err)
	}
}
