package controllertest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Agent is a simulated agentd. It runs nothing, and reports only what the test
// has it report. Each sync echoes the last capacity revision that it was given.
type Agent struct {
	client.Registration
	Seq      int64
	Revision int64
	GitTasks []string // of its last assignment

	cluster *Cluster
}

// Peer is a peer as its agent was given it.
type Peer struct {
	client.AssignedPeer
	BeadID string // "" for a run's peer, and once the spec is no longer sent
}

// Agent registers an agent with both runtimes. adjust may change what it says of itself.
func (c *Cluster) Agent(id string, capacity int, adjust ...func(*client.Registration)) *Agent {
	c.tb.Helper()
	a := &Agent{cluster: c, Registration: client.Registration{
		ID: id, Instance: rand.Text(), HostID: "host of " + id, DefaultCapacity: capacity, Runtimes: []string{"docker", "process"},
		Features: []string{"files"},
	}}
	for _, change := range adjust {
		change(&a.Registration)
	}
	a.Revision = c.Post("/agents/register", a.Registration).Is(http.StatusOK).Get("capacityRevision").Int()
	return a
}

// Send makes one sync, filling in the report's instance, seq and revision.
func (a *Agent) Send(ctx context.Context, report client.Report) ([]Peer, error) {
	a.Seq++
	report.Instance, report.Seq, report.CapacityRevision = a.Instance, a.Seq, a.Revision
	reply, err := a.cluster.API.SyncAgentWithResponse(ctx, a.ID, report)
	if err != nil {
		return nil, err
	}
	a.Revision, a.GitTasks = reply.JSON200.CapacityRevision, reply.JSON200.GitTasks
	peers := make([]Peer, len(reply.JSON200.Peers))
	for i, p := range reply.JSON200.Peers {
		peers[i].AssignedPeer = p
		if p.Spec != nil {
			peers[i].BeadID = p.Spec.Env["HEDDLE_BEAD_ID"]
		}
	}
	return peers, nil
}

// Sync reports the peers, and returns the assignment.
func (a *Agent) Sync(reports ...client.PeerReport) []Peer {
	a.cluster.tb.Helper()
	peers, err := a.Send(a.cluster.tb.Context(), client.Report{Peers: reports})
	if err != nil {
		a.cluster.tb.Fatalf("sync of %s: %v", a.ID, err)
	}
	return peers
}

// Await syncs until the assignment passes the check, and returns it.
func (a *Agent) Await(check func([]Peer) error) (peers []Peer) {
	a.cluster.tb.Helper()
	testkit.Eventually(a.cluster.tb, func() error {
		peers = a.Sync()
		return check(peers)
	})
	return peers
}

// AwaitCount syncs until the agent has exactly n peers.
func (a *Agent) AwaitCount(n int) []Peer {
	a.cluster.tb.Helper()
	return a.Await(func(peers []Peer) error {
		if len(peers) != n {
			return fmt.Errorf("%s has %d peers, not %d", a.ID, len(peers), n)
		}
		return nil
	})
}

// Begin syncs until the agent is given a peer for the bead, and reports it running.
func (a *Agent) Begin(beadID string) (found Peer) {
	a.cluster.tb.Helper()
	a.Await(func(peers []Peer) error {
		for _, found = range peers {
			if found.BeadID == beadID {
				return nil
			}
		}
		return fmt.Errorf("%s has no new peer for %s", a.ID, beadID)
	})
	a.Sync(found.Running())
	return found
}

// Work syncs in the background until stop is called or the test ends, riding out
// errors. react is asked of every peer in every assignment; nil reports nothing.
// Meanwhile the test must leave the agent alone.
func (a *Agent) Work(react func(Peer) *client.PeerReport) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() {
		for report := (client.Report{WaitMs: 1000}); ctx.Err() == nil; {
			peers, err := a.Send(ctx, report)
			if err == nil {
				report.Peers = nil
			}
			for _, p := range peers {
				if r := react(p); r != nil {
					report.Peers = append(report.Peers, *r)
				}
			}
			if err != nil || len(report.Peers) == 0 {
				time.Sleep(5 * time.Millisecond) // a peer that it ignores ends every long poll at once
			}
		}
	})
	stop = func() {
		cancel()
		working.Wait()
	}
	a.cluster.tb.Cleanup(stop)
	return stop
}

// Succeed is a reaction for Work: every peer exits 0 at once.
func Succeed(p Peer) *client.PeerReport { return new(p.Exit(0)) }

// Linger is a reaction for Work: every peer runs until it is told to stop.
func Linger(p Peer) *client.PeerReport {
	switch {
	case p.Desired == client.DesiredStop:
		return new(p.Exit(143))
	case p.State == client.PeerStateReserved:
		return new(p.Running())
	}
	return nil
}

// Running reports that the peer runs.
func (p Peer) Running() client.PeerReport {
	return client.PeerReport{ID: p.ID, State: client.PeerStateRunning}
}

// Exit reports that the peer exited and was removed.
func (p Peer) Exit(code int) client.PeerReport {
	return client.PeerReport{ID: p.ID, State: client.PeerStateRemoved, ExitCode: &code}
}

// Result reports that the peer exited 0, leaving the result file, and was removed.
func (p Peer) Result(file string) client.PeerReport {
	report := p.Exit(0)
	report.Result = []byte(file)
	return report
}

// Fault reports that the peer came to nothing, and was removed.
func (p Peer) Fault(fault client.Fault, cause string) client.PeerReport {
	return client.PeerReport{ID: p.ID, State: client.PeerStateRemoved, Fault: fault, Error: cause}
}
