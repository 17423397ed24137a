package e2e

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

var streamMiB = flag.Int("stream-mib", 0, "pass a file of this many `MiB` between two agents, in both runtimes, and bound memory and the gaps between heartbeats")

const (
	maxResidentMiB = 128
	// maxSilence is the controller's default window, after which it takes an agent for offline.
	maxSilence = 10 * time.Second
)

func TestAFilePassesBetweenTwoAgentsThroughKilledReplicas(t *testing.T) {
	if *streamMiB == 0 {
		t.Parallel()
		passFile(t, "", 40)
		return
	}
	for _, runtime := range []string{"process", "docker"} {
		t.Run(runtime, func(t *testing.T) {
			var image string
			if runtime == "docker" {
				image = dockertest.Busybox(t)
			}
			peaks, silence := passFile(t, image, *streamMiB)
			t.Logf("peak resident MiB: %v; longest gap between an agent's answered syncs: %s", peaks, silence.Round(time.Millisecond))
			for program, peak := range peaks {
				if peak >= maxResidentMiB {
					t.Errorf("%s took %d MiB", program, peak)
				}
			}
			if silence >= maxSilence {
				t.Errorf("an agent was silent for %s", silence)
			}
		})
	}
}

// passFile has a bead on one agent leave a file, and its dependent on another take the sum of that. It kills the replica
// in use half-way through the storing, and again half-way through the fetching.
func passFile(t *testing.T, image string, mib int) (peaks map[string]int, silence time.Duration) {
	t.Helper()
	c, ctx := rig.NewCluster(t, rig.Options{Replicas: 2}), t.Context()
	watch := &partWatch{killAt: mib << 20 / files.PartBytes / 2, kill: make(chan victim), parts: map[string]int{}, synced: map[string]time.Time{}}
	env := []string{"HEDDLE_URL=" + watch.front(t, c.Replicas[0]) + "," + watch.front(t, c.Replicas[1])}
	if image != "" {
		env = append(env, "HEDDLE_AGENT_RUNTIMES=docker")
	}
	sender, receiver := c.StartAgent("sender", 1, env...), c.StartAgent("receiver", 1, env...)
	worker := func(agent, script string) client.Worker {
		return client.Worker{Image: image, AgentID: agent, Command: []string{"sh", "-ec", script + `; echo "{\"output\": \"$sum\"}" >"$HEDDLE_RESULT_FILE"`}}
	}
	testkit.Must(c.API.PutProjectWithResponse(ctx, "stream", client.Settings{Dispatch: client.Dispatch{Enabled: true, MaxAttempts: 1}, Workers: map[string]client.Worker{
		"default": worker("sender", fmt.Sprintf(`sum=$(head -c %d /dev/urandom | tee "$HEDDLE_OUTPUT_DIR/data" | sha256sum)`, mib<<20)),
		"check":   worker("receiver", `sum=$(sha256sum <"$HEDDLE_INPUT_DIR/make/data")`),
	}}))
	testkit.Must(c.API.CreateBeadWithResponse(ctx, "stream", nil, client.NewBead{ID: "make", Title: "Make"}))
	testkit.Must(c.API.CreateBeadWithResponse(ctx, "stream", nil, client.NewBead{ID: "check", Title: "Check", DependsOn: []string{"make"}, Labels: []string{"worker:check"}}))

	peaks = map[string]int{}
	measure := func(name string, p *rig.Process) { peaks[name] = max(peaks[name], peakResidentMiB(p)) }
	get := func(id string) *client.Bead {
		return testkit.Must(c.API.GetBeadWithResponse(ctx, "stream", id)).JSON200
	}
	kills := 0
	for limit := time.After(time.Minute + time.Duration(mib)*time.Second/2); get("check").Status != "closed"; {
		select {
		case v := <-watch.kill:
			measure("controller", v.replica.Process)
			v.replica.Kill()
			close(v.dead)
			v.replica.Restart()
			kills++
		case <-time.After(200 * time.Millisecond):
			if get("make").Status == "blocked" || get("check").Status == "blocked" {
				t.Fatalf("an attempt failed: %+v", testkit.Must(client.Collect(c.API.Peers(ctx, client.ListPeersParams{}), 10)))
			}
		case <-limit:
			t.Fatal("the file has not arrived")
		}
	}
	if made, got := get("make").Output, get("check").Output; made != got || len(fmt.Sprint(got)) < 64 || kills != 2 {
		t.Errorf("after %d kills the sum is %v, and it was %v", kills, got, made)
	}
	measure("sender", sender)
	measure("receiver", receiver)
	for _, replica := range c.Replicas {
		measure("controller", replica.Process)
	}
	watch.mu.Lock()
	defer watch.mu.Unlock()
	for method, n := range watch.parts {
		if n > 3*watch.killAt+20 {
			t.Errorf("%d requests to %s parts, so the transfer began again", n, method)
		}
	}
	return peaks, watch.silence
}

// partWatch sees the agents' requests to each replica.
type partWatch struct {
	killAt int
	kill   chan victim

	mu      sync.Mutex
	parts   map[string]int       // requests, by method
	synced  map[string]time.Time // by agent
	silence time.Duration
}

// victim is a replica to kill. The request that chose it is passed on once it is dead.
type victim struct {
	replica *rig.Replica
	dead    chan struct{}
}

func (w *partWatch) front(t *testing.T, replica *rig.Replica) (address string) {
	t.Helper()
	proxy := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(replica.URL)))
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(reply *http.Response) error {
		if agent, route := path.Split(reply.Request.URL.Path); route == "sync" && reply.StatusCode == http.StatusOK {
			w.noteSync(agent)
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/parts/") && r.Method != http.MethodPost && w.notePart(r.Method) == w.killAt {
			v := victim{replica, make(chan struct{})}
			select {
			case w.kill <- v:
				<-v.dead
			case <-t.Context().Done():
			}
		}
		proxy.ServeHTTP(reply, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (w *partWatch) notePart(method string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.parts[method]++
	return w.parts[method]
}

func (w *partWatch) noteSync(agent string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last, known := w.synced[agent]; known {
		w.silence = max(w.silence, time.Since(last))
	}
	w.synced[agent] = time.Now()
}

func peakResidentMiB(p *rig.Process) int {
	_, line, _ := strings.Cut(string(testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid())))), "VmHWM:")
	var kib int
	testkit.Must(fmt.Sscan(line, &kib))
	return kib >> 10
}
