// Package api owns the controller's HTTP surface: it authenticates and validates
// each request against openapi.yaml, and its handlers decode, call one method and
// encode. It knows no rules and no SQL.
package api

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/go-chi/chi/v5"
	"golang.org/x/sync/semaphore"

	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/board"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/graphfile"
	"github.com/heddle-run/heddle/internal/server/peerfiles"
	"github.com/heddle-run/heddle/internal/server/plans"
	"github.com/heddle-run/heddle/internal/server/runs"
	"github.com/heddle-run/heddle/internal/server/scheduler"
	"github.com/heddle-run/heddle/internal/server/tasks"
	"github.com/heddle-run/heddle/internal/server/watcher"
	"github.com/heddle-run/heddle/internal/server/webhooks"
	"github.com/heddle-run/heddle/internal/support/batch"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Prefix is where the API's routes are.
const Prefix = "/api/v1"

// Server answers the operations in openapi.yaml.
type Server struct {
	Auth      *auth.Authority
	Boards    *board.Reader
	Changes   *changes.Changes
	Events    *events.Feed
	Files     *graphfile.Files
	Fleet     *fleet.Fleet
	Folders   *peerfiles.Folders
	Graph     *graph.Graph
	Plans     *plans.Plans
	Runs      *runs.Runs
	Scheduler *scheduler.Scheduler
	Store     *filestore.Store
	Tasks     *tasks.Tasks
	Watcher   *watcher.Watcher
	Webhooks  *webhooks.Webhooks
	Logger    *slog.Logger
	// Serving ends when the replica begins to shut down. Long polls and streams then return.
	Serving context.Context
	// UploadBytes bounds the total size of the large bodies that the replica holds at once.
	UploadBytes int64

	operations map[string]*operation
	streams    streamLimiter
	logChecks  *batch.Group[fleet.LogFollower, bool] // It asks for all followers of logs at once whether there is more.
	transfers  transferLimiter
	uploads    *semaphore.Weighted
	slots      map[*operation]*semaphore.Weighted
}

// Handler returns the routes under Prefix.
func (s *Server) Handler() (http.Handler, error) {
	var err error
	s.operations, err = loadOperations()
	if err != nil {
		return nil, err
	}
	s.streams.byCaller, s.uploads, s.slots = map[string]int{}, semaphore.NewWeighted(s.UploadBytes), map[*operation]*semaphore.Weighted{}
	s.transfers = newTransferLimiter()
	s.logChecks = batch.New(maxStreams, s.Fleet.LogsChanged)
	for _, op := range s.operations {
		if op.maxConcurrent > 0 {
			s.slots[op] = semaphore.NewWeighted(op.maxConcurrent)
		}
	}
	router := chi.NewRouter()
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, problem.New(problem.NotFound, "no_such_route", "there is no route %.200q; /openapi.yaml lists them", r.URL.Path))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) { refuseMethod(w, r, router) })
	onDecodeError := func(w http.ResponseWriter, r *http.Request, err error) { s.fail(w, r, decodingProblem(err)) }
	strict := NewStrictHandlerWithOptions(s, nil, StrictHTTPServerOptions{
		RequestErrorHandlerFunc: onDecodeError, ResponseErrorHandlerFunc: s.fail,
	})
	HandlerWithOptions(strict, ChiServerOptions{BaseURL: Prefix, BaseRouter: router.With(s.gate), ErrorHandlerFunc: onDecodeError})
	return router, nil
}

// withShutdown returns a context that also ends when the replica begins to shut down.
func (s *Server) withShutdown(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.Serving, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
