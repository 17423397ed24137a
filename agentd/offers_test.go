package agentd_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

const printDevices = `echo "cuda=${CUDA_VISIBLE_DEVICES-unset} nvidia=${NVIDIA_VISIBLE_DEVICES-unset} order=$CUDA_DEVICE_ORDER"`

// prints runs a worker for a new bead, and checks what it printed.
func (s *stage) prints(bead string, worker client.Worker, want string) {
	s.Helper()
	s.dispatch(worker, 1, bead)
	if got := s.logs(s.awaitOutcome(bead, 0, client.OutcomeSucceeded)); got != want {
		s.Errorf("%s printed %q, want %q", bead, got, want)
	}
}

func TestAPeerSeesOnlyTheGPUsThatItWasGiven(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		cfg := s.config("a")
		cfg.GPUs = []string{"2", " 5"}
		want := "cuda=2,5 nvidia=2,5 order=PCI_BUS_ID\n"
		var requested atomic.Pointer[[]container.DeviceRequest]
		if s.runtime == agentd.Docker {
			want = "cuda=unset nvidia=2,5 order=\n"
			cfg.Engine = dockertest.NewProxy(s, func(call dockertest.Call) {
				if call.Kind == "create" && strings.Contains(call.Request.URL.Path, "containers") {
					requested.Store(new(takeDeviceRequests(call.Request)))
				}
				call.Forward()
			}).Endpoint
		}
		a := s.start(cfg)
		given := s.worker(printDevices)
		given.Gpus = 2
		s.prints("given", given, want)
		wantRequest := []container.DeviceRequest{{DeviceIDs: []string{"2", "5"}, Capabilities: [][]string{{"gpu"}}}}
		if got := requested.Load(); got != nil && !cmp.Equal(*got, wantRequest) {
			s.Errorf("the engine was asked for %+v", *got)
		}

		greedy := s.worker(printDevices)
		greedy.Env["CUDA_VISIBLE_DEVICES"], greedy.Env["NVIDIA_VISIBLE_DEVICES"] = "2", "all"
		s.prints("greedy", greedy, "cuda= nvidia=void order=\n")
		a.stop()
		cfg.GPUs = nil
		s.start(cfg)
		s.prints("as-before", greedy, "cuda=2 nvidia=all order=\n")
	})
}

// takeDeviceRequests takes them out of a create, so that an engine with no GPU runs the container.
func takeDeviceRequests(r *http.Request) (requests []container.DeviceRequest) {
	var create container.CreateRequest
	if err := json.NewDecoder(r.Body).Decode(&create); err != nil {
		panic(err)
	}
	requests, create.HostConfig.DeviceRequests = create.HostConfig.DeviceRequests, nil
	body := testkit.Must(json.Marshal(create))
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return requests
}

func TestAnEngineThatCannotGiveAGPUFailsTheStartAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	cfg := s.config("a")
	cfg.GPUs = []string{"999"}
	s.start(cfg)
	worker := s.worker("true")
	worker.Gpus = 1
	s.dispatch(worker, 1, "a")
	p := s.awaitOutcome("a", 0, client.OutcomeStartFailed)
	t.Log(p.Error)
	if err := contains(p.Error, "it was given GPU 999, for which Docker needs the NVIDIA Container Toolkit"); err != nil {
		t.Error(err)
	}
	s.wantNoLeak()
}

func TestAContainerGetsTheShmAndOnlyTheCapabilitiesThatItAsksFor(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	cfg := s.config("a")
	cfg.Capabilities, cfg.HostNetwork = []string{"cap_chown", "NET_ADMIN", "SYS_ADMIN"}, false
	s.start(cfg)
	worker := s.worker(`df -k /dev/shm | awk 'NR == 2 {print $2}'; touch /f; chown 7 /f 2>/dev/null && echo chown
		ip link set lo mtu 1400 2>/dev/null && echo mtu; awk '/CapEff/ {print $2}' /proc/self/status`)
	worker.Network = "none"
	s.prints("plain", worker, "65536\n0000000000000000\n")
	worker.ShmSize, worker.Capabilities = "200m", []string{"CHOWN", "net-admin"}
	s.prints("able", worker, "204800\nchown\nmtu\n0000000000001001\n")

	worker.Network = "host"
	s.dispatch(worker, 1, "hosted")
	why := testkit.Must(s.api.ExplainBeadWithResponse(s.Context(), project, "hosted"))
	if err := contains(string(why.Body), "HEDDLE_AGENT_HOST_NETWORK"); err != nil {
		t.Error(err)
	}
}

func TestAWorkerThatChangesItsUserStillGetsTheStopSignal(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	cfg := s.config("a")
	cfg.Capabilities = []string{"SETUID", "SETGID"}
	s.start(cfg)
	worker := s.worker(`exec busybox nsenter -S 7 sh -c 'trap "echo bye; exit" TERM; id -u; while sleep 0.1; do :; done; sleep 1' 2>/dev/null`)
	worker.Capabilities, worker.StopGrace = cfg.Capabilities, "20s"
	s.dispatch(worker, 1, "a")
	p := s.await("a", 0, client.PeerStateRunning)
	s.awaitLogs(p, "7\n")
	testkit.Must(s.api.PutProjectWithResponse(s.Context(), project, client.Settings{}))
	testkit.Must(s.api.StopPeerWithResponse(s.Context(), p.ID))
	if printed := s.logs(s.awaitOutcome("a", 0, client.OutcomeStopped)); printed != "7\nbye\n" {
		t.Errorf("it printed %q", printed)
	}
}

func TestAnAgentReportsItsHostAndItsEngine(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		s.start(s.config("a"))
		s.awaitAgent("a", func(a *client.Agent) bool {
			h := a.Host
			return h != nil && h.Cpus > 0 && h.Load != nil && *h.MemoryAvailableBytes > 0 && *h.MemoryAvailableBytes < h.MemoryBytes &&
				*h.DiskFreeBytes > 0 && *h.DiskFreeBytes < h.DiskBytes && (h.EngineCpus > 0 && h.EngineMemoryBytes > 0) == (s.runtime == agentd.Docker)
		})
	})
}

// The controller here was restored to a time before the first peer, and gives its device to a second.
func TestAPeerWaitsForADeviceThatAPeerUnknownToTheControllerStillHolds(t *testing.T) {
	t.Parallel()
	for name, whileDown := range map[string]func(agentd.Config){
		"with no restart":     nil,
		"after a restart":     func(agentd.Config) {},
		"with no record left": func(cfg agentd.Config) { os.Remove(filepath.Join(peerFolders(cfg)[0], "record.json")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, agentd.Process, steady)
			var mu sync.Mutex
			var peers []client.AssignedPeer
			assign := func(id, script string) {
				mu.Lock()
				defer mu.Unlock()
				spec := &client.PeerSpec{Worker: s.worker(script), Token: "token", Env: map[string]string{"HEDDLE_BEAD_ID": id}, Gpus: []string{"0"}}
				peers = []client.AssignedPeer{{ID: id, Nonce: "n", State: client.PeerStateReserved, Desired: client.DesiredRun, Spec: spec}}
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				w.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(w).Encode(map[string]any{"installation": "i", "capacity": 4, "capacityRevision": 1, "heartbeatMs": 100, "peers": peers})
			}))
			s.Cleanup(server.Close)
			awaitFile := func(name string) (text []byte) {
				testkit.Eventually(s, func() (err error) {
					if text, err = os.ReadFile(filepath.Join(s.shared, name)); err == nil && len(text) == 0 {
						err = fmt.Errorf("%s is empty", name)
					}
					return err
				})
				return text
			}
			cfg := s.config("a")
			cfg.URL, cfg.GPUs = server.URL, []string{"0"}
			assign("1", `trap 'sleep 0.5; exit' TERM; echo $$ >"$SHARED/first"; hold`)
			a := s.start(cfg)
			awaitFile("first")
			if whileDown != nil {
				a.stop()
				whileDown(cfg)
			}
			assign("2", `{ kill -0 "$(cat "$SHARED/first")" 2>/dev/null && echo shared || echo alone; } >"$SHARED/second"`)
			if whileDown != nil {
				s.start(cfg)
			}
			if got := string(awaitFile("second")); got != "alone\n" {
				t.Errorf("the second peer found its device %s", got)
			}
		})
	}
}
