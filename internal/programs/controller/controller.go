// Package controller owns one replica as a whole: its settings, how its parts
// are put together, and how it starts and drains. It knows nothing of what they do.
package controller

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/api"
	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/clients/dashboard"
	"github.com/heddle-run/heddle/internal/clients/fileschema"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/board"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/graphfile"
	"github.com/heddle-run/heddle/internal/server/metrics"
	"github.com/heddle-run/heddle/internal/server/peerfiles"
	"github.com/heddle-run/heddle/internal/server/plans"
	"github.com/heddle-run/heddle/internal/server/retention"
	"github.com/heddle-run/heddle/internal/server/runs"
	"github.com/heddle-run/heddle/internal/server/scheduler"
	"github.com/heddle-run/heddle/internal/server/settle"
	"github.com/heddle-run/heddle/internal/server/tasks"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/server/watcher"
	"github.com/heddle-run/heddle/internal/server/webhooks"
	"github.com/heddle-run/heddle/migrations"
)

// drainTimeout is how long requests under way get to finish.
const drainTimeout = 20 * time.Second

// Controller is one replica.
type Controller struct {
	cfg     Config
	db      *db.DB
	hub     *wake.Hub
	api     *api.Server
	handler http.Handler
	tls     *tls.Config
	drain   context.CancelFunc

	deliverer *webhooks.Deliverer
}

// New checks the settings, connects to the database and, if it may, migrates it.
func New(ctx context.Context, cfg Config, logger *slog.Logger) (*Controller, error) {
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	tlsConfig, err := cfg.tlsConfig(logger)
	if err != nil {
		return nil, err
	}
	go api.Prepare() // This runs while the database is being connected to.
	database, err := db.Open(ctx, cfg.DatabaseURL)
	if err != nil {
		return nil, fmt.Errorf("HEDDLE_DATABASE_URL: %w", err)
	}
	c := &Controller{cfg: cfg, db: database, hub: wake.New(database, logger), tls: tlsConfig}
	if err := c.assemble(ctx, logger); err != nil {
		database.Close()
		return nil, err
	}
	return c, nil
}

func (c *Controller) assemble(ctx context.Context, logger *slog.Logger) error {
	if err := c.prepareSchema(ctx, logger); err != nil {
		return err
	}
	var installation *db.InstallationGetRow
	if err := c.db.Single(func(q *db.Queries) (err error) {
		installation, err = q.InstallationGet(ctx)
		return err
	}); err != nil {
		return fmt.Errorf("the database's migrations are recorded as applied, but Heddle's tables cannot be read; does it belong to another program? %w", err)
	}
	bucket, err := filestore.OpenBucket(ctx, c.cfg.BucketConfig, installation.ID, logger)
	if err != nil {
		return err
	}
	f := fleet.New(c.db, c.hub, installation.ID, fleet.Timing{OnlineWindow: c.cfg.OnlineWindow, LostAfter: c.cfg.LostAfter})
	f.OwnAgents = c.cfg.OwnAgents
	lander := changes.NewLander(f, c.hub)
	g := graph.New(c.db, c.hub, graph.Hooks{SettleEarly: settle.Early(lander), Land: lander.Advance})
	m := metrics.New(c.db, f.Timing, logger)
	c.api = &api.Server{
		Auth: auth.New(c.db, c.cfg.AdminToken, installation.TokenKey), Events: events.NewFeed(c.db), Fleet: f,
		Graph: g, Files: graphfile.New(g, f.Pool), Boards: board.New(g), Changes: changes.New(c.db, g, lander), Tasks: tasks.New(g), Plans: plans.New(g),
		Runs: runs.New(c.db, c.hub, f), Scheduler: scheduler.New(c.db, c.hub, f, g, m, logger), Logger: logger,
		Store: filestore.New(c.db, bucket), UploadBytes: int64(c.cfg.UploadMiB) << 20,
	}
	c.api.Folders = peerfiles.New(c.db, f, g)
	c.api.Scheduler.LeasesOnly, c.api.Changes.FetchWait = c.cfg.LeasesOnly, c.cfg.FetchWait
	c.api.Webhooks = webhooks.New(c.db, c.api.Events, c.hub, api.PresentEvent)
	c.api.Webhooks.MovingURL, c.api.Webhooks.DashboardURL, c.api.Webhooks.OwnAgents = c.cfg.MovingURL, c.cfg.DashboardURL, c.cfg.OwnAgents
	c.deliverer = webhooks.NewDeliverer(c.api.Webhooks, c.cfg.Webhooks, logger)
	c.api.Watcher = watcher.New(c.db, c.hub, c.api.Events, c.api.Triage(), logger)
	c.api.Serving, c.drain = context.WithCancel(context.Background())
	c.handler, err = c.newHandler(m, logger)
	return err
}

// newHandler puts the API, the dashboard and the endpoints for operators behind one handler.
func (c *Controller) newHandler(scrape http.Handler, logger *slog.Logger) (http.Handler, error) {
	routes, err := c.api.Handler()
	if err != nil {
		return nil, err
	}
	operations := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.deliverer.NoteRequest()
		routes.ServeHTTP(w, r)
		sendsParts := strings.HasPrefix(r.URL.Path, api.Prefix+"/parts/")
		if r.Method != http.MethodGet && r.Method != http.MethodHead && !sendsParts { // Not every change writes an event: an agent's report, for one.
			c.api.Watcher.Wake()
		}
	})
	spec, err := api.Spec()
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle(api.Prefix+"/", operations)
	mux.Handle("GET /metrics", c.api.Protect(scrape, auth.Member, auth.Reader))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", c.serveReadiness)
	mux.HandleFunc("GET /openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(heddle.OpenAPI) // An error means that the client has gone.
	})
	for _, file := range fileschema.Files() {
		mux.HandleFunc("GET /schemas/"+file.Name, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/schema+json")
			_, _ = w.Write(file.JSON()) // An error means that the client has gone.
		})
	}
	mux.Handle("/", dashboard.New(operations, spec, logger))
	return mux, nil
}

func (c *Controller) prepareSchema(ctx context.Context, logger *slog.Logger) error {
	if migrations.Current(ctx, c.db) {
		return nil
	}
	if c.cfg.AutoMigrate {
		applied, err := migrations.Up(ctx, c.cfg.DatabaseURL)
		for _, name := range applied {
			logger.Info("migrated the database", "migration", name)
		}
		return err
	}
	steps, err := migrations.Status(ctx, c.cfg.DatabaseURL)
	if i := slices.IndexFunc(steps, func(s migrations.Step) bool { return s.AppliedAt.IsZero() }); i >= 0 {
		return fmt.Errorf("the database lacks migration %s, and HEDDLE_AUTO_MIGRATE is false: run heddle migrate up", steps[i].Name)
	}
	return err
}

// Serve answers on the listener until ctx ends. Then readiness fails, long polls
// return and requests finish, webhooks get the last events, and it closes the database.
func (c *Controller) Serve(ctx context.Context, listener net.Listener) error {
	defer c.db.Close()
	backgroundCtx, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer stopBackground()
	c.db.LogTo(c.api.Logger)
	background.Go(func() { c.db.Watch(backgroundCtx) })
	background.Go(func() { c.hub.Notify(backgroundCtx) })
	background.Go(func() { retention.New(c.db, c.api.Store, c.cfg.Policy).Run(backgroundCtx, c.api.Logger) })
	if !c.cfg.NoListen {
		background.Go(func() { c.hub.Listen(backgroundCtx) })
	}
	defer c.finishDeliveries(c.deliverer.Start())
	// These end before the last deliveries, during which no agent can report, and each would seem to have fallen silent.
	writersCtx, stopWriters := context.WithCancel(backgroundCtx)
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stopWriters()
	writers.Go(func() { c.api.Scheduler.Run(writersCtx) })
	writers.Go(func() { c.api.Watcher.Run(writersCtx) })

	server := &http.Server{
		Handler: paced(c.handler, c.cfg.ClientTimeout), TLSConfig: c.tls,
		ReadHeaderTimeout: min(10*time.Second, c.cfg.ClientTimeout), IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		HTTP2:    &http.HTTP2Config{WriteByteTimeout: c.cfg.ClientTimeout},
		ErrorLog: slog.NewLogLogger(c.api.Logger.Handler(), slog.LevelWarn),
	}
	closeUnusedOnShutdown(server)
	failed := make(chan error, 1)
	scheme, serve := "http", server.Serve
	if c.tls != nil {
		scheme, serve = "https", func(l net.Listener) error { return server.ServeTLS(l, "", "") }
	}
	c.api.Logger.Info("serving", "url", scheme+"://"+listener.Addr().String())
	go func() { failed <- serve(listener) }()
	select {
	case err := <-failed:
		c.drain()
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	c.drain()
	shutdownCtx, cancel := context.WithTimeout(backgroundCtx, drainTimeout)
	defer cancel()
	if err := server.Shutdown(shutdownCtx); err != nil {
		c.api.Logger.Warn("some requests did not finish in time, and were cut off")
		return server.Close()
	}
	c.api.Watcher.LastLook(shutdownCtx)
	return nil
}

func (c *Controller) finishDeliveries(finish func()) {
	if c.cfg.FinishDeliveries == nil {
		finish()
		return
	}
	c.cfg.FinishDeliveries(c.api.Webhooks, finish)
}
