package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// maxDetailBytes bounds an error's detail, which may quote a large input.
const maxDetailBytes = 16 << 10

var statuses = map[problem.Kind]int{
	problem.Invalid:         http.StatusBadRequest,
	problem.Unauthenticated: http.StatusUnauthorized,
	problem.Forbidden:       http.StatusForbidden,
	problem.NotFound:        http.StatusNotFound,
	problem.Conflict:        http.StatusConflict,
	problem.TooLarge:        http.StatusRequestEntityTooLarge,
	problem.Unavailable:     http.StatusServiceUnavailable,
}

// fail is the one place where an error becomes a reply. An error that is not a
// problem.Error is logged, and its text is not sent to the caller.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	if broken, ok := errors.AsType[*net.OpError](err); ok && broken.Op == "write" && r.Context().Err() != nil {
		panic(http.ErrAbortHandler) // The client went while its reply was being written, so no other reply can follow.
	}
	p, known := errors.AsType[*problem.Error](err)
	switch tooLarge, overLimit := errors.AsType[*http.MaxBytesError](err); {
	case overLimit:
		p = problem.New(problem.TooLarge, "too_large", "the body is over this route's limit of %d MiB", tooLarge.Limit>>20)
	case known:
	case r.Context().Err() != nil || errors.Is(err, context.DeadlineExceeded):
		p = problem.New(problem.Unavailable, "timeout", "the request could not be finished in time: try again")
	default:
		// The route is logged and not the path, which may hold a secret that was given in place of an id.
		s.Logger.Error("a request failed", "method", r.Method, "route", chi.RouteContext(r.Context()).RoutePattern(), "error", err)
		writeProblem(w, Problem{Status: http.StatusInternalServerError, Code: "internal", Detail: "the controller failed; its log has the cause"})
		return
	}
	switch p.Kind {
	case problem.Unauthenticated:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case problem.Unavailable:
		w.Header().Set("Retry-After", "1")
	default:
	}
	reply := Problem{Status: statuses[p.Kind], Code: p.Code, Detail: p.Error(), Field: p.Field, MistakeCount: p.MistakeCount}
	for _, m := range p.Mistakes {
		reply.Mistakes = append(reply.Mistakes, Mistake{Line: m.Line, Field: m.Field, Detail: m.Detail})
	}
	if unresolved, ok := errors.AsType[*graph.UnresolvedError](err); ok {
		reply.CandidateCount = unresolved.Total
		for _, c := range unresolved.Candidates {
			reply.Candidates = append(reply.Candidates, Candidate{ID: c.ID, Title: c.Title})
		}
	}
	writeProblem(w, reply)
}

func refuseMethod(w http.ResponseWriter, r *http.Request, router chi.Router) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if router.Match(chi.NewRouteContext(), method, r.URL.EscapedPath()) {
			w.Header().Add("Allow", method)
		}
	}
	detail := fmt.Sprintf("this route takes %v, not %.20s", w.Header().Values("Allow"), r.Method)
	writeProblem(w, Problem{Status: http.StatusMethodNotAllowed, Code: "method_not_allowed", Detail: detail})
}

func writeProblem(w http.ResponseWriter, p Problem) {
	p.Title, p.Detail = http.StatusText(p.Status), problem.Clean(p.Detail, maxDetailBytes)
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(p) // It fails only if the client has gone.
}
