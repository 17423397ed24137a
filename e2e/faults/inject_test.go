package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/oapi-codegen/nullable"

	"github.com/heddle-run/heddle/client"
)

// The faults that the checker must know of.
const (
	killAgent    = "agentd killed"
	restartAgent = "agentd restarted cleanly"
	cutRemote    = "remote unreachable"
)

// fault injects a failure, and undoes it before it returns.
type fault func(random *rand.Rand)

// startFaults gives each process a lane of faults. Lanes overlap freely, so every replica may be down at once.
func (w *world) startFaults() *crew {
	c := w.newCrew()
	w.proxy.set(func() { w.proxy.trouble = 0.04 })
	context.AfterFunc(c.ctx, func() { w.proxy.set(func() { w.proxy.trouble = 0 }) })
	for i, r := range w.replicas {
		w.lane(c, fmt.Sprint("replica ", i), 2*time.Second, 10*time.Second, w.replicaFaults(r, i))
	}
	for _, a := range w.agents {
		w.lane(c, a.id, 2*time.Second, 11*time.Second, w.agentFaults(a))
	}
	w.lane(c, "postgres", 15*time.Second, 40*time.Second, []fault{w.crashPostgres})
	w.lane(c, "capacity", time.Second, 4*time.Second, []fault{w.changeCapacity})
	for _, r := range w.repositories {
		w.lane(c, "remote of "+r.project, 4*time.Second, 14*time.Second, w.remoteFaults(c.ctx, r))
		w.lane(c, "person at "+r.project, 5*time.Second, 20*time.Second, w.personFaults(r))
	}
	return c
}

// lane injects its faults in shuffled order, each once before any repeats, so that a short run has most kinds.
func (w *world) lane(c *crew, name string, least, most time.Duration, deck []fault) {
	random := w.random(name)
	c.Go(func() {
		for {
			for _, i := range random.Perm(len(deck)) {
				if !sleep(c.ctx, between(random, least, most)) {
					return
				}
				deck[i](random)
			}
		}
	})
}

func (w *world) inject(name string) { w.history.note(entry{What: injected, Text: name}) }

func (w *world) pause(random *rand.Rand, least, most time.Duration) {
	sleep(w.t.Context(), between(random, least, most))
}

func (w *world) replicaFaults(r *replica, round int) []fault {
	kill := func(random *rand.Rand) {
		if r.Ended() {
			w.t.Errorf("%s ended by itself", r)
		}
		w.inject("replica killed")
		r.Kill()
		w.pause(random, 0, 2*time.Second)
		w.revive(r)
	}
	drain := func(*rand.Rand) {
		w.inject("replica drained")
		r.Signal(syscall.SIGTERM)
		r.Exits(0)
		w.revive(r)
	}
	freeze := func(random *rand.Rand) {
		w.inject("replica frozen")
		r.Signal(syscall.SIGSTOP)
		w.pause(random, 0, 5*time.Second)
		r.Signal(syscall.SIGCONT)
	}
	freezeWithLock := func(*rand.Rand) {
		round++
		w.freezeWithLock(r, points[round%len(points)], 10*time.Second)
	}
	sever := func(*rand.Rand) {
		w.inject("replica's connections to Postgres broken")
		r.tap.sever()
	}
	slow := func(random *rand.Rand) {
		w.inject("replica's link to Postgres slowed")
		r.tap.lag.Store(int64(between(random, 5*time.Millisecond, 30*time.Millisecond)))
		w.pause(random, time.Second, 4*time.Second)
		r.tap.lag.Store(0)
	}
	return []fault{kill, kill, drain, freeze, freezeWithLock, sever, slow}
}

// revive restarts a replica as a supervisor would, since a replica exits if Postgres is down when it starts.
func (w *world) revive(r *replica) {
	for ctx := w.t.Context(); r.Ended() || r.ready() != nil; {
		if r.Ended() {
			r.Restart()
		}
		if !sleep(ctx, 300*time.Millisecond) {
			return
		}
	}
}

const lockFreeze = "replica frozen with the fleet lock, "

// freezeWithLock waits up to timeLimit for the replica to reach the point, and reports whether it did.
// The replica then stays frozen until Postgres has ended its transaction.
func (w *world) freezeWithLock(r *replica, at point, timeLimit time.Duration) (reached bool) {
	t := &trap{at: at, sprung: make(chan (<-chan struct{}), 1), release: make(chan struct{})}
	defer close(t.release)
	r.tap.trap.Store(t)
	var ended <-chan struct{}
	select {
	case ended = <-t.sprung:
	case <-time.After(timeLimit):
		r.tap.trap.Store(nil)
		return false
	}
	began := time.Now()
	r.Signal(syscall.SIGSTOP)
	defer r.Signal(syscall.SIGCONT)
	select {
	case <-ended:
	case <-time.After(90 * time.Second):
		w.t.Errorf("a replica that froze %s still has the fleet's lock", at)
	}
	w.history.note(entry{What: injected, Text: lockFreeze + string(at), Took: time.Since(began)})
	return true
}

func (w *world) agentFaults(a *agent) []fault {
	noting := func(name string, harm fault) fault {
		return func(random *rand.Rand) {
			if a.Ended() {
				w.t.Errorf("%s ended by itself", a)
			}
			began := time.Now()
			harm(random)
			w.history.note(entry{What: injected, Text: name, Agent: a.id, Took: time.Since(began)})
		}
	}
	partition := func(m mishap, least, most time.Duration) fault {
		return func(random *rand.Rand) {
			a.door.partition.Store(&m)
			w.pause(random, least, most)
			a.door.partition.Store(nil)
		}
	}
	return []fault{
		noting(killAgent, func(random *rand.Rand) {
			a.Kill()
			w.pause(random, 0, time.Second)
			w.restart(a)
		}),
		noting(restartAgent, func(*rand.Rand) {
			a.Signal(syscall.SIGTERM)
			a.Exits(0)
			w.restart(a)
		}),
		noting("agentd frozen", func(random *rand.Rand) {
			a.Signal(syscall.SIGSTOP)
			w.pause(random, 0, 4*time.Second)
			a.Signal(syscall.SIGCONT)
		}),
		noting("agent cut off briefly", partition(dropRequest, time.Second, lostAfter/2)),
		noting("agent cut off past lostAfter", partition(dropRequest, lostAfter+time.Second, 2*lostAfter)),
		noting("agent heard, and its replies lost", partition(dropReply, time.Second, lostAfter/2)),
	}
}

// restart returns once the new agentd has registered. Before that it would not shut down cleanly on SIGTERM.
func (w *world) restart(a *agent) {
	registrations := func() int { return strings.Count(a.Stderr(), "msg=registered") }
	before := registrations()
	for a.Restart(); registrations() == before && !a.Ended() && w.t.Context().Err() == nil; {
		time.Sleep(200 * time.Millisecond)
	}
}

func (w *world) crashPostgres(random *rand.Rand) {
	w.inject("Postgres crashed")
	w.postgres.Crash()
	w.pause(random, 0, 3*time.Second)
	w.check(w.postgres.Restart(w.t.Context()))
}

func (w *world) changeCapacity(random *rand.Rand) {
	id, request := w.agents[random.IntN(len(w.agents))].id, client.CapacityRequest{Capacity: nullable.NewNullNullable[int]()}
	if capacity := random.IntN(mostCapacity + 1); capacity > 0 {
		request.Capacity.Set(capacity)
	}
	w.history.note(entry{What: injected, Text: "capacity changed", Agent: id})
	_, err := w.api.SetAgentCapacityWithResponse(w.t.Context(), id, request)
	w.check(err)
}

func isMishap(name string) bool { return slices.Contains(mishaps, mishap(name)) }
