package docker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"

	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/host/hosttest"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

func open(t *testing.T, options docker.Options) *docker.Runtime {
	t.Helper()
	if options.StateDir == "" {
		options.StateDir = t.TempDir()
	}
	options.PullTimeout, options.PendingCreateTimeout, options.Log = time.Minute, time.Hour, slog.New(slog.NewTextHandler(t.Output(), nil))
	runtime := docker.New(options)
	t.Cleanup(func() { runtime.Close() })
	return runtime
}

func newPeer(t *testing.T, script string) *hosttest.Peer {
	t.Helper()
	return hosttest.NewPeer(t, open(t, docker.Options{}), dockertest.Busybox(t), script)
}

func TestContract(t *testing.T) {
	t.Parallel()
	hosttest.Contract(t, dockertest.Busybox(t), func(t *testing.T) host.Runtime { t.Helper(); return open(t, docker.Options{}) })
}

func TestAContainerIsHardenedAndHasItsWorkersLimits(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	if err := errors.Join(os.Chmod(shared, 0o777), os.WriteFile(filepath.Join(shared, "given"), []byte("mounted\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	p := newPeer(t, "")
	p.Grace, p.Worker = 1500*time.Millisecond, client.Worker{
		Image: p.Worker.Image, Command: []string{"/opt/work"}, User: "1234", Workdir: "/tmp", Cpus: 0.5, Memory: "64m",
		Mounts: []client.Mount{{Source: shared, Target: "/shared", ReadOnly: true}},
		Files: map[string]string{"/opt/work": `#!/bin/sh
			grep -E 'CapBnd|NoNewPrivs' /proc/self/status; cat /proc/1/comm; id -u; pwd
			cat /shared/given; touch /shared/new 2>/dev/null || echo read-only; echo written >$HEDDLE_RESULT_FILE`},
	}
	_, result := p.Start().Finish()
	if want := "CapBnd:\t0000000000000000\nNoNewPrivs:\t1\ndocker-init\n1234\n/tmp\nmounted\nread-only\n"; p.Output() != want || string(result.Content) != "written\n" {
		t.Errorf("it printed %q, want %q; its result is %+v", p.Output(), want, result)
	}
	ctr := testkit.Must(dockertest.Engine(t).ContainerInspect(t.Context(), docker.Name(p.Peer)))
	if got := ctr.HostConfig; got.NanoCPUs != 5e8 || got.Memory != 64<<20 || *ctr.Config.StopTimeout != 2 || got.LogConfig.Config["max-size"] == "" || got.AutoRemove {
		t.Errorf("stop time-out %d, and %+v", *ctr.Config.StopTimeout, got)
	}
}

// The engine may miss a kill just after the start, or hear of it after the exit. So the worker goes on until it has heard of one.
// SIGTERM ends the dd that is running then, so the exit code is that of one more.
func TestRunningOutOfMemoryIsFlagged(t *testing.T) {
	t.Parallel()
	p := newPeer(t, `trap 'heard=1' TERM
		until [ "$heard" ]; do dd if=/dev/zero of=/dev/null bs=256M count=1; done
		dd if=/dev/zero of=/dev/null bs=256M count=1; exit $?`)
	p.Worker.Memory = "32m"
	kills, broken := dockertest.Engine(t).Events(t.Context(), events.ListOptions{
		Filters: filters.NewArgs(filters.Arg("container", docker.Name(p.Peer)), filters.Arg("event", string(events.ActionOOM))),
	})
	p.Start()
	select {
	case <-kills:
	case err := <-broken:
		t.Fatal(err)
	case <-time.After(testkit.Timeout):
		t.Fatal("the engine has reported no kill")
	}
	p.Signal(syscall.SIGTERM)
	if status, _ := p.Finish(); status.ExitCode != 137 || !status.OutOfMemory {
		t.Errorf("%+v", status)
	}
}

func TestWhatOnlyThisWorkerLacksIsItsFault(t *testing.T) {
	t.Parallel()
	image := dockertest.Busybox(t)
	for names, spoil := range map[string]func(*client.Worker){
		"no-such-network": func(w *client.Worker) { w.Network = "no-such-network" },
		"no-such-user":    func(w *client.Worker) { w.User = "no-such-user" },
		"no-such-folder": func(w *client.Worker) {
			w.Mounts = []client.Mount{{Source: filepath.Join(t.TempDir(), "no-such-folder"), Target: "/x"}}
		},
		"CPUs":    func(w *client.Worker) { w.Cpus = 100000 },
		"command": func(w *client.Worker) { w.Command = nil },
	} {
		p := hosttest.NewPeer(t, open(t, docker.Options{}), image, "true")
		spoil(&p.Worker)
		hosttest.WantWorkerError(t, p.Launch(), names)
	}
}

func TestAContainerThatHasExitedIsNotStartedAgain(t *testing.T) {
	t.Parallel()
	p := newPeer(t, "echo ran").Start()
	p.Finish()
	if err := p.Launch(); err == nil {
		t.Error("it was launched twice")
	}
	p.Finish()
	if p.Output() != "ran\n" {
		t.Errorf("it printed %q", p.Output())
	}
}

func TestAnotherContainerWithAPeersNameIsNeverTouched(t *testing.T) {
	t.Parallel()
	p, api := newPeer(t, "true"), dockertest.Engine(t)
	stranger := testkit.Must(api.ContainerCreate(t.Context(), &container.Config{Image: p.Worker.Image, Cmd: []string{"true"}}, nil, nil, nil, docker.Name(p.Peer)))
	if err := p.Launch(); err == nil {
		t.Error("it was launched")
	}
	p.Remove()
	if left, err := api.ContainerInspect(t.Context(), stranger.ID); err != nil || left.State.Status != container.StateCreated {
		t.Errorf("the other container: %v", err)
	}
}

func TestRemovalTakesAContainersAnonymousVolumes(t *testing.T) {
	t.Parallel()
	p, api := newPeer(t, ""), dockertest.Engine(t)
	// As an image with a VOLUME would make it.
	ctr := testkit.Must(api.ContainerCreate(t.Context(), &container.Config{
		Image: p.Worker.Image, Cmd: []string{"true"}, Volumes: map[string]struct{}{"/data": {}},
		Labels: map[string]string{docker.LabelInstallation: p.Installation, docker.LabelAgent: p.Agent, docker.LabelPeer: p.ID},
	}, nil, nil, nil, docker.Name(p.Peer)))
	volume := testkit.Must(api.ContainerInspect(t.Context(), ctr.ID)).Mounts[0].Name
	p.Remove()
	if _, err := api.VolumeInspect(t.Context(), volume); !errdefs.IsNotFound(err) {
		t.Errorf("looking for its volume gave %v", err)
	}
}

func TestRemovalWaitsForACreateThatIsStillUnderWay(t *testing.T) {
	t.Parallel()
	// The engine has taken the name for a first create, and does not yet show its container.
	var creates atomic.Int64
	var late atomic.Pointer[func() *httptest.ResponseRecorder]
	ctx, giveUp := context.WithCancel(t.Context())
	proxy := dockertest.NewProxy(t, func(call dockertest.Call) {
		if call.Kind != "create" {
			call.Forward()
			return
		}
		switch creates.Add(1) {
		case 1:
			late.Store(new(call.Detach()))
			giveUp()
			call.Drop()
		case 3:
			(*late.Load())()
			fallthrough
		default:
			call.Refuse(http.StatusConflict, "the name is in use")
		}
	})
	p := hosttest.NewPeer(t, open(t, docker.Options{Endpoint: proxy.Endpoint}), dockertest.Busybox(t), "true")
	if err := p.Runtime.Create(ctx, p.Spec); err == nil {
		t.Fatal("a create without a reply succeeded")
	}
	if err := p.Runtime.Remove(t.Context(), p.Peer); err != nil {
		t.Fatal(err)
	}
	if left := testkit.Must(p.Runtime.List(t.Context(), p.Owner)); creates.Load() < 3 || len(left) > 0 {
		t.Errorf("it was called removed after %d creates, and %v is left", creates.Load(), left)
	}
}

func TestAnExitZeroFromBeforeTheEnginesLastStartIsSuspect(t *testing.T) {
	t.Parallel()
	var restarted atomic.Bool
	proxy := dockertest.NewProxy(t, func(call dockertest.Call) {
		if call.Kind == "bridge" && restarted.Load() {
			fmt.Fprintf(call.Reply, `{"Created": %q}`, time.Now().Add(time.Hour).Format(time.RFC3339))
			return
		}
		call.Forward()
	})
	p := hosttest.NewPeer(t, open(t, docker.Options{Endpoint: proxy.Endpoint}), dockertest.Busybox(t), "true").Start()
	before := p.Await(host.Exited)
	restarted.Store(true)
	if after := p.Status(); before.Suspect != "" || after.Suspect == "" {
		t.Errorf("before the restart %+v, after it %+v", before, after)
	}
}

func TestAContainerReachesAControllerOnLoopbackThroughRestartsAndFailovers(t *testing.T) {
	t.Parallel()
	replica := func(name string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, name+" "+r.URL.Path+" "+r.Header.Get("Authorization")+"\n")
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	first, second, state := replica("first"), replica("second"), t.TempDir()
	network, image := dockertest.Network(t), dockertest.Busybox(t)
	earlier := open(t, docker.Options{StateDir: state, Controller: func() string { return first }})
	p := hosttest.NewPeer(t, earlier, image, `ask() { wget -qO- --header 'Authorization: t' "$HEDDLE_URL/healthz"; }
		trap 'ask; exit' TERM; ask; sleep 600 & wait`)
	p.URL, p.Worker.Network = first, network
	p.Start().AwaitOutput("\n")

	earlier.Close()
	p.Runtime = open(t, docker.Options{StateDir: state, Controller: func() string { return second }})
	p.Signal(syscall.SIGTERM)
	p.Finish()
	if p.Output() != "first /healthz t\nsecond /healthz t\n" {
		t.Errorf("it printed %q", p.Output())
	}
}

func TestAWorkerURLIsGivenAsItIs(t *testing.T) {
	t.Parallel()
	p := hosttest.NewPeer(t, open(t, docker.Options{WorkerURL: "http://heddle.invalid"}), dockertest.Busybox(t), "echo $HEDDLE_URL")
	p.URL = "http://127.0.0.1:1"
	p.Start().Finish()
	if !strings.HasPrefix(p.Output(), "http://heddle.invalid\n") {
		t.Errorf("it printed %q", p.Output())
	}
}

func TestTakingAFolderOutGivesUpOnASilentEngine(t *testing.T) {
	t.Parallel()
	silent := dockertest.NewProxy(t, func(call dockertest.Call) { <-call.Request.Context().Done() })
	runtime := open(t, docker.Options{Endpoint: silent.Endpoint, SilenceTimeout: 50 * time.Millisecond})
	err := runtime.TakeOut(t.Context(), host.Peer{ID: "1"}, host.Folder{Dir: t.TempDir(), Path: "/out"}, host.Selection{})
	if err == nil || !strings.Contains(err.Error(), "the engine sent nothing for 50ms") {
		t.Errorf("got %v", err)
	}
}
