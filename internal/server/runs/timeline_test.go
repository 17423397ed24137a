package runs_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestALostPeerLeavesThePopulationWhenItsAgentWasLastHeardOf(t *testing.T) {
	c := start(t, controllertest.Options{OnlineWindow: time.Second, LostAfter: time.Second})
	silent := c.Agent("silent", 9)
	run := c.Run(join(1, "agentId: silent"), "{action: wait, duration: 1h}")
	peers := silent.AwaitCount(1)
	silent.Sync(report(peers, running)...)
	c.Get(run+"/timeline").Has("groups.0.running.steps.@reverse.0.count", 1, "agents.0.bars.0.peer.id", peers[0].ID)
	silent.Sync()
	c.Agent("witness", 9).Work(controllertest.Linger)

	lost := c.Await(run+"/timeline", "agents.0.failed", 1).Has("groups.0.running.steps.@reverse.0.count", 0, "agents.0.holding.steps.@reverse.0.count", 1)
	ended := lost.Get("agents.0.bars.0.endedMs").Int()
	if since := lost.Get("lengthMs").Int() - ended; since < 1000 {
		t.Errorf("it ended %d ms ago, when its agent was already silent", since)
	}
	c.Delete("/agents/silent").OK()
	c.Get(run+"/timeline").Has("agents.0.bars.0.endedMs", ended, "agents.0.holding.steps.@reverse.0.count", 0)

	c.Get(run+"/timeline?fromMs=5&toMs=5").Refused(http.StatusBadRequest, "invalid", "must end after it begins")
	c.Get("/runs/99/timeline").Is(http.StatusNotFound)
}
