package runs_test

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestTwoRunsThatDoNotFitTogetherBothComplete(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 2})
	a := c.Agent("a", 14)
	phases := []string{join(10, "parallelism: 2"), "{action: stop-all}"}
	first := c.Run(phases...)
	a.AwaitCount(2)
	second := c.Run(phases...)
	c.Pass()
	waiting := c.Get(second).Has("state", "running", "groups.0.reserved", 0, "phases.0.obstacles.#.code", []string{"behind_runs"})
	if why := waiting.Get("phases.0.waitingFor").String(); !strings.Contains(why, "after run 1") {
		t.Errorf("it waits for %q", why)
	}
	a.Work(controllertest.Linger)
	c.Await(first, "state", "completed", "groups.0.outcomes.stopped", 10)
	c.Await(second, "state", "completed", "groups.0.outcomes.stopped", 10)
}

func TestRunsThatWereStartedBeforeAnyAgentDoNotDeadlockOnTheFirst(t *testing.T) {
	c := start(t, controllertest.Options{})
	var runs []string
	for range 3 {
		runs = append(runs, c.Run(join(10, background), "{action: wait-jobs}", "{action: stop-all}"))
	}
	c.Pass()
	c.Agent("a", 14).Work(controllertest.Linger)
	for _, run := range runs {
		c.Await(run, "state", "completed", "groups.0.reserved", 10)
	}
}

func TestAQueuedRunStartsNoClockHoldsUpNoOtherAndBeginsWhenItsRivalIsStopped(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 14).Work(controllertest.Linger)
	holder := c.Run(join(10), "{action: wait, duration: 1h}", "{action: stop-all}")
	c.Await(holder, "groups.0.ready", 10)
	queued := c.Run(join(10, background), "{action: wait-ready}", "{action: stop-all}")
	c.Await(c.Run(join(4), "{action: stop-all}"), "state", "completed")
	c.Await(c.Run(join(10, "lifetime: 1ms"), "{action: stop-all}"), "state", "completed")
	c.Get(queued).Has("groups.0.reserved", 0, "phases.#.state", []string{"active", "pending", "pending"})

	c.Post(holder+"/stop", nil).OK()
	c.Await(queued, "state", "completed")
}

func TestSlotsThatLeftPeersHoldAreNotCountedOn(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 14)
	left := c.Run(join(6, "onError: continue"))
	a.Sync(report(a.AwaitCount(6), running)...)
	c.Await(left, "state", "completed")
	first, second := c.Run(join(6, "parallelism: 1"), "{action: stop-all}"), c.Run(join(6, "parallelism: 1"), "{action: stop-all}")
	c.Pass()
	c.Get(second).Has("phases.0.obstacles.#.code", []string{"behind_runs"})
	a.Work(controllertest.Linger)
	c.Await(first, "state", "completed")
	c.Await(second, "state", "completed")
}
