package runs_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

const serveVariable = "HEDDLE_TEST_SERVE_DATABASE"

// serveIfAsked makes the test binary a replica that can be killed. It listens on
// its fourth file, and ends with its standard input, so that it cannot outlive the test.
func serveIfAsked() {
	url := os.Getenv(serveVariable)
	if url == "" {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	cfg := controller.Config{DatabaseURL: url, AdminToken: controllertest.AdminToken, AutoMigrate: true}
	replica := testkit.Must(controller.New(context.Background(), cfg, slog.Default()))
	panic(replica.Serve(context.Background(), testkit.Must(net.FileListener(os.NewFile(3, "listener")))))
}

// mortal is a replica in a process of its own, whose address outlasts it.
type mortal struct {
	url, database string
	socket        *os.File
	process       *exec.Cmd
}

func newMortal(t *testing.T, database string) *mortal {
	t.Helper()
	listener := testkit.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	m := &mortal{url: "http://" + listener.Addr().String(), database: database, socket: testkit.Must(listener.File())}
	m.start()
	t.Cleanup(func() {
		m.kill()
		m.socket.Close()
	})
	return m
}

func (m *mortal) start() {
	m.process = exec.Command(testkit.Must(os.Executable()))
	m.process.Env, m.process.ExtraFiles, m.process.Stderr = append(os.Environ(), serveVariable+"="+m.database), []*os.File{m.socket}, os.Stderr
	testkit.Must(m.process.StdinPipe())
	if err := m.process.Start(); err != nil {
		panic(err)
	}
}

func (m *mortal) kill() {
	_ = m.process.Process.Kill()
	_ = m.process.Wait() // it says that it was killed
}

// gate holds the engine's replies to one kind of call, after the engine has acted on them.
type gate struct {
	kind    string
	reached atomic.Bool
	open    chan struct{}
}

func gatedEngine(t *testing.T, current *atomic.Pointer[gate]) *dockertest.Proxy {
	t.Helper()
	return dockertest.NewProxy(t, func(call dockertest.Call) {
		g := current.Load()
		if g == nil || g.kind != call.Kind {
			call.Forward()
			return
		}
		reply := call.Detach()()
		g.reached.Store(true)
		select {
		case <-g.open:
		case <-t.Context().Done():
		}
		maps.Copy(call.Reply.Header(), reply.Header())
		call.Reply.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(call.Reply) // the agent may have given up
	})
}

func TestCancellingAtEveryStageWhileReplicasAreKilledLeavesNoSlotAndNoContainer(t *testing.T) {
	t.Parallel()
	image, database := dockertest.Busybox(t), controllertest.Migrated.URL(t)
	replicas := []*mortal{newMortal(t, database), newMortal(t, database)}
	urls := replicas[0].url + "," + replicas[1].url
	api := testkit.Must(client.New(client.Config{URL: urls, Token: controllertest.AdminToken, RetryFor: time.Minute}))
	killAll := func() {
		for _, replica := range replicas {
			replica.kill()
			replica.start()
		}
	}
	var held atomic.Pointer[gate]
	runAgent(t, agentd.Config{URL: urls, Token: controllertest.AdminToken, ID: "a", Capacity: 2, HostNetwork: true, StateDir: t.TempDir(), Engine: gatedEngine(t, &held).Endpoint})

	for _, stage := range []struct {
		call, more string
		reached    func(*client.Run) bool
	}{
		{reached: func(*client.Run) bool { return true }},
		{call: "create"},
		{call: "archive"},
		{call: "start"},
		{reached: func(run *client.Run) bool { return run.Groups[0].Ready == 2 }},
		{call: "remove", more: "lifetime: 1ms"},
	} {
		g := &gate{kind: stage.call, open: make(chan struct{})}
		held.Store(g)
		text := fmt.Sprintf(`phases: [{action: join, count: 1000, parallel: true, peer: {image: %q, command: [sleep, "600"], network: host, files: {/peer.conf: x}}, %s}]`, image, stage.more)
		id := testkit.Must(api.StartRunWithBodyWithResponse(t.Context(), &client.StartRunParams{}, "application/yaml", strings.NewReader(text))).JSON202.ID
		awaitRun(t, api, id, func(run *client.Run) bool { return g.reached.Load() || stage.reached != nil && stage.reached(run) })

		var stopping sync.WaitGroup
		stopping.Go(func() {
			if reply, err := api.StopRunWithResponse(t.Context(), id); err != nil || reply.StatusCode() != http.StatusAccepted {
				t.Errorf("the stop: %v", err)
			}
		})
		killAll()
		stopping.Wait()
		close(g.open)
		killAll()

		awaitRun(t, api, id, func(run *client.Run) bool { return run.State == client.RunStateCanceled })
		for agent, err := range api.Agents(t.Context(), client.ListAgentsParams{}) {
			if err != nil || agent.Occupied != 0 {
				t.Errorf("run %s is canceled, and the agent is %+v (%v)", id, agent, err)
			}
		}
		for _, container := range dockertest.Containers(t, "run.heddle.peer") {
			if container.Image == image {
				t.Errorf("run %s is canceled, and the engine has %v, which is %s", id, container.Names, container.State)
			}
		}
	}
}

func runAgent(t *testing.T, cfg agentd.Config) {
	t.Helper()
	var agent sync.WaitGroup
	t.Cleanup(agent.Wait)
	agent.Go(func() {
		if err := agentd.Run(t.Context(), cfg, slog.New(slog.NewTextHandler(t.Output(), nil))); err != nil {
			t.Error(err)
		}
	})
}

func awaitRun(t *testing.T, api *client.Client, id string, holds func(*client.Run) bool) {
	t.Helper()
	testkit.Eventually(t, func() error {
		reply, err := api.GetRunWithResponse(t.Context(), id)
		if err == nil && !holds(reply.JSON200) {
			err = fmt.Errorf("the run is %s", reply.Body)
		}
		return err
	})
}
