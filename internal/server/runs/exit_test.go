package runs_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func canKill(r *client.Registration) { r.Features = append(r.Features, string(placement.Kill)) }

func TestWaitExitEndsWithItsGroupsLastPeerEvenIfThatIsLost(t *testing.T) {
	c := start(t, controllertest.Options{OnlineWindow: time.Second, LostAfter: time.Second})
	c.Agent("witness", 9).Work(controllertest.Linger)
	a := c.Agent("a", 9)
	run := c.Run(join(1, "agentId: witness"), join(2, "group: jobs", "agentId: a"), "{action: wait-exit, group: jobs}")
	peers := a.AwaitCount(2)
	a.Sync(peers[0].Exit(0), peers[1].Running())
	c.Await(run, "phases.2.waitingFor", "1 more to end")
	c.Await(run, "phases.2.state", "done", "state", "failed", "groups.1.outcomes.lost", 1, "groups.0.ready", 1)
}

func TestPeersThatMayBeKilledGoOnlyToAgentsThatCanKill(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("older", 9).Work(controllertest.Linger)
	run := c.Run(join(1, "group: spared"), join(2), "{action: leave, count: 1, kill: true}")
	waiting := c.Await(run, "phases.1.obstacles.#", 1).Get("phases.1.waitingFor").String()
	if !strings.Contains(waiting, "the feature kill") {
		t.Errorf("it waits for %s", waiting)
	}
	c.Agent("newer", 9, canKill).Work(controllertest.Linger)
	c.Await(run, "phases.2.state", "done")
	c.Get(peersOf(run)).Has("items.#.agentId", []string{"older", "newer", "newer"}, "items.#.kill", []bool{true})
}

func TestAKillOfAPeerThatIsAlreadyStoppingEndsItsAgentsLongPoll(t *testing.T) {
	c := start(t, controllertest.Options{})
	a, other := c.Agent("a", 1, canKill), c.Agent("other", 1)
	run := c.Run(join(1, "agentId: a", "lifetime: 1ms"), join(1, "group: g", "agentId: other"), "{action: leave, kill: true}")
	p := a.AwaitCount(1)[0]
	a.Sync(p.Running())
	gate := other.AwaitCount(1)[0]
	c.Await("/peers/"+p.ID, "desired", "stop", "kill", nil)
	a.Sync(client.PeerReport{ID: p.ID, State: client.PeerStateStopping})

	other.Sync(gate.Exit(0))
	c.Await("/peers/"+p.ID, "kill", true)

	// This poll has no end of its own, where one over HTTP would end at the next heartbeat.
	database := testkit.Must(db.Open(t.Context(), c.DatabaseURL))
	defer database.Close()
	f := fleet.New(database, wake.New(database, slog.Default()), "", fleet.Timing{})
	polled := make(chan struct{})
	go func() {
		defer close(polled)
		_, _ = f.Assignment(t.Context(), &fleet.Report{AgentID: a.ID, Instance: a.Instance, CapacityRevision: a.Revision}, t.Context().Done())
	}()
	select {
	case <-polled:
	case <-time.After(time.Minute):
		t.Fatal("the poll goes on")
	}
	if peers := a.Sync(); !peers[0].Kill {
		t.Fatalf("the agent is given %+v", peers)
	}
	c.Get(run).Has("phases.2.state", "active")
	a.Sync(p.Exit(137))
	c.Await(run, "state", "completed", "groups.0.outcomes.stopped", 1)
}

func TestAPeerThatHasExitedAndStoresItsFilesIsAwaitedButNotChosenToLeave(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9, canKill)
	run := c.Run(join(4), join(1, "group: gate"), "{action: leave, count: 1, kill: true}", "{action: wait-exit}")
	peers := a.AwaitCount(4)
	a.Sync(report(peers, running)...)
	c.Await(run, "groups.1.reserved", 1)
	for _, p := range peers[:3] {
		a.Sync(client.PeerReport{ID: p.ID, State: client.PeerStateExited})
	}
	exitedAt := c.Get("/peers/"+peers[0].ID).Has("state", "exited", "outcome", nil).Get("exitedAt").String()
	a.Sync(client.PeerReport{ID: c.Get(peersOf(run)).Get("items.4.id").String(), State: client.PeerStateRemoved, ExitCode: new(0)})
	c.Await("/peers/"+peers[3].ID, "kill", true)
	a.Sync(peers[3].Exit(137))
	c.Await(run, "phases.3.waitingFor", "3 more to end")
	a.Sync(peers[0].Exit(0), peers[1].Exit(0), peers[2].Exit(0))
	c.Await(run, "state", "completed", "groups.0.outcomes.succeeded", 3, "groups.0.outcomes.stopped", 1, "groups.0.killed", 1)
	c.Get("/peers/"+peers[0].ID).Has("exitedAt", exitedAt)
}

func TestALifetimeDoesNotStopAPeerThatHasExitedAndStoresItsFiles(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 2)
	c.Run(join(2, "lifetime: 1h"))
	peers := a.AwaitCount(2)
	a.Sync(report(peers, running)...)
	a.Sync(client.PeerReport{ID: peers[0].ID, State: client.PeerStateExited})

	testkit.Must(c.Connect().Exec(t.Context(), "UPDATE peers SET expires_at = expires_at - interval '1 hour'"))
	c.Await("/peers/"+peers[1].ID, "stopReason", "its lifetime is over")
	c.Get("/peers/"+peers[0].ID).Has("stopReason", nil)
}
