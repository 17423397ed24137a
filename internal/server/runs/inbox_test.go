package runs_test

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func detailHas(t *testing.T, inbox *controllertest.Reply, want string) {
	t.Helper()
	if detail := inbox.Get("items.0.detail").String(); !strings.Contains(detail, want) {
		t.Errorf("the detail %q lacks %q", detail, want)
	}
}

func TestAFailedRunIsInTheInboxUntilItIsDismissed(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 9).Work(func(p controllertest.Peer) *client.PeerReport { return new(p.Exit(2)) })
	c.Await(c.Run(join(3)), "state", "failed")
	c.Await(c.Run(join(1, "onError: continue")), "state", "completed")
	inbox := c.Get("/inbox").Has("items.#.id", []string{"run:1:failed"}, "items.0.kind", "failed", "items.0.runId", "1", "items.0.dismissible", true)
	detailHas(t, inbox, "(3 failed); peer 1 on a: exit code 2")

	c.Post("/inbox/dismiss", `{"ids": ["run:1:failed"]}`).OK()
	c.Get("/inbox").Has("items.#", 0)
	c.Get("/runs/1").Has("state", "failed")
}

func TestARunThatWaitsForSlotsThatOnlyItsOwnPeersHoldIsInTheInboxUntilItHasRoom(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 4).Work(controllertest.Linger)
	large, queued := c.Run(join(6), "{action: stop-all}"), c.Run(join(3), "{action: stop-all}")
	detailHas(t, c.Await("/inbox", "items.#.runId", []string{"1"}, "items.0.kind", "stuck",
		"items.0.commands", []string{"heddle agents capacity a NUMBER", "heddle runs stop 1"}), "4 of its own")

	c.Put("/agents/a/capacity", `{"capacity": 6}`).OK()
	c.Await(large, "state", "completed")
	c.Await(queued, "state", "completed")
	c.Get("/inbox").Has("items.#", 0)
}

func TestARunWhoseSlotsFreeByThemselvesIsNotInTheInbox(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 2)
	c.Put("/projects/p", `{"workers": {"default": {"image": "x"}}, "dispatch": {"enabled": true}}`).OK()
	c.Post("/projects/p/beads", `{"id": "work", "title": "work"}`).OK()
	a.Begin("work")
	c.Await(c.Run(join(2), "{action: stop-all}"), "groups.0.reserved", 1, "phases.0.obstacles.#.code", []string{"agents_full"})
	c.Agent("b", 2)
	c.Await(c.Run(join(9, "agentId: b", "lifetime: 1h"), "{action: stop-all}"), "phases.0.obstacles.#.code", []string{"agents_full"})
	c.Get("/inbox").Has("items.#", 0)
}

func TestARunIsInTheInboxWhenPeersThatAnotherLeftHoldItsSlots(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 2).Work(controllertest.Linger)
	left := c.Run(join(2, "onError: continue"))
	c.Await(left, "state", "completed")
	waiting := c.Run(join(1), "{action: stop-all}")
	detailHas(t, c.Await("/inbox", "items.#.runId", []string{"2"}, "items.0.commands.0", "heddle runs stop 1"), "2 that run 1 left")

	c.Post(left+"/stop", nil).OK()
	c.Await(waiting, "state", "completed")
	c.Get("/inbox").Has("items.#", 0)
}

func TestARunThatNoAgentCanServeIsInTheInboxUntilOneRegisters(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("plain", 9)
	c.Run(join(1, "agentLabels: [gpu]"))
	detailHas(t, c.Await("/inbox", "items.#.id", []string{"run:1:stuck"}), "each lacks the label gpu")

	c.Agent("gpu-1", 9, func(r *client.Registration) { r.Labels = []string{"gpu"} })
	c.Get("/inbox").Has("items.#", 0)
}

func TestARunThatIsStuckForGPUsIsNotAdvisedToRaiseACapacity(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 4, func(r *client.Registration) { r.Gpus = []string{"0"} }).Work(controllertest.Linger)
	c.Run("{action: join, count: 2, peer: {image: x, gpus: 1}}", "{action: stop-all}")
	detailHas(t, c.Await("/inbox", "items.0.commands", []string{"heddle agents", "heddle runs stop 1"}), "every GPU")
}
