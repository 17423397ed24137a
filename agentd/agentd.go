// Package agentd is the agent: it makes one host match what the controller
// assigns to it. One loop syncs and never waits for a runtime; a goroutine for
// each peer takes one repeatable step at a time, chosen by the pure rules in
// decide.go. It knows the controller only over HTTP, and nothing of beads or runs.
package agentd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/agentd/filecache"
	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/agentd/process"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

// RunShimIfAsked must be the first call in the main or TestMain of a program
// that calls Run. A host process runs under a copy of that program, in which it does not return.
func RunShimIfAsked() { process.RunShimIfAsked() }

// DockerReachable returns nil if the engine that an agent would use answers within a few seconds.
func DockerReachable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return docker.Endpoint{}.Reachable(ctx)
}

// Run runs an agent. Cancelling ctx is a clean shutdown: the agent tells the controller, leaves its peers running for
// the next agent on this state folder, and returns nil. Run returns an error only where a retry cannot help.
func Run(ctx context.Context, cfg Config, log *slog.Logger) error {
	cfg, err := cfg.complete()
	if err != nil {
		return err
	}
	cacheBytes, err := cfg.cacheBytes()
	if err != nil {
		return err
	}
	log = log.With("agent", cfg.ID)
	folder, err := openFolder(ctx, cfg.StateDir, log)
	if folder == nil {
		return err
	}
	defer folder.Close()
	link, err := newLink(cfg, folder.HostID, append(features(ctx, cfg, log), cfg.refusals()...), log)
	if err != nil {
		return err
	}
	defer link.http.CloseIdleConnections()
	transfers, err := transfer.New(client.Config{URL: cfg.URL, Token: cfg.Token, HTTP: link.http})
	if err != nil {
		return err
	}

	// Both runtimes exist whatever is offered now, since an earlier agentd may have left peers in either.
	containers := docker.New(docker.Options{
		Endpoint: cfg.Engine, StateDir: cfg.StateDir, Controller: link.replica, WorkerURL: cfg.WorkerURL,
		HeddleBinary: cfg.HeddleBinary, PullTimeout: cfg.Limits.Pull, PendingCreateTimeout: 2 * cfg.Limits.Create, Log: log,
		SilenceTimeout: 2 * cfg.Limits.Create,
	})
	defer containers.Close()
	processes := process.New(filepath.Join(cfg.StateDir, "bin"))
	if slices.Contains(cfg.Runtimes, Process) {
		if err := processes.LinkTools(cfg.HeddleBinary); err != nil {
			log.Warn("host processes may not find bd and heddle: put heddle beside agentd or on its PATH", "error", err)
		}
	}
	a := &agent{
		cfg: cfg, log: log, folder: folder, link: link, reportDue: newNotifier(), metrics: newMetrics(), fitness: newFitness(cfg.Runtimes),
		runtimes:  map[string]host.Runtime{Docker: containers, Process: processes},
		mirrors:   gitmirror.Open(filepath.Join(cfg.StateDir, "mirrors")),
		transfers: transfers, cache: filecache.New(filepath.Join(cfg.StateDir, "cache"), cacheBytes),
	}
	a.meter.engine = containers
	return a.run(ctx)
}

// features returns what this agent can do on this host.
func features(ctx context.Context, cfg Config, log *slog.Logger) []string {
	err := gitmirror.Check(ctx)
	if err == nil {
		return append(placement.BuiltIn(), string(placement.Checkouts))
	}
	if len(cfg.Repositories) > 0 && ctx.Err() == nil {
		log.Warn("this agent gets no work that needs a repository: install git, and restart it", "error", err)
	}
	return placement.BuiltIn()
}

// agent holds the state that lasts as long as the process, across registrations.
type agent struct {
	cfg       Config
	log       *slog.Logger
	folder    *journal.Folder
	link      *link
	runtimes  map[string]host.Runtime
	mirrors   *gitmirror.Mirrors
	transfers *transfer.Client
	cache     *filecache.Cache
	fitness   *fitness
	metrics   *metrics
	// reportDue wakes the sync loop when there may be something to report.
	reportDue notifier
	meter     hostMeter
}

func (a *agent) run(ctx context.Context) error {
	stopServing, err := a.serveMetrics()
	if err != nil {
		return err
	}
	defer stopServing()
	var probes sync.WaitGroup
	defer probes.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.startProbes(ctx, &probes)

	for {
		a.link.registration.Host = new(a.meter.status())
		welcome, err := a.link.register(ctx)
		if welcome == nil {
			return err
		}
		s, err := a.openSession(ctx, *welcome)
		if err != nil {
			return err
		}
		err = s.runSyncLoop(ctx)
		if !errors.Is(err, errForgotten) {
			return err
		}
		a.log.Warn("the controller does not know this agent: registering again")
	}
}

// openFolder opens the state folder, waiting while another agentd has it locked. It returns nil, nil if ctx ends first.
func openFolder(ctx context.Context, dir string, log *slog.Logger) (*journal.Folder, error) {
	for logged := false; ; logged = true {
		folder, err := journal.Open(dir)
		switch {
		case err == nil:
			return folder, nil
		case !errors.Is(err, journal.ErrLocked):
			return nil, fmt.Errorf("cannot use the state folder (HEDDLE_AGENT_STATE_DIR): %w", err)
		case !logged:
			log.Warn("another agentd is using the state folder (HEDDLE_AGENT_STATE_DIR): waiting for it to end", "folder", dir)
		}
		if !sleep(ctx, 200*time.Millisecond) {
			return nil, nil
		}
	}
}

// notifier wakes one goroutine. Notifications that arrive while the goroutine is busy are coalesced into one.
type notifier chan struct{}

func newNotifier() notifier { return make(notifier, 1) }

func (n notifier) notify() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// sleep waits for the duration, and returns false if ctx ended first.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// newBackoff returns the backoff for all of the agent's retries. Its delays are jittered, and at most about 2 s.
func newBackoff() *backoff.ExponentialBackOff {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = 50*time.Millisecond, 1300*time.Millisecond
	return retry
}
