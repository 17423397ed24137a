package agentd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-run/heddle/agentd/filecache"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit"
)

// slowRuntime takes a set time over each step. With it a launch runs on a fake clock, under the
// budgets that users get. The tests that use a real engine must shorten those.
type slowRuntime struct {
	host.Runtime
	create, putIn, start, inspect time.Duration
}

func take(ctx context.Context, length time.Duration) error {
	sleep(ctx, length)
	return ctx.Err()
}

func (slowRuntime) Check(context.Context) error                             { return nil }
func (slowRuntime) List(context.Context, host.Owner) ([]string, error)      { return nil, nil }
func (slowRuntime) Watch(ctx context.Context, _ host.Peer)                  { <-ctx.Done() }
func (slowRuntime) Signal(context.Context, host.Peer, syscall.Signal) error { return nil }
func (slowRuntime) Remove(context.Context, host.Peer) error                 { return nil }
func (r slowRuntime) Create(ctx context.Context, _ host.Spec) error         { return take(ctx, r.create) }

func (r slowRuntime) PutIn(ctx context.Context, _ host.Spec) error { return take(ctx, r.putIn) }

func (slowRuntime) FilesDir(host.Peer) string { return "/heddle" }

func (slowRuntime) TakeOut(context.Context, host.Peer, host.Folder, host.Selection) error { return nil }

func (r slowRuntime) Start(ctx context.Context, _ host.Spec, commit func() error) error {
	if err := take(ctx, r.start); err != nil {
		return err
	}
	return commit()
}

func (r slowRuntime) Inspect(ctx context.Context, _ host.Peer) (host.Status, error) {
	return host.Status{Phase: host.Running}, take(ctx, r.inspect)
}

// scriptedController answers by the time since the launch began.
type scriptedController struct {
	began time.Time
	// beadFile gives the status of the request for the bead file, or 0 for no answer. If it is nil, the peer gets no file.
	beadFile func(at time.Duration) int
	// No sync gets through between these times.
	downFrom, downUntil time.Duration
}

func (c scriptedController) RoundTrip(r *http.Request) (*http.Response, error) {
	status := c.beadFile(time.Since(c.began))
	if status == 0 {
		return nil, take(r.Context(), time.Hour)
	}
	body := io.NopCloser(strings.NewReader(fmt.Sprintf(`{"status": %d, "code": "internal", "detail": "the file broke"}`, status)))
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/problem+json"}}, Body: body, Request: r}, nil
}

// syncEvery3s makes the syncs that get through, until the context ends.
func (c scriptedController) syncEvery3s(ctx context.Context, sync func()) {
	for sleep(ctx, maxLongPoll) {
		if at := time.Since(c.began); at < c.downFrom || at >= c.downUntil {
			sync()
		}
	}
}

// launchOne returns how far a peer had come, and after how long, when it first ran or was removed.
func launchOne(t *testing.T, runtime slowRuntime, worker client.Worker, stopAfter time.Duration) (seen observed, took time.Duration) {
	t.Helper()
	return launchUnder(t, scriptedController{}, runtime, worker, stopAfter)
}

func launchUnder(t *testing.T, controller scriptedController, runtime slowRuntime, worker client.Worker, stopAfter time.Duration) (seen observed, took time.Duration) {
	t.Helper()
	cfg := testkit.Must(Config{URL: "http://127.0.0.1:1", Token: "t", ID: "a", StateDir: t.TempDir()}.complete())
	folder, log := testkit.Must(journal.Open(cfg.StateDir)), slog.New(slog.DiscardHandler)
	defer folder.Close()
	synctest.Test(t, func(t *testing.T) {
		a := &agent{
			cfg: cfg, log: log, folder: folder, link: testkit.Must(newLink(cfg, "", nil, log)), reportDue: newNotifier(), metrics: newMetrics(),
			runtimes: map[string]host.Runtime{Docker: runtime}, fitness: newFitness(cfg.Runtimes),
		}
		a.cache = filecache.New(filepath.Join(cfg.StateDir, "cache"), 0)
		a.transfers = testkit.Must(transfer.New(client.Config{URL: cfg.URL, HTTP: &http.Client{Transport: slowStore{}}}))
		s, began := testkit.Must(a.openSession(t.Context(), client.Welcome{Capacity: 1})), time.Now()
		defer s.close(0)
		assign := func(desired client.Desired) {
			spec := &client.PeerSpec{Worker: worker, Token: "hp_1_x", BeadFile: controller.beadFile != nil}
			assigned := client.AssignedPeer{ID: "1", State: client.PeerStateReserved, Desired: desired, Spec: spec}
			s.assign(client.Assignment{Capacity: 1, Peers: []client.AssignedPeer{assigned}}, nil)
		}
		if controller.beadFile != nil {
			controller.began = began
			a.link.http.Transport = controller
			go controller.syncEvery3s(t.Context(), func() { assign(client.DesiredRun) })
		}
		assign(client.DesiredRun)
		if stopAfter > 0 {
			time.AfterFunc(stopAfter, func() { assign(client.DesiredStop) })
		}
		for !seen.removed && seen.progress != client.PeerStateRunning {
			<-a.reportDue
			s.mu.Lock()
			seen, took = s.byID["1"].seen, time.Since(began)
			s.mu.Unlock()
		}
	})
	return seen, took
}

func TestCreateHas45SecondsAndTheLaterStepsShareAnother45(t *testing.T) {
	const s, never = time.Second, time.Hour
	for name, c := range map[string]struct {
		runtime      slowRuntime
		startTimeout client.Duration
		stopAfter    time.Duration

		took  time.Duration
		runs  bool
		fault client.Fault
	}{
		"each just in time":               {runtime: slowRuntime{create: 44 * s, start: 22 * s, inspect: 22 * s}, took: 88 * s, runs: true},
		"the create hangs":                {runtime: slowRuntime{create: never}, took: 45 * s, fault: client.FaultHost},
		"the start hangs":                 {runtime: slowRuntime{create: 10 * s, start: never}, took: 55 * s, fault: client.FaultHost},
		"the address comes too late":      {runtime: slowRuntime{start: 30 * s, inspect: 30 * s}, took: 45 * s, fault: client.FaultHost},
		"a shorter deadline, in create":   {runtime: slowRuntime{create: never}, startTimeout: "20s", took: 20 * s, fault: client.FaultStart},
		"a shorter deadline spans both":   {runtime: slowRuntime{create: 15 * s, start: 15 * s}, startTimeout: "20s", took: 20 * s, fault: client.FaultStart},
		"a longer deadline adds nothing":  {runtime: slowRuntime{create: never}, startTimeout: "10m", took: 45 * s, fault: client.FaultHost},
		"a cancel waits for the create":   {runtime: slowRuntime{create: 30 * s}, stopAfter: s, took: 30 * s},
		"a cancel ends the start at once": {runtime: slowRuntime{create: s, start: 30 * s}, stopAfter: 2 * s, took: 2 * s},
	} {
		t.Run(name, func(t *testing.T) {
			seen, took := launchOne(t, c.runtime, client.Worker{Image: "image", StartTimeout: c.startTimeout}, c.stopAfter)
			if took != c.took || seen.removed == c.runs || (!c.runs && seen.end.Fault != c.fault) {
				t.Errorf("after %s: %+v, with the end %+v", took, seen, seen.end)
			}
		})
	}
}

func TestWhatTheOwnerHasNotAllowedIsRefusedWhateverTheControllerAssigns(t *testing.T) {
	for setting, worker := range map[string]client.Worker{
		"HEDDLE_AGENT_RUNTIMES":     {Command: []string{"true"}},
		"HEDDLE_AGENT_BIND_MOUNTS":  {Image: "image", Mounts: []client.Mount{{Source: "/data", Target: "/data"}}},
		"HEDDLE_AGENT_CAPABILITIES": {Image: "image", Capabilities: []string{"chown"}},
		"HEDDLE_AGENT_HOST_NETWORK": {Image: "image", Network: "host"},
		"container:db":              {Image: "image", Network: "container:db"},
		"HEDDLE_AGENT_SECRETS":      {Image: "image", Secrets: []string{"PATH"}},
	} {
		if seen, _ := launchOne(t, slowRuntime{}, worker, 0); !seen.removed || seen.end.Fault != client.FaultStart || !strings.Contains(seen.end.Error, setting) {
			t.Errorf("%s: %+v, with the end %+v", setting, seen, seen.end)
		}
	}
}

func TestABeadFileThatKeepsFailingEndsTheStartUnlessNoSyncGetsThroughEither(t *testing.T) {
	const s, hour = time.Second, time.Hour
	failsUntil := func(end time.Duration, status int) func(time.Duration) int {
		return func(at time.Duration) int {
			if at < end {
				return status
			}
			return http.StatusOK
		}
	}
	for name, c := range map[string]struct {
		controller   scriptedController
		startTimeout client.Duration

		after time.Duration
		cause string // It runs if there is none.
	}{
		"at its startTimeout":     {scriptedController{beadFile: failsUntil(hour, 500)}, "20s", 20 * s, "startTimeout of 20s ran out while fetching its bead file: the file broke"},
		"at a long startTimeout":  {scriptedController{beadFile: failsUntil(hour, 429)}, "5m", 300 * s, "the file broke"},
		"with no answer":          {scriptedController{beadFile: failsUntil(hour, 0)}, "2s", 2 * s, "startTimeout of 2s"},
		"with no startTimeout":    {scriptedController{beadFile: failsUntil(hour, 503)}, "", 45 * s, "failed for 45s: the file broke"},
		"refused":                 {scriptedController{beadFile: failsUntil(hour, 403)}, "", 0, "the file broke"},
		"in time":                 {scriptedController{beadFile: failsUntil(10*s, 500)}, "20s", 10 * s, ""},
		"an outage":               {scriptedController{beadFile: failsUntil(hour, 503), downUntil: hour}, "2s", hour, ""},
		"a short outage":          {scriptedController{beadFile: failsUntil(6*s, 0), downUntil: 6 * s}, "2s", 6 * s, ""},
		"a slow recovery":         {scriptedController{beadFile: failsUntil(hour+20*s, 503), downFrom: 10 * s, downUntil: hour}, "", hour + 20*s, ""},
		"failing after an outage": {scriptedController{beadFile: failsUntil(2*hour, 500), downUntil: hour}, "20s", hour + 20*s, "the file broke"},
	} {
		t.Run(name, func(t *testing.T) {
			seen, took := launchUnder(t, c.controller, slowRuntime{}, client.Worker{Image: "image", StartTimeout: c.startTimeout}, 0)
			// The end waits for a sync, and for the requests on either side of it.
			if took < c.after || took > c.after+12*s {
				t.Errorf("it took %s, want about %s", took, c.after)
			}
			switch {
			case c.cause == "" && seen.progress != client.PeerStateRunning:
				t.Errorf("it did not run: %+v", seen.end)
			case c.cause != "" && (seen.end == nil || seen.end.Fault != client.FaultStart || !strings.Contains(seen.end.Error, c.cause)):
				t.Errorf("its end is %+v", seen.end)
			}
		})
	}
}

// slowStore has one set, and takes a minute over each request.
type slowStore struct{}

var slowSet = files.Set{{Path: "data", Size: 1, SHA256: files.DigestOf([]byte("x")), Parts: []files.Digest{files.DigestOf([]byte("x"))}}}

func (slowStore) RoundTrip(r *http.Request) (*http.Response, error) {
	body := "x"
	if strings.Contains(r.URL.Path, "/file-sets/") {
		body = fmt.Sprintf(`{"items": %s, "next": null}`, testkit.Must(json.Marshal(slowSet)))
	}
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: r}, take(r.Context(), time.Minute)
}

func TestFetchingFilesAndCopyingThemInDoNotCountAgainstTheStartTimeout(t *testing.T) {
	worker := client.Worker{Image: "image", UploadID: string(slowSet.ID()), StartTimeout: "20s"}
	seen, took := launchOne(t, slowRuntime{putIn: 20 * time.Minute, start: 19 * time.Second}, worker, 0)
	if seen.progress != client.PeerStateRunning || took != 22*time.Minute+19*time.Second {
		t.Errorf("after %s it is %s: %+v", took, seen.state(), seen.end)
	}
}
