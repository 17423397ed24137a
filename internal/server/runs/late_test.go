package runs_test

import (
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestACompletedRunHearsOfAFailureThatIsReportedAmongSuccesses(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(3))
	peers := a.AwaitCount(3)
	a.Sync(report(peers, running)...)
	c.Await(run, "state", "completed")
	a.Sync(peers[0].Exit(0), peers[1].Exit(2), peers[2].Exit(0))
	c.Await(run, "state", "failed")
}

func TestAPeerThatCrashedBeforeAStopAllReachedItFailsTheRun(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(2), "{action: stop-all}")
	peers := a.AwaitCount(2)
	a.Sync(report(peers, running)...)
	c.Await(run, "generation", 2)
	crashed := peers[0].Exit(2)
	crashed.BeforeStop = true
	a.Sync(crashed, peers[1].Exit(2))
	c.Await(run, "state", "failed", "groups.0.outcomes", map[string]int{"failed": 1, "stopped": 1})
}
