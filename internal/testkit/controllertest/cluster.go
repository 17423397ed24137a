// Package controllertest runs real controller replicas on a database of their
// own, inside the test's process, with simulated agents that speak the real
// protocol. Every reply is checked against openapi.yaml, and an error in a
// replica's log fails the test. The test's package needs
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
package controllertest

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/server/retention"
	"github.com/heddle-run/heddle/internal/testkit"
)

// AdminToken is every cluster's.
const AdminToken = "an-admin-token-for-tests"

// Options shape a cluster. The zero value is one replica, on which no agent goes offline during a test, and nothing is pruned.
type Options struct {
	Replicas                int
	OnlineWindow, LostAfter time.Duration
	FetchWait               time.Duration            // for a test in which no host steps while a request waits for one
	DatabaseURL             string                   // "": a new database
	Configure               func(*controller.Config) // changes each replica's other settings
	Log                     slog.Handler             // also gets what the replicas log
}

// Cluster is some replicas. Its own calls are an admin's, and go to each replica in turn.
type Cluster struct {
	*Caller
	Replicas    []*Replica
	DatabaseURL string

	options Options
	http    *http.Client
	turn    atomic.Uint64
}

// Replica is one controller.
type Replica struct {
	URL string

	cluster *Cluster
	address string
	stop    func()
	up      atomic.Bool
}

// Start starts a cluster, which stops when the test ends.
func Start(tb testing.TB, options Options) *Cluster {
	tb.Helper()
	if options.DatabaseURL == "" {
		options.DatabaseURL = Migrated.URL(tb)
	}
	if options.OnlineWindow == 0 {
		options.OnlineWindow = time.Hour
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 200}
	c := &Cluster{DatabaseURL: options.DatabaseURL, options: options, http: &http.Client{Transport: conforming{tb, transport}}}
	c.Caller = &Caller{tb: tb, cluster: c}
	for range max(1, options.Replicas) {
		r := &Replica{cluster: c, address: "127.0.0.1:0"}
		c.Replicas = append(c.Replicas, r)
		r.Start()
	}
	c.Caller = c.As(AdminToken)
	tb.Cleanup(func() {
		for _, r := range c.Replicas {
			r.Stop()
		}
	})
	return c
}

// Start starts a replica that was stopped, at its old address.
func (r *Replica) Start() {
	c := r.cluster
	c.tb.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	cfg := controller.Config{
		DatabaseURL: c.DatabaseURL, AdminToken: AdminToken, AutoMigrate: true, OnlineWindow: c.options.OnlineWindow, LostAfter: c.options.LostAfter,
		FetchWait: c.options.FetchWait,
		NoListen:  c.options.Replicas < 2, // it has nobody to hear from
		Policy:    retention.Policy{Logs: retention.Forever, Peers: retention.Forever, Events: retention.Forever},
	}
	if c.options.Configure != nil {
		c.options.Configure(&cfg)
	}
	var log slog.Handler = strictLog{slog.NewTextHandler(c.tb.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}), c.tb}
	if c.options.Log != nil {
		log = slog.NewMultiHandler(log, c.options.Log)
	}
	replica, err := controller.New(ctx, cfg, slog.New(log))
	if err != nil {
		c.tb.Fatal(err)
	}
	listener := testkit.Must(controller.Listen(r.address))
	if r.URL == "" {
		r.address, r.URL = listener.Addr().String(), "http://"+listener.Addr().String()
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := replica.Serve(ctx, listener); err != nil {
			c.tb.Error(err)
		}
	})
	r.stop = func() {
		c.http.CloseIdleConnections()
		cancel()
		serving.Wait()
	}
	r.up.Store(true)
}

// Stop drains the replica. The cluster's calls then go to the others.
func (r *Replica) Stop() {
	r.up.Store(false)
	r.stop()
}

// URL returns the next replica that is up, or the first if none is.
func (c *Cluster) URL() string {
	for range c.Replicas {
		if r := c.Replicas[c.turn.Add(1)%uint64(len(c.Replicas))]; r.up.Load() {
			return r.URL
		}
	}
	return c.Replicas[0].URL
}

// As returns a caller with another token.
func (c *Cluster) As(token string) *Caller {
	caller := &Caller{tb: c.tb, cluster: c, Token: token}
	caller.API = testkit.Must(client.New(client.Config{URL: "http://any-replica", Token: token, HTTP: &http.Client{Transport: spreading{c}}}))
	return caller
}

// Grant creates a token, given the JSON of the request, and returns a caller with it.
func (c *Cluster) Grant(request string) *Caller {
	c.tb.Helper()
	return c.As(c.Post("/tokens", request).Is(http.StatusCreated).Get("secret").String())
}

// spreading sends each request to the next replica.
type spreading struct{ cluster *Cluster }

func (s spreading) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Host, req.Host = s.cluster.URL()[len("http://"):], ""
	return s.cluster.http.Transport.RoundTrip(req)
}

// strictLog fails the test when a replica logs an error.
type strictLog struct {
	slog.Handler
	tb testing.TB
}

func (l strictLog) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelError {
		l.tb.Errorf("a replica logged an error: %s", record.Message)
	}
	return l.Handler.Handle(ctx, record)
}
