package agentd_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// onePeer is a controller that knows only peer 1, and whose database a test can set back.
type onePeer struct {
	*stage
	url string

	mu           sync.Mutex
	nonce, state string
	worker       client.Worker
	// last is the latest entry that it took in, and log is all the output of those.
	last gjson.Result
	log  string
}

func (s *stage) newOnePeer() *onePeer {
	c := &onePeer{stage: s, state: "removed"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{
			"installation": s.shared, "capacity": 4, "capacityRevision": 1, "heartbeatMs": 100, "peers": c.sync(body),
		})
	}))
	s.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *onePeer) sync(report []byte) []any {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range gjson.GetBytes(report, "peers").Array() {
		if nonce := entry.Get("nonce").String(); nonce == "" || nonce == c.nonce {
			var text []byte
			_ = json.Unmarshal([]byte(entry.Get("log").Raw), &text) // most entries have none
			c.last, c.state, c.log = entry, entry.Get("state").String(), c.log+string(text)
		}
	}
	if c.state == "removed" {
		return []any{}
	}
	spec := map[string]any{"worker": c.worker, "token": "token-" + c.nonce, "env": map[string]string{}}
	return []any{map[string]any{"id": "1", "nonce": c.nonce, "state": c.state, "desired": "run", "spec": spec}}
}

// reserve gives the id to a new peer, which workers' records know by the name.
func (c *onePeer) reserve(nonce, name, script string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nonce, c.state, c.worker, c.last, c.log = nonce, "reserved", c.stage.worker(script), gjson.Result{}, ""
	c.worker.Env["HEDDLE_BEAD_ID"] = name
}

// awaitEntry returns the latest entry, once it has the state and the peer has printed the text.
func (c *onePeer) awaitEntry(state, printed string) (entry gjson.Result) {
	c.Helper()
	testkit.Eventually(c, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		entry = c.last
		if c.state != state || c.log != printed {
			return fmt.Errorf("the peer is %s and printed %q: %s", c.state, c.log, entry.Raw)
		}
		return nil
	})
	return entry
}

func (c *onePeer) config() agentd.Config {
	cfg := c.stage.config("a")
	cfg.URL, cfg.WorkerURL = c.url, c.url
	return cfg
}

func TestANewPeerWithTheIDOfAnEarlierOneIsNeverTakenForIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		oldNonce string
		// whileDown befalls the host while no agentd runs. Without it, one runs throughout.
		whileDown func(*stage, agentd.Config)
	}{
		"that still runs":    {"old", nil},
		"that had no nonce":  {"", nil},
		"that has exited 0":  {"old", func(s *stage, cfg agentd.Config) { s.release("old"); s.awaitExit(cfg) }},
		"that has no record": {"old", func(_ *stage, cfg agentd.Config) { os.Remove(filepath.Join(peerFolders(cfg)[0], "record.json")) }},
	} {
		t.Run(name, func(t *testing.T) {
			inBothRuntimes(t, steady, func(s *stage) {
				controller := s.newOnePeer()
				cfg := controller.config()
				a := s.start(cfg)
				controller.reserve(c.oldNonce, "old", `echo old; while [ -d "$SHARED" ] && [ ! -e "$SHARED/release-old" ]; do touch "$SHARED/alive"; sleep 0.05; done`)
				controller.awaitEntry("running", "old\n")
				if c.whileDown != nil {
					a.stop()
					c.whileDown(s, cfg)
				}
				controller.reserve("new", "new", `rm -f "$SHARED/alive"; sleep 0.3; ls "$SHARED" | grep alive; echo new; exit 7`)
				if c.whileDown != nil {
					s.start(cfg)
				}
				if end := controller.awaitEntry("removed", "new\n"); end.Get("exitCode").Int() != 7 || end.Get("nonce").String() != "new" {
					s.Errorf("it ended with %s", end.Raw)
				}
				s.wantRan("new", "old")
				s.wantNoLeak()
			})
		})
	}
}

func TestALeftoverContainerWithANewPeersNameIsReplaced(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	controller := s.newOnePeer()
	cfg := controller.config()
	a := s.start(cfg)
	controller.reserve("old", "old", "echo old; hold")
	controller.awaitEntry("running", "old\n")
	a.stop()
	if err := os.RemoveAll(peerFolders(cfg)[0]); err != nil {
		t.Fatal(err)
	}
	controller.reserve("new", "new", "echo new")
	s.start(cfg)
	if end := controller.awaitEntry("removed", "new\n"); end.Get("exitCode").Raw != "0" {
		t.Errorf("it ended with %s", end.Raw)
	}
	s.wantNoLeak()
}

func TestARecordWithoutANonceIsAdoptedAndGivenOne(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	controller := s.newOnePeer()
	cfg := controller.config()
	a := s.start(cfg)
	controller.reserve("", "w-1", "hold")
	controller.awaitEntry("running", "")
	a.stop()
	controller.mu.Lock()
	controller.nonce = "given"
	controller.mu.Unlock()
	s.start(cfg)
	testkit.Eventually(t, func() error {
		return contains(string(testkit.Must(os.ReadFile(filepath.Join(peerFolders(cfg)[0], "record.json")))), `"nonce":"given"`)
	})
	s.release("w-1")
	if end := controller.awaitEntry("removed", ""); end.Get("exitCode").Raw != "0" || end.Get("fault").Exists() {
		t.Errorf("it ended with %s", end.Raw)
	}
	s.wantRan("w-1")
}

func TestARemovalThatKeepsFailingIsReportedWithItsCause(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	controller, fixed := s.newOnePeer(), s.newGate()
	cfg := s.withFaults("a", engineFaults{"remove": func(_ int, call dockertest.Call) {
		select {
		case <-fixed.opened:
			call.Forward()
		default:
			call.Refuse(http.StatusInternalServerError, "the device is busy")
		}
	}})
	cfg.URL, cfg.WorkerURL = controller.url, controller.url
	s.start(cfg)
	controller.reserve("n", "w-1", "true")
	testkit.Eventually(t, func() error {
		return contains(controller.awaitEntry("exited", "").Get("removalError").String(), "the device is busy")
	})
	close(fixed.opened)
	if end := controller.awaitEntry("removed", ""); strings.Contains(end.Raw, "busy") {
		t.Errorf("it ended with %s", end.Raw)
	}
}
