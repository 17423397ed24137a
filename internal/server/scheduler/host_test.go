package scheduler_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// impatient gives up on a silent agent soon.
var impatient = controllertest.Options{OnlineWindow: time.Second, LostAfter: time.Second}

func TestADrainedWorkerThatExits0RunsAgain(t *testing.T) {
	c := start(t, one, `"maxAttempts": 1`, task("a"))
	drained := c.Agent("drained", 1)
	p := drained.Begin("a")
	other := c.Agent("other", 1)

	c.Post("/agents/drained/drain", `{"deadline": "1ms"}`).OK()
	toldToStop(drained, p)
	drained.Sync(p.Result(`{"reason": "caught SIGTERM"}`))
	other.Begin("a")
	c.Get(path("a")).Has("status", "in_progress", "attempts", 0)
	c.Get("/peers/"+p.ID).Has("outcome", "stopped", "exitCode", 0)
}

func TestAHostThatFailsEveryStartCostsNoAttempt(t *testing.T) {
	for _, fault := range []client.Fault{client.FaultHost, client.FaultStart, ""} {
		t.Run("fault="+string(fault), func(t *testing.T) {
			c := start(t, one, `"maxAttempts": 1`, tasks("t", 12)...)
			good := c.Agent("good", 1)
			good.AwaitCount(1)
			bad := c.Agent("bad", 6)
			var reports []client.PeerReport
			for _, p := range bad.AwaitCount(6) {
				reports = append(reports, p.Fault(fault, "the disk is full"))
			}
			bad.Sync(reports...)
			bad.Work(func(p controllertest.Peer) *client.PeerReport { return new(p.Fault(fault, "the disk is full")) })
			mentions(t, why(c, "t11", "agents_full", "agents_unfit"), "obstacles.1.detail", "bad", "the disk is full")

			good.Work(controllertest.Succeed)
			c.Await(project+"/progress", "done", 12)
			c.Get(project+"/beads").Has("items.#(attempts!=1)#", []string{})
		})
	}
}

func TestAWorkerThatStartsNowhereFailsItsBeadClearly(t *testing.T) {
	c := start(t, one, "", task("a"))
	for _, agent := range []*controllertest.Agent{c.Agent("first", 1), c.Agent("second", 1)} {
		agent.Work(func(p controllertest.Peer) *client.PeerReport {
			return new(p.Fault(client.FaultStart, "no such image"))
		})
	}
	c.Await(path("a"), "status", "blocked", "attempts", 3, "failure", "could not start: no such image")
}

func TestAShortSilenceChangesNothing(t *testing.T) {
	c := start(t, controllertest.Options{OnlineWindow: time.Second, LostAfter: time.Hour}, "", task("a"))
	quiet := c.Agent("quiet", 1)
	p := quiet.Begin("a")
	c.Agent("other", 1).Work(controllertest.Linger)

	c.Await(project+"/progress", "obstacles.#.code", []string{"agent_silent"})
	c.As(p.Spec.Token).Get(path("a")).Has("peerId", p.ID)
	quiet.Sync(p.Exit(0))
	c.Await(path("a"), "status", "closed", "attempts", 1)
	c.Get("/peers").Has("items.#", 1)
}

func TestALongSilenceMovesTheBeadAndRefusesTheOldResult(t *testing.T) {
	c := start(t, impatient, "", labelled("a", "fp:x"))
	silent := c.Agent("silent", 1)
	old := silent.Begin("a")
	other := c.Agent("other", 1)

	moved := other.Begin("a")
	stop := other.Work(controllertest.Linger)
	c.Get("/peers/"+old.ID).Has("outcome", "lost", "state", "running")
	c.Get("/agents/silent").Has("occupied", 1)
	c.As(old.Spec.Token).Post(path("a")+"/close", `{}`).Is(http.StatusUnauthorized)

	toldToStop(silent, old)
	silent.Sync(old.Result(`{"reason": "old", "followUps": [{"title": "Old"}]}`))
	c.Get("/agents/silent").Has("occupied", 0)
	stop()
	other.Sync(moved.Result(`{"reason": "new"}`))
	c.Await(project+"/beads", "items.#.closeReason", []string{"new"}, "items.#.attempts", []int{2})
}

func TestASilenceUndoesNoAcceptedEndAndHoldsNothingUp(t *testing.T) {
	c := start(t, impatient, "", labelled("done", "fp:x"), labelled("next", "fp:x"), task("failed"))
	silent := c.Agent("silent", 2)
	done, failed := silent.Begin("done"), silent.Begin("failed")
	// They ended, and the host went away before it could remove them.
	silent.Sync(client.PeerReport{ID: done.ID, State: client.PeerStateExited, ExitCode: new(0)},
		client.PeerReport{ID: failed.ID, State: client.PeerStateExited, ExitCode: new(1)})

	c.Agent("other", 2).Work(controllertest.Succeed)
	c.Await(project+"/progress", "done", 3, "settled", true)
	c.Get("/peers?agent=silent").Has("items.#.outcome", []string{"succeeded", "failed"})
	c.Get("/peers?project=p&bead=done").Has("items.#", 1)
	c.Get("/agents/silent").Has("occupied", 2)
}

func TestAProjectCanWaitForASilentAgent(t *testing.T) {
	c := start(t, impatient, `"onLost": "wait"`, task("a"))
	c.Put("/projects/q", settings("", "")).OK()
	c.Post("/projects/q/beads", task("witness")).OK()
	silent := c.Agent("silent", 2)
	a := silent.Begin("a")
	silent.Begin("witness")

	c.Agent("other", 2).Work(controllertest.Succeed)
	c.Await("/projects/q/beads/witness", "status", "closed")
	c.Get(path("a")).Has("peerId", a.ID)
	silent.Sync(a.Exit(0))
	c.Await(path("a"), "status", "closed", "attempts", 1)
}
