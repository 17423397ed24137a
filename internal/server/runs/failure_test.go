package runs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestThePhasesGoOnPastFailedPeersAndThenTheRunFailsWithCounts(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(6, "group: first"), join(1, "group: second"), "{action: stop-all}")
	peers := a.AwaitCount(6)
	a.Sync(peers[0].Exit(0), peers[1].Exit(2), peers[2].Exit(2), peers[3].Exit(75),
		peers[4].Fault(client.FaultTimeout, "too slow"), peers[5].Fault(client.FaultLost, "gone"))
	a.Work(controllertest.Linger)
	c.Await(run, "phases.#.state", []string{"done", "done", "done"}).Has("state", "failed", "groups.1.outcomes.stopped", 1, "error",
		"phase 1 (join 6 to first): 5 of the run's 7 peers ended badly (2 failed, 1 lost, 1 postponed, 1 timed-out); peer 2 on a: exit code 2")
}

func TestOnErrorContinueExcusesOnlyThePeersOfItsOwnJoin(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 9).Work(func(p controllertest.Peer) *client.PeerReport { return new(p.Exit(2)) })
	c.Await(c.Run(join(3, "onError: continue")), "state", "completed", "groups.0.outcomes.failed", 3)
	c.Await(c.Run(join(3, "onError: continue"), join(1)), "phases.1.state", "done").Has("state", "failed", "error",
		"phase 2 (join 1 to default): 1 of the run's 4 peers ended badly (1 failed); peer 7 on a: exit code 2")
}

func TestARunIsNeverCompletedIfItsPeersExitJustAfterTheyStart(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(2))
	peers := a.AwaitCount(2)
	a.Sync(report(peers, running)...)
	c.Await(run, "phases.0.state", "done").Has("state", "running")
	a.Sync(peers[0].Exit(2), peers[1].Exit(2))
	c.Await(run, "state", "failed")
	c.Get("/events?run=1").Has(`items.#(kind!="inbox.added")#.kind`, []string{"run.started", "phase.started", "phase.ended", "run.ended"})
}

func TestACompletedRunFailsWhenAPeerThatItLeftDoesAndKeepsTheOthers(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(3))
	peers := a.AwaitCount(3)
	a.Sync(report(peers, running)...)
	endedAt := c.Await(run, "state", "completed").Get("endedAt").String()

	a.Sync(peers[0].Exit(2))
	c.Await(run, "state", "failed", "endedAt", endedAt)
	a.Sync(peers[1].Exit(2))
	c.Await(run, "error", "phase 1 (join 3 to default): 2 of the run's 3 peers ended badly (2 failed); peer 1 on a: exit code 2")
	c.Get("/events?run=1").Has(`items.#(kind!="inbox.added")#.kind`, []string{"run.started", "phase.started", "phase.ended", "run.ended", "run.ended"},
		`items.#(kind=="run.ended")#.outcome`, []string{"completed", "failed"})
	c.Get("/peers/"+peers[2].ID).Has("desired", "run")

	c.Post(run+"/stop", nil).Has("state", "failed")
	c.Get("/peers/"+peers[2].ID).Has("desired", "stop")
}

func TestALostPeerFailsItsRunUnlessItsAgentHadBegunToStopIt(t *testing.T) {
	c := start(t, controllertest.Options{OnlineWindow: time.Second, LostAfter: time.Second})
	silent := c.Agent("silent", 9)
	heard, unheard := c.Run(join(1, "agentId: silent"), "{action: stop-all}"), c.Run(join(1, "agentId: silent"), "{action: stop-all}")
	peers := silent.AwaitCount(2)
	silent.Sync(report(peers, running)...)
	c.Await(heard, "generation", 2)
	silent.Sync(client.PeerReport{ID: c.Get(peersOf(heard)).Get("items.0.id").String(), State: client.PeerStateStopping})
	c.Agent("witness", 9).Work(controllertest.Linger)

	c.Await(heard, "state", "completed", "groups.0.outcomes.lost", 1)
	ended := c.Await(unheard, "phases.1.state", "done").Has("state", "failed")
	if cause := ended.Get("error").String(); !strings.Contains(cause, "(1 lost)") || !strings.Contains(cause, "silent stopped reporting") {
		t.Errorf("the error is %q", cause)
	}
}

func TestAStoppedPeerWhoseFilesAreRefusedFailsItsRunUnlessItsJoinContinues(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	for _, want := range [][2]string{{"onError: fail", "failed"}, {"onError: continue", "completed"}} {
		run := c.Run(join(1, want[0]), "{action: leave}", "{action: wait-ready}", "{action: stop-all}")
		p := a.AwaitCount(1)[0]
		a.Sync(p.Running())
		c.Await("/peers/"+p.ID, "desired", "stop")
		end := p.Exit(143)
		end.Files, end.Log = &client.FilesReport{Refusal: "too many"}, []byte("bye\n")
		a.Sync(end)
		c.Await(run, "state", want[1], "phases.3.state", "done")
		c.Get("/peers/"+p.ID).Has("outcome", "failed", "error", "it was stopped, and its output files were refused: too many")
	}
}
