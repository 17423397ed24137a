// Package api owns the controller's HTTP surface: it authenticates and validates
// each request against openapi.yaml, and its handlers decode, call one method and
// encode. It knows no rules and no SQL.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/heddle-run/heddle/internal/auth"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/fleet"
	"github.com/heddle-run/heddle/internal/graph"
	"github.com/heddle-run/heddle/internal/problem"
	"github.com/heddle-run/heddle/internal/runs"
	"github.com/heddle-run/heddle/internal/scheduler"
)

// Prefix is where the API's routes are.
const Prefix = "/api/v1"

// Server answers the operations in openapi.yaml.
type Server struct {
	Auth      *auth.Authority
	Events    *events.Feed
	Fleet     *fleet.Fleet
	Graph     *graph.Graph
	Runs      *runs.Runs
	Scheduler *scheduler.Scheduler
	Logger    *slog.Logger
	// Serving ends when the replica begins to shut down. Long polls and streams then return.
	Serving context.Context

	operations map[string]*operation
	streams    chan struct{} // holds one for each that is open
}

// Handler returns the routes under Prefix.
func (s *Server) Handler() (http.Handler, error) {
	var err error
	if s.operations, err = loadOperations(); err != nil {
		return nil, err
	}
	s.streams = make(chan struct{}, maxStreams)
	router := chi.NewRouter()
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, problem.New(problem.NotFound, "no_such_route", "there is no route %.200q; /openapi.yaml lists them", r.URL.Path))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) { refuseMethod(w, r, router) })
	undecodable := func(w http.ResponseWriter, r *http.Request, err error) { s.fail(w, r, decodingProblem(err)) }
	strict := NewStrictHandlerWithOptions(s, []StrictMiddlewareFunc{limitWriting}, StrictHTTPServerOptions{
		RequestErrorHandlerFunc: undecodable, ResponseErrorHandlerFunc: s.fail,
	})
	HandlerWithOptions(strict, ChiServerOptions{BaseURL: Prefix, BaseRouter: router.With(s.gate), ErrorHandlerFunc: undecodable})
	return router, nil
}

// replyPatience is how long a client may take to read a reply, which may be a large export.
const replyPatience = 10 * time.Minute

func limitWriting(next StrictHandlerFunc, _ string) StrictHandlerFunc {
	return func(ctx context.Context, w http.ResponseWriter, r *http.Request, request any) (any, error) {
		reply, err := next(ctx, w, r, request)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(replyPatience)) // a caller in this process has no connection
		return reply, err
	}
}

// whileServing returns a context that also ends when the replica begins to shut down.
func (s *Server) whileServing(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.Serving, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
