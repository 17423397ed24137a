package agentd_test

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

const project = "work"

// stage is a real controller with one project, whose workers use one runtime.
type stage struct {
	*testing.T
	api        *client.Client
	url, token string
	runtime    string
	image      string
	// shared is a folder that workers see too, as $SHARED.
	shared string
	agents []agentd.Config
	// ignoreInterrupts has spawn start agentd as a shell starts a background job.
	ignoreInterrupts bool
	// beforeSpawn, if it is set, may change how spawn starts agentd.
	beforeSpawn func(*exec.Cmd)
}

// steady is for a controller on which no agent goes offline.
var steady controllertest.Options

func newStage(t *testing.T, runtime string, options controllertest.Options) *stage {
	t.Helper()
	s := &stage{T: t, runtime: runtime, shared: t.TempDir()}
	if runtime == agentd.Docker {
		s.image = dockertest.Busybox(t)
	}
	cluster := controllertest.Start(t, options)
	s.api, s.url = cluster.API, cluster.URL()
	s.token = cluster.Grant(`{"name": "hosts", "role": "agent"}`).Token
	// A worker has no capabilities, so even as root it needs the folder's leave.
	if err := os.Chmod(s.shared, 0o777); err != nil {
		t.Fatal(err)
	}
	return s
}

func inBothRuntimes(t *testing.T, options controllertest.Options, test func(*stage)) {
	t.Helper()
	t.Parallel()
	for _, runtime := range []string{agentd.Process, agentd.Docker} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			test(newStage(t, runtime, options))
		})
	}
}

// prelude notes that the worker ran. Its hold waits for the test's release, or for the test's end.
const prelude = `echo "$HEDDLE_BEAD_ID" >>"$SHARED/ran"
hold() { while [ -d "$SHARED" ] && [ -e "$SHARED/ran" ] && [ ! -e "$SHARED/release-$HEDDLE_BEAD_ID" ]; do sleep 0.25; done; }
`

// worker runs a shell script.
func (s *stage) worker(script string) client.Worker {
	w := client.Worker{Image: s.image, Command: []string{"sh", "-c", prelude + script}, Env: map[string]string{"SHARED": s.shared}}
	if s.runtime == agentd.Docker {
		w.Mounts = []client.Mount{{Source: s.shared, Target: s.shared}}
		w.Network = "host" // a network of its own takes long to make
	}
	return w
}

// dispatch has the worker run new beads.
func (s *stage) dispatch(worker client.Worker, attempts int, beads ...string) {
	testkit.Must(s.api.PutProjectWithResponse(s.Context(), project, client.Settings{
		Workers:  map[string]client.Worker{"default": worker},
		Dispatch: client.Dispatch{Enabled: true, MaxAttempts: attempts, RetryDelay: "1ms"},
	}))
	for _, id := range beads {
		testkit.Must(s.api.CreateBeadWithResponse(s.Context(), project, nil, client.NewBead{ID: id, Title: "title of " + id}))
	}
}

func (s *stage) release(beads ...string) {
	for _, id := range beads {
		testkit.Must(os.Create(filepath.Join(s.shared, "release-"+id))).Close()
	}
}

// wantRan checks, from the workers' own record, which beads ran and how often.
func (s *stage) wantRan(want ...string) {
	s.Helper()
	text, _ := os.ReadFile(filepath.Join(s.shared, "ran"))
	if got := slices.Sorted(strings.FieldsSeq(string(text))); !slices.Equal(got, want) {
		s.Errorf("these ran: %v, want %v", got, want)
	}
}

// peers returns a bead's peers, the oldest first.
func (s *stage) peers(bead string) []client.Peer {
	peers := testkit.Must(client.Collect(s.api.Peers(s.Context(), client.ListPeersParams{Project: new(project), Bead: &bead}), 1000))
	slices.SortFunc(peers, func(a, b client.Peer) int { return cmp.Or(a.ReservedAt.Compare(b.ReservedAt), cmp.Compare(a.ID, b.ID)) })
	return peers
}

// await returns a bead's nth peer, from 0, once it is in a state.
func (s *stage) await(bead string, n int, state client.PeerState) client.Peer {
	s.Helper()
	return s.awaitThat(bead, n, func(p client.Peer) bool { return p.State == state })
}

func (s *stage) awaitThat(bead string, n int, holds func(client.Peer) bool) client.Peer {
	s.Helper()
	var peers []client.Peer
	testkit.Eventually(s, func() error {
		peers = s.peers(bead)
		if len(peers) <= n || !holds(peers[n]) {
			return fmt.Errorf("the peers of %s are %+v", bead, peers)
		}
		return nil
	})
	return peers[n]
}

// awaitOutcome returns a bead's nth peer once it is removed, and checks how it ended.
func (s *stage) awaitOutcome(bead string, n int, want client.Outcome) client.Peer {
	s.Helper()
	p := s.await(bead, n, client.PeerStateRemoved)
	if p.Outcome != want {
		s.Fatalf("peer %d of %s: %s, want %s: %+v\n%s", n, bead, p.Outcome, want, p, s.logs(p))
	}
	return p
}

func (s *stage) awaitBead(id, status string) (bead *client.Bead) {
	s.Helper()
	testkit.Eventually(s, func() error {
		bead = testkit.Must(s.api.GetBeadWithResponse(s.Context(), project, id)).JSON200
		if bead.Status != status {
			return fmt.Errorf("%s is %s, with the peers %+v", id, bead.Status, s.peers(id))
		}
		return nil
	})
	return bead
}

func (s *stage) awaitAgent(id string, holds func(*client.Agent) bool) {
	s.Helper()
	testkit.Eventually(s, func() error {
		reply, err := s.api.GetAgentWithResponse(s.Context(), id)
		if err == nil && !holds(reply.JSON200) {
			err = fmt.Errorf("the agent is %s", reply.Body)
		}
		return err
	})
}

func (s *stage) logs(p client.Peer) string {
	return string(testkit.Must(s.api.GetPeerLogsWithResponse(s.Context(), p.ID, nil)).Body)
}

func (s *stage) awaitLogs(p client.Peer, text string) {
	s.Helper()
	testkit.Eventually(s, func() error { return contains(s.logs(p), text) })
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("no %q in:\n%s", part, text)
	}
	return nil
}

// containers returns those that agents made from the stage's image.
func (s *stage) containers() []container.Summary {
	if s.image == "" {
		return nil
	}
	return slices.DeleteFunc(dockertest.Containers(s, docker.LabelPeer), func(c container.Summary) bool { return c.Image != s.image })
}

// wantNoLeak waits until no slot is held, and nothing is left in the engine or in any journal.
func (s *stage) wantNoLeak() {
	s.Helper()
	testkit.Eventually(s, func() error {
		var leaks []error
		for agent, err := range s.api.Agents(s.Context(), client.ListAgentsParams{}) {
			if err != nil || agent.Occupied > 0 {
				leaks = append(leaks, err, fmt.Errorf("%s holds %d slots", agent.ID, agent.Occupied))
			}
		}
		for _, c := range s.containers() {
			leaks = append(leaks, fmt.Errorf("the container %v is %s", c.Names, c.State))
		}
		for _, cfg := range s.agents {
			for _, dir := range peerFolders(cfg) {
				leaks = append(leaks, fmt.Errorf("%s is left", dir))
			}
		}
		return errors.Join(leaks...)
	})
}

func peerFolders(cfg agentd.Config) []string {
	return testkit.Must(filepath.Glob(filepath.Join(cfg.StateDir, "peers", "*", "*")))
}

// cable leads to the controller, and can be cut.
type cable struct {
	*httptest.Server
	cut atomic.Bool
}

func (s *stage) newCable() *cable {
	c, target := &cable{}, testkit.Must(url.Parse(s.url))
	proxy := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.cut.Load() {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	s.Cleanup(c.Close)
	return c
}

func (c *cable) sever() {
	c.cut.Store(true)
	c.CloseClientConnections()
}

func (c *cable) repair() { c.cut.Store(false) }
