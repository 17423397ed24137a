package fleet_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

const aUUID = "GPU-3a23c669-1f69-c64e-cf85-44e9b07e7a2a"

func giving(devices ...string) func(*client.Registration) {
	return func(r *client.Registration) { r.Gpus = devices }
}

// dispatchGPUs makes a project with n beads that each need that many GPUs.
func dispatchGPUs(c *controllertest.Cluster, project string, n, gpus int) {
	c.Put("/projects/"+project, fmt.Sprintf(`{"workers": {"default": {"image": "x", "gpus": %d}}, "dispatch": {"enabled": true, "retryDelay": "0s"}}`, gpus)).OK()
	plan := client.Plan{}
	for i := range n {
		plan.Beads = append(plan.Beads, client.NewBead{ID: fmt.Sprint(project, "-", i), Title: "work"})
	}
	c.Post("/projects/"+project+"/apply", plan).OK()
}

func TestProjectsAndRunsRacingThroughThreeReplicasNeverShareADevice(t *testing.T) {
	c := start(t, controllertest.Options{Replicas: 3})
	for id, devices := range map[string][]string{"a": {"0", "1", "2"}, "b": {"4", "5"}, "plain": nil} {
		c.Agent(id, 10, giving(devices...)).Work(func(p controllertest.Peer) *client.PeerReport {
			if p.State != client.PeerStateReserved {
				return new(p.Exit(0))
			}
			if len(p.Spec.Gpus) != p.Spec.Worker.Gpus {
				t.Errorf("a worker that needs %d GPUs was given %v on %s", p.Spec.Worker.Gpus, p.Spec.Gpus, id)
			}
			return new(p.Running())
		})
	}
	var racing sync.WaitGroup
	for gpus := 1; gpus <= 2; gpus++ {
		racing.Go(func() { dispatchGPUs(c, fmt.Sprint("p", gpus), 10, gpus) })
		racing.Go(func() {
			c.Run(fmt.Sprintf("{action: join, count: 10, parallel: true, peer: {image: x, gpus: %d}}", gpus))
		})
	}
	racing.Wait()
	c.Await("/peers?limit=100", `items.#(state=="removed")#|#`, 40)

	var shared, devices int
	if err := c.Connect().QueryRow(t.Context(), `
		SELECT (SELECT count(*) FROM peers a JOIN peers b ON a.id < b.id AND a.agent_id = b.agent_id AND a.gpus && b.gpus
		        WHERE a.reserved_at < b.removed_at AND b.reserved_at < a.removed_at),
		       (SELECT count(DISTINCT device) FROM peers, unnest(gpus) device)`).Scan(&shared, &devices); err != nil || shared > 0 || devices != 5 {
		t.Errorf("%d pairs of peers shared a device, and %d devices were used: %v", shared, devices, err)
	}
	c.Get("/agents").Has("items.#.gpuHolders", []any{})
}

func TestOnlyAConfirmedRemovalFreesADeviceEvenOfAPeerThatWasDeclaredLost(t *testing.T) {
	c := start(t, controllertest.Options{OnlineWindow: time.Second, LostAfter: time.Second})
	a := c.Agent("a", 9, giving("3"))
	dispatchGPUs(c, "p", 1, 1)
	first := a.Begin("p-0")
	c.Get("/peers/"+first.ID).Has("gpus", []string{"3"})
	c.Agent("sweeps", 1).Work(controllertest.Linger)
	c.Await("/peers/"+first.ID, "outcome", "lost")
	c.Await("/projects/p/beads/p-0", "status", "open")

	for _, report := range []client.PeerReport{first.Running(), {ID: first.ID, State: client.PeerStateExited, ExitCode: new(143), RemovalError: "it is busy"}} {
		a.Sync(report)
		holds(c, "a", 1)
		c.Get("/agents/a").Has("gpus", []string{"3"}, "gpuHolders.3", first.ID)
	}
	a.Sync(first.Exit(143))
	second := a.Begin("p-0")
	a.Sync(first.Exit(143))
	c.Get("/agents/a").Has("gpuHolders.3", second.ID)
}

func TestAPeerKeepsItsDeviceWhenAgentdComesBackWithAnotherList(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9, giving("0"))
	dispatchGPUs(c, "p", 3, 1)
	first := a.Begin("p-0")
	restart := func(devices ...string) {
		leave(t, a)
		a = c.Agent("a", 9, giving(devices...))
	}

	restart(aUUID) // It may be device 0.
	holds(c, "a", 1)
	restart("1")
	second := a.Begin("p-1")
	restart("0", "1")
	holds(c, "a", 2)
	c.Get("/agents/a").Has("gpuHolders", map[string]string{"0": first.ID, "1": second.ID})
	a.Sync(second.Exit(0))
	c.Get("/peers/"+a.Begin("p-2").ID).Has("gpus", []string{"1"})

	c.Post("/agents/register", client.Registration{ID: "b", Instance: "i", DefaultCapacity: 1, Runtimes: []string{"docker"}, Gpus: []string{"0", "0"}}).
		Refused(http.StatusBadRequest, "invalid", "gpus", "twice")
}

// The test's transaction plays a registration that commits after a pass has counted the devices, and before it has locked the agent.
func TestAPassThatCountedOnAnOlderListOfGPUsDecidesAgain(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 9, giving("0", "1", "2"))
	tx := testkit.Must(c.Connect().Begin(t.Context()))
	testkit.Must(tx.Exec(t.Context(), "UPDATE agents SET gpus = '{7}'"))
	c.Run("{action: join, count: 3, parallel: true, peer: {image: x, gpus: 1}}")
	testkit.Eventually(t, func() error {
		return tx.QueryRow(t.Context(), "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))").Scan()
	})
	if err := tx.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	holds(c, "a", 1)
	c.Get("/peers").Has("items.0.gpus", []string{"7"})
}

func TestAHostsFiguresAreShownOnlyWhileTheyAreCurrent(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 1, func(r *client.Registration) { r.Host = &client.HostStatus{Cpus: 8, Load: new(1.5)} })
	c.Get("/agents/a").Has("host", map[string]any{"cpus": 8, "load": 1.5})
	measured := client.Report{Host: &client.HostStatus{Cpus: 8, Load: new(0.0), DiskFreeBytes: new(int64(0))}}
	testkit.Must(a.Send(t.Context(), measured))
	a.Sync()
	c.Get("/agents/a").Has("host", map[string]any{"cpus": 8, "load": 0, "diskFreeBytes": 0})

	testkit.Must(c.Connect().Exec(t.Context(), "UPDATE agents SET measured_at = now() - interval '2 minutes'"))
	a.Sync()
	c.Get("/agents/a").Has("state", "online", "host", nil)
	testkit.Must(a.Send(t.Context(), measured))
	c.Get("/agents/a").Has("host.cpus", 8)
	leave(t, a)
	c.Get("/agents/a").Has("host", nil)
	c.Agent("a", 1) // An older agentd takes its place.
	c.Get("/agents/a").Has("state", "online", "host", nil)
}
