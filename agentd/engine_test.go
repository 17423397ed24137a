package agentd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/oapi-codegen/nullable"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// engineFaults says what goes wrong with the calls of each kind. It is given the number of the call, counting from 1.
type engineFaults map[string]func(n int, call dockertest.Call)

// withFaults is for a new agent that reaches the real engine through a proxy.
func (s *stage) withFaults(id string, faults engineFaults) agentd.Config {
	var mu sync.Mutex
	counts, cfg := map[string]int{}, s.config(id)
	cfg.Engine = dockertest.NewProxy(s, func(call dockertest.Call) {
		mu.Lock()
		counts[call.Kind]++
		n := counts[call.Kind]
		mu.Unlock()
		if fault := faults[call.Kind]; fault != nil {
			fault(n, call)
		} else {
			call.Forward()
		}
	}).Endpoint
	return cfg
}

// gate holds up a call to the engine.
type gate struct {
	stage   *stage
	reached atomic.Bool
	opened  chan struct{}
}

func (s *stage) newGate() *gate { return &gate{stage: s, opened: make(chan struct{})} }

func (g *gate) wait() {
	g.reached.Store(true)
	select {
	case <-g.opened:
	case <-g.stage.Context().Done():
	}
}

func (g *gate) awaitCall() {
	g.stage.Helper()
	testkit.Eventually(g.stage, func() error {
		if !g.reached.Load() {
			return fmt.Errorf("no call has come to the gate")
		}
		return nil
	})
}

func (s *stage) cancel(bead string) {
	testkit.Must(s.api.CancelBeadWithResponse(s.Context(), project, bead, client.Reason{}))
}

func (s *stage) setCapacity(id string, capacity int) {
	testkit.Must(s.api.SetAgentCapacityWithResponse(s.Context(), id, client.CapacityRequest{Capacity: nullable.NewNullableWithValue(capacity)}))
}

func TestDelayedAndDroppedRepliesLeakNothingAndRunNothingTwice(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	api := dockertest.Engine(t)
	labels := map[string]string{docker.LabelInstallation: "another", docker.LabelAgent: "a"}
	stranger := testkit.Must(api.ContainerCreate(t.Context(), &container.Config{Image: s.image, Cmd: []string{"true"}, Labels: labels}, nil, nil, nil, ""))

	const delay = 300 * time.Millisecond
	unreliable := func(n int, call dockertest.Call) {
		switch n % 3 {
		case 0: // the engine gets it only after the connection has dropped
			late := call.Detach()
			call.Drop()
			time.Sleep(delay)
			late()
		case 1: // the reply is lost
			call.Detach()()
			call.Drop()
		default:
			time.Sleep(delay)
			call.Forward()
		}
	}
	// Taking a folder out needs several calls in a row to succeed, which two faults in three could prevent for ever.
	// So each request for an archive may be dropped only the first time, and is delayed after that.
	var seen sync.Map
	unreliableAtFirst := func(n int, call dockertest.Call) {
		if _, again := seen.LoadOrStore(fmt.Sprint(call.Request.Method, call.Request.URL), true); again {
			n = 2
		}
		unreliable(n, call)
	}
	cfg := s.withFaults("a", engineFaults{"create": unreliable, "start": unreliable, "remove": unreliable, "archive": unreliableAtFirst})
	cfg.Capacity, cfg.Limits.Sweep = 3, time.Second
	s.start(cfg)
	beads := []string{"w-1", "w-2", "w-3", "w-4", "w-5", "w-6"}
	s.dispatch(s.worker(`echo '{"reason": "done"}' >"$HEDDLE_RESULT_FILE"`), 1, beads...)
	for _, id := range beads {
		s.awaitOutcome(id, 0, client.OutcomeSucceeded)
		if reason := s.awaitBead(id, "closed").CloseReason; reason != "done" {
			t.Errorf("%s was closed with %q", id, reason)
		}
	}
	s.wantRan(beads...)
	s.wantNoLeak()
	if _, err := api.ContainerInspect(t.Context(), stranger.ID); err != nil {
		t.Errorf("another's container: %v", err)
	}
}

func TestACreateThatAKillInterruptsKeepsItsSlotAndIsReplayed(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, brief)
	reply := s.newGate()
	cfg := s.withFaults("a", engineFaults{"create": func(n int, call dockertest.Call) {
		if n > 1 {
			call.Forward()
			return
		}
		call.Detach()()
		reply.wait()
	}})
	first := s.spawn(cfg)
	s.dispatch(s.worker("hold"), 1, "w-1")
	reply.awaitCall()
	first.stop()
	made := s.containers()
	s.awaitAgent("a", func(a *client.Agent) bool { return offline(a) && a.Occupied == 1 })

	s.spawn(cfg)
	s.await("w-1", 0, client.PeerStateRunning)
	if now := s.containers(); len(made) != 1 || len(now) != 1 || now[0].ID != made[0].ID {
		t.Errorf("before the kill %+v, after it %+v", made, now)
	}
	s.release("w-1")
	s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
	s.wantRan("w-1")
	s.wantNoLeak()
}

func TestACancelDuringCreateWaitsForTheContainerAndRemovesIt(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	create := s.newGate()
	var abandoned atomic.Bool
	s.start(s.withFaults("a", engineFaults{"create": func(_ int, call dockertest.Call) {
		late := call.Detach()
		create.wait()
		abandoned.Store(call.Request.Context().Err() != nil)
		late()
		call.Drop()
	}}))
	s.dispatch(s.worker("true"), 1, "w-1")
	create.awaitCall()
	s.cancel("w-1")
	s.await("w-1", 0, client.PeerStateStopping)
	close(create.opened)
	s.awaitOutcome("w-1", 0, client.OutcomeStopped)
	if left := s.containers(); len(left) > 0 || abandoned.Load() {
		t.Errorf("the create was abandoned: %t; left: %+v", abandoned.Load(), left)
	}
	s.wantRan()
	s.wantNoLeak()
}

func TestACancelDuringStartDoesNotWaitForTheEngine(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	start, answered := s.newGate(), make(chan int, 1)
	cfg := s.withFaults("a", engineFaults{"start": func(_ int, call dockertest.Call) {
		late := call.Detach()
		start.wait()
		answered <- late().Code
	}})
	cfg.Limits.Start = time.Hour
	s.start(cfg)
	s.dispatch(s.worker("true"), 1, "w-1")
	start.awaitCall()
	s.cancel("w-1")
	s.awaitOutcome("w-1", 0, client.OutcomeStopped)
	close(start.opened)
	if <-answered != http.StatusNotFound {
		t.Error("the late start found a container")
	}
	s.wantRan()
	s.wantNoLeak()
}

func TestACreateThatTimesOutSpendsNoAttemptAndItsLateContainerIsSwept(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	var late atomic.Pointer[func() *httptest.ResponseRecorder]
	cfg := s.withFaults("a", engineFaults{"create": func(n int, call dockertest.Call) {
		if n > 1 {
			call.Forward()
			return
		}
		late.Store(new(call.Detach()))
		<-call.Request.Context().Done()
	}})
	cfg.Limits = agentd.Limits{Create: 3 * time.Second, Sweep: 500 * time.Millisecond}
	s.start(cfg)
	s.dispatch(s.worker("true"), 1, "w-1")
	if p := s.awaitOutcome("w-1", 0, client.OutcomeHostFault); !strings.Contains(p.Error, "creating it took more than 3s") {
		t.Errorf("its error is %q", p.Error)
	}
	if reply := (*late.Load())(); reply.Code != http.StatusCreated {
		t.Fatalf("the late create: %s", reply.Body)
	}
	s.awaitBead("w-1", "closed")
	s.wantNoLeak()
	s.wantRan("w-1")
}

func TestAFailedRemovalKeepsTheSlotAndIsRetried(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	var fixed atomic.Bool
	a := s.start(s.withFaults("a", engineFaults{"remove": func(n int, call dockertest.Call) {
		if fixed.Load() {
			call.Forward()
			return
		}
		call.Refuse([]int{http.StatusConflict, http.StatusInternalServerError}[n%2], "the device is busy")
	}}))
	s.dispatch(s.worker("true"), 1, "w-1")
	s.await("w-1", 0, client.PeerStateExited)
	a.awaitLog("the device is busy")
	a.awaitMetrics("occupied 1", "cleanup_queue 1")
	s.awaitAgent("a", func(a *client.Agent) bool { return a.Occupied == 1 })
	fixed.Store(true)
	s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
	a.awaitMetrics("occupied 0", "cleanup_queue 0")
	s.wantNoLeak()
}

func TestAHostThatFailsEveryStartIsBackedOffAndSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	s.start(s.withFaults("broken", engineFaults{"start": func(_ int, call dockertest.Call) { call.Refuse(http.StatusInternalServerError, "no space left") }}))
	s.dispatch(s.worker("true"), 1, "w-1", "w-2")
	s.awaitOutcome("w-1", 0, client.OutcomeHostFault)
	s.awaitAgent("broken", func(a *client.Agent) bool { return strings.Contains(a.Trouble, "no space left") })
	s.start(s.config("sound"))
	s.awaitBead("w-1", "closed")
	s.awaitBead("w-2", "closed")
	s.wantRan("w-1", "w-2")
	s.wantNoLeak()
}

func TestAContainerRemovedByHandIsLostAndItsBeadRetries(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	s.start(s.config("a"))
	s.dispatch(s.worker(`[ "$HEDDLE_ATTEMPT" = 2 ] || hold`), 2, "w-1")
	s.await("w-1", 0, client.PeerStateRunning)
	if err := dockertest.Engine(t).ContainerRemove(t.Context(), s.containers()[0].ID, container.RemoveOptions{Force: true}); err != nil {
		t.Fatal(err)
	}
	s.awaitOutcome("w-1", 0, client.OutcomeLost)
	s.awaitOutcome("w-1", 1, client.OutcomeSucceeded)
	s.wantNoLeak()
}

func TestAnUnreachableEngineKeepsItsSlotsAndAnExitZeroMeanwhileIsNotTrusted(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	var down atomic.Bool
	proxy := dockertest.NewProxy(t, func(call dockertest.Call) {
		if down.Load() {
			call.Drop()
			return
		}
		call.Forward()
	})
	cfg := s.config("a")
	cfg.Engine = proxy.Endpoint
	a := s.start(cfg)
	s.dispatch(s.worker("hold"), 1, "w-1", "w-2")
	s.await("w-1", 0, client.PeerStateRunning)
	s.await("w-2", 0, client.PeerStateRunning)

	down.Store(true)
	proxy.Sever()
	s.awaitAgent("a", func(a *client.Agent) bool {
		return strings.Contains(a.Trouble, "docker is unusable") && a.Occupied == 2 && !offline(a)
	})
	a.awaitMetrics(`runtime_fit{runtime="docker"} 0`)
	s.release("w-1")
	s.awaitExit(cfg)
	down.Store(false)
	if p := s.awaitOutcome("w-1", 0, client.OutcomeLost); !strings.Contains(p.Error, "outage") {
		t.Errorf("its error is %q", p.Error)
	}
	s.awaitAgent("a", func(a *client.Agent) bool { return a.Trouble == "" })
	s.await("w-2", 0, client.PeerStateRunning)
	s.cancel("w-2")
	s.wantNoLeak()
}

func TestAnAgentHoldsReservedPeersToALoweredLimitAndStartsThemAsRoomAppears(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	first := s.newGate()
	var mu sync.Mutex
	var presentAtCreate []int
	cfg := s.withFaults("a", engineFaults{"create": func(n int, call dockertest.Call) {
		if n == 1 {
			first.wait()
		}
		mu.Lock()
		presentAtCreate = append(presentAtCreate, len(s.containers()))
		mu.Unlock()
		call.Forward()
	}})
	cfg.Capacity, cfg.Parallelism = 3, 1
	s.dispatch(s.worker("hold"), 1, "w-1", "w-2", "w-3")
	a := s.start(cfg)
	a.awaitMetrics("capacity 3", "occupied 1", `peers{state="reserved"} 2`)
	s.setCapacity("a", 1)
	a.awaitMetrics("capacity 1")
	close(first.opened)
	a.awaitMetrics("occupied 1", `peers{state="running"} 1`, `peers{state="reserved"} 2`)

	s.setCapacity("a", 2)
	a.awaitMetrics("capacity 2", "occupied 2", `peers{state="running"} 2`, `peers{state="reserved"} 1`)
	s.awaitAgent("a", func(a *client.Agent) bool { return a.Capacity == 2 && !a.CapacityPending })
	s.setCapacity("a", 1)
	a.awaitMetrics("capacity 1")
	s.release("w-1", "w-2", "w-3")
	for _, id := range []string{"w-1", "w-2", "w-3"} {
		s.awaitOutcome(id, 0, client.OutcomeSucceeded)
	}
	s.wantNoLeak()
	mu.Lock()
	defer mu.Unlock()
	if want := []int{0, 1, 0}; !slices.Equal(presentAtCreate, want) {
		t.Errorf("the engine held %v containers at each create, want %v", presentAtCreate, want)
	}
}
