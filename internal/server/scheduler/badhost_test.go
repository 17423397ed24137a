package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func expiredLogin(p controllertest.Peer) *client.PeerReport {
	return new(printing(p.Exit(1), "the login has expired\n"))
}

func TestOneBadHostDoesNotRuinAHealthyBacklog(t *testing.T) {
	for _, policy := range []string{"", `"pauseAfterFailures": 0`, `"maxAttempts": 1`} {
		t.Run(policy, func(t *testing.T) {
			c := start(t, one, policy)
			slow := []*controllertest.Agent{c.Agent("good-1", 1), c.Agent("good-2", 1)}
			c.Agent("bad", 6).Work(expiredLogin)
			plan(c, tasks("t", 20)...)

			// The good hosts are slow: the bad one has had all its chances before they finish anything.
			c.Await("/peers?agent=bad", `items.#(state=="removed")#|#`, 6)
			c.Await(project+"/progress", "running", 2).Has("stalled", nil)
			c.Get(project).Has("pause", nil)
			for _, agent := range slow {
				agent.Work(controllertest.Succeed)
			}

			c.Await(project+"/progress", "done", 20)
			c.Get(project+"/beads").Has(`items.#(attempts==1)#|#`, 20)
			item := c.Get(inbox).Has("items.#.agentId", []string{"bad"}, "items.0.holdsWork", nil)
			mentions(t, item, "items.0.detail", "bad", "the login has expired")
			c.Get("/peers?agent=bad").Has("items.#", 6)

			c.Put("/agents/bad/enabled", `{"enabled": false}`).OK()
			c.Get(inbox).Has("items", []any{})
			c.Put("/agents/bad/enabled", `{"enabled": true}`).OK()
			c.Post("/inbox/dismiss", nil).Has("items.#", 1)
			c.Get(inbox).Has("items", []any{})
		})
	}
}

func TestARetryPrefersAnotherHostButDoesNotWaitForOne(t *testing.T) {
	c := start(t, one, "")
	big, small := c.Agent("big", 8), c.Agent("small", 1)
	plan(c, task("a"))
	big.Sync(big.Begin("a").Exit(1))
	small.Sync(small.Begin("a").Exit(0))

	plan(c, task("b"))
	b := big.Begin("b")
	c.Post("/runs", `{"phases": [{"action": "join", "agentId": "small", "peer": {"command": ["serve"]}}]}`).OK()
	small.AwaitCount(1)
	big.Sync(b.Exit(1))
	big.Begin("b")
}

func TestALoginThatFailsOnEveryHostPausesTheProject(t *testing.T) {
	c := start(t, one, `"maxAttempts": 20`)
	for i := range 3 {
		c.Agent(fmt.Sprint("host-", i), 2).Work(expiredLogin)
	}
	plan(c, tasks("t", 20)...)
	c.Await(project+"/progress", "stalled", true)
	item := c.Get(inbox).Has("items.#.kind", []string{"stuck"}, "items.0.holdsWork", true)
	mentions(t, item, "items.0.detail", "on host-", "the login has expired")
}

func TestBadBeadsFailForGoodAndLeaveNoHostBlamed(t *testing.T) {
	c := start(t, one, `"pauseAfterFailures": 0, "width": 1`)
	for i := range 2 {
		c.Agent(fmt.Sprint("host-", i), 2).Work(func(p controllertest.Peer) *client.PeerReport {
			if strings.HasPrefix(p.BeadID, "bad") {
				return new(p.Exit(1))
			}
			return new(p.Exit(0))
		})
	}
	plan(c, append(tasks("bad", 4), tasks("good", 4)...)...)
	c.Await(project+"/progress", "settled", true, "failed", 4, "done", 4)
	c.Get(inbox).Has("items.#.kind", []string{"failed", "failed", "failed", "failed"})
}
