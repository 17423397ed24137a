package agentd_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// tree has the content of files by their paths.
type tree = map[string]string

func (s *stage) transfers() *transfer.Client {
	return testkit.Must(transfer.New(client.Config{URL: s.url, Token: s.token}))
}

// wantKept checks all of the files that are stored for a peer.
func (s *stage) wantKept(p client.Peer, want tree) {
	s.Helper()
	got, dir := tree{}, s.TempDir()
	if p.Files != nil {
		set := testkit.Must(s.transfers().Set(s.Context(), files.SetID(p.Files.ID)))
		if err := s.transfers().Fetch(s.Context(), set, dir, nil); err != nil {
			s.Fatal(err)
		}
		for _, f := range set {
			got[f.Path] = string(testkit.Must(fs.ReadFile(os.DirFS(dir), f.Path)))
		}
	}
	if !maps.Equal(got, want) {
		s.Errorf("of %s (%s) these were kept: %.100q, want %q", p.BeadID, p.Error, got, want)
	}
}

// wantFailed waits for a bead's first attempt to fail, with an error that says the text.
func (s *stage) wantFailed(bead, text string) client.Peer {
	s.Helper()
	p := s.awaitOutcome(bead, 0, client.OutcomeFailed)
	if err := contains(p.Error, text); err != nil {
		s.Error(err)
	}
	return p
}

// storeFront leads to the controller, and counts the requests for files or answers them in its place.
type storeFront struct {
	URL             string
	requests, parts atomic.Int64
	// status, unless it is 0, is the answer to each request for a part.
	status atomic.Int64
	// down makes it answer no request at all.
	down atomic.Bool
}

func (s *stage) newStoreFront() *storeFront {
	f, proxy := &storeFront{}, httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(s.url)))
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/parts/") || strings.Contains(r.URL.Path, "/file-sets") {
			f.requests.Add(1)
		}
		isPart := strings.Contains(r.URL.Path, "/parts/") && r.Method != http.MethodPost
		if isPart {
			f.parts.Add(1)
		}
		switch status := int(f.status.Load()); {
		case f.down.Load():
			panic(http.ErrAbortHandler)
		case isPart && status != 0:
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"status": %d, "code": "test", "title": "Test", "detail": "the bucket says no"}`, status)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	s.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

func (s *stage) awaitMore(counter *atomic.Int64, more int64) {
	s.Helper()
	want := counter.Load() + more
	testkit.Eventually(s, func() error {
		if got := counter.Load(); got < want {
			return fmt.Errorf("%d requests, want %d", got, want)
		}
		return nil
	})
}

// asAnyUser has a container run as a user that its image does not know.
func (s *stage) asAnyUser(worker *client.Worker) {
	if s.runtime == agentd.Docker {
		worker.User = "1234:5678"
		ran := filepath.Join(s.shared, "ran")
		testkit.Must(os.OpenFile(ran, os.O_CREATE, 0o666)).Close()
		_ = os.Chmod(ran, 0o666)
	}
}

func TestFilesAreKeptHoweverAPeerEnds(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		s.start(s.config("a"))
		worker := s.worker(`trap '' TERM; cd "$HEDDLE_OUTPUT_DIR"; mkdir sub; printf %s "${HEDDLE_BEAD_ID:-run}" >sub/note; echo written
			case $HEDDLE_BEAD_ID in w-ok | "") ;; w-fails) exit 3 ;; *) hold ;; esac`)
		worker.StopGrace = "0s"
		s.asAnyUser(&worker)
		s.dispatch(worker, 1, "w-ok", "w-fails", "w-killed")
		s.awaitLogs(s.await("w-killed", 0, client.PeerStateRunning), "written")
		s.cancel("w-killed")
		run := s.startRun(worker)
		for bead, outcome := range map[string]client.Outcome{"w-ok": client.OutcomeSucceeded, "w-fails": client.OutcomeFailed, "w-killed": client.OutcomeStopped} {
			s.wantKept(s.awaitOutcome(bead, 0, outcome), tree{"sub/note": bead})
		}
		worker.Timeout = "1s"
		s.dispatch(worker, 1, "w-late")
		s.wantKept(s.awaitOutcome("w-late", 0, client.OutcomeTimedOut), tree{"sub/note": "w-late"})
		s.wantNoLeak()
		s.wantKept(testkit.Must(client.Collect(s.api.Peers(s.Context(), client.ListPeersParams{Run: &run}), 1))[0], tree{"sub/note": "run"})
	})
}

// startRun starts a run of one peer, which ends with that peer.
func (s *stage) startRun(worker client.Worker) (id string) {
	scenario := fmt.Sprintf(`{"phases": [{"action": "join", "group": "g", "count": 1, "peer": %s}, {"action": "wait-exit", "group": "g"}]}`, testkit.Must(json.Marshal(worker)))
	return testkit.Must(s.api.StartRunWithBodyWithResponse(s.Context(), nil, "application/json", strings.NewReader(scenario))).JSON202.ID
}

func TestAnOutputFolderIsNotTrusted(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		s.start(s.config("a"))
		s.dispatch(s.worker(`set -e; out=$HEDDLE_OUTPUT_DIR; cd "$out"; printf x >a
			case $HEDDLE_BEAD_ID in
			w-odd) ln a hard; ln -s a near; ln -s "$out/a" far; ln -s "$SHARED/ran" outside; ln -s "$SHARED" folder; mkfifo pipe ;;
			w-link) rm -r "$out"; ln -s "$SHARED" "$out" ;;
			w-gone) rm -r "$out" ;;
			w-huge) truncate -s 100G huge ;;
			esac`), 1, "w-odd", "w-link", "w-gone", "w-huge")
		odd := s.awaitOutcome("w-odd", 0, client.OutcomeSucceeded)
		s.wantKept(odd, tree{"a": "x", "hard": "x", "near": "x", "far": "x"})
		listed := string(testkit.Must(s.api.ListBeadFilesWithResponse(s.Context(), project, "w-odd", nil)).Body)
		for _, name := range []string{"outside", "folder", "pipe"} {
			if err := contains(listed, `\"`+name+`\" was left out`); err != nil {
				s.Error(err)
			}
		}
		s.wantKept(s.wantFailed("w-link", "replaced with a link"), tree{})
		s.wantKept(s.awaitOutcome("w-gone", 0, client.OutcomeSucceeded), tree{})
		s.wantKept(s.wantFailed("w-huge", "64"), tree{})
		s.wantNoLeak()
	})
}

func TestAFileWithASecretOrTheTokenStaysOnItsHostEvenAfterARestart(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		cfg := s.config("a")
		first := s.start(cfg)
		// The key lies across the end of the first buffer that is read.
		worker := s.worker(`hold; cd "$HEDDLE_OUTPUT_DIR"; printf x >harmless; key=$` + secretName + `
			truncate -s 262140 key; echo "$key" >>key; printf %s "${HEDDLE_TOKEN%%.fp1.*}" >token; : >"named-$key"; mkfifo "pipe-$key"`)
		worker.Secrets = []string{secretName}
		s.dispatch(worker, 1, "w-1")
		s.await("w-1", 0, client.PeerStateRunning)
		first.stop()
		s.release("w-1")
		second := s.start(cfg)
		p := s.wantFailed("w-1", `is in "key", "token", `)
		s.wantKept(p, tree{"harmless": "x"})
		shown := string(testkit.Must(s.api.ListBeadFilesWithResponse(s.Context(), project, "w-1", nil)).Body) + second.logged()
		if !strings.Contains(p.Error, `"named-***"`) || strings.Contains(shown, secretValue) {
			s.Errorf("a file's name is not masked in %s", shown)
		}
		s.wantNoLeak()
	})
}

func TestFilesOutlastAFailingStoreAndAKilledAgentAndOthersGoOnMeanwhile(t *testing.T) {
	inBothRuntimes(t, brief, func(s *stage) {
		front, cfg := s.newStoreFront(), s.config("a")
		cfg.URL = front.URL
		front.status.Store(http.StatusInternalServerError)
		first := s.spawn(cfg)
		worker := s.worker(`[ $HEDDLE_BEAD_ID = w-other ] || printf x >"$HEDDLE_OUTPUT_DIR/note"`)
		s.dispatch(worker, 1, "w-1")
		s.awaitMore(&front.parts, 2)
		s.dispatch(worker, 1, "w-other")
		s.awaitOutcome("w-other", 0, client.OutcomeSucceeded)
		first.stop()
		if p := s.peers("w-1")[0]; p.Outcome != "" {
			s.Errorf("it is %s before its files are stored", p.Outcome)
		}
		front.status.Store(0)
		s.spawn(cfg)
		s.wantKept(s.awaitOutcome("w-1", 0, client.OutcomeSucceeded), tree{"note": "x"})
		s.wantRan("w-1", "w-other")
		s.wantNoLeak()
	})
}

// awaitStoreTrouble waits until agent a does, or does not, report that the file store fails.
func (s *stage) awaitStoreTrouble(want bool) {
	testkit.Eventually(s, func() error {
		agent := testkit.Must(s.api.GetAgentWithResponse(s.Context(), "a")).Body
		if strings.Contains(string(agent), "its file store has kept failing: the bucket says no") != want {
			return fmt.Errorf("the agent is %s", agent)
		}
		return nil
	})
}

func TestAStoppedPeerKeepsItsFilesThroughAnOutageAndAStoreThatAloneKeepsFailing(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	front, cfg := s.newStoreFront(), s.config("a")
	cfg.URL, cfg.Limits.Stall = front.URL, 200*time.Millisecond
	a := s.start(cfg)
	worker := s.worker(`trap 'echo stopping' TERM; printf %s $HEDDLE_BEAD_ID >"$HEDDLE_OUTPUT_DIR/note"; echo written; hold`)
	worker.StopGrace = "1m"
	s.dispatch(worker, 1, "w-outage", "w-broken", "w-refused")
	for _, bead := range []string{"w-outage", "w-broken"} {
		p := s.await(bead, 0, client.PeerStateRunning)
		s.awaitLogs(p, "written")
		s.cancel(bead)
		s.awaitLogs(p, "stopping")
	}

	front.down.Store(true)
	a.awaitLog("no answer from the controller")
	s.release("w-outage")
	s.awaitMore(&front.requests, 6) // their pauses add up to more than the budget
	front.down.Store(false)
	s.wantKept(s.awaitOutcome("w-outage", 0, client.OutcomeStopped), tree{"note": "w-outage"})

	front.status.Store(http.StatusServiceUnavailable)
	s.release("w-broken")
	s.awaitStoreTrouble(true)
	front.status.Store(0)
	s.wantKept(s.awaitOutcome("w-broken", 0, client.OutcomeStopped), tree{"note": "w-broken"})

	front.status.Store(http.StatusRequestEntityTooLarge)
	s.release("w-refused")
	s.wantFailed("w-refused", "the bucket says no")
	s.wantNoLeak()
}

func TestAnEndedPeerThatLongWaitsForTheStoreMakesItsAgentUnfitUntilItsFilesAreKept(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	front, cfg := s.newStoreFront(), s.config("a")
	cfg.URL, cfg.Limits.Stall = front.URL, 200*time.Millisecond
	front.status.Store(http.StatusServiceUnavailable)
	s.start(cfg)
	s.dispatch(s.worker(`printf x >"$HEDDLE_OUTPUT_DIR/note"`), 1, "w-1")
	s.awaitStoreTrouble(true)
	waiting := s.await("w-1", 0, client.PeerStateExited)
	front.status.Store(0)
	ended := s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
	s.wantKept(ended, tree{"note": "x"})
	if waiting.Outcome != "" || !ended.ExitedAt.Equal(waiting.ExitedAt) {
		t.Errorf("it exited at %s with the outcome %q, and then at %s", waiting.ExitedAt, waiting.Outcome, ended.ExitedAt)
	}
	s.awaitStoreTrouble(false)
}

func TestAPeerThatTheControllerHasForgottenDoesNotWaitForTheStore(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, brief)
	front, cfg := s.newStoreFront(), s.config("a")
	cfg.URL = front.URL
	front.status.Store(http.StatusServiceUnavailable)
	first := s.start(cfg)
	s.dispatch(s.worker(`printf x >"$HEDDLE_OUTPUT_DIR/note"`), 1, "w-1")
	s.awaitMore(&front.parts, 1)
	first.stop()
	s.awaitAgent("a", offline)
	testkit.Must(s.api.ForgetAgentWithResponse(s.Context(), "a"))
	s.start(cfg).awaitLog("no longer knows the peer")
	s.wantNoLeak()
}

func TestAPeerThatLeavesNoFileCostsNoRequestAndNoFurtherCopy(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	front, cfg := s.newStoreFront(), s.config("a")
	var copies atomic.Int64
	cfg.URL, cfg.Engine = front.URL, dockertest.NewProxy(t, func(call dockertest.Call) {
		if call.Kind == "archive" && strings.Contains(call.Request.URL.RawQuery, "heddle") || call.Request.Method == http.MethodPut {
			copies.Add(1)
		}
		call.Forward()
	}).Endpoint
	s.start(cfg)
	s.dispatch(s.worker(`mkdir "$HEDDLE_OUTPUT_DIR/empty"; echo '{"reason": "read"}' >"$HEDDLE_RESULT_FILE"`), 1, "w-1")
	s.addAfter("w-2", "w-1")
	if reason := s.awaitBead("w-2", "closed").CloseReason; reason != "read" || copies.Load() != 4 || front.requests.Load() != 0 {
		t.Errorf("two peers took %d copies and %d requests for files, and gave the reason %q", copies.Load(), front.requests.Load(), reason)
	}
	if identity := string(testkit.Must(os.ReadFile(filepath.Join(cfg.StateDir, "agent.json")))); !strings.Contains(identity, `"version":1`) {
		t.Errorf("the state folder is now %s", identity)
	}
}

// restartHostAfter runs a script as w-1, which exits while agentd is down. The host then restarts, and loses the named output files.
func restartHostAfter(t *testing.T, script string, lost ...string) *stage {
	t.Helper()
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	cfg := s.config("a")
	first := s.start(cfg)
	s.dispatch(s.worker(script+"; hold"), 1, "w-1")
	s.await("w-1", 0, client.PeerStateRunning)
	first.stop()
	s.release("w-1")
	folder := peerFolders(cfg)[0]
	testkit.Eventually(t, func() error { return journal.Read(filepath.Join(folder, "exit.json"), new(any)) })
	for _, name := range lost {
		testkit.Must(0, os.Remove(filepath.Join(folder, "worker", "output", name)))
	}
	var record journal.Record
	path := filepath.Join(folder, "record.json")
	if err := journal.Read(path, &record); err != nil || record.Output.Boot == "" {
		t.Fatalf("the record names no boot: %v", err)
	}
	record.Output.Boot = "an earlier one"
	testkit.Must(0, journal.Write(path, record))
	s.start(cfg)
	return s
}

func TestFilesFromBeforeAHostsRestartAreKeptButCloseNoBead(t *testing.T) {
	s := restartHostAfter(t, `printf x >"$HEDDLE_OUTPUT_DIR/note"`)
	s.wantKept(s.wantFailed("w-1", "its host restarted"), tree{"note": "x"})
}

func TestAnAttemptWhoseFilesWereAllLostInAHostsRestartClosesNoBead(t *testing.T) {
	restartHostAfter(t, `printf x >"$HEDDLE_OUTPUT_DIR/note"`, "note").wantFailed("w-1", "its host restarted")
}

func TestASuccessThatLeftNoFilesOutlastsAHostsRestart(t *testing.T) {
	restartHostAfter(t, "true", ".").awaitBead("w-1", "closed")
}
